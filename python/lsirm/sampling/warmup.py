"""Starts the chains in the best map and tunes them. None of its draws is kept."""

from __future__ import annotations

import numpy as np

from lsirm._arrays import Doubles
from lsirm._messages import listing
from lsirm._native import core
from lsirm.model import Design
from lsirm.model.naming import Naming
from lsirm.sampling.alignment import Frame
from lsirm.sampling.job import Job
from lsirm.sampling.search import Map

_WINDOW = 20  # iterations, after which the chains share what they have learnt
_WINDOWS = 2
_METROPOLIS_SWEEPS = 2000


def new_chains(job: Job) -> list[core.Chain]:
    count, team = job.settings.chains, job.workers.team(job.settings.chains)
    return [core.Chain(job.problem, job.settings.seed_for("chain", k), team) for k in range(count)]


def warm_up(job: Job, small: Job, best: Map) -> tuple[list[core.Chain], Doubles]:
    """Tuned chains, and their mean. `small` is the job, or a subsample that can teach it."""
    chains = _settle(small, _spread_starts(job, best))
    for window in range(_WINDOWS):
        job.progress.show("Warming up", window, _WINDOWS)
        draws = _adapt(small, chains, _WINDOW * max(1, 4 // len(chains)))
    if small is not job:
        chains = _settle(job, [chain.values for chain in chains])
        job.progress.show("Warming up on all respondents", 0, 1)
        draws = _adapt(job, chains, _WINDOW + 4)[:, _WINDOW // 2 :]
    if job.settings.method == "metropolis":
        _tune_metropolis(job, chains)
    return chains, Frame(job.design).mean(draws.reshape(-1, draws.shape[-1]))


def _spread_starts(job: Job, best: Map) -> list[Doubles]:
    """Each chain gets a start that found this map by itself. When there are too few of them, the
    others are thrown well off, so that agreement between chains still means something."""
    random = np.random.default_rng(job.settings.seed_for("spread"))
    positions, starts = job.design.slots.positions, best.ends[: job.settings.chains]
    spread = 2 * np.sqrt(best.variances / max(1, positions.shape[1]))[:, None]
    while len(starts) < job.settings.chains:
        starts.append(best.values.copy())
        starts[-1][positions] += np.minimum(spread, 1) * random.normal(size=positions.shape)
    return starts


def _settle(job: Job, starts: list[Doubles]) -> list[core.Chain]:
    chains = new_chains(job)

    def settle(index: int) -> None:
        chains[index].start(starts[index], False)
        chains[index].burn_in(5, False)  # respondents first, or they would drag the items away
        chains[index].burn_in(10, True)

    job.workers.map(settle, range(len(chains)))
    return chains


def _adapt(job: Job, chains: list[core.Chain], iterations: int) -> Doubles:
    """Adapts step and mass, and then gives all chains the mean of what they learnt."""
    draws = job.workers.map(lambda c: c.advance(False, True, iterations, 1, False)[0], chains)
    for name in ("step", "point_scales", "score_scales"):
        pooled = np.mean([np.power(getattr(chain, name), -2) for chain in chains], axis=0) ** -0.5
        for chain in chains:
            setattr(chain, name, pooled)
    return np.stack(draws)


def proposal_entries(design: Design) -> dict[str, list[int]]:
    """For each kind of parameter that Metropolis walks, its entries among the proposal sizes."""
    free, slots = design.blueprint.free_slots, design.slots
    entries = {"ability": list(range(len(free), len(free) + len(design.traits)))}
    if design.model.dims:
        entries["respondent_position"] = [len(free) + len(design.traits)]
    for name, variable in Naming(design).variables.items():
        walked = variable.slots[:, 0] if name == "item_position" else variable.slots
        if found := np.flatnonzero(np.isin(free, walked) & (free <= slots.gamma)).tolist():
            entries[name] = found
    return entries


def check_proposals(job: Job) -> None:
    given = job.settings.proposals or {}
    if given and (unknown := given.keys() - (known := proposal_entries(job.design)).keys()):
        raise ValueError(f"proposals names {listing(unknown)}. Choose from {listing(known, 20)}.")


def _tune_metropolis(job: Job, chains: list[core.Chain]) -> None:
    entries = proposal_entries(job.design)
    sizes, adapts = chains[0].proposal_sizes, chains[0].proposal_adapts
    for name, size in (job.settings.proposals or {}).items():
        sizes[entries[name]], adapts[entries[name]] = size, 0

    def tune(chain: core.Chain) -> None:
        chain.proposal_sizes, chain.proposal_adapts = sizes, adapts
        chain.advance(True, True, 1, _METROPOLIS_SWEEPS, False)
        chain.accepted = np.zeros_like(sizes)

    job.progress.show("Tuning proposals", 0, 1)
    job.workers.map(tune, chains)
