"""What is kept of the chains, within a memory budget."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lsirm._arrays import Doubles, Floats
from lsirm.sampling.alignment import Frame, Transform

MOMENTS = 3


@dataclass
class Record:
    """Aligned draws, with chains on the first axis and draws on the second.

    Each respondent has a position, then traits. Their draws are kept for every `stride`-th draw of
    the rest, but `moments` sums the first powers of all of them.
    """

    values: Floats
    statistics: Doubles  # log likelihood and acceptance
    respondents: Floats
    moments: Doubles  # powers x respondents x (position, traits)
    summed: int = 0
    thin: int = 1  # iterations from one draw to the next
    stride: int = 1

    @classmethod
    def empty(cls, chains: int, slots: int, respondents: int, width: int, thin: int) -> Record:
        return cls(
            np.empty((chains, 0, slots), np.float32),
            np.empty((chains, 0, 2)),
            np.empty((chains, 0, respondents, width), np.float32),
            np.zeros((MOMENTS, respondents, width)),
            thin=thin,
        )

    @property
    def draws(self) -> int:
        return int(self.values.shape[1])

    @property
    def iterations(self) -> int:
        return self.draws * self.thin

    def halve(self) -> None:
        """Keeps every other draw, now and from here on."""
        self.values, self.statistics = self.values[:, ::2].copy(), self.statistics[:, ::2].copy()
        self.thin *= 2
        if self.stride > 1:
            self.stride //= 2
        else:
            self.respondents = self.respondents[:, ::2].copy()

    def reserve(self, draws: int, budget: float) -> None:
        """Makes room for `draws` in all, thinning respondents to `budget` bytes."""
        chains, _, count, width = self.respondents.shape
        room, before = max(1, int(budget / (4 * chains * count * width))), self.stride
        while -(-draws // self.stride) > room:
            self.stride *= 2
        kept = self.respondents[:, :: self.stride // before]
        for name, old, length in (
            ("values", self.values, draws),
            ("statistics", self.statistics, draws),
            ("respondents", kept, -(-draws // self.stride)),
        ):
            grown = np.zeros((chains, length, *old.shape[2:]), old.dtype)
            grown[:, : old.shape[1]] = old
            setattr(self, name, grown)

    def put(self, chain: int, first: int, values: Doubles, respondents: Floats) -> Doubles:
        """Stores draws from `first` on, and returns their sums for `moments`."""
        self.values[chain, first : first + len(values)] = values
        kept, start = respondents[-first % self.stride :: self.stride], -(-first // self.stride)
        self.respondents[chain, start : start + len(kept)] = kept
        # Powers about the first draw are small enough for single precision.
        centre = respondents[0].astype(np.float64)
        offsets = respondents - respondents[0]
        squares = offsets * offsets
        one, two = offsets.sum(axis=0), squares.sum(axis=0)
        three, count = np.einsum("d...,d...->...", squares, offsets), len(values)
        return np.stack(
            [
                one + count * centre,
                two + centre * (2 * one + count * centre),
                three + centre * (3 * two + centre * (3 * one + count * centre)),
            ]
        )

    def reorient(self, frame: Frame, transform: Transform) -> None:
        """Applies one turn of the map and one sign for each trait to everything."""
        dims = frame.design.model.dims
        for values, respondents in zip(self.values, self.respondents, strict=True):
            frame.move_items(transform, values)
            for first in range(0, len(respondents), 64):
                transform.move_respondents(respondents[first : first + 64], dims)
        # Only the mean position is ever read, so its higher powers may turn meaningless.
        transform.move_respondents(self.moments[::2], dims)
