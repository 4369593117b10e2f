"""How each item's answers become the core's numbers: found once, then frozen in the fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from lsirm._arrays import Floats, Integers
from lsirm._messages import listing
from lsirm.data import MAX_CATEGORIES, Responses
from lsirm.data.responses import Category
from lsirm.model.families import FAMILIES

_LIKE_SPREAD = 5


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


def _flat(responses: Responses) -> NDArray[np.floating]:
    values = responses.values
    return values.reshape(-1) if isinstance(values, np.ndarray) else values.data


def _places(responses: Responses) -> Iterator[Any]:
    """For each item, the index of its cells in the flat values."""
    values, items = responses.values, responses.shape[1]
    if isinstance(values, np.ndarray):
        return (slice(item, None, items) for item in range(items))
    ends = np.bincount(values.indices, minlength=items).cumsum()
    return iter(np.split(np.argsort(values.indices, kind="stable"), ends[:-1]))


def _distinct(column: NDArray[np.floating]) -> tuple[NDArray[np.floating], Integers]:
    return np.unique(column[~np.isnan(column)], return_counts=True)


def _labels(responses: Responses, item: str, numbers: NDArray[np.floating]) -> list[Category]:
    if item in responses.categories:
        return [responses.categories[item][int(number)] for number in numbers]
    return [int(number) if number.is_integer() else number for number in numbers.tolist()]


def choose_coding(
    responses: Responses,
    family: str | Mapping[str, str],
    frozen: Mapping[str, ItemCoding],
    shared_unit: bool,
) -> list[ItemCoding]:
    """Each item's categories or scale. Items in `frozen` keep those of an earlier fit.

    `shared_unit` says that some term of the predictor is common to all items.
    """
    names, flat = responses.items.tolist(), _flat(responses)
    families = families_by_item(names, family)
    codings = []
    for item, name, place in zip(names, families, _places(responses), strict=True):
        if item in frozen:
            codings.append(frozen[item])
        elif FAMILIES[name].answers == "continuous":
            codings.append(_continuous(responses, item, name, flat[place]))
        else:
            categories = _categories(responses, item, name, flat[place])
            key = responses.key.get(item) if FAMILIES[name].answers == "unordered" else None
            if key is not None and key not in categories:
                categories = (*categories, key)
            codings.append(ItemCoding(name, categories, key))
    codings = _share_unit(codings, list(frozen.values())) if shared_unit else codings
    usual = Counter(c.categories for c in codings if len(c.categories) > 1).most_common()
    return [_with_two_categories(coding, [entry[0] for entry in usual]) for coding in codings]


def common_unit(codings: Sequence[ItemCoding]) -> float | None:
    """The scale of all items, if they are continuous and have one."""
    scales = {None if coding.categories else coding.scale for coding in codings}
    return scales.pop() if len(scales) == 1 else None


def _share_unit(codings: list[ItemCoding], frozen: Sequence[ItemCoding]) -> list[ItemCoding]:
    """Scores of like spread keep their own unit, in which gamma and fixed slopes are then meant.
    Scores of very unlike spread must have different units, and each is standardised."""
    if any(FAMILIES[coding.family].answers != "continuous" for coding in codings):
        return codings
    scales = np.array([coding.scale for coding in codings if not coding.constant] or [1.0])
    alike = scales.max() <= _LIKE_SPREAD * scales.min()
    unit = common_unit(frozen) if frozen else float(np.median(scales)) if alike else None
    return [replace(coding, scale=unit) for coding in codings] if unit else codings


def families_by_item(items: Sequence[str], family: str | Mapping[str, str]) -> list[str]:
    if isinstance(family, str):
        return [family] * len(items)
    if absent := [item for item in items if item not in family]:
        raise ValueError(f"family has no entry for {listing(absent)}. Give one for every item.")
    if unknown := sorted(family.keys() - set(items)):
        raise ValueError(f"family names {listing(unknown)}, which the data do not have.")
    return [family[item] for item in items]


def _continuous(
    responses: Responses, item: str, family: str, column: NDArray[np.floating]
) -> ItemCoding:
    if item in responses.categories:
        raise ValueError(
            f"Item {item!r} has the categories {listing(responses.categories[item])}, so it cannot "
            "be continuous. Give it another family, or leave it out with read(items=...)."
        )
    scores = column[~np.isnan(column)].astype(np.float64)
    if not len(scores):
        return ItemCoding(family, (), constant=True)
    centre, scale = float(scores.mean()), float(scores.std())
    constant = bool(scores.min() == scores.max())
    return ItemCoding(
        family, (), None, centre, (abs(centre) or 1.0) if constant else scale, constant
    )


def _categories(
    responses: Responses, item: str, family: str, column: NDArray[np.floating]
) -> tuple[Category, ...]:
    answers, declared = FAMILIES[family].answers, responses.categories.get(item)
    ordered = declared is not None and item not in responses.unordered
    if answers == "binary":
        return declared if declared and ordered and len(declared) == 2 else (0, 1)
    if declared and (ordered or answers == "unordered") and len(declared) <= MAX_CATEGORIES:
        return declared
    numbers = _distinct(column)[0]
    if len(numbers) > MAX_CATEGORIES:
        raise ValueError(
            f"Item {item!r} has {len(numbers):,} different values; the limit is {MAX_CATEGORIES} "
            "categories. If it is an id, use read(id=...); if a score, family='continuous'."
        )
    seen = _labels(responses, item, numbers)
    if declared:
        raise ValueError(
            f"Item {item!r} has the text answers {listing(seen)}, whose order is unknown. "
            "Declare it with read(categories=...), or use family='nominal'."
        )
    if answers == "unordered" or not seen or not all(isinstance(code, int) for code in seen):
        return tuple(seen)
    gaps = np.diff(numbers)
    if gaps.max(initial=1) > 2:  # one unused code is a rare category, several are a stray value
        after = int(gaps.argmax()) + 1
        stray = numbers[after if 2 * after >= len(numbers) else after - 1]
        _refuse(responses, item, stray, f"but its other codes are far from that ({listing(seen)})")
    return tuple(range(int(numbers[0]), int(numbers[-1]) + 1))


def _with_two_categories(coding: ItemCoding, usual: Sequence[tuple[Category, ...]]) -> ItemCoding:
    """A constant or unanswered item borrows the categories of the others."""
    if len(coding.categories) > 1 or FAMILIES[coding.family].answers == "continuous":
        return coding
    seen = coding.categories
    padded = (*seen, "(other)" if isinstance(seen[0], str) else seen[0] + 1) if seen else (0, 1)
    categories = next((c for c in [*usual, (0, 1)] if set(seen) <= set(c)), padded)
    return ItemCoding(coding.family, categories, coding.key)


def encode(responses: Responses, codings: Sequence[ItemCoding]) -> Coded:
    """Refuses any answer that is not one of its item's categories."""
    flat = coded = _flat(responses)
    width = max(1, *(len(coding.categories) for coding in codings))
    counts = np.zeros((len(codings), width), np.int64)
    items = zip(responses.items, codings, _places(responses), counts, strict=True)
    for item, coding, place, item_counts in items:
        column = flat[place]
        if coding.categories:
            numbers, frequencies = _distinct(column)
            positions = _positions(responses, item, coding, numbers)
            item_counts[positions] = frequencies
            if numbers.tolist() == positions:
                continue
            recoded = np.array([*positions, np.nan])[np.searchsorted(numbers, column)]
        else:
            _continuous(responses, item, coding.family, column[:0])
            item_counts[0] = np.count_nonzero(~np.isnan(column))
            recoded = (column.astype(np.float64) - coding.centre) / coding.scale
        if coded is flat:
            coded = flat.astype(np.float32)
        coded[place] = recoded
    return Coded(coded.astype(np.float32, copy=False), counts)


def _positions(
    responses: Responses, item: str, coding: ItemCoding, numbers: NDArray[np.floating]
) -> list[int]:
    seen = _labels(responses, item, numbers)
    strays = [k for k, label in enumerate(seen) if label not in coding.categories]
    if not strays:
        return [coding.categories.index(label) for label in seen]
    expected = f"but its categories are {listing(coding.categories)}"
    if FAMILIES[coding.family].answers != "binary":
        _refuse(responses, item, numbers[strays[0]], expected)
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
    _refuse(responses, item, numbers[strays[0]], "but a binary item takes only 0 and 1", remedy)


def _refuse(
    responses: Responses, item: str, number: float, reason: str, remedy: str | None = None
) -> NoReturn:
    values, column = responses.values, responses.items.get_loc(item)
    if isinstance(values, np.ndarray):
        row = int(np.argmax(values[:, column] == number))
    else:
        cell = np.argmax((values.indices == column) & (values.data == number))
        row = int(np.searchsorted(values.indptr, cell, side="right")) - 1
    label, value = responses.respondents[row], _labels(responses, item, np.array([number]))[0]
    who = "" if label == row else f" (respondent {label})"
    remedy = remedy or (
        f"If that marks a missing answer, use read(missing=[{value!r}]). "
        "If it is a category, declare them all with read(categories=...) when fitting."
    )
    raise ValueError(f"Item {item!r} has {value!r} in row {row + 1}{who}, {reason}. {remedy}")
