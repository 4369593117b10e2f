"""One fit's settings and data, as every stage of sampling sees them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real

import numpy as np

from lsirm._messages import require_choice, require_count
from lsirm._native import core
from lsirm.data import Responses
from lsirm.model import Design
from lsirm.model.coding import Coded
from lsirm.sampling.progress import Progress
from lsirm.sampling.workers import Workers

METHODS = ("hmc", "metropolis", "mml")


@dataclass(frozen=True)
class Settings:
    """The arguments of `lsirm.fit` that decide the draws."""

    method: str
    chains: int
    draws: int | None
    seed: int
    starts: int | None
    thin: int | None
    max_iterations: int | None
    proposals: Mapping[str, float] | None
    memory: float

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        limits = {"chains": (1, 1024), "seed": (0, None), "draws": (4, None), "starts": (0, 1024)}
        for name, span in (limits | {"thin": (1, None), "max_iterations": (4, None)}).items():
            if (value := getattr(self, name)) is not None or name == "chains":
                require_count(name, value, *span)
                object.__setattr__(self, name, int(value))
        if not isinstance(self.proposals, Mapping | None):
            raise ValueError("proposals must map names to sizes, such as {'easiness': 0.4}.")
        if self.proposals and self.method != "metropolis":
            raise ValueError("proposals are the step sizes of method='metropolis'. Add that.")
        sizes = {f"The proposal for {name}": v for name, v in (self.proposals or {}).items()}
        for name, size in (sizes | {"memory": self.memory}).items():
            if not isinstance(size, Real) or not 0 < float(size) < math.inf:
                raise ValueError(f"{name} is {size!r}. It must be a positive number.")
        # Plain numbers, so that they can be saved.
        object.__setattr__(self, "memory", float(self.memory))
        given = self.proposals and {name: float(size) for name, size in self.proposals.items()}
        object.__setattr__(self, "proposals", given)

    @property
    def cap(self) -> int:
        """The most iterations of each chain."""
        return self.max_iterations or (400_000 if self.method == "metropolis" else 25_000)

    def seed_for(self, purpose: str, index: int = 0) -> int:
        """A stream of its own for each use, whatever order they run in."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(*purpose.encode(), index))
        return int(sequence.generate_state(1, np.uint64)[0])


@dataclass(frozen=True, eq=False)
class Job:
    design: Design
    responses: Responses
    coded: Coded
    settings: Settings
    workers: Workers
    progress: Progress
    _problem: list[core.Problem] = field(default_factory=list, init=False)

    @property
    def problem(self) -> core.Problem:
        # Not a cached_property, whose lock in Python 3.11 all fits in a process would share.
        if not self._problem:
            build = partial(self.design.problem, self.responses, self.coded)
            self._problem.append(self.workers.call(build))
        return self._problem[0]

    @property
    def answers(self) -> int:
        return int(self.coded.counts.sum())

    def subsample(self, answers_per_item: int) -> Job:
        """The same job on fewer respondents, if the typical item has answers to spare."""
        counts = self.coded.counts.sum(axis=1)
        share = answers_per_item / np.median(counts[counts > 0])
        if share > 0.5:
            return self
        # The same respondents under every seed, so that seeds rank rival maps alike.
        everyone = np.random.default_rng(0).permutation(len(self.responses))
        responses = self.responses.take(np.sort(everyone[: round(share * len(everyone))]))
        return replace(self, responses=responses, coded=self.design.encode(responses))
