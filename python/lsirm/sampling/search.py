"""Looks for the best arrangement of the items before any chain is committed to one.

A chain can settle in a worse map and look healthy. So cheap starts from random maps come first.
Where they disagree, each map is climbed to its mode and ranked with respondents integrated out;
the joint density varies far more between draws than between maps.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from lsirm._arrays import Doubles
from lsirm._native import core
from lsirm.sampling.alignment import Frame
from lsirm.sampling.job import Job

_ANSWERS_PER_ITEM = 1500  # in the subsample that large data are searched on
_FIRST_STARTS, _MORE_STARTS, _MOST_STARTS = 8, 4, 16
_SETTLING, _WATCHED = 24, 12  # short trajectories of each start
_SAME_HOME = 6.0  # an item's squared shift between two copies of a map, over its variance
_HOPELESS = 15.0  # log units behind the best, on a rough count
_FINALISTS = 3


@dataclass
class Map:
    """Starts that agree. `values` is their mean, and later the mode."""

    values: Doubles
    variances: Doubles  # of each item's position, summed over the axes
    ends: list[Doubles] = field(default_factory=list)  # where each start stopped
    log_density: float = np.nan
    refined: bool = False


def moved_items(frame: Frame, first: Map, second: Map) -> list[int]:
    """The items whose home differs between two maps, the furthest moved first."""
    values, design = first.values.copy(), frame.design
    frame.align(values, second.values)
    shifts = np.square((values - second.values)[design.slots.positions]).sum(axis=1)
    relative = (shifts / ((first.variances + second.variances) / 2 + 1e-9))[design.answered_items]
    order = np.argsort(-relative)[: np.count_nonzero(relative > _SAME_HOME)]
    return [int(item) for item in design.answered_items[order]]


def is_wide(job: Job) -> bool:
    """With more items than respondents a marginal mode says little, and R-hat must speak."""
    return len(job.design.items) > max(100, len(job.responses))


class Search:
    def __init__(self, job: Job) -> None:
        self.job = job.subsample(_ANSWERS_PER_ITEM)
        self.frame = Frame(job.design)
        self._problem = self.job.problem
        self._neutral = job.design.start(job.coded.counts)
        self._started = 0

    def run(self, chains: int) -> list[Map]:
        """The distinct maps, best first. Without a search there is one, with `chains` starts."""
        model, wanted = self.job.design.model, self.job.settings.starts
        if not model.dims or model.gamma == 0 or wanted == 0 or is_wide(self.job):
            found = self._start(chains)
            return [Map(found[0].values, found[0].variances, [m.ends[0] for m in found])]
        maps = self._merge(self._start(wanted or max(chains, _FIRST_STARTS)))
        while len(maps) > 1:
            maps = self._rank(maps)
            if wanted or len(maps[0].ends) > 1 or self._started >= _MOST_STARTS:
                break
            maps = self._merge(maps + self._start(_MORE_STARTS))
        return maps

    def _start(self, count: int) -> list[Map]:
        job, first = self.job, self._started
        job.progress.show("Trying starts", first, first + count)
        self._started += count

        def start(index: int) -> Map:
            seed = job.settings.seed_for("start", index)
            chain = core.Chain(self._problem, seed, job.workers.team(count))
            chain.start(self._neutral, True)
            chain.burn_in(_SETTLING, True)
            states = np.empty((_WATCHED, len(self._neutral)))
            for state in states:
                chain.burn_in(1, True)
                state[:] = chain.values
            return Map(self.frame.mean(states), self._variances(states), [chain.values])

        return job.workers.map(start, range(first, first + count))

    def _variances(self, draws: Doubles) -> Doubles:
        return np.asarray(draws[:, self.job.design.slots.positions].var(axis=0, ddof=1).sum(axis=1))

    def _merge(self, maps: list[Map]) -> list[Map]:
        """Each map joins the first earlier one in which every item has the same home."""
        distinct: list[Map] = []
        for candidate in maps:
            same = next((m for m in distinct if not moved_items(self.frame, candidate, m)), None)
            if same is None:
                distinct.append(candidate)
            else:
                same.ends += candidate.ends
        return distinct

    def _rank(self, maps: list[Map]) -> list[Map]:
        self.job.progress.show("Ranking maps", 0, len(maps))
        self._climb([m for m in maps if np.isnan(m.log_density)], refine=False)
        maps = self._merge(sorted(maps, key=lambda m: (not m.refined, -m.log_density)))
        maps.sort(key=lambda m: -m.log_density)
        close = [m for m in maps[:_FINALISTS] if m.log_density > maps[0].log_density - _HOPELESS]
        if len(close) > 1:
            self._climb([m for m in close if not m.refined], refine=True)
        return self._merge(sorted(maps, key=lambda m: -m.log_density))

    def _climb(self, maps: list[Map], refine: bool) -> None:
        nodes, tolerance, steps, judging = (96, 0.3, 6, 384) if refine else (32, 0.7, 7, 96)

        def climb(found: Map) -> None:
            mode = core.ModeSearch(self._problem, found.values, self.job.workers.team(len(maps)))
            mode.climb(nodes, tolerance, steps)
            found.values, found.refined = mode.values, refine
            found.log_density = np.nan_to_num(mode.log_density(judging, judging), nan=-np.inf)

        self.job.workers.map(climb, maps)
