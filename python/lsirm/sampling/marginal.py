"""Respondents integrated out: their likelihood and scores, and the estimator built on that."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lsirm._arrays import Doubles, Floats
from lsirm._native import core
from lsirm.model.markers import apply_markers
from lsirm.sampling.alignment import Frame
from lsirm.sampling.job import Job
from lsirm.sampling.record import Record
from lsirm.sampling.search import Map, Search
from lsirm.sampling.workers import Workers

Seeds: TypeAlias = NDArray[np.uint64]  # one for each respondent

SCORING_DRAWS = 8  # of the items
SCORING_NODES = 6  # effective, for each of those draws
PLAUSIBLE_NODES = 48  # the same, where single draws matter
_MOST_NODES = 8  # for each effective one
_APPROXIMATE_DRAWS = 250  # for each chain
# Log units that a further step may still promise. A map's integrals are too noisy for fewer.
_TOLERANCE, _TOLERANCE_WITHOUT_MAP = 0.1, 0.005
_ENOUGH = 1.0  # the same, for the verdict


@dataclass(frozen=True)
class Scores:
    """Each respondent has a position, then traits."""

    moments: Doubles  # means of the first powers
    plausible: Floats  # one draw for each draw of the items


def score_respondents(
    problem: core.Problem, draws: Doubles, seeds: Seeds | None, nodes: int, workers: Workers
) -> Scores:
    """On `nodes` effective points for each draw. Without `seeds`, a respondent's result follows
    from the answers alone."""
    return Scores(*_integrate(problem, draws, seeds, nodes, True, workers)[1:])


def log_likelihoods(
    problem: core.Problem, draws: Doubles, seeds: Seeds, nodes: int, workers: Workers
) -> Doubles:
    """Draws x respondents, on `nodes` effective points."""
    return _integrate(problem, draws, seeds, nodes, False, workers)[0]


def _integrate(
    problem: core.Problem,
    draws: Doubles,
    seeds: Seeds | None,
    nodes: int,
    scores: bool,
    workers: Workers,
) -> tuple[Doubles, Doubles, Floats]:
    most, team = _MOST_NODES * nodes, workers.team()
    return workers.call(lambda: core.integrate(problem, draws, seeds, nodes, most, scores, team))


def respondent_seeds(seed: int | None, count: int) -> Seeds:
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


@dataclass(frozen=True)
class Estimate:
    record: Record
    maps: list[Map]
    facts: dict[str, Any]


def _climbing_nodes(width: int, answers: float) -> int:
    """Their error moves the mode most along the ridges of short tests, where they cost least."""
    if width == 1:
        return 32
    return 16 * int(np.clip(4e6 / answers, width, 32))


def estimate_mode(job: Job) -> Estimate:
    """The marginal posterior mode, with draws from a normal approximation around it."""
    settings, design, workers = job.settings, job.design, job.workers
    search = Search(job)
    maps = search.run(1)
    values, width = maps[0].values, design.width
    # Each stage starts the next, on more respondents, within a few steps of its mode.
    stages = [search.job, job.subsample(25_000), job]
    for stage in dict.fromkeys(stages):
        job.progress.show("Climbing to the mode", len(stage.responses), len(job.responses))
        mode = core.ModeSearch(stage.problem, values, workers.team())
        nodes = _climbing_nodes(width, stage.answers if stage is job else np.inf)
        final = _TOLERANCE if design.model.dims else _TOLERANCE_WITHOUT_MAP
        tolerance = final if stage is job else 10 * _TOLERANCE
        promise = workers.call(partial(mode.climb, nodes, tolerance, 60))
        values = mode.values

    job.progress.show("Drawing and scoring", 0, 1)
    chains, length = settings.chains, settings.draws or _APPROXIMATE_DRAWS
    informing = max(nodes, 48 * width - 16)
    seed = settings.seed_for("approximation")
    draws = workers.call(partial(mode.approximate_draws, chains * length, informing, seed))
    facts = {
        "promise": promise,
        "reached_mode": bool(promise < _ENOUGH),
        "dense_information": mode.has_dense_information,
    }
    del mode
    if not np.isfinite(draws).all():
        raise ValueError("These data are too few or too extreme for method='mml'. Use 'hmc'.")
    frame = Frame(design)
    frame.move_items(frame.simple_factors(values), draws)
    frame.move_items(frame.orientation(draws), draws)
    draws = apply_markers(design, draws)[0].reshape(chains, length, -1)

    # Respondents get more draws where they are cheap, so that their regions can be plotted.
    wanted = np.clip(2e6 / job.answers, SCORING_DRAWS, 200)
    stride = max(1, int(length * chains / wanted))
    chosen = draws[:, ::stride]
    seeds = respondent_seeds(settings.seed_for("scores"), len(job.responses))
    rows = chosen.reshape(-1, draws.shape[-1])
    scores = score_respondents(job.problem, rows, seeds, SCORING_NODES, workers)
    respondents = scores.plausible.reshape(chains, -1, len(job.responses), width)
    statistics = np.empty((chains, length, 0))
    record = Record(draws.astype(np.float32), statistics, respondents, scores.moments, 1, 1, stride)
    return Estimate(record, maps, facts)
