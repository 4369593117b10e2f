"""How each item's answers become the core's numbers, under categories or a scale that is frozen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lsirm._arrays import Floats, Integers
from lsirm._messages import listing
from lsirm.data import Responses
from lsirm.data.responses import Category
from lsirm.model.answers import (
    distinct,
    flat_values,
    item_places,
    labels_of,
    refuse,
    require_numbers,
)
from lsirm.model.families import FAMILIES


@dataclass(frozen=True)
class ItemCoding:
    family: str
    categories: tuple[Category, ...] = (0, 1)  # none for a continuous item
    key: Category | None = None  # the reference category of a nominal item, if it has a key
    centre: float = 0.0  # a continuous item is fitted as (answer - centre) / scale
    scale: float = 1.0
    constant: bool = False  # continuous, with at most one distinct score

    @property
    def reference(self) -> int:
        return 0 if self.key is None else self.categories.index(self.key)


@dataclass(frozen=True)
class Coded:
    """Responses as the core reads them, in the arrangement of `Responses.values`."""

    values: Floats
    counts: Integers  # items x categories; a continuous item counts all in the first


def common_unit(codings: Sequence[ItemCoding]) -> float | None:
    """The scale of all items, if they are continuous and have one."""
    scales = {None if coding.categories else coding.scale for coding in codings}
    return scales.pop() if len(scales) == 1 else None


def families_by_item(items: Sequence[str], family: str | Mapping[str, str]) -> list[str]:
    if isinstance(family, str):
        return [family] * len(items)
    if absent := [item for item in items if item not in family]:
        raise ValueError(f"family has no entry for {listing(absent)}. Give one for every item.")
    if unknown := sorted(family.keys() - set(items)):
        raise ValueError(f"family names {listing(unknown)}, which the data do not have.")
    return [family[item] for item in items]


def encode(responses: Responses, codings: Sequence[ItemCoding]) -> Coded:
    """Refuses any answer that is not one of its item's categories."""
    flat = coded = flat_values(responses)
    width = max(1, *(len(coding.categories) for coding in codings))
    counts = np.zeros((len(codings), width), np.int64)
    items = zip(responses.items, codings, item_places(responses), counts, strict=True)
    for item, coding, place, item_counts in items:
        column = flat[place]
        if coding.categories:
            numbers, frequencies = distinct(column)
            positions = _positions(responses, item, coding, numbers)
            item_counts[positions] = frequencies
            if numbers.tolist() == positions:
                continue
            recoded = np.array([*positions, np.nan])[np.searchsorted(numbers, column)]
        else:
            require_numbers(responses, item)
            item_counts[0] = np.count_nonzero(~np.isnan(column))
            recoded = (column.astype(np.float64) - coding.centre) / coding.scale
        if coded is flat:
            coded = flat.astype(np.float32)
        coded[place] = recoded
    return Coded(coded.astype(np.float32, copy=False), counts)


def _positions(
    responses: Responses, item: str, coding: ItemCoding, numbers: NDArray[np.floating]
) -> list[int]:
    seen = labels_of(responses, item, numbers)
    strays = [k for k, label in enumerate(seen) if label not in coding.categories]
    if not strays:
        return [coding.categories.index(label) for label in seen]
    expected = f"but its categories are {listing(coding.categories)}"
    if FAMILIES[coding.family].answers != "binary":
        refuse(responses, item, numbers[strays[0]], expected)
    if len(seen) > max(7, responses.shape[0] // 2):
        remedy = (
            f"It looks like an id or a score: use read(id={item!r}), or choose read(items=...)."
        )
    elif set(seen) <= {1, 2}:
        remedy = "It looks coded 1/2: subtract 1, or use read(categories=[1, 2])."
    elif isinstance(seen[0], str):
        remedy = "Score it with read(key=...), or name wrong and right with read(categories=...)."
    else:
        remedy = (
            f"If that marks a missing answer, use read(missing=[{seen[strays[0]]!r}]). "
            "For ratings or partial credit, choose another family, such as 'graded'."
        )
    refuse(responses, item, numbers[strays[0]], "but a binary item takes only 0 and 1", remedy)
