"""Plots of how well a model fits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lsirm import analysis
from lsirm._messages import require_choice
from lsirm.analysis import Classification, PredictiveChecks
from lsirm.plot.canvas import (
    MODELLED,
    MOST_NAMES,
    MUTED,
    OBSERVED,
    Panels,
    figure_of,
    legend,
    name_ticks,
    panel,
    panels,
)
from lsirm.results import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED = 12


def predictive_checks(
    fit: Fit | PredictiveChecks, check: str | None = None, *, ax: Panels = None
) -> Figure:
    """Observed against replicated data: `"items"`, `"sum_scores"`, `"item_pairs"`, or all three.

    `fit` may also be the result of `analysis.predictive_checks`.
    """
    painters = {"items": _items, "sum_scores": _sum_scores, "item_pairs": _item_pairs}
    if check is not None:
        require_choice("check", check, painters)
        painters = {check: painters[check]}
    checks = analysis.predictive_checks(fit) if isinstance(fit, Fit) else fit
    made = panels(ax, len(painters), 1, (8, 4.4 if check else 3.3))
    for axes, (name, paint) in zip(made, painters.items(), strict=True):
        paint(axes, table := getattr(checks, name))
        title = f"{table['flagged'].sum():,} of {table['z'].count():,} flagged"
        title += f"; overall p = {checks.p_values[name]:.2f}"
        axes.set_title(f"{name.replace('_', ' ').capitalize()}: {title}", fontsize=10, loc="left")
    return figure_of(made[0])


def _against_replicates(ax: Axes, x: Any, table: Any) -> None:
    flagged, many = table["flagged"].to_numpy(), len(table) > MOST_NAMES
    width = min(8, 300 / len(table))
    bars = ax.vlines(x, table["q05"], table["q95"], color=MODELLED, alpha=0.5, linewidth=width)
    dots = ax.plot(x, table["observed"], "o", color=OBSERVED, markersize=1.2 if many else 3.5)[0]
    entries = [(bars, "90% of replicates"), (dots, "Observed")]
    if flagged.any():
        crosses = ax.plot(x[flagged], table["observed"][flagged], "kx", markersize=8)[0]
        entries.append((crosses, "Flagged"))
    legend(ax, entries)


def _items(ax: Axes, table: Any) -> None:
    table = table.dropna(subset="observed")
    table = table.sort_values("observed") if len(table) > MOST_NAMES else table
    _against_replicates(ax, np.arange(len(table)), table)
    name_ticks(ax, list(table.index))
    ax.set(ylabel="Proportion" if table["observed"].between(0, 1).all() else "Mean", xmargin=0.02)


def _sum_scores(ax: Axes, table: Any) -> None:
    _against_replicates(ax, table.index.to_numpy(), table)
    ax.set(xlabel="Sum score", ylabel="Respondents")


def _item_pairs(ax: Axes, table: Any) -> None:
    flagged, size = table[table["flagged"]], 10 if len(table) < 2000 else 2
    dots = ax.scatter(table["mean"], table["observed"], size, MODELLED, alpha=0.5, linewidths=0)
    crosses = ax.scatter(flagged["mean"], flagged["observed"], 14, "black", marker="x", lw=0.7)
    _diagonal(ax, float(table["mean"].mean()) if len(table) else 0)
    legend(ax, [(dots, "A pair of items"), (crosses, "Flagged")][: 1 + bool(len(flagged))])
    ax.set(xlabel="Replicated correlation", ylabel="Observed correlation")


def _diagonal(ax: Axes, through: float = 0.5) -> None:
    ax.axline((through, through), slope=1, color=MUTED, linewidth=0.8, linestyle="--")


def item_fit(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Each item's infit against its outfit. Both are near 1 if the model holds."""
    from lsirm.plot.labels import Labels

    table = analysis.item_fit(fit)[["infit", "outfit"]].dropna()
    ax = panel(ax, (6, 5))
    ax.axhline(1, color=MUTED, linewidth=0.8)
    ax.axvline(1, color=MUTED, linewidth=0.8)
    ax.scatter(table["infit"], table["outfit"], 16, MODELLED, zorder=4)
    worst = table.loc[((table - 1).abs() / table.std()).max(axis=1).nlargest(_MOST_NAMED).index]
    Labels(ax, worst.to_numpy(), list(worst.index))
    ax.update_datalim([(0.8, 0.8), (1.2, 1.2)])  # so that a good fit looks like one
    ax.margins(0.1)
    ax.set(xlabel="Infit", ylabel="Outfit")
    return ax


def roc(fit: Fit | Classification, *, ax: Axes | None = None) -> Axes:
    """The ROC curve on the fitted answers, with its 90% band."""
    found = analysis.classification(fit) if isinstance(fit, Fit) else fit
    ax, curve = panel(ax, (4.6, 4.6)), found.roc
    ax.fill_between(curve.index, curve["q05"], curve["q95"], color=MODELLED, alpha=0.25, lw=0)
    ax.plot(curve.index, curve["mean"], color=MODELLED)
    _diagonal(ax)
    ax.set_title(f"AUC {found.auc['mean']:.3f}, on the fitted answers", fontsize=10, loc="left")
    ax.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    return ax


def calibration(fit: Fit | Classification, *, ax: Axes | None = None) -> Axes:
    """The share of successes at each predicted probability, with 90% intervals."""
    table = (analysis.classification(fit) if isinstance(fit, Fit) else fit).calibration
    ax = panel(ax, (4.6, 4.6))
    _diagonal(ax)
    ax.vlines(table["predicted"], table["observed_q05"], table["observed_q95"], color=MODELLED)
    ax.plot(table["predicted"], table["observed"], "o", color=MODELLED, markersize=4)
    ax.set(xlabel="Predicted probability", ylabel="Observed share", aspect="equal")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    return ax
