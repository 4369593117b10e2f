"""Brings draws into one frame.

The likelihood cannot tell a map from its turned or mirrored copies, nor a trait with free slopes
from its negative. Each draw gets the transform that takes it closest to one reference, and its
respondents get the same. Nothing is scaled or shifted.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsirm._arrays import Doubles, Integers
from lsirm.model import Design
from lsirm.model.markers import rescale_traits
from lsirm.model.priors import Kind
from lsirm.sampling.rotation import rotation_matrix

_AXES_MATTER = ("manhattan", "chebyshev")


def procrustes(points: Doubles, target: Doubles, geometry: str = "euclidean") -> Doubles:
    """The orthogonal T, among those that keep the geometry's distances, with points @ T nearest
    to `target`. Leading axes of `points` each get their own."""
    agreement = points.swapaxes(-1, -2) @ target
    if geometry not in _AXES_MATTER:
        left, _, right = np.linalg.svd(agreement)
        return np.asarray(left @ right)
    from scipy.optimize import linear_sum_assignment

    turns = np.zeros(agreement.shape)
    for index in np.ndindex(agreement.shape[:-2]):
        cells = linear_sum_assignment(np.abs(agreement[index]), maximize=True)
        turns[index][cells] = np.where(agreement[index][cells] < 0, -1, 1)
    return turns


@dataclass(frozen=True)
class Transform:
    """Each part is None where it does not apply, and may have a leading axis of draws."""

    map_turn: Doubles | None = None
    factor_turn: Doubles | None = None
    signs: Doubles | None = None

    def move_respondents(self, features: NDArray[Any], dims: int) -> None:
        """In place. The last axis holds a position, then traits."""
        if self.map_turn is not None:
            # A product over all columns is several times as fast as one over a slice of them.
            identity = np.eye(features.shape[-1], dtype=features.dtype)
            turn = np.tile(identity, (*self.map_turn.shape[:-2], 1, 1))
            turn[..., :dims, :dims] = self.map_turn
            features[...] = features @ turn
        if self.factor_turn is not None:
            features[..., dims:] = features[..., dims:] @ self.factor_turn.astype(features.dtype)
        if self.signs is not None:
            features[..., dims:] *= self.signs[..., None, :].astype(features.dtype)


class Frame:
    def __init__(self, design: Design) -> None:
        self.design = design
        slots, count = design.slots, len(design.traits)
        self._turns_map = design.model.dims > 0 and design.anchor is None
        self._positions = slots.positions[design.answered_items]
        # Each trait's slopes, and which way they count: a nominal item's are against its key.
        found: list[list[Integers]] = [[] for _ in range(count)]
        self._direction = np.ones(slots.size)
        held = set()
        for group in slots.groups:
            self._direction[group.slopes] = -1 if group.shape.nominal else 1
            for k, term in enumerate(group.shape.terms):
                if term < count:
                    found[term].append(group.slopes[..., k].ravel())
                    if not group.shape.slope_sets:
                        held.add(term)
        self.slopes = [np.concatenate(parts) for parts in found]
        kinds = design.blueprint.kinds
        self.flippable = [
            trait
            for trait in range(count)
            if trait not in held and (kinds[self.slopes[trait]] == Kind.NORMAL).all()
        ]
        self._factors = np.stack(self.slopes, axis=1) if design.blueprint.exploratory else None

    def move_items(self, transform: Transform, values: NDArray[Any]) -> None:
        """In place."""
        positions = self.design.slots.positions
        if transform.map_turn is not None:
            values[..., positions] = values[..., positions] @ transform.map_turn
        if transform.factor_turn is not None:
            values[..., self._factors] = values[..., self._factors] @ transform.factor_turn
        if transform.signs is not None:
            rescale_traits(self.design, values, transform.signs)

    def align(self, values: Doubles, reference: Doubles) -> Transform:
        """Moves `values` towards `reference` in place, and returns how."""
        map_turn = factor_turn = signs = None
        if self._turns_map:
            here, there = values[..., self._positions], reference[self._positions]
            map_turn = procrustes(here, there, self.design.model.geometry)
        if self._factors is not None:
            factor_turn = procrustes(values[..., self._factors], reference[self._factors])
        elif self.flippable:
            signs = np.ones((*values.shape[:-1], len(self.slopes)))
            for trait in self.flippable:
                agreement = values[..., self.slopes[trait]] @ reference[self.slopes[trait]]
                signs[..., trait] = np.where(agreement < 0, -1, 1)
        transform = Transform(map_turn, factor_turn, signs)
        self.move_items(transform, values)
        return transform

    def mean(self, values: Doubles) -> Doubles:
        """Aligns draws (in rows) to each other in place, and returns their mean."""
        mean: Doubles = values[-1].copy()
        for _ in range(2):
            self.align(values, mean)
            mean = values.mean(axis=0)
        return mean

    def simple_factors(self, mean: Doubles) -> Transform:
        """Turns exploratory factors to their varimax position, largest first."""
        if self._factors is None:
            return Transform()
        turn = rotation_matrix(mean[self._factors], "varimax")
        sizes = np.square(mean[self._factors] @ turn).sum(axis=0)
        return Transform(factor_turn=turn[:, np.argsort(-sizes)])

    def orientation(self, values: NDArray[Any]) -> Transform:
        """Takes aligned draws (in rows) to an orientation that does not depend on the seed."""
        mean = values.mean(axis=0, dtype=np.float64)
        signs = np.ones(len(self.slopes))
        for trait in set(self.flippable) - set(self.design.traits.markers):  # those point the way
            slots = self.slopes[trait]
            sums = values[:, slots] @ self._direction[slots]
            # A balanced scale sums to 0 but for noise. Then its first clear slope decides.
            clear = np.abs(mean[slots]) > np.abs(mean[slots]).max() / 2
            first = (mean[slots] * self._direction[slots])[clear.argmax()]
            signs[trait] = (
                -1 if (sums.mean() if abs(sums.mean()) > sums.std() / 4 else first) < 0 else 1
            )
        return Transform(self._principal_axes(mean) if self._turns_map else None, signs=signs)

    def _principal_axes(self, mean: Doubles) -> Doubles:
        points = mean[self._positions] - mean[self._positions].mean(axis=0)
        if self.design.model.geometry in _AXES_MATTER:
            axes = np.eye(points.shape[1])[:, np.argsort(-points.var(axis=0))]
        else:
            axes = np.linalg.eigh(points.T @ points).eigenvectors[:, ::-1]
        # Weights that depend on nothing but the names settle each axis's direction.
        names = (self.design.items[item] for item in self.design.answered_items)
        weights = np.array([zlib.crc32(name.encode()) for name in names]) / 2**32
        return np.asarray(axes * np.where(weights @ points @ axes < 0, -1, 1))
