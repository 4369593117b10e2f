"""Keeps reversed items on a fit's scale. `read` sees one batch, which may not reach its ends."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lsirm._messages import listing
from lsirm.data import Responses
from lsirm.data.responses import Category, Ends
from lsirm.model.answers import flat_values, item_places
from lsirm.model.coding import ItemCoding


def reversed_alike(
    responses: Responses, fitted: Mapping[str, Ends | None], codings: Mapping[str, ItemCoding]
) -> Responses:
    """The responses as if their reversed items had been turned on the `fitted` ends."""
    shifts, ends = {}, dict(responses.reversed)
    for item, own in responses.reversed.items():
        if own and (earlier := fitted.get(item)):
            shifts[item], ends[item] = sum(earlier) - sum(own), earlier
        elif own and item in codings:
            _require_whole_scale(item, own, codings[item])
        elif item in codings:
            _require_all_categories(item, responses.categories.get(item, ()), codings[item])
    if ends == responses.reversed:
        return responses
    moved, categories = replace(responses, values=responses.values.copy()), {**responses.categories}
    for item, place in zip(responses.items, item_places(responses), strict=True):
        if not (shift := shifts.get(item)):
            continue
        if item in categories:
            categories[item] = tuple((np.array(categories[item]) + shift).tolist())
        else:
            flat_values(moved)[place] += shift
    return replace(moved, categories=categories, reversed=ends)


def _require_whole_scale(item: str, ends: Ends, coding: ItemCoding) -> None:
    """The fit's data came reversed, so they show only how far the scale reaches at least."""
    known = [category for category in coding.categories if not isinstance(category, str)]
    if known and (min(known) < ends[0] or max(known) > ends[1]):
        raise ValueError(
            f"Item {item!r} was reversed on a scale from {ends[0]} to {ends[1]}, but in the fit it "
            f"runs from {min(known)} to {max(known)}. Declare all its answers with categories=."
        )


def _require_all_categories(item: str, declared: tuple[Category, ...], coding: ItemCoding) -> None:
    if not set(coding.categories) <= set(declared):
        raise ValueError(
            f"Item {item!r} was reversed on {listing(declared)}, but in the fit it has "
            f"{listing(coding.categories)}. Declare those with categories=."
        )
