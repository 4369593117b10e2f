"""Translates between the core's vector of values and parameters with names, labels and units."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from lsirm._arrays import Doubles, Integers
from lsirm._messages import listing
from lsirm.model.design import Design, is_nominal
from lsirm.model.families import FAMILIES
from lsirm.model.population import partial_correlations, trait_factor
from lsirm.model.slots import Group

_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("gamma", "sigma", "residual_sd"), (0, np.inf)),
    **dict.fromkeys(("guessing", "upper"), (0, 1)),
}


@dataclass
class Variable:
    """Each cell is offset + scale * values[slot], or just the offset where the slot is -1."""

    dims: tuple[str, ...]
    slots: Integers
    scale: Doubles
    offset: Doubles

    def put(self, where: Any, slots: Any, scale: Any = 1.0, offset: Any = 0.0) -> None:
        self.slots[where], self.scale[where], self.offset[where] = slots, scale, offset

    def read(self, values: Doubles) -> Doubles:
        cells = values[..., self.slots]
        cells *= np.where(self.slots < 0, 0, self.scale)
        cells += self.offset
        return cells


class Naming:
    def __init__(self, design: Design) -> None:
        self.design = design
        model, traits, slots = design.model, design.traits, design.slots
        self.coords: dict[str, Sequence[Any]] = {
            "item": design.items,
            "dim": model.axes,
            "trait": traits.names,
            "other_trait": traits.names,
            "product": traits.product_names,
            "covariate": [column.label for column in design.columns],
            "category": _category_labels(design),
        }
        self.variables: dict[str, Variable] = {}
        is_free = design.blueprint.kinds >= 0
        if model.dims:
            self._variable("gamma").put((), slots.gamma, design.unit)
        if is_free[slots.deviations].any() or traits.markers:
            self._variable("sigma", "trait").put(..., slots.deviations)
        self._variable("easiness", "item")
        if model.dims:
            self._variable("item_position", "item", "dim").put(..., slots.positions)
        for group in slots.groups:
            self._name_own(group)
            self._name_slopes(group)
        if model.paths:
            self._variable("path", "trait", "other_trait").put(..., slots.paths)
        if design.columns:
            per_unit = [1 / column.scale for column in design.columns]
            self._variable("regression", "trait", "covariate").put(
                ..., slots.regression[:, 1:], per_unit
            )
        if model.marker_means or design.anchor:
            self._variable("trait_intercept", "trait").put(..., slots.regression[:, 0])

    def _variable(self, name: str, *dims: str, elsewhere: float = np.nan) -> Variable:
        if name not in self.variables:
            shape = [len(self.coords[dim]) for dim in dims]
            cells = np.full(shape, -1), np.ones(shape), np.full(shape, elsewhere, float)
            self.variables[name] = Variable(dims, *cells)
        return self.variables[name]

    def _units(self, group: Group) -> tuple[Doubles, Doubles]:
        codings = [self.design.codings[item] for item in group.items]
        return np.array([c.scale for c in codings]), np.array([c.centre for c in codings])

    def _category_places(self, group: Group) -> tuple[Integers, Integers]:
        """Where the items' categories lie on the shared axis: the reference, and the others."""
        place = {str(label): k for k, label in enumerate(self.coords["category"])}
        categories = [self.design.codings[item].categories for item in group.items]
        places = np.array([[place.get(str(c), -1) for c in row] for row in categories])
        return places[:, group.shape.reference], np.delete(places, group.shape.reference, axis=1)

    def _name_own(self, group: Group) -> None:
        shape, items, (scale, centre) = group.shape, group.items, self._units(group)
        family = FAMILIES[shape.family]
        if not family.by_category:
            self.variables["easiness"].put(items, group.intercepts[:, 0], scale, centre)
        if shape.categories and self.coords["category"]:
            reference, others = self._category_places(group)
            intercept = self._variable("intercept", "item", "category")
            intercept.put((items[:, None], others), group.intercepts)
            if shape.nominal:
                intercept.put((items, reference), -1)
        for extra, slots in zip(family.extras, group.extras.T, strict=True):
            self._variable(extra.name, "item").put(
                items, slots, scale if extra.in_item_units else 1
            )

    def _name_slopes(self, group: Group) -> None:
        design, count = self.design, len(self.design.traits)
        if not any(g.shape.slope_sets or not g.shape.categories for g in design.slots.groups):
            return
        scale = self._units(group)[0]
        for k, term in enumerate(group.shape.terms):
            name, dim, place = ("slope", "trait", term)
            if term >= count:
                name, dim, place = ("product_slope", "product", term - count)
            variable = self._variable(name, "item", dim, elsewhere=0)
            if group.shape.nominal:
                reference, others = self._category_places(group)
                variable = self._variable(f"category_{name}", "item", "category", dim)
                variable.offset[group.items[:, None], np.c_[reference, others]] = 0
                variable.put((group.items[:, None], others, place), group.slopes[:, :, k])
            elif group.shape.slope_sets:
                variable.put((group.items, place), group.slopes[:, 0, k], scale)
            else:
                variable.put((group.items, place), -1, offset=scale)

    def _single(self, dims: Sequence[str]) -> tuple[str, ...]:
        """The dimensions that users see: a lone trait needs none."""
        return tuple(d for d in dims if d != "trait" or len(self.design.traits) > 1)

    def arrays(self, values: Doubles) -> dict[str, Doubles]:
        """Every parameter, over the leading axes of `values` and then all its own."""
        arrays = {name: variable.read(values) for name, variable in self.variables.items()}
        for group in self.design.slots.groups:
            # One figure for an item of several categories. A nominal item's is its reference's.
            sign = -1 if group.shape.nominal else 1
            if FAMILIES[group.shape.family].by_category:
                arrays["easiness"][..., group.items] = sign * values[..., group.intercepts].mean(-1)
            for k, term in enumerate(group.shape.terms):
                if group.shape.nominal and term < len(self.design.traits):
                    arrays["slope"][..., group.items, term] = -values[
                        ..., group.slopes[..., k]
                    ].mean(-1)
        if len(self.design.traits) > 1 and not self.design.model.exploratory:
            arrays["trait_correlation"] = self.correlation(values)
        return arrays

    def correlation(self, values: Doubles) -> Doubles:
        """Of the traits, given the covariates."""
        factor = trait_factor(self.design, values)
        rows = factor / np.linalg.norm(factor, axis=-1, keepdims=True)
        return np.asarray(rows @ rows.swapaxes(-1, -2))

    def dims(self, name: str) -> tuple[str, ...]:
        return self.variables[name].dims if name in self.variables else ("trait", "other_trait")

    def dataset(self, values: Doubles, leading: Sequence[str] = ("chain", "draw")) -> xr.Dataset:
        data = {}
        for name, array in self.arrays(values).items():
            dims = self._single(self.dims(name))
            shape = (*values.shape[:-1], *(len(self.coords[dim]) for dim in dims))
            data[name] = ((*leading, *dims), array.reshape(shape))
        used = {dim for dims, _ in data.values() for dim in dims}
        coords = {dim: list(labels) for dim, labels in self.coords.items() if dim in used}
        counters = {dim: np.arange(n) for dim, n in zip(leading, values.shape[:-1], strict=True)}
        return xr.Dataset(data, coords={**counters, **coords})

    def values(self, named: Mapping[Any, Any]) -> Doubles:
        """The inverse of `dataset`, over the leading axes of the easiness."""
        leading = np.shape(named["easiness"])[:-1]
        values = np.tile(self.design.blueprint.fixed, (*leading, 1))
        for name, variable in self.variables.items():
            cells = np.reshape(np.asarray(named[name]), (*leading, *variable.slots.shape))
            used = variable.slots >= 0
            own = (cells[..., used] - variable.offset[used]) / variable.scale[used]
            values[..., variable.slots[used]] = own
        if len(free := np.flatnonzero(self.design.traits.correlated)) > 1:
            block = np.ix_(free, free)
            correlation = np.asarray(named["trait_correlation"])[..., block[0], block[1]]
            values[..., self.design.slots.partials[block]] = partial_correlations(correlation)
        return values

    def replace(self, values: Doubles, given: Mapping[str, Any]) -> Doubles:
        """One vector of values, with the named parameters set."""
        named = self.dataset(values, leading=())
        if unknown := [name for name in given if name not in named]:
            raise ValueError(f"This model has no {listing(unknown)}. It has {listing(named, 20)}.")
        for name, value in given.items():
            cells = _checked_cells(name, value, named[name].shape)
            if name == "easiness" and "intercept" in named and "intercept" not in given:
                signs = [-1 if is_nominal(coding) else 1 for coding in self.design.codings]
                named["intercept"] += (cells - named["easiness"]) * signs  # they keep their mean
            named[name] = named[name].copy(data=cells)
        return self.values(named)

    def labels(self, name: str, cells: Sequence[Integers]) -> Iterator[str]:
        """Such as `slope[item3, reading]`, for the cells with these indices on each axis."""
        dims = self.dims(name)
        shown = [
            (self.coords[d], c)
            for d, c in zip(dims, cells, strict=False)
            if d in self._single(dims)
        ]
        if not shown:
            return iter([name] * len(cells[0]))
        parts = zip(*([str(labels[k]) for k in indices] for labels, indices in shown), strict=True)
        return (f"{name}[{', '.join(part)}]" for part in parts)


def _checked_cells(name: str, value: Any, shape: tuple[int, ...]) -> Doubles:
    try:
        cells = np.broadcast_to(np.asarray(value, np.float64), shape).copy()
    except (TypeError, ValueError):
        wanted = f"one number or an array of shape {shape}" if shape else "one number"
        raise ValueError(f"{name} must be {wanted}.") from None
    low, high = _RANGES.get(name, (-np.inf, np.inf))
    if (
        np.isnan(cells).all()
        or np.isinf(cells).any()
        or (cells < low).any()
        or (cells > high).any()
    ):
        raise ValueError(f"{name} is {value!r}. It must be finite, and from {low} to {high}.")
    return cells


def _category_labels(design: Design) -> list[Any]:
    """The original codes that have an intercept in some item; none if no item needs them."""
    if not any(FAMILIES[group.shape.family].by_category for group in design.slots.groups):
        return []
    labels: dict[Any, None] = {}
    for group in design.slots.groups:
        for item in group.items:
            labels |= dict.fromkeys(design.codings[item].categories[not group.shape.nominal :])
    if any(isinstance(label, str) for label in labels):
        return list(dict.fromkeys(map(str, labels)))
    return sorted(labels)
