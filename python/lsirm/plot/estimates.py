"""Plots of the items' and the respondents' estimates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lsirm import analysis
from lsirm._messages import require_choice
from lsirm.analysis.groups import found_or_given
from lsirm.analysis.posterior import affordable_draws, require_level, sample
from lsirm.analysis.selection import select_items
from lsirm.model.design import is_nominal
from lsirm.plot.canvas import (
    MODELLED,
    MOST_NAMES,
    MUTED,
    Panels,
    colour,
    figure_of,
    legend,
    legend_below,
    literal,
    name_ticks,
    panel,
    panels,
    short,
)
from lsirm.results import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_BOXES = 40
_MOST_PANELS = 24
_MOST_CURVES = 100  # in one panel
_CURVE_DRAWS = 100
_CURVE_POSITIONS = 64
_MOST_CURVE_CATEGORIES = 40_000  # over all items, since a draw predicts them all


def easiness(fit: Fit, *, level: float = 0.9, ax: Axes | None = None) -> Axes:
    """Each item's easiness with its interval. Many items are sorted, and only some are named."""
    require_level(level)
    shown, means = fit.design.answered_items, fit.items["easiness"].to_numpy()
    many = len(shown) > MOST_NAMES
    shown = shown[np.argsort(means[shown])] if many else shown
    draws = fit.draws["easiness"].values[..., shown]
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    ax, x = panel(ax, (8, 4.6)), np.arange(len(shown))
    ax.vlines(x, low, high, color=MODELLED, linewidth=0.5 if many else 1.2)
    ax.plot(x, means[shown], "o", color=MODELLED, markersize=1.5 if many else 4)
    name_ticks(ax, list(fit.items.index[shown]))
    ax.set(ylabel=f"Easiness, with {level:.0%} interval", xmargin=0.02)
    return ax


def ability_by_score(fit: Fit, trait: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Boxes of the respondents' ability, or other `trait`, by sum score."""
    trait, present = _trait(fit, trait), fit.respondents["answered"].to_numpy() > 0
    totals = analysis.sum_scores(fit).to_numpy()[present]
    span = float(np.ptp(totals)) or 1.0
    whole = bool((totals == totals.round()).all())
    width = np.ceil(span / _MOST_BOXES) if whole else span / (_MOST_BOXES // 2)
    middles = (totals // width + 0.5) * width - whole / 2
    boxes = fit.respondents[trait][present].groupby(middles)
    ax = panel(ax)
    ax.boxplot(
        [abilities.to_numpy() for _, abilities in boxes],
        positions=np.unique(middles),
        widths=0.7 * width,
        manage_ticks=False,
        medianprops={"color": MODELLED, "linewidth": 1.6},
        flierprops={"marker": ".", "markersize": 2, "markeredgecolor": MUTED},
    )
    complete = (fit.respondents["answered"][present] == len(fit.items)).all()
    ax.set_xlabel("Sum score" if complete else "Sum score over the items answered")
    ax.set_ylabel(short(trait), **literal())
    return ax


def log_odds(fit: Fit, groups: Any = None, *, ax: Panels = None) -> Figure:
    """For each item, the density over respondents of the log odds of success; a panel to a group.

    `groups` defaults to `analysis.item_groups(fit)`, or to all items without a map.
    """
    from scipy.ndimage import gaussian_filter1d

    if groups is None and not fit.model.dims:
        groups = {"All items": fit.items.index}
    chosen, table = found_or_given(fit, groups), analysis.log_odds(fit)
    _require_panels(len(chosen))
    edges = np.linspace(table.to_numpy().min() - 1.5, table.to_numpy().max() + 1.5, 241)
    made = panels(ax, len(chosen), 2, (4.8, 3.0))
    for unit, (axes, (label, places)) in enumerate(zip(made, chosen, strict=True)):
        names = fit.items.index[sample(places, _MOST_CURVES)]
        names, entries = names.intersection(table.columns, sort=False), []
        for k, name in enumerate(names):
            density = np.histogram(table[name], edges, density=True)[0]
            bandwidth = table[name].std(ddof=0) * len(table) ** -0.2 / (edges[1] - edges[0])
            smooth = gaussian_filter1d(density, max(1.0, bandwidth), mode="constant")
            style: dict[str, Any] = {"color": colour(k), "linestyle": "-" if k < 7 else "--"}
            if len(names) > 10:
                style = {"color": colour(unit), "alpha": 0.4, "linewidth": 0.7}
            entries.append((axes.plot((edges[1:] + edges[:-1]) / 2, smooth, **style)[0], name))
        if 0 < len(entries) <= 10:
            legend(axes, entries, loc="best", labelspacing=0.2, handlelength=1.4)
        axes.set_title(short(label), fontsize=10, loc="left", **literal())
        axes.set(xlabel="Log odds of success", ylabel="Density", ylim=(0, None), xmargin=0)
    return figure_of(made[0])


def item_curves(
    fit: Fit, items: Sequence[str] | None = None, trait: str | None = None, *, ax: Panels = None
) -> Figure:
    """Each answer's probability, or the expected score, against a trait, with 90% bands.

    Other traits stay at their means, and positions are averaged over the population. With a map, a
    dashed curve is for a respondent who stands at the item. The default is the first six items,
    each against the first trait that it measures.
    """
    design, dims = fit.design, fit.model.dims
    places = design.answered_items[:6] if items is None else select_items(fit, list(items)).places
    _require_panels(len(places))
    size = len(design.items) * max(2, *(group.shape.categories for group in design.slots.groups))
    if size > _MOST_CURVE_CATEGORIES:
        raise analysis.NotApplicableError(
            f"Item curves take at most {_MOST_CURVE_CATEGORIES:,} items x categories."
        )
    names, values = list(design.traits.names), fit.values(affordable_draws(size, 2e4, _CURVE_DRAWS))
    means = fit.respondents[names].mean().to_numpy()
    spreads = np.sqrt(fit.respondents[names].var(ddof=0).to_numpy() + _mean_variances(fit))
    crowd = np.random.default_rng(0).normal(size=(_CURVE_POSITIONS // 2, dims))
    crowd = np.vstack([crowd, -crowd]) / crowd.std(axis=0) if dims else crowd[:1]
    made = panels(ax, len(places), 3, (3.3, 2.7))
    for axes, item in zip(made, places, strict=True):
        measured = int(design.traits.loads[item, : len(names)].argmax())
        along = measured if trait is None else names.index(_trait(fit, trait))
        grid = means[along] + spreads[along] * np.linspace(-3, 3, 25)
        features = np.zeros((len(grid), len(crowd) + 1, dims + len(names)), np.float32)
        features[..., dims:], features[..., dims + along] = means, grid[:, None]
        features[:, 1:, :dims] = crowd * fit.model.priors.respondent_position
        curves, labels = _curves(fit, item, values, features)
        entries = []
        for k, label in enumerate(labels):
            average, shade = curves[:, k, :, 1:].mean(axis=-1), colour(k + 1)
            entries.append((axes.plot(grid, average.mean(axis=0), color=shade)[0], label))
            low, high = np.quantile(average, [0.05, 0.95], axis=0)
            axes.fill_between(grid, low, high, color=shade, alpha=0.2, linewidth=0)
            if dims and len(labels) == 1:
                at_item = axes.plot(grid, curves[:, k, :, 0].mean(axis=0), "--", color=shade)[0]
                entries = [(entries[0][0], "on average"), (at_item, "at the item")]
        if 1 < len(entries) <= 8:
            legend(axes, entries, labelspacing=0.2, handlelength=1.4)
        axes.set_title(short(design.items[item]), fontsize=10, loc="left", **literal())
        axes.set_xlabel(short(names[along]), **literal())
        if design.codings[item].categories:
            axes.set(ylabel="Probability", ylim=(0, 1.02))
        else:
            axes.set_ylabel("Expected score")
    return figure_of(made[0])


def _mean_variances(fit: Fit) -> Any:
    deviations = fit.respondents[[f"{name}_sd" for name in fit.design.traits.names]]
    return np.square(deviations.to_numpy()).mean(axis=0)


def _curves(fit: Fit, item: int, values: Any, features: Any) -> tuple[Any, Sequence[object]]:
    """Draws x curves x grid x positions, and the curves' names. Position 0 is the item's."""
    design, coding = fit.design, fit.design.codings[item]
    group = design.slots.groups[design.slots.item_shapes[item]]
    binary = len(coding.categories) == 2 and not is_nominal(coding)
    curves = []
    for draw in values:
        features[:, 0, : fit.model.dims] = draw[design.slots.positions[item]]
        eta, probabilities = design.predict(draw, features.reshape(-1, features.shape[-1]))
        if coding.categories:
            curves.append(probabilities[item, binary : len(coding.categories)].copy())
        else:
            intercept = draw[group.intercepts[group.items == item]]
            curves.append(coding.centre + coding.scale * (eta[item] + intercept))
    shaped = np.reshape(curves, (len(curves), -1, *features.shape[:2]))
    return shaped, coding.categories[binary:] or ["score"]


def profile(fit: Fit, respondent: Any, groups: Any = None, *, ax: Axes | None = None) -> Axes:
    """How much better or worse a respondent does on each item group than ability predicts."""
    table = analysis.profiles(fit, groups, [respondent])
    ax, y = panel(ax, (7, 1.9 + 0.35 * min(len(table), 30))), np.arange(len(table))
    ax.axvline(0, color=MUTED, linewidth=0.8)
    bars = ax.hlines(y, table["effect_q05"], table["effect_q95"], color=MODELLED)
    ax.plot(table["effect"], y, "o", color=MODELLED)
    star = ax.plot(table["effect"][table["nearest"]], y[table["nearest"]], "k*", markersize=13)[0]
    name_ticks(ax, list(table.index.get_level_values(1)), "y")
    chances = [f"P(worse) {chance:.2f}" for chance in table["p_worse"]]
    ax.secondary_yaxis("right").set_yticks(y, chances, fontsize=8)
    ax.set(xlabel="Worse  ←  than ability alone predicts  →  better", ylim=(len(y) - 0.5, -0.5))
    ax.set_title(f"Respondent {short(respondent)}", fontsize=10, loc="left", **literal())
    legend_below(ax, [(bars, "90% interval"), (star, "Nearest group")])
    return ax


def _trait(fit: Fit, trait: str | None) -> str:
    names = fit.design.traits.names
    require_choice("trait", names[0] if trait is None else trait, names)
    return names[0] if trait is None else trait


def _require_panels(count: int) -> None:
    if count > _MOST_PANELS:
        raise ValueError(f"That is {count} panels, and the limit is {_MOST_PANELS}. Ask for fewer.")
