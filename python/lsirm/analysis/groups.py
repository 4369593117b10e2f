"""Groups of items that lie together on the map."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles, Integers
from lsirm._messages import listing, require_count
from lsirm.analysis.posterior import (
    affordable_draws,
    item_positions,
    require_map,
    require_rows,
    sample,
)
from lsirm.analysis.selection import Selection, group_items, select_items
from lsirm.results import Fit
from lsirm.sampling.monitor import distances

MOST_GROUPS = 50
_MOST_TRIED = 8
_MOST_COMPARED = 300  # items whose distances to each other start and judge a grouping
_STABLE = 0.85  # the mean probability that an item stays in its group
_WELL_APART = 0.5
_MOST_STEPS = 20


@dataclass(frozen=True, eq=False, repr=False)
class ItemGroups:
    """Groups of items, and how sure they are.

    Attributes:
        table: Each item's `group`, and the `probability` that it belongs there. Items that nobody
            answered have neither.
        membership: The probability of each group for each item.
        candidates: For each number of groups that was tried, the `silhouette` (near 1 if the
            groups lie well apart, near 0 if they touch) and the `stability` (mean `probability`).
        well_apart: Whether the silhouette is at least 0.5. If not, read the groups as regions.
    """

    table: pd.DataFrame
    membership: pd.DataFrame
    candidates: pd.DataFrame
    well_apart: bool
    _fit: Fit
    _assignments: Integers  # draws x items, with -1 for an item that nobody answered

    @property
    def members(self) -> dict[str, list[str]]:
        found = self.table["group"]
        return {name: found.index[found == name].tolist() for name in self.membership.columns}

    @property
    def note(self) -> str:
        if len(self) == 1:
            return "The items form no distinct groups."
        return (
            "The groups lie well apart." if self.well_apart else "The groups are adjoining regions."
        )

    def together(self, items: Any = None) -> pd.DataFrame:
        """The probability that two items are in the same group, for all items or a list of them."""
        chosen = select_items(self._fit, None if items is None else list(items))
        require_rows(len(chosen) ** 2, "pairs")
        assigned = self._assignments[:, chosen.places]
        within = ((assigned == k).astype(np.float64) for k in range(len(self)))
        shares = np.sum([inside.T @ inside for inside in within], axis=0) / len(assigned)
        shares[assigned[0] < 0] = shares[:, assigned[0] < 0] = np.nan
        return pd.DataFrame(shares, chosen.labels, chosen.labels.rename("other_item"))

    def __len__(self) -> int:
        return len(self.membership.columns)

    def __repr__(self) -> str:
        lines = [f"{name}: {listing(items, 12)}" for name, items in self.members.items()]
        return "\n".join([*lines, self.note])


def item_groups(fit: Fit, count: int | None = None) -> ItemGroups:
    """Groups the items by k-means on their mean positions, and again in each draw.

    Without `count`, it takes the best separated grouping into 2 to 8 among those that hold from
    draw to draw. If none does, all items form one group.
    """
    require_map(fit, "item groups")
    answered, geometry = fit.design.answered_items, fit.model.geometry
    if count is not None:
        require_count("count", count, 1, min(MOST_GROUPS, len(answered)))
    draws = item_positions(fit, affordable_draws(len(answered), 1e5))[:, answered]
    compared = sample(np.arange(len(answered)), _MOST_COMPARED)
    apart = sum(distances(d[:, None], d, geometry) for d in draws[:, compared]) / len(draws)

    found, scores = {}, {}
    for k in [count] if count else range(1, max(1, min(_MOST_TRIED, len(answered) // 2)) + 1):
        labels, by_draw = found[k] = _cluster(draws, compared, k, geometry)
        scores[k] = _silhouette(np.asarray(apart), labels[compared]), (by_draw == labels).mean()
    candidates = pd.DataFrame(scores, ["silhouette", "stability"]).T.rename_axis("groups")
    if count is None:
        count = max((k for k in scores if scores[k][1] >= _STABLE), key=lambda k: scores[k][0])

    labels, by_draw = found[count]
    order = pd.unique(labels)  # groups are numbered by their first items
    names, index = [f"G{k + 1}" for k in range(len(order))], fit.items.index[answered]
    renumber = np.full(count, len(order))
    renumber[order] = np.arange(len(order))
    labels, by_draw = renumber[labels], renumber[by_draw]
    shares = np.column_stack([(by_draw == k).mean(axis=0) for k in range(len(names))])
    table = pd.DataFrame(
        {
            "group": pd.Categorical.from_codes(labels, pd.Index(names)),
            "probability": (by_draw == labels).mean(axis=0),
        },
        index,
    )
    assignments = np.full((len(draws), len(fit.items)), -1)
    assignments[:, answered] = by_draw
    membership = pd.DataFrame(shares, index, names).reindex(fit.items.index)
    table, well_apart = table.reindex(fit.items.index), scores[count][0] >= _WELL_APART
    return ItemGroups(table, membership, candidates, well_apart, fit, assignments)


def found_or_given(fit: Fit, groups: Any) -> Selection:
    return group_items(fit, item_groups(fit) if groups is None else groups)


def _cluster(
    draws: Doubles, compared: Integers, count: int, geometry: str
) -> tuple[Integers, Integers]:
    """Labels for the mean positions, and for each draw. Ward's method gives a start that needs
    no seed, and each draw starts from the same groups, so that labels keep their meaning."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    if count == 1:
        return np.zeros(draws.shape[1], int), np.zeros(draws.shape[:2], int)
    mean = draws.mean(axis=0, keepdims=True)
    start = cut_tree(linkage(mean[0, compared], "ward"), [count]).T
    labels = _k_means(mean, _centres(mean[:, compared], start, count), geometry)
    starts = _centres(draws, np.broadcast_to(labels, draws.shape[:2]), count)
    return labels[0], _k_means(draws, starts, geometry)


def _centres(points: Doubles, labels: Integers, count: int) -> Doubles:
    """Of each group in each draw. An empty group is infinitely far from everything."""
    cells = (labels + count * np.arange(len(points))[:, None]).ravel()
    sizes = np.bincount(cells, minlength=len(points) * count)
    sums = [np.bincount(cells, axis.ravel(), len(sizes)) for axis in np.moveaxis(points, -1, 0)]
    means = np.where(sizes, np.array(sums) / np.maximum(sizes, 1), np.inf)
    return means.T.reshape(len(points), count, -1)


def _k_means(points: Doubles, centres: Doubles, geometry: str) -> Integers:
    """Lloyd's steps for all draws at once."""
    by_axis, labels = np.moveaxis(points, -1, 0).copy(), np.full(points.shape[:2], -1)
    for _ in range(_MOST_STEPS):
        previous, labels = labels, np.zeros_like(labels)
        least = np.full(labels.shape, np.inf)
        for k in range(centres.shape[1]):
            away = distances(by_axis, centres[:, k].T[..., None], geometry, 0)
            labels[away < least] = k
            np.minimum(least, away, out=least)
        if (labels == previous).all():
            break
        centres = _centres(points, labels, centres.shape[1])
    return labels


def _silhouette(apart: Doubles, labels: Integers) -> float:
    inside = labels[:, None] == np.unique(labels)
    if inside.shape[1] == 1:
        return 0.0
    sums, sizes = apart @ inside, inside.sum(axis=0)
    others = inside @ sizes - 1
    own = sums[inside] / np.maximum(others, 1)
    nearest = np.where(inside, np.inf, sums / sizes).min(axis=1)
    return float(np.where(others > 0, (nearest - own) / np.maximum(nearest, own), 0).mean())
