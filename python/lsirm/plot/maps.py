"""The interaction map."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles, Integers
from lsirm._messages import listing
from lsirm.analysis import Frame, item_regions, respondent_regions
from lsirm.analysis.geometry import axis_columns
from lsirm.analysis.selection import (
    group_items,
    respondent_values,
    select_items,
    select_respondents,
)
from lsirm.plot.canvas import (
    COLOURS,
    MUTED,
    colour,
    figure_of,
    legend_below,
    literal,
    marker,
    panel,
    short,
)
from lsirm.results import Fit

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_Entries: TypeAlias = "list[tuple[Artist, object]]"

_MOST_DOTS = 5000  # beyond this, respondents are drawn as a density
_MOST_LABELS = 60
_MOST_LABELS_ASKED = 500
_MOST_LEGEND_GROUPS = 20
_MOST_LEVELS = len(COLOURS)  # a numeric covariate with more values is drawn as a scale
_LINES: tuple[Any, ...] = ("-", "--", ":", "-.")


def interaction_map(
    fit: Fit,
    groups: Any = None,
    *,
    colour_by: Any = None,
    labels: bool | Sequence[str] | Mapping[str, object] = True,
    regions: float | None = None,
    vectors: bool = False,
    highlight: Sequence[Any] | None = None,
    axes: Sequence[int] = (1, 2),
    frame: Frame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Items and respondents at their mean positions, on equal axes.

    Args:
        fit: A fit with a map. One dimension, or one axis, is drawn as a strip.
        groups: Colours the items: `analysis.item_groups(fit)`, a mapping or a series.
        colour_by: Colours the respondents: the name of a covariate or of a column of
            `fit.respondents`, a series, or one value for each.
        labels: True names up to 60 items; of more, 30 spread over the map. A list names those
            items, and a mapping gives each its text. A label that finds no room is left out.
        regions: Draws each item's credible region at this level, such as 0.9. Of more than 60
            items, only those with labels get one.
        vectors: Draws an arrow from the origin to each group's centre.
        highlight: Respondents to name, each with a credible region.
        axes: Which to show, numbered from 1.
        frame: From `analysis.rotate` or `analysis.match`.
        ax: Where to draw.
    """
    from lsirm.plot.labels import Labels

    columns = axis_columns(fit, axes)
    names, strip = [fit.model.axes[column] for column in columns], len(columns) == 1
    if vectors and (groups is None or strip):
        raise ValueError("vectors needs two axes, and groups such as analysis.item_groups(fit).")
    source = frame or fit
    if not source.items.index.equals(fit.items.index):
        raise ValueError(
            "The frame is of another fit. Make it with rotate(fit) or match(fit, ...)."
        )
    items, people = (table[names].to_numpy(float) for table in (source.items, source.respondents))
    # Whoever gave or got no answer has only the prior's position, which says nothing.
    shown, present = fit.design.answered_items, fit.respondents["answered"].to_numpy() > 0
    values = None if colour_by is None else _colour_values(fit, colour_by)[present]
    ax = panel(ax, (7.5, 5.5) if strip else (7.5, 7))

    if strip:  # items climb from left to right, which leaves room for their names
        items = np.column_stack([items, np.full(len(items), np.nan)])
        items[shown, 1] = 0.1 + 3 * (items[shown, 0].argsort().argsort() + 0.5) / len(shown)
        entries = _respondent_strip(ax, people[present, 0], values)
    else:
        entries = _respondents(ax, people[present], values)
    item_colours, item_entries = _items(ax, fit, items, groups, vectors, values is not None)
    named, texts = _labelled(fit, items, labels)
    if regions is not None:
        ringed = named if len(shown) > _MOST_LABELS and len(named) else shown
        table = item_regions(fit, level=regions, axes=axes, frame=frame).iloc[ringed]
        _outlines(ax, table, items[ringed], [item_colours[item] for item in ringed])
    points = items[named]
    if highlight is not None:
        chosen = select_respondents(fit, list(highlight))
        places = np.pad(people[chosen.places], ((0, 0), (0, strip)), constant_values=-0.08)
        table = respondent_regions(
            fit, list(highlight), level=regions or 0.9, axes=axes, frame=frame
        )
        _outlines(ax, table, places, ["black"] * len(chosen))
        ax.scatter(places[:, 0], places[:, 1], marker="*", s=70, color="black", zorder=5)
        points, texts = np.vstack([places, points]), [*chosen.labels, *texts]
    Labels(ax, points, texts)

    ax.margins(0.13, 0.04 if strip else 0.09)
    ax.set_xlabel(names[0])
    if strip:
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
    else:
        ax.set_ylabel(names[1])
        ax.set_aspect("equal", adjustable="box" if _shares_axes(ax) else "datalim")
        ax.axhline(0, color="#DDDDDD", linewidth=0.6, zorder=0.5)
        ax.axvline(0, color="#DDDDDD", linewidth=0.6, zorder=0.5)
    if frame is not None:
        ax.set_title(frame.note, fontsize=8, loc="left", wrap=True)
    legend_below(ax, item_entries + entries)
    return ax


def _shares_axes(ax: Axes) -> bool:
    return (
        len(ax.get_shared_x_axes().get_siblings(ax) + ax.get_shared_y_axes().get_siblings(ax)) > 2
    )


def _colour_values(fit: Fit, colour_by: Any) -> pd.Series:
    """Categorical, or else floats."""
    values = respondent_values(fit, colour_by)
    if values.nunique() <= _MOST_LEVELS:
        return values.astype("category").cat.remove_unused_categories()
    if values.dtype.kind not in "iuf":
        raise ValueError(
            f"colour_by has {values.nunique():,} groups ({listing(values.dropna().unique(), 4)}), "
            f"and {_MOST_LEVELS} colours can be told apart. Merge some, or give numbers."
        )
    return values.astype(float)


def _levels(values: pd.Series) -> list[tuple[str, Any, str]]:
    """Each level's name, members and colour. Those without a level come last, in grey."""
    prefix, codes = "" if values.name is None else f"{values.name} ", values.cat.codes.to_numpy()
    levels = [
        (f"{prefix}{level}", codes == k, colour((5, 4, 3, 2, 1, 0, 6)[k]))  # items start at 0
        for k, level in enumerate(values.cat.categories)
    ]
    return levels + [(f"{prefix}unknown", codes < 0, MUTED)] * bool((codes < 0).any())


def _respondents(ax: Axes, points: Doubles, values: pd.Series | None) -> _Entries:
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.patches import Patch

    (x, y), many = points.T, len(points) > _MOST_DOTS
    dots: dict[str, Any] = {"s": 12 if len(points) < 1000 else 5, "linewidths": 0, "alpha": 0.6}
    cells: dict[str, Any] = {"gridsize": 50, "mincnt": 1, "linewidths": 0.1}
    if values is not None and values.dtype == float:
        known = values.notna().to_numpy()
        x, y, shades = x[known], y[known], values.to_numpy()[known]
        drawn = ax.hexbin(x, y, shades, **cells) if many else ax.scatter(x, y, c=shades, **dots)
        drawn.set_cmap("cividis")
        bar = figure_of(ax).colorbar(drawn, ax=ax, shrink=0.6)
        bar.set_label("" if values.name is None else short(values.name), **literal())
        return []
    if many:
        greys = LinearSegmentedColormap.from_list("respondents", ["#F3F4F6", MUTED])
        ax.hexbin(x, y, cmap=greys, **cells)
        density: _Entries = [(Patch(color="#BEC3C8"), "Respondents (density)")]
        return density + ([] if values is None else _group_contours(ax, points, values))
    if values is None:
        return [(ax.scatter(x, y, color=MUTED, **dots), "Respondents")]
    return [
        (ax.scatter(x[inside], y[inside], color=shade, marker=marker(k), **dots), name)
        for k, (name, inside, shade) in enumerate(_levels(values))
    ]


def _group_contours(ax: Axes, points: Doubles, values: pd.Series) -> _Entries:
    """Around the densest half of each group."""
    from matplotlib.lines import Line2D
    from scipy.ndimage import gaussian_filter

    _, *edges = np.histogram2d(points[:, 0], points[:, 1], 60)
    middles = [(edge[1:] + edge[:-1]) / 2 for edge in edges]
    entries: _Entries = []
    for k, (name, inside, shade) in enumerate(_levels(values)):
        density = gaussian_filter(np.histogram2d(points[inside, 0], points[inside, 1], edges)[0], 2)
        ordered = np.sort(density, axis=None)
        level, style = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)], _LINES[k % 4]
        ax.contour(*middles, density.T, [level], colors=shade, linestyles=style, linewidths=2)
        entries.append((Line2D([], [], color=shade, linestyle=style), f"{name}: half"))
    return entries


def _respondent_strip(ax: Axes, places: Doubles, values: pd.Series | None) -> _Entries:
    """Histograms that hang below the line, each scaled to its own peak."""
    levels: list[tuple[str, Any, str]] = [("Respondents", slice(None), MUTED)]
    if values is not None:
        thirds = (
            pd.qcut(values, 3, precision=2, duplicates="drop") if values.dtype == float else None
        )
        levels = _levels(values if thirds is None else thirds)
    edges = np.histogram_bin_edges(places, 40)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    entries: _Entries = []
    for name, inside, shade in levels:
        counts = np.histogram(places[inside], edges)[0]
        depths = -counts / max(1, counts.max())
        entries.append((ax.stairs(depths, edges, fill=True, color=shade, alpha=0.5), name))
    return entries


def _items(
    ax: Axes, fit: Fit, points: Doubles, groups: Any, vectors: bool, plain: bool
) -> tuple[list[str], _Entries]:
    """Draws the items, and returns each one's colour, and the legend's entries."""
    style: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.6, "zorder": 4}
    style["s"] = 46 if len(points) <= 100 else 20
    rest = np.isin(np.arange(len(points)), fit.design.answered_items)
    answered, rest_colour = rest.copy(), colour(0) if groups is None and not plain else "#333333"
    colours = np.full(len(points), rest_colour)
    entries: _Entries = []
    for k, (name, places) in enumerate(() if groups is None else group_items(fit, groups)):
        members = places[answered[places]]
        x, y = points[members].T
        colours[members], rest[members] = colour(k), False
        entries.append((ax.scatter(x, y, color=colour(k), marker=marker(k), **style), name))
        if vectors and len(members):
            arrow = {"arrowstyle": "-|>", "color": colour(k), "linewidth": 1.6, "shrinkB": 0}
            ax.annotate("", (x.mean(), y.mean()), (0, 0), arrowprops=arrow, zorder=3)
    del entries[_MOST_LEGEND_GROUPS:]
    if rest.any():
        drawn = ax.scatter(points[rest, 0], points[rest, 1], color=rest_colour, **style)
        entries.append((drawn, "Other items" if entries else "Items"))
    return colours.tolist(), entries


def _outlines(ax: Axes, regions: pd.DataFrame, centres: Doubles, colours: list[str]) -> None:
    from matplotlib.collections import PolyCollection

    turn = np.linspace(0, 2 * np.pi, 49)
    width, height, angle = regions[["width", "height", "angle"]].to_numpy().T[..., None]
    rims = (width * np.cos(turn) + 1j * height * np.sin(turn)) / 2 * np.exp(1j * np.radians(angle))
    shapes = centres[:, None] + np.dstack([rims.real, rims.imag])
    style: dict[str, Any] = {"facecolors": "none", "linewidths": 0.8, "alpha": 0.55, "zorder": 2}
    ax.add_collection(PolyCollection(list(shapes), edgecolors=colours, **style))
    ax.autoscale_view()


def _labelled(fit: Fit, points: Doubles, labels: Any) -> tuple[Integers, list[Any]]:
    answered = fit.design.answered_items
    if labels is False:
        return answered[:0], []
    if labels is True:  # each next label goes to the item furthest from those that have one
        gaps, picked = np.linalg.norm(points[answered], axis=1), []
        for _ in range(len(answered) if len(answered) <= _MOST_LABELS else _MOST_LABELS // 2):
            picked.append(answered[best := gaps.argmax()])
            gaps = np.minimum(gaps, np.linalg.norm(points[answered] - points[picked[-1]], axis=1))
            gaps[best] = -1
        places = np.array(picked)
    else:
        places = select_items(fit, list(labels)).places
        places = places[np.isin(places, answered)]
    if len(places) > _MOST_LABELS_ASKED:
        raise ValueError(f"A map has room for at most {_MOST_LABELS_ASKED} labels. Give fewer.")
    names = fit.items.index[places]
    return places, [labels[n] for n in names] if isinstance(labels, Mapping) else list(names)
