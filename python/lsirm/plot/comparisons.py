"""Plots that set things side by side: groups, items, models and methods."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lsirm import analysis
from lsirm._messages import require_choice
from lsirm.analysis import ItemGroups, RaschComparison
from lsirm.analysis.posterior import sample
from lsirm.analysis.selection import values_for
from lsirm.plot.canvas import (
    MODELLED,
    MUTED,
    Panels,
    colour,
    figure_of,
    legend_below,
    literal,
    marker,
    name_ticks,
    panel,
    panels,
    short,
)
from lsirm.results import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CELLS_A_SIDE = 500
_MOST_PRINTED_A_SIDE = 10
_MOST_DOTS = 5000
_MOST_LABELS = 60


def similarity(
    fit: Fit, groups: Any = None, *, measure: str = "cosine", ax: Axes | None = None
) -> Axes:
    """A heat map of the `"cosine"` between item groups, or of the probability that two items lie
    `"together"` in one. Of over 500 items, that shows a random 500.

    `groups` defaults to `analysis.item_groups(fit)`. Cosines also take a mapping or a series.
    """
    require_choice("measure", measure, ("cosine", "together"))
    groups = analysis.item_groups(fit) if groups is None else groups
    if measure == "cosine":
        pairs = analysis.cosine_similarity(fit, groups)["mean"]
        names = pd.unique(np.ravel([pairs.index.get_level_values(k) for k in (0, 1)])).tolist()
        if not names:
            raise analysis.NotApplicableError("There is only one item group, so no cosines.")
        matrix = np.eye(len(names))
        first, second = np.triu_indices(len(names), 1)
        matrix[first, second] = matrix[second, first] = pairs
        style: dict[str, Any] = {"cmap": "PuOr", "vmin": -1, "vmax": 1}
    elif isinstance(groups, ItemGroups):
        table = groups.table.iloc[sample(fit.design.answered_items, _MOST_CELLS_A_SIDE)]
        names = table.sort_values(["group", "probability"], ascending=[True, False]).index.tolist()
        matrix, style = groups.together(names).to_numpy(), {"cmap": "Blues", "vmin": 0, "vmax": 1}
    else:
        raise ValueError("Only groups found by analysis.item_groups have probabilities.")
    few = len(names) <= _MOST_PRINTED_A_SIDE
    ax = panel(ax, (5.5, 4.5) if few else (8.5, 7.5))
    image = ax.imshow(matrix, interpolation="nearest", aspect="auto", **style)
    label = "Cosine" if measure == "cosine" else "Probability of the same group"
    figure_of(ax).colorbar(image, ax=ax, shrink=0.7, label=label)
    name_ticks(ax, names, "x")
    name_ticks(ax, names, "y")
    for (row, column), value in np.ndenumerate(matrix) if few else ():
        ink = "white" if abs(value) > 0.6 else "black"
        ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, fontsize=9)
    return ax


def model_comparison(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The table from `lsirm.compare`: each model's shortfall, with two standard errors."""
    if not isinstance(table, pd.DataFrame) or not {"elpd_diff", "diff_se"} <= set(table):
        raise ValueError("Give the table that lsirm.compare returns.")
    ax, y = panel(ax, (6.4, 1.2 + 0.4 * len(table))), np.arange(len(table))
    ax.axvline(0, color=MUTED, linewidth=0.8, linestyle="--")
    ax.errorbar(table["elpd_diff"], y, xerr=2 * table["diff_se"], fmt="o", color=MODELLED)
    name_ticks(ax, list(table.index), "y")
    ax.set_xlabel("Predictive density (elpd) less the best model's, ± 2 standard errors")
    ax.set_ylim(len(table) - 0.5, -0.5)
    return ax


def rasch_comparison(comparison: RaschComparison, *, ax: Panels = None) -> Figure:
    """Each estimate with the map against that without, from `analysis.compare_with_rasch`."""
    if not isinstance(comparison, RaschComparison):
        raise ValueError("Give the result of analysis.compare_with_rasch(fit).")
    correlations = comparison.correlations.dropna()[-12:]
    made = panels(ax, len(correlations), 3, (4, 3.8))
    for axes, (name, correlation) in zip(made, correlations.items(), strict=True):
        table = comparison.items if name in comparison.items else comparison.respondents
        table = table.iloc[sample(np.arange(len(table)), _MOST_DOTS)]
        size, alpha = (16, 1.0) if len(table) < 200 else (5, 0.4)
        axes.scatter(table[f"rasch_{name}"], table[name], size, MODELLED, alpha=alpha, linewidths=0)
        title = f"{short(name)}: rank correlation {correlation:.2f}"
        axes.set_title(title, fontsize=10, loc="left", **literal())
        axes.set(xlabel="Without the map", ylabel="With the map")
    return figure_of(made[0])


def loadings(table: pd.DataFrame, groups: Any = None, *, ax: Axes | None = None) -> Axes:
    """Items on the first two columns of `analysis.principal_components`,
    `analysis.factor_analysis` or `Fit.loadings`, coloured by `groups`."""
    from lsirm.plot.labels import Labels

    names = [name for name in table.columns if not str(name).endswith("_sd")][:2]
    if len(names) < 2:
        raise ValueError("This plot needs two components or factors.")
    groups = groups.table["group"] if isinstance(groups, ItemGroups) else groups
    found = values_for(table.index, {"Items": table.index} if groups is None else groups, "item")
    codes, levels = pd.factorize(found, sort=True)
    ax, points, entries = panel(ax, (6.4, 6)), table[names].to_numpy(), []
    ax.axhline(0, color="#DDDDDD", linewidth=0.6)
    ax.axvline(0, color="#DDDDDD", linewidth=0.6)
    for k in np.unique(codes):
        x, y = points[codes == k].T
        dots = ax.scatter(x, y, 30, colour(k) if k >= 0 else MUTED, marker=marker(k), zorder=4)
        entries.append((dots, levels[k] if k >= 0 else "Other items"))
    named = table[names].dropna().pow(2).sum(axis=1).nlargest(_MOST_LABELS).index
    Labels(ax, table.loc[named, names].to_numpy(), list(named))
    ax.margins(0.15)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_xlabel(short(names[0]), **literal())
    ax.set_ylabel(short(names[1]), **literal())
    legend_below(ax, entries)
    return ax
