"""Draws as the analyses read them, and their summaries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm._arrays import Doubles, Floats, Integers
from lsirm.model.simulation import dataset_features
from lsirm.results import Fit

MOST_ROWS = 2_000_000  # of a table of pairs
_MOST_PREDICTIONS = 2e10  # respondents x items x draws: some minutes of work
_PREDICTIONS_AT_ONCE = 1 << 18
_NUMBERS_AT_ONCE = 1 << 23
_ENOUGH_KEPT = 100


class NotApplicableError(ValueError):
    """The analysis has no meaning for this model, or would be too large for these data."""


def require_map(fit: Fit, what: str) -> None:
    if not fit.model.dims:
        raise NotApplicableError(f"This model has no map, so it has no {what}. Use Model(dims=2).")


def require_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level is {level!r}. Give a share between 0 and 1, such as 0.9.")


def require_rows(count: int, what: str) -> None:
    if count > MOST_ROWS:
        raise NotApplicableError(
            f"That is {count:,} {what}, and the limit is {MOST_ROWS:,}. Name the items or "
            "respondents that you need, or give groups of them."
        )


def require_predictions(fit: Fit, respondents: int, draws: int) -> None:
    if respondents * len(fit.items) * draws > _MOST_PREDICTIONS:
        most = int(_MOST_PREDICTIONS / (len(fit.items) * draws))
        raise NotApplicableError(
            f"With {len(fit.items):,} items, this takes at most {most:,} respondents at a time, "
            f"and there are {respondents:,}. Name those that you need."
        )


def affordable_draws(size: int, budget: float = 2e7, most: int = 400) -> int:
    """How many draws to use when each costs `size`."""
    return int(np.clip(budget / max(size, 1), min(50, most), most))


def sample(places: Integers, most: int) -> Integers:
    """All of `places`, or always the same random `most` of them, in order."""
    if len(places) <= most:
        return places
    return np.sort(np.random.default_rng(0).choice(places, most, replace=False))


def item_positions(fit: Fit, count: int) -> Doubles:
    """Draws x items x dimensions."""
    return fit.values(count)[:, fit.design.slots.positions]


@dataclass(frozen=True)
class Block:
    """Matching draws of the items and of a run of the chosen respondents."""

    part: slice  # of the chosen respondents
    values: Doubles  # draws x slots, the same in every block
    features: Floats  # draws x respondents x (position, then traits)

    def __iter__(self) -> Iterator[tuple[Doubles, Floats]]:
        return zip(self.values, self.features, strict=True)


def blocks(fit: Fit, rows: Integers, count: int, *, predicting: bool = False) -> Iterator[Block]:
    """Up to `count` draws of the respondents in `rows`, in pieces of bounded size."""
    step = _NUMBERS_AT_ONCE // (count * fit.design.width)
    if predicting:
        require_predictions(fit, len(rows), count)
    kept = fit.respondent_draws.sizes["chain"] * fit.respondent_draws.sizes["draw"]
    categories = max(2, *(group.shape.categories for group in fit.design.slots.groups))
    piece = max(32, 2 * _PREDICTIONS_AT_ONCE // (len(fit.items) * categories))
    for first in range(0, len(rows), step):
        chosen = rows[first : first + step]
        if kept >= min(count, _ENOUGH_KEPT):
            values, features = map(np.stack, zip(*fit.joint_draws(count, chosen), strict=True))
        else:  # too few for an interval, so draw these respondents afresh
            values = fit.values(min(count, _ENOUGH_KEPT))
            drawn = fit.plausible_values(fit.responses.take(chosen), len(values), first, threads=1)
            features = dataset_features(drawn)
        size = piece if predicting else len(chosen)
        for start in range(0, len(chosen), size):
            part = slice(first + start, first + min(start + size, len(chosen)))
            yield Block(part, values, features[:, start : start + size])


def map_terms(fit: Fit, values: Doubles, features: Floats) -> Floats:
    """What the map adds to each predictor (items x respondents): the predictor at traits of 0."""
    placed = features.copy()
    placed[:, fit.model.dims :] = 0
    return fit.design.compiled.predict(values, placed, 0)[0]


def summarise(draws: NDArray[Any], index: pd.Index | None = None, name: str = "") -> pd.DataFrame:
    """Mean, deviation and 90% interval over the first axis, a row for each cell of the others."""
    flat = draws.reshape(len(draws), draws[0].size)
    summaries = [flat.mean(0, np.float64), flat.std(0, np.float64), *_interval(flat)]
    suffixes = ["sd", "q05", "q95"]
    names = [name, *(f"{name}_{s}" for s in suffixes)] if name else ["mean", *suffixes]
    return pd.DataFrame(dict(zip(names, summaries, strict=True)), index)


def _interval(flat: NDArray[Any]) -> Iterator[Doubles]:
    """`np.quantile` of each column at 5% and 95%. A vectorised sort beats its partitions."""
    ordered = flat.T.copy()
    ordered.sort()
    for share in (0.05, 0.95):
        place = share * (len(flat) - 1)
        low, high = (ordered[:, rank(place)].astype(np.float64) for rank in (floor, ceil))
        yield np.where(np.isnan(ordered[:, -1]), np.nan, low + (high - low) * (place % 1))


def ratio(numerator: Any, denominator: Any) -> Doubles:
    """NaN, without a warning, where there is nothing to divide by."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan), np.float64)
