"""The quantities that must converge, and their effective sample size and R-hat."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm._arrays import Doubles, Integers
from lsirm._native import core
from lsirm.model import Design
from lsirm.model.naming import Naming
from lsirm.sampling.workers import Workers

ESS_TARGET = 400
STRICT_RHAT, RHAT = 1.01, 1.03  # for gamma and sigma; for the rest
_MOST_CELLS = 2000  # of one parameter, or of the item distances
_BATCH = 64


def distances(first: NDArray[Any], second: NDArray[Any], geometry: str, axis: int = -1) -> Doubles:
    """Between positions along `axis`. An inner-product map is measured as a Euclidean one."""
    difference = first - second
    if geometry == "manhattan":
        return np.asarray(np.abs(difference).sum(axis))
    if geometry == "chebyshev":
        return np.asarray(np.abs(difference).max(axis))
    return np.asarray(np.sqrt(np.square(difference).sum(axis)))


class Monitor:
    def __init__(self, design: Design) -> None:
        self.design, self.naming = design, Naming(design)
        slots = design.slots
        watched = design.blueprint.kinds >= 0
        watched[: slots.gamma] &= np.repeat(
            np.isin(np.arange(len(design.items)), design.answered_items), np.diff(slots.rows)
        )
        movable = np.asarray(watched[slots.positions].any(axis=1))
        self._pairs = _pairs(design.answered_items if movable.any() else np.empty(0, int))
        self._pairs = self._pairs[:, movable[self._pairs].any(axis=0)]
        watched[slots.positions] = False
        watched[slots.deviations[list(design.traits.markers)]] = True

        self._cells: dict[str, tuple[Integers, ...]] = {}
        found = []
        for name, variable in self.naming.variables.items():
            cell_slots = variable.slots.ravel()
            cells = np.flatnonzero(watched[cell_slots] & (cell_slots >= 0))
            cells = cells[:: len(cells) // _MOST_CELLS + 1]
            if len(cells):
                watched[cell_slots[cells]] = False  # a binary intercept has two names
                self._cells[name] = np.unravel_index(cells, variable.slots.shape or (1,))
                found.append(cell_slots[cells])
        self._slots = np.concatenate([np.empty(0, int), *found])
        self._correlations = np.nonzero(watched[slots.partials])
        self.size = len(self._slots) + len(self._correlations[0]) + self._pairs.shape[1]

    @cached_property
    def labels(self) -> list[str]:
        items = self.design.items
        cells = self._cells | {"trait_correlation": self._correlations}
        labels = [label for name, at in cells.items() for label in self.naming.labels(name, at)]
        return labels + [f"distance[{items[i]}, {items[k]}]" for i, k in self._pairs.T]

    def _batches(self, values: NDArray[Any]) -> list[Callable[[], NDArray[Any]]]:
        """Each gives quantities x chains x draws, in the order of `labels`."""
        by_slot, positions = np.moveaxis(values, -1, 0), self.design.slots.positions

        def direct(slots: Integers) -> Callable[[], NDArray[Any]]:
            return lambda: by_slot[slots]

        def apart(pairs: Integers) -> Callable[[], NDArray[Any]]:
            ends = positions[pairs]
            return lambda: distances(
                by_slot[ends[0]], by_slot[ends[1]], self.design.model.geometry, 1
            )

        def correlations() -> Doubles:
            rows, columns = self._correlations
            return np.moveaxis(self.naming.correlation(values)[..., rows, columns], -1, 0)

        return [
            *(direct(self._slots[k : k + _BATCH]) for k in range(0, len(self._slots), _BATCH)),
            *([correlations] if len(self._correlations[0]) else []),
            *(
                apart(self._pairs[:, k : k + _BATCH])
                for k in range(0, self._pairs.shape[1], _BATCH)
            ),
        ]

    def quantities(self, values: Doubles) -> Doubles:
        """From chains x draws x slots to quantities x chains x draws."""
        return np.concatenate(
            [np.empty((0, *values.shape[:2])), *(b() for b in self._batches(values))]
        )

    def diagnose(self, values: NDArray[Any], workers: Workers) -> pd.DataFrame:
        """The table behind `Fit.converged`, from aligned draws (chains x draws x slots)."""
        parts = workers.map(lambda batch: core.convergence(batch()), self._batches(values))
        ess, rhat = np.concatenate([np.empty((2, 0)), *parts], axis=1)
        limit = np.array(
            [STRICT_RHAT if n.startswith(("gamma", "sigma")) else RHAT for n in self.labels]
        )
        table = pd.DataFrame(
            {"ess_bulk": ess, "rhat": rhat, "rhat_limit": limit},
            pd.Index(self.labels, name="quantity"),
        )
        table["passed"] = (ess >= ESS_TARGET) & (rhat <= limit)
        return table[~table.index.isin(self._held_by_markers())]

    def _held_by_markers(self) -> list[str]:
        """Sampled, but constant on the markers' scale."""
        held: list[str] = []
        for trait, item in () if self.design.anchor else self.design.traits.markers.items():
            held += self.naming.labels("slope", (np.array([item]), np.array([trait])))
            if self.design.model.marker_means:
                first = self.design.codings[item].categories[1:2]
                name = self.design.items[item]
                held += [f"easiness[{name}]", *(f"intercept[{name}, {code}]" for code in first)]
        return held


def _pairs(items: Integers) -> Integers:
    """All pairs, or a fixed choice that includes as many of the items as it can."""
    if len(items) * (len(items) - 1) // 2 <= _MOST_CELLS:
        return items[np.array(np.triu_indices(len(items), 1))]
    ring = np.random.default_rng(0).permutation(items)
    first = np.arange(_MOST_CELLS)
    second = first + 1 + first // len(ring)
    return np.sort(ring[np.stack([first, second]) % len(ring)], axis=0)
