"""Distances, angles and credible regions, each computed for every draw and then summarised."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles, Integers
from lsirm._messages import require_count
from lsirm.analysis.frames import Frame
from lsirm.analysis.groups import found_or_given
from lsirm.analysis.posterior import (
    Block,
    affordable_draws,
    blocks,
    item_positions,
    ratio,
    require_level,
    require_map,
    require_rows,
    summarise,
)
from lsirm.analysis.selection import (
    Selection,
    crossed,
    pairs_of,
    select_items,
    select_respondents,
)
from lsirm.results import Fit
from lsirm.sampling.monitor import distances

_NUMBERS_AT_ONCE = 1 << 21


def item_distances(fit: Fit, items: Any = None) -> pd.DataFrame:
    """The distance within each pair of items, or of the centres of groups of items.

    Args:
        fit: A fit with a map. An inner-product map is measured as a Euclidean one.
        items: A list of names; or groups, as `ItemGroups`, a mapping or a series. None is all.
    """
    require_map(fit, "distances")
    chosen = select_items(fit, items)
    return _pair_distances(fit, chosen, lambda count: item_centres(fit, chosen, count))


def respondent_distances(fit: Fit, respondents: Any = None) -> pd.DataFrame:
    """The distance within each pair of respondents, or of the centres of groups of them.

    Args:
        fit: A fit with a map.
        respondents: A list of labels; or groups, as a covariate's name, a mapping or a series.
    """
    require_map(fit, "distances")
    chosen = select_respondents(fit, respondents)

    def positions(count: int) -> Doubles:
        parts = [block.features for block in unit_blocks(fit, chosen, count)]
        return np.concatenate(parts, axis=1)[..., : fit.model.dims].astype(np.float64)

    return _pair_distances(fit, chosen, positions)


def respondent_item_distances(fit: Fit, respondents: Any = None, items: Any = None) -> pd.DataFrame:
    """From each respondent, or group's centre, to each item, or group's centre."""
    require_map(fit, "distances")
    people, targets = select_respondents(fit, respondents), select_items(fit, items)
    require_rows(len(people) * len(targets), "pairs of a respondent and an item")
    parts = []
    for block in unit_blocks(fit, people, affordable_draws(len(people) * len(targets))):
        here, there = block.features[..., : fit.model.dims], targets_in(fit, targets, block)
        ends = np.indices((here.shape[1], len(targets))).reshape(2, -1)
        parts.append(_summarise_distances(fit, here, there, ends[0], ends[1]))
    return pd.concat(parts).set_axis(crossed(people, targets))


def cosine_similarity(fit: Fit, groups: Any = None) -> pd.DataFrame:
    """The cosine of the angle at the origin between the centres of each pair of item groups.

    `groups` is `ItemGroups`, a mapping or a series; the default is `item_groups(fit)`.
    """
    require_map(fit, "angles between items")
    chosen = found_or_given(fit, groups)
    require_rows(len(chosen) * (len(chosen) - 1) // 2, "pairs")
    centres = item_centres(fit, chosen, affordable_draws(len(chosen) ** 2 + len(fit.items)))
    directions = ratio(centres, np.linalg.norm(centres, axis=-1, keepdims=True))
    first, second, index = pairs_of(chosen.labels)
    return summarise(np.stack([(d @ d.T)[first, second] for d in directions]), index)


def item_regions(
    fit: Fit,
    items: Any = None,
    *,
    level: float = 0.9,
    axes: Sequence[int] = (1, 2),
    frame: Frame | None = None,
) -> pd.DataFrame:
    """Ellipses that hold `level` of the draws of each item's position, or group's centre.

    `frame`, from `rotate` or `match`, moves the draws first.

    Returns:
        The centre on the two `axes`, the full `width` and `height`, and the `angle` in degrees
        from the first axis to the width. A map of one dimension gets intervals: `height` is 0.
    """
    columns, chosen = axis_columns(fit, axes), select_items(fit, items)
    centres = item_centres(fit, chosen, affordable_draws(len(fit.items), 4e6, 2000))
    return _ellipses(centres, columns, level, frame).set_axis(chosen.labels)


def respondent_regions(
    fit: Fit,
    respondents: Any = None,
    *,
    level: float = 0.9,
    axes: Sequence[int] = (1, 2),
    frame: Frame | None = None,
) -> pd.DataFrame:
    """As `item_regions`, for respondents or the centres of groups of them."""
    columns, chosen = axis_columns(fit, axes), select_respondents(fit, respondents)
    drawn = unit_blocks(fit, chosen, affordable_draws(len(chosen.places), 1e7))
    parts = [_ellipses(b.features[..., : fit.model.dims], columns, level, frame) for b in drawn]
    return pd.concat(parts).set_axis(chosen.labels)


def axis_columns(fit: Fit, axes: Sequence[int]) -> list[int]:
    """From axes numbered as in `x1` and `x2` to columns. A map of one dimension has only one."""
    require_map(fit, "positions")
    if fit.model.dims == 1 and tuple(axes) == (1, 2):
        return [0]
    if len(axes) not in (1, 2) or len(set(axes)) < len(axes):
        raise ValueError(f"axes is {axes!r}. Give two different axes, such as (1, 2), or one.")
    for axis in axes:
        require_count("An axis", axis, 1, fit.model.dims)
    return [axis - 1 for axis in axes]


def item_centres(fit: Fit, chosen: Selection, count: int) -> Doubles:
    """Draws x units x dimensions."""
    return chosen.centres(item_positions(fit, count)[:, chosen.places])


def targets_in(fit: Fit, items: Selection, block: Block) -> Doubles:
    """As `item_centres`, at the draws of a block of respondents."""
    return items.centres(block.values[:, fit.design.slots.positions[items.places]])


def unit_blocks(fit: Fit, people: Selection, count: int) -> Iterator[Block]:
    """Blocks of single respondents, or one block of the groups' centres."""
    if not people.grouped:
        yield from blocks(fit, people.places, count)
        return
    centres: Any = 0
    for block in blocks(fit, people.places, count):
        centres += people.centres(block.features, block.part)
    yield Block(slice(0, len(people)), block.values, centres)


def _pair_distances(
    fit: Fit, chosen: Selection, positions: Callable[[int], Doubles]
) -> pd.DataFrame:
    require_rows(len(chosen) * (len(chosen) - 1) // 2, "pairs")
    first, second, index = pairs_of(chosen.labels)
    points = positions(affordable_draws(len(first) + len(chosen.places), most=1000))
    return _summarise_distances(fit, points, points, first, second).set_axis(index)


def _summarise_distances(
    fit: Fit, here: Any, there: Any, first: Integers, second: Integers
) -> pd.DataFrame:
    step = max(1, _NUMBERS_AT_ONCE // (len(here) * fit.model.dims))
    here, there = (np.ascontiguousarray(points.T) for points in (here, there))
    runs = (slice(start, start + step) for start in range(0, max(1, len(first)), step))
    apart = (distances(here[:, first[r]], there[:, second[r]], fit.model.geometry, 0) for r in runs)
    return pd.concat([summarise(part.T) for part in apart])


def _ellipses(draws: Any, columns: list[int], level: float, frame: Frame | None) -> pd.DataFrame:
    require_level(level)
    draws = draws if frame is None else frame.move(draws)
    points = np.moveaxis(draws[..., columns], 0, 1).astype(np.float64)
    centres = points.mean(axis=1)
    points -= centres[:, None]
    variances, directions = np.linalg.eigh(points.swapaxes(1, 2) @ points / len(draws))
    deviations = np.sqrt(np.maximum(variances, 1e-24))  # an anchored item does not move
    radii = np.linalg.norm(points @ directions / deviations[:, None], axis=-1)
    lengths = 2 * deviations * np.quantile(radii, level, axis=1)[:, None]
    table = pd.DataFrame(centres, columns=[f"x{column + 1}" for column in columns])
    if len(columns) == 1:
        return table.assign(width=lengths[:, 0], height=0.0, angle=0.0)
    angles = np.degrees(np.arctan2(directions[:, 1, 1], directions[:, 0, 1])) % 180
    return table.assign(width=lengths[:, 1], height=lengths[:, 0], angle=angles)
