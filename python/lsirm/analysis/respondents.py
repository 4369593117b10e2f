"""What the map says of respondents: profiles, known groups, and the answers in a region."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles
from lsirm.analysis.geometry import targets_in, unit_blocks
from lsirm.analysis.groups import found_or_given
from lsirm.analysis.posterior import (
    Block,
    NotApplicableError,
    affordable_draws,
    blocks,
    map_terms,
    require_map,
    require_rows,
    sample,
    summarise,
)
from lsirm.analysis.selection import (
    Selection,
    crossed,
    group_respondents,
    select_items,
    select_respondents,
)
from lsirm.results import Fit
from lsirm.sampling.monitor import distances

_MOST_CELLS = 50_000_000  # of a table of answers
_CROWD = 4000  # respondents who stand for all


def profiles(fit: Fit, groups: Any = None, respondents: Any = None) -> pd.DataFrame:
    """How each respondent stands towards each group of items: one row for each such pair.

    Args:
        fit: A fit with a map.
        groups: `ItemGroups`, a mapping or a series. The default is `item_groups(fit)`.
        respondents: A list of labels. None is all.

    Returns:
        The `distance` to the group's centre; the `relative_distance`, over the respondent's mean
        distance to all the groups; the probability `p_nearest` that this group is the nearest, and
        whether it is the likeliest (`nearest`); the `effect`, on the predictor's scale, by which
        they do better on the group than their own overall level and its items' predict; and the
        probability `p_worse` that this is negative.
    """
    require_map(fit, "profiles")
    targets, people = found_or_given(fit, groups), select_respondents(fit, respondents)
    if len(targets) < 2:
        raise NotApplicableError(
            "A profile compares groups of items, and there is only one. Give your own, or ask for "
            "a number with item_groups(fit, 3)."
        )
    if people.grouped:
        raise ValueError("Give respondents as a list of labels. For groups, see favoured_items.")
    require_rows(len(people) * len(targets), "pairs of a respondent and a group")
    count = affordable_draws(len(people) * (len(fit.items) + 20 * len(targets)), 1e9)
    # What the map adds for every respondent cannot be told from easiness.
    crowd = sample(np.arange(len(fit.respondents)), _CROWD)
    terms = (_relative_terms(fit, targets, b) for b in blocks(fit, crowd, count, predicting=True))
    usual = np.sum([part.sum(axis=1, keepdims=True) for part in terms], axis=0) / len(crowd)
    parts = []
    for block in blocks(fit, people.places, count, predicting=True):
        effects = _relative_terms(fit, targets, block) - usual
        centres = targets_in(fit, targets, block)
        here = np.moveaxis(block.features[..., : fit.model.dims], -1, 0)[..., None]
        away = distances(here, np.moveaxis(centres, -1, 0)[:, :, None], fit.model.geometry, 0)
        nearest = (away.argmin(axis=-1)[..., None] == np.arange(len(targets))).mean(axis=0)
        table = summarise(away, name="distance")
        table["relative_distance"] = (away / away.mean(-1, keepdims=True)).mean(axis=0).ravel()
        table["p_nearest"] = nearest.ravel()
        table["nearest"] = (nearest.argmax(axis=1)[:, None] == np.arange(len(targets))).ravel()
        table = table.join(summarise(effects, name="effect"))
        parts.append(table.assign(p_worse=(effects < 0).mean(axis=0).ravel()))
    return pd.concat(parts).set_axis(crossed(people, targets))


def _relative_terms(fit: Fit, targets: Selection, block: Block) -> Doubles:
    """The map's term on each group of items, less that on the average item: draws x respondents x
    groups. What the map adds to all of a respondent's items cannot be told from ability."""
    answered = fit.design.answered_items
    terms = (map_terms(fit, *draw) for draw in block)
    return np.stack([(targets.weights @ t[targets.places] - t[answered].mean(0)).T for t in terms])


def respondent_groups(fit: Fit, groups: Any) -> pd.DataFrame:
    """Each known group's `size`, and its mean position and traits with their intervals.

    `groups` is a covariate's name, a series, a mapping, or one label for each respondent. The model
    draws everyone towards one centre, so it understates how far groups lie apart.
    """
    people = group_respondents(fit, groups)
    (block,) = unit_blocks(fit, people, affordable_draws(len(people.places), 1e7))
    names = [*fit.model.axes, *fit.design.traits.names]
    parts = [summarise(block.features[..., k], people.labels, n) for k, n in enumerate(names)]
    return pd.concat([pd.Series(people.sizes, people.labels, name="size"), *parts], axis=1)


def favoured_items(fit: Fit, groups: Any, items: Any = None) -> pd.DataFrame:
    """Which items, or groups of `items`, favour each known group of respondents.

    The `advantage` is what a group's positions add to the item's predictor, less what the other
    groups' add, beyond that difference on the average item. `p_favours` is the probability that it
    is positive. Each group's rows run from its most favourable item to its least.
    """
    require_map(fit, "items that favour a group")
    people, targets = group_respondents(fit, groups), select_items(fit, items)
    if len(people) < 2:
        raise ValueError("There is only one group of respondents. Give at least two to compare.")
    require_rows(len(people) * len(fit.items), "pairs of a group and an item")
    count = affordable_draws(len(people.places) * len(fit.items), 2e8)
    means: Any = 0  # draws x groups x items
    for block in blocks(fit, people.places, count, predicting=True):
        weights = people.weights[:, block.part]
        means += np.stack([weights @ map_terms(fit, *draw).T for draw in block])
    totals = means * people.sizes[:, None]
    others = (totals.sum(axis=1, keepdims=True) - totals) / (len(people.places) - people.sizes)[
        :, None
    ]
    gaps = means - others
    gaps -= gaps[..., fit.design.answered_items].mean(axis=-1, keepdims=True)
    gaps = targets.centres(gaps.swapaxes(1, 2)[:, targets.places]).swapaxes(1, 2)
    table = summarise(gaps, crossed(people, targets), "advantage")
    table["p_favours"] = (gaps > 0).mean(axis=0).ravel()
    return table.iloc[np.lexsort((-table["advantage"], np.arange(len(table)) // len(targets)))]


def region_patterns(fit: Fit, **limits: tuple[float | None, float | None]) -> pd.DataFrame:
    """The answers of the respondents whose mean position lies in a box.

    For example, `region_patterns(fit, x1=(0.3, None), x2=(None, 0))`. Each pattern comes once,
    commonest first. The index holds how many `respondents` gave it, the label of the first as an
    `example`, and their mean `probability` of truly lying in the box.
    """
    require_map(fit, "regions")
    axes = fit.model.axes
    box = np.tile([-np.inf, np.inf], (len(axes), 1))
    for axis, ends in limits.items():
        if axis not in axes or np.array(ends).shape != (2,):
            raise ValueError(f"Give limits on {', '.join(axes)} as pairs, such as x1=(0.3, None).")
        given = np.array(ends, np.float64)
        box[axes.index(axis)] = np.where(np.isnan(given), box[axes.index(axis)], given)

    def inside(points: Any) -> Any:
        return ((points > box[:, 0]) & (points <= box[:, 1])).all(axis=-1)

    rows = np.flatnonzero(inside(fit.respondents[axes].to_numpy()))
    if len(rows) * len(fit.items) > _MOST_CELLS:
        raise NotApplicableError(f"The box holds {len(rows):,} respondents. Choose a smaller one.")
    chances = np.zeros(len(rows))
    for block in blocks(fit, rows, affordable_draws(len(rows), 5e6)):
        chances[block.part] = inside(block.features[..., : len(axes)]).mean(axis=0)
    answers = fit.responses.take(rows).to_frame()
    patterns = pd.factorize(pd.util.hash_pandas_object(answers, index=False))[0]
    _, firsts, counts = np.unique(patterns, return_index=True, return_counts=True)
    levels: list[Any] = [
        counts,
        answers.index[firsts].to_flat_index(),
        np.bincount(patterns, chances) / counts,
    ]
    index = pd.MultiIndex.from_arrays(levels, names=["respondents", "example", "probability"])
    return answers.iloc[firsts].set_axis(index).iloc[np.argsort(-counts, kind="stable")]
