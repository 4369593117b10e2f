"""Respondents integrated out: their likelihood and scores, and the estimator built on that."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lsirm._arrays import Doubles, Floats
from lsirm._native import core
from lsirm.model.markers import apply_markers
from lsirm.sampling.alignment import Frame
from lsirm.sampling.job import Job
from lsirm.sampling.record import Record
from lsirm.sampling.search import Map, Search
from lsirm.sampling.workers import Workers

SCORING_DRAWS = 8  # of the items
_SCORING_NODES = (8, 64)  # effective and most, for each of those draws
_APPROXIMATE_DRAWS = 250  # for each chain
_TOLERANCE = 0.1  # log units that a further step may still promise
_ENOUGH = 1.0  # the same, for the verdict


@dataclass(frozen=True)
class Scores:
    """Each respondent has a position, then traits."""

    moments: Doubles  # means of the first powers
    plausible: Floats  # one draw for each draw of the items


def score_respondents(
    problem: core.Problem, draws: Doubles, workers: Workers, seeds: Any = None
) -> Scores:
    """Without `seeds`, one for each respondent, the result follows from the answers alone."""
    result = workers.call(
        lambda: core.integrate(problem, draws, seeds, *_SCORING_NODES, True, workers.team())
    )
    return Scores(result[2], result[3])


def respondent_seeds(seed: int | None, count: int) -> Any:
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


def log_likelihoods(
    problem: core.Problem, draws: Doubles, seeds: Any, nodes: int, workers: Workers
) -> tuple[Doubles, Floats]:
    """Draws x respondents, on `nodes` effective points; and how many each respondent reached."""
    result = workers.call(
        lambda: core.integrate(problem, draws, seeds, nodes, 8 * nodes, False, workers.team())
    )
    return result[0], result[1]


@dataclass(frozen=True)
class Estimate:
    record: Record
    maps: list[Map]
    facts: dict[str, Any]


def estimate_mode(job: Job) -> Estimate:
    """The marginal posterior mode, with draws from a normal approximation around it."""
    settings, design, workers = job.settings, job.design, job.workers
    search = Search(job)
    maps = search.run(1)
    values, width = maps[0].values, design.model.dims + len(design.traits)
    nodes = 16 if width == 1 else 16 * (1 + width)
    # Each stage starts the next, on more respondents, within a few steps of its mode.
    stages = [search.job, job.subsample(25_000), job]
    for stage in dict.fromkeys(stages):
        job.progress.show("Climbing to the mode", len(stage.responses), len(job.responses))
        mode = core.ModeSearch(stage.problem, values, workers.team())
        tolerance = _TOLERANCE if stage is job else 10 * _TOLERANCE
        promise = workers.call(partial(mode.climb, nodes, tolerance, 60))
        values = mode.values

    job.progress.show("Drawing and scoring", 0, 1)
    chains, length = settings.chains, settings.draws or _APPROXIMATE_DRAWS
    informing = nodes if width == 1 else 3 * nodes
    seed = settings.seed_for("approximation")
    draws = workers.call(lambda: mode.approximate_draws(chains * length, informing, seed))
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
    scores = score_respondents(job.problem, chosen.reshape(-1, draws.shape[-1]), workers, seeds)
    respondents = scores.plausible.reshape(chains, -1, len(job.responses), width)
    statistics = np.empty((chains, length, 0))
    record = Record(draws.astype(np.float32), statistics, respondents, scores.moments, 1, 1, stride)
    return Estimate(record, maps, facts)
