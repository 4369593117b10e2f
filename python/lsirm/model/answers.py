"""An item's answers, in dense and sparse responses alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from lsirm._arrays import Integers
from lsirm._messages import listing
from lsirm.data import Responses
from lsirm.data.responses import Category


def flat_values(responses: Responses) -> NDArray[np.floating]:
    values = responses.values
    return values.reshape(-1) if isinstance(values, np.ndarray) else values.data


def item_places(responses: Responses) -> Iterator[Any]:
    """For each item, the index of its cells in the flat values."""
    values, items = responses.values, responses.shape[1]
    if isinstance(values, np.ndarray):
        return (slice(item, None, items) for item in range(items))
    ends = np.bincount(values.indices, minlength=items).cumsum()
    return iter(np.split(np.argsort(values.indices, kind="stable"), ends[:-1]))


def distinct(column: NDArray[np.floating]) -> tuple[NDArray[np.floating], Integers]:
    return np.unique(column[~np.isnan(column)], return_counts=True)


def labels_of(responses: Responses, item: str, numbers: NDArray[np.floating]) -> list[Category]:
    if item in responses.categories:
        return [responses.categories[item][int(number)] for number in numbers]
    return [int(number) if number.is_integer() else number for number in numbers.tolist()]


def refuse(
    responses: Responses, item: str, number: float, reason: str, remedy: str | None = None
) -> NoReturn:
    values, column = responses.values, responses.items.get_loc(item)
    if isinstance(values, np.ndarray):
        row = int(np.argmax(values[:, column] == number))
    else:
        cell = np.argmax((values.indices == column) & (values.data == number))
        row = int(np.searchsorted(values.indptr, cell, side="right")) - 1
    label, value = responses.respondents[row], labels_of(responses, item, np.array([number]))[0]
    who = "" if label == row else f" (respondent {label})"
    if (ends := responses.reversed.get(item)) and not isinstance(value, str):
        reason = f"which is {value!r} once reversed, {reason}"
        value = sum(ends) - value
    remedy = remedy or (
        f"If that marks a missing answer, use read(missing=[{value!r}]). "
        "If it is a category, declare them all with read(categories=...) when fitting."
    )
    raise ValueError(f"Item {item!r} has {value!r} in row {row + 1}{who}, {reason}. {remedy}")


def require_numbers(responses: Responses, item: str) -> None:
    if item in responses.categories:
        raise ValueError(
            f"Item {item!r} has the categories {listing(responses.categories[item])}, so it cannot "
            "be continuous. Give it another family, or leave it out with read(items=...)."
        )
