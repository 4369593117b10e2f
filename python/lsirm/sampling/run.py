"""Samples in chunks until the fit has converged. Progress, stopping and checkpoints meet here."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm._arrays import Doubles
from lsirm._native import core
from lsirm.model.markers import apply_markers
from lsirm.sampling.alignment import Frame
from lsirm.sampling.job import Job
from lsirm.sampling.memory import most_item_draws
from lsirm.sampling.monitor import ESS_TARGET, Monitor
from lsirm.sampling.record import Record
from lsirm.sampling.search import Map, Search
from lsirm.sampling.warmup import new_chains, proposal_entries, warm_up

State: TypeAlias = dict[str, NDArray[Any]]

# Of all chains, before the first check. Deviations settle later than means, so where draws cost
# next to nothing there are more.
_FIRST_DRAWS, _FIRST_CHEAP_DRAWS, _CHEAP_ANSWERS = 1.5 * ESS_TARGET, 3 * ESS_TARGET, 20_000
_METROPOLIS_THIN = 20
_CHUNK_WORK = 3e8  # answers times gradients
_COSTLY_WORK = 5e10  # likewise; a minute or two
_CHUNK_BYTES = 8e6
_CHAIN_FIELDS = (
    *("values", "scores", "log_likelihood", "random", "step", "gradients"),
    *("point_scales", "score_scales", "item_blocks", "proposal_sizes", "accepted"),
    *("point_momentum", "score_momentum"),
)


class Run:
    """Tuned chains and their draws so far. `state()` is all that is needed to go on."""

    def __init__(
        self,
        job: Job,
        chains: list[core.Chain],
        reference: Doubles,
        maps: list[Map],
        record: Record,
        filled: int = 0,
    ) -> None:
        self.job, self.chains, self.reference, self.maps = job, chains, reference, maps
        self.record, self.filled = record, filled  # the record has room beyond what is filled
        self.frame, self.monitor = Frame(job.design), Monitor(job.design)

    @classmethod
    def begin(cls, job: Job) -> Run:
        settings, design, search = job.settings, job.design, Search(job)
        maps = search.run(settings.chains)
        chains, reference = warm_up(job, search.job, maps[0])
        search.frame.move_items(search.frame.simple_factors(reference), reference)
        for chain in chains:
            chain.gradients = 0
        slow = settings.method == "metropolis" and settings.draws is None
        thin = settings.thin or (_METROPOLIS_THIN if slow else 1)
        record = Record.empty(len(chains), len(reference), len(job.responses), design.width, thin)
        return cls(job, chains, reference, maps, record)

    @classmethod
    def resume(cls, job: Job, state: Mapping[str, NDArray[Any]]) -> Run:
        chains = new_chains(job)
        for name in _CHAIN_FIELDS:
            if name.endswith("_momentum") and f"chain_{name}" not in state:
                continue  # format 1 has none, and a new chain's will do
            for chain, value in zip(chains, state[f"chain_{name}"], strict=True):
                setattr(chain, name, value.tolist() if name == "random" else value)
        saved = (state[f"record_{entry.name}"] for entry in fields(Record))
        parts: list[Any] = [array.copy() if array.ndim else int(array) for array in saved]
        maps = [
            Map(values, variances, [values] * int(starts), float(density))
            for values, variances, starts, density in zip(
                *(
                    state[f"map_{name}"]
                    for name in ("values", "variances", "starts", "log_density")
                ),
                strict=True,
            )
        ]
        return cls(
            job, chains, state["reference"].copy(), maps, Record(*parts), int(state["filled"])
        )

    def state(self) -> State:
        parts: dict[str, Any] = {"reference": self.reference, "filled": self.filled}
        parts |= {f"record_{name}": value for name, value in vars(self.record).items()}
        for name in _CHAIN_FIELDS:
            values = [getattr(chain, name) for chain in self.chains]
            parts[f"chain_{name}"] = np.array(values, np.uint64 if name == "random" else None)
        for name in ("values", "variances", "log_density"):
            parts[f"map_{name}"] = [getattr(found, name) for found in self.maps]
        parts["map_starts"] = [len(found.ends) for found in self.maps]
        return {name: np.asarray(part) for name, part in parts.items()}

    def sample(self, draws: int | None, after_chunk: Callable[[Run], None]) -> pd.DataFrame:
        """Up to `draws` for each chain, or until convergence. Returns the diagnostics."""
        record, most = self.record, self.job.settings.cap
        total = _FIRST_CHEAP_DRAWS if self.job.answers <= _CHEAP_ANSWERS else _FIRST_DRAWS
        first = max(100, math.ceil(total / len(self.chains)))
        target = draws or record.draws or max(4, min(first, most // record.thin))
        remark = ""
        while True:
            self._fill(target, after_chunk, remark)
            diagnostics = self.monitor.diagnose(record.values, self.job.workers)
            if draws or diagnostics["passed"].all() or record.iterations + record.thin > most:
                return diagnostics
            worst = diagnostics["ess_bulk"].fillna(0).min()
            if self._is_hopeless(worst):
                return diagnostics
            remark = f"worst ESS {worst:.0f} of {ESS_TARGET}"
            # Aim at the target, in steps that neither overshoot a noisy estimate nor crawl.
            growth = np.clip(1.05 * ESS_TARGET / max(worst, 1), 1.2, 2)
            iterations = min(most, math.ceil(record.iterations * growth))
            while iterations // record.thin > most_item_draws(self.job):
                record.halve()
                self.filled = record.draws
            target = max(record.draws + 1, iterations // record.thin)

    def _is_hopeless(self, worst_ess: float) -> bool:
        """Whether a costly run would still be far from the target at the default cap."""
        settings = self.job.settings
        used = self.record.iterations / settings.cap
        work = self.job.answers * sum(chain.gradients for chain in self.chains)
        far = used >= 0.04 and worst_ess / used < ESS_TARGET / 2
        return settings.max_iterations is None and work > _COSTLY_WORK and far

    def _fill(self, target: int, after_chunk: Callable[[Run], None], remark: str) -> None:
        job, record, lead = self.job, self.record, self.chains[0]
        if target > record.draws:
            record.reserve(target, job.settings.memory * 1e6)
        passes = 6 if job.settings.method == "metropolis" else 13 / lead.step
        size = min(
            _CHUNK_WORK / ((job.answers + 2000) * passes * record.thin),
            _CHUNK_BYTES / (4 * record.moments[0].size + 8 * len(self.reference)),
        )
        while self.filled < target:
            job.progress.show("Sampling", self.filled, target, remark)
            count = min(max(1, int(size)), target - self.filled)
            for sums in job.workers.map(partial(self._advance, count), range(len(self.chains))):
                record.moments += sums
                record.summed += count
            self.filled += count
            after_chunk(self)

    def _advance(self, count: int, index: int) -> Doubles:
        design, record = self.job.design, self.record
        metropolis, dims = self.job.settings.method == "metropolis", design.model.dims
        values, respondents, statistics = self.chains[index].advance(
            metropolis, False, count, record.thin, True
        )
        self.frame.align(values, self.reference).move_respondents(respondents, dims)
        if design.traits.markers:
            values, origin, unit = apply_markers(design, values)
            respondents[..., dims:] = origin[:, None] + unit[:, None] * respondents[..., dims:]
        record.statistics[index, self.filled : self.filled + count] = statistics
        return record.put(index, self.filled, values, respondents)

    def reorient(self) -> None:
        """Settles the orientation, for the draws so far and for any that follow."""
        draws = self.record.values.reshape(-1, len(self.reference))
        transform = self.frame.orientation(draws)
        self.record.reorient(self.frame, transform)
        self.frame.move_items(transform, self.reference)

    def sampler_facts(self) -> dict[str, Any]:
        record, lead = self.record, self.chains[0]
        facts: dict[str, Any] = {"iterations": record.iterations, "thin": record.thin}
        if self.job.settings.method == "hmc":
            return facts | {
                "acceptance": {"trajectory": float(record.statistics[..., 1].mean())},
                "step": lead.step,
                "gradients": int(sum(chain.gradients for chain in self.chains)),
            }
        rates = np.mean([chain.accepted for chain in self.chains], axis=0) / record.iterations
        entries = proposal_entries(self.job.design).items()
        return facts | {
            "acceptance": {name: float(rates[at].mean()) for name, at in entries},
            "proposals": {name: float(lead.proposal_sizes[at].mean()) for name, at in entries},
        }
