"""The same map in another frame: rotated to simple structure, or matched to another fit's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles
from lsirm.analysis.posterior import affordable_draws, item_positions, require_map, summarise
from lsirm.results import Fit
from lsirm.sampling.alignment import procrustes
from lsirm.sampling.monitor import distances
from lsirm.sampling.rotation import rotation_matrix

_FOR_DISPLAY = "for display only: it changes distances, so read those from the unrotated map."


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """Positions times one `matrix`, plus one `shift`, for items and respondents alike.

    Attributes:
        items: Mean positions, with their deviations and intervals.
        respondents: Mean positions.
        note: What the frame is, and whether it keeps distances.
    """

    items: pd.DataFrame
    respondents: pd.DataFrame
    matrix: Doubles
    shift: Doubles
    note: str

    def move(self, points: Doubles) -> Doubles:
        return points @ self.matrix + self.shift

    def __repr__(self) -> str:
        return f"{self.note}\n{self.items.to_string(float_format='{:.2f}'.format, max_rows=30)}"


@dataclass(frozen=True, eq=False, repr=False)
class Match(Frame):
    """A `Frame` that lays one map over another.

    Attributes:
        gaps: For each common item, the distance between its two positions, over pairs of draws.
        congruence: Of the common items' centred mean positions; 1 if only their scale differs.
    """

    gaps: pd.DataFrame
    congruence: float


def rotate(fit: Fit, method: str = "oblimin") -> Frame:
    """Turns the map so that items lie near its axes, by `"oblimin"` or `"varimax"`."""
    require_map(fit, "positions to rotate")
    points = _means(fit, fit.items)[fit.design.answered_items]
    matrix = rotation_matrix(points, method)
    matrix = matrix[:, np.argsort(-np.square(points @ matrix).sum(axis=0))]
    matrix = matrix * np.where(((points @ matrix) ** 3).sum(axis=0) < 0, -1, 1)
    keeps = method == "varimax" and fit.model.geometry in ("euclidean", "inner_product")
    note = f"The {method} rotation " + ("keeps all distances." if keeps else f"is {_FOR_DISPLAY}")
    return _frame(fit, matrix, np.zeros(fit.model.dims), note)


def match(fit: Fit, target: Fit) -> Match:
    """Turns, mirrors and shifts `fit`'s map to lie nearest to `target`'s, by the common items.

    Nothing is scaled, so distances are kept. An inner-product map is not shifted.
    """
    require_map(fit, "positions to match")
    dims, geometry = fit.model.dims, fit.model.geometry
    if (target.model.dims, target.model.geometry) != (dims, geometry):
        raise ValueError("Maps can be matched only if they have the same dims and geometry.")
    ours, theirs = (f.items.index[f.design.answered_items] for f in (fit, target))
    if len(common := ours.intersection(theirs, sort=False)) <= dims:
        raise ValueError(
            f"The fits have {len(common)} answered items in common, by name. Matching {dims} "
            f"dimensions takes at least {dims + 1}."
        )
    here, there = (_means(f, f.items.loc[common]) for f in (fit, target))
    ours_at, theirs_at = (p.mean(axis=0) * (geometry != "inner_product") for p in (here, there))
    here, there = here - ours_at, there - theirs_at
    matrix = procrustes(here, there, geometry)
    congruence = float((here @ matrix * there).sum() / np.linalg.norm(here) / np.linalg.norm(there))
    note = f"Matched on {len(common):,} items, with congruence {congruence:.3f}."
    frame = _frame(fit, matrix, theirs_at - ours_at @ matrix, note)
    count = affordable_draws(max(len(fit.items), len(target.items)), 4e6)
    first, second = (item_positions(f, count)[:, f.design.places(common)] for f in (fit, target))
    apart = distances(frame.move(first[: len(second)]), second[: len(first)], geometry)
    return Match(**vars(frame), gaps=summarise(apart, common), congruence=congruence)


def _means(fit: Fit, table: pd.DataFrame) -> Doubles:
    return table[fit.model.axes].to_numpy(np.float64)


def _frame(fit: Fit, matrix: Doubles, shift: Doubles, note: str) -> Frame:
    names = fit.model.axes
    draws = item_positions(fit, affordable_draws(len(fit.items), 4e6, 2000)) @ matrix + shift
    parts = [summarise(draws[..., k], fit.items.index, name) for k, name in enumerate(names)]
    items = pd.concat(parts, axis=1)
    items[names] = _means(fit, fit.items) @ matrix + shift  # over all draws, as in `fit.items`
    moved = _means(fit, fit.respondents) @ matrix + shift
    return Frame(items, pd.DataFrame(moved, fit.respondents.index, names), matrix, shift, note)
