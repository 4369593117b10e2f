"""Where each parameter lies in the core's vector of values, as cpp/model/model.hpp sets out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lsirm._arrays import Integers
from lsirm.model.coding import ItemCoding
from lsirm.model.definition import Model
from lsirm.model.families import FAMILIES
from lsirm.model.traits import Traits


@dataclass(frozen=True)
class Shape:
    """The core's `Shape`, field for field."""

    family: str
    link: str
    categories: int
    reference: int
    own: int
    intercepts: int
    slope_sets: int
    nominal: bool
    terms: tuple[int, ...]


@dataclass(frozen=True)
class Group:
    """The items of one shape, and their slots."""

    shape: Shape
    items: Integers
    slopes: Integers  # items x sets x terms
    intercepts: Integers  # items x intercepts
    extras: Integers  # items x the family's extras


class Slots:
    def __init__(
        self,
        model: Model,
        codings: Sequence[ItemCoding],
        traits: Traits,
        covariates: int,
    ) -> None:
        shapes: dict[Shape, int] = {}
        known: dict[tuple[str, int, int, bytes], int] = {}
        indices = []
        for coding, loads in zip(codings, traits.loads, strict=True):
            key = (coding.family, len(coding.categories), coding.reference, loads.tobytes())
            if key not in known:
                terms = tuple(np.flatnonzero(loads).tolist())
                known[key] = shapes.setdefault(_shape(model, coding, traits, terms), len(shapes))
            indices.append(known[key])
        self.item_shapes = np.array(indices)

        sizes = np.array([model.dims + s.slope_sets * len(s.terms) + s.own for s in shapes])
        self.rows: Integers = np.concatenate([[0], sizes[self.item_shapes].cumsum()])
        self.positions: Integers = self.rows[:-1, None] + np.arange(model.dims)
        self.groups = []
        for shape, index in shapes.items():
            items = np.flatnonzero(self.item_shapes == index)
            rest = self.rows[items, None] + np.arange(model.dims, sizes[index])
            slopes, own = np.split(rest, [rest.shape[1] - shape.own], axis=1)
            slopes = slopes.reshape(len(items), shape.slope_sets, len(shape.terms))
            self.groups.append(Group(shape, items, slopes, *np.split(own, [shape.intercepts], 1)))

        self.gamma = int(self.rows[-1])
        self.size = self.gamma + 1
        count = len(traits)
        self.deviations = self._take(count)
        self.partials = self._take(count, count)
        self.paths = self._take(count, count)
        self.regression = self._take(count, 1 + covariates)  # the constant comes first

    def _take(self, *shape: int) -> Integers:
        slots = self.size + np.arange(np.prod(shape)).reshape(shape)
        self.size += slots.size
        return slots


def _shape(model: Model, coding: ItemCoding, traits: Traits, terms: tuple[int, ...]) -> Shape:
    family = FAMILIES[coding.family]
    intercepts = max(1, len(coding.categories) - 1)
    nominal = family.answers == "unordered"
    has_product = any(term >= len(traits) for term in terms)
    # Unit slopes take no slots, unless markers may have to rescale them.
    unit = model.slope_rule == "fixed" and not has_product and not traits.markers
    return Shape(
        family=coding.family,
        link=model.link if family.takes_link else "logit",
        categories=len(coding.categories),
        reference=coding.reference,
        own=intercepts + len(family.extras),
        intercepts=intercepts,
        slope_sets=intercepts if nominal else int(not unit),
        nominal=nominal,
        terms=terms,
    )
