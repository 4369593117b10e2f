"""Which items measure which traits, and what fixes each trait's scale."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lsirm._arrays import Booleans
from lsirm._messages import listing
from lsirm.model.definition import Model


@dataclass(frozen=True)
class Traits:
    names: tuple[str, ...]
    products: list[tuple[int, int]]
    loads: Booleans  # items x (traits, then products)
    markers: dict[int, int]  # from trait to item
    correlated: Booleans  # the traits that no path leads to
    too_few_items: Booleans  # their slopes are fixed at 1, and so is their deviation

    def __len__(self) -> int:
        return len(self.names)

    @property
    def product_names(self) -> list[str]:
        return [f"{self.names[first]}:{self.names[second]}" for first, second in self.products]


def arrange_traits(model: Model, items: Sequence[str], unanswered: Collection[str]) -> Traits:
    names = model.traits
    taken = {name + suffix for name in names for suffix in ("_sd", "_q05", "_q95")}
    taken |= {"answered", "sd", *model.axes}
    if clashes := sorted(taken & set(names)):
        raise ValueError(
            f"The tables use {listing(clashes)} for another column. Give the trait another name."
        )
    place = {item: index for index, item in enumerate(items)}
    loads = _match_q(model, items)

    given = model.products or {}
    _require_items("products", given, place)
    pairs = sorted({(pair[0], pair[1]) for entry in given.values() for pair in entry})
    products = np.zeros((len(items), len(pairs)), bool)
    for item, entry in given.items():
        products[place[item], [pairs.index((first, second)) for first, second in entry]] = True

    paths = model.paths or {}
    exogenous = np.array([not paths.get(name) and not model.exploratory for name in names])
    in_path = np.array([bool(paths.get(n)) or any(n in c for c in paths.values()) for n in names])
    related = in_path | (exogenous & (exogenous.sum() > 1))
    counts = loads[[item not in unanswered for item in items]].sum(axis=0)
    too_few = counts < np.where(related, 2, 3)
    if model.q is None and model.slope_rule == "fixed":
        too_few[:] = False  # the paper's model always estimates sigma
    if model.has_factors and counts[0] <= 2 * len(names):
        raise ValueError(
            f"{counts[0]} items cannot identify {len(names)} exploratory factors, which need at "
            f"least {2 * len(names) + 1}. Ask for fewer factors."
        )
    return Traits(
        names,
        [(names.index(first), names.index(second)) for first, second in pairs],
        np.hstack([loads, products]),
        _markers(model, loads, place),
        exogenous,
        too_few,
    )


def _require_items(setting: str, named: Collection[str], items: Collection[str]) -> None:
    if unknown := [item for item in named if item not in items]:
        raise ValueError(f"{setting} names {listing(unknown)}, which the data do not have.")


def _match_q(model: Model, items: Sequence[str]) -> Booleans:
    if model.q is None:
        return np.ones((len(items), len(model.traits)), bool)
    if model.q.index.dtype.kind == "i" and len(model.q) == len(items):  # rows without names
        return np.asarray(model.q.to_numpy() != 0)
    only_data = [item for item in items if item not in model.q.index]
    only_q = model.q.index.difference(list(items)).tolist()
    if only_data or only_q:
        sides = {"Only the data have": only_data, "Only the Q-matrix has": only_q}
        details = " ".join(f"{side} {listing(names)}." for side, names in sides.items() if names)
        raise ValueError(
            f"The Q-matrix is matched to the items by name, and the names differ. {details} "
            "Give it one row for each item."
        )
    loads: Booleans = model.q.loc[list(items)].to_numpy() != 0
    return loads


def _markers(model: Model, loads: Booleans, place: Mapping[str, int]) -> dict[int, int]:
    if not model.markers:
        return {}
    alone = loads & (loads.sum(axis=1, keepdims=True) == 1)
    usable = alone if model.marker_means else loads
    if isinstance(model.markers, Mapping):
        _require_items("markers", model.markers.values(), place)
        markers = {model.traits.index(t): place[item] for t, item in model.markers.items()}
    else:
        markers = dict(enumerate((alone.astype(int) + loads).argmax(axis=0).tolist()))
    for trait, item in markers.items():
        if not usable[item, trait]:
            only = ", and no other trait" if model.marker_means else ""
            raise ValueError(
                f"Item {list(place)[item]!r} cannot be the marker of {model.traits[trait]!r}. "
                f"Choose an item that measures it{only}."
            )
    return markers
