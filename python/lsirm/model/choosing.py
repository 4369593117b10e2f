"""Finds each item's categories or scale in its answers, and refuses what looks like neither."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lsirm._arrays import Doubles
from lsirm._messages import listing
from lsirm.data import MAX_CATEGORIES, Responses
from lsirm.data.responses import Category
from lsirm.model.answers import (
    distinct,
    flat_values,
    item_places,
    labels_of,
    refuse,
    require_numbers,
)
from lsirm.model.coding import ItemCoding, common_unit, families_by_item
from lsirm.model.families import FAMILIES

_LIKE_SPREAD = 5
_MISSING_CODES = (-9999, -999, -99, 999, 9999)
_FEWEST_IDS = 20  # a shorter run of rising numbers may be sorted scores


def choose_coding(
    responses: Responses,
    family: str | Mapping[str, str],
    frozen: Mapping[str, ItemCoding],
    shared_unit: bool,
) -> list[ItemCoding]:
    """Each item's categories or scale. Items in `frozen` keep those of an earlier fit.

    `shared_unit` says that some term of the predictor is common to all items.
    """
    names, flat = responses.items.tolist(), flat_values(responses)
    families = families_by_item(names, family)
    codings = []
    for item, name, place in zip(names, families, item_places(responses), strict=True):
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


def _share_unit(codings: list[ItemCoding], frozen: Sequence[ItemCoding]) -> list[ItemCoding]:
    """Scores of like spread keep their own unit, in which gamma and fixed slopes are then meant.
    Scores of very unlike spread must have different units, and each is standardised."""
    if any(FAMILIES[coding.family].answers != "continuous" for coding in codings):
        return codings
    scales = np.array([coding.scale for coding in codings if not coding.constant] or [1.0])
    alike = scales.max() <= _LIKE_SPREAD * scales.min()
    unit = common_unit(frozen) if frozen else float(np.median(scales)) if alike else None
    return [replace(coding, scale=unit) for coding in codings] if unit else codings


def _continuous(
    responses: Responses, item: str, family: str, column: NDArray[np.floating]
) -> ItemCoding:
    require_numbers(responses, item)
    scores = column[~np.isnan(column)].astype(np.float64)
    if not len(scores):
        return ItemCoding(family, (), constant=True)
    _refuse_ids(responses, item, column)
    _refuse_missing_codes(responses, item, scores)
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
    _refuse_ids(responses, item, column)
    numbers = distinct(column)[0]
    if len(numbers) > MAX_CATEGORIES:
        raise ValueError(
            f"Item {item!r} has {len(numbers):,} different values; the limit is {MAX_CATEGORIES} "
            "categories. If it is an id, use read(id=...); if a score, family='continuous'."
        )
    seen = labels_of(responses, item, numbers)
    if declared:
        raise ValueError(
            f"Item {item!r} has the text answers {listing(seen)}, whose order is unknown. "
            "Declare it with read(categories=...), or use family='nominal'."
        )
    if answers == "unordered" or len(seen) < 2:
        return tuple(seen)
    whole, gaps = all(isinstance(code, int) for code in seen), np.diff(numbers)
    step = 1 if whole else max(1, gaps.min())
    if gaps.max() > 2 * step:  # one unused code is a rare category, several are a stray value
        after = int(gaps.argmax()) + 1
        stray = numbers[after if 2 * after >= len(numbers) else after - 1]
        refuse(responses, item, stray, f"but its other codes are far from that ({listing(seen)})")
    return tuple(range(int(numbers[0]), int(numbers[-1]) + 1) if whole else seen)


def _refuse_ids(responses: Responses, item: str, column: NDArray[np.floating]) -> None:
    """Row numbers would pass for scores or ratings."""
    if len(column) < _FEWEST_IDS or not (column[1:] > column[:-1]).all():
        return
    if item not in responses.categories and np.median(np.diff(column)) == 1:
        raise ValueError(
            f"Item {item!r} counts upwards from row to row, so it looks like an id. "
            f"Use read(id={item!r}), or choose read(items=...)."
        )


def _refuse_missing_codes(responses: Responses, item: str, scores: Doubles) -> None:
    """Only a code that lies further from the other scores than those are spread."""
    for code in {scores.min(), scores.max()}.intersection(_MISSING_CODES):
        rest = scores[~np.isin(scores, _MISSING_CODES)]
        if len(rest) and 0 < np.ptp(rest) < np.abs(rest - code).min():
            reason = f"but its other scores run from {rest.min():g} to {rest.max():g}"
            remedy = (
                f"If that marks a missing answer, use read(missing=[{code:.0f}]). "
                "If it is a score, give the item in another unit."
            )
            refuse(responses, item, float(code), reason, remedy)


def _with_two_categories(coding: ItemCoding, usual: Sequence[tuple[Category, ...]]) -> ItemCoding:
    """A constant or unanswered item borrows the categories of the others."""
    if len(coding.categories) > 1 or FAMILIES[coding.family].answers == "continuous":
        return coding
    seen = coding.categories
    padded = (*seen, "(other)" if isinstance(seen[0], str) else seen[0] + 1) if seen else (0, 1)
    categories = next((c for c in [*usual, (0, 1)] if set(seen) <= set(c)), padded)
    return ItemCoding(coding.family, categories, coding.key)
