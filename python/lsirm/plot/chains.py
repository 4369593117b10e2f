"""Whether the chains agree: traces and ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lsirm._arrays import Doubles
from lsirm._messages import listing
from lsirm.plot.canvas import MUTED, Panels, colour, figure_of, literal, panels, short
from lsirm.results import Fit
from lsirm.sampling.monitor import Monitor

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANELS = 6
_RANK_BINS = 12


def traces(fit: Fit, quantities: Sequence[str] | None = None, *, ax: Panels = None) -> Figure:
    """Each chain's draws in order. Chains that agree overlap in one level band.

    `quantities` are labels of `fit.diagnostics`. The default is gamma, sigma and those that mixed
    most slowly.
    """
    for axes, chains in (shown := _panels(fit, quantities, ax)):
        for index, chain in enumerate(chains):
            axes.plot(chain, color=colour(index), linewidth=0.5, alpha=0.75)
        axes.set(xlabel="Draw", xmargin=0)
    return figure_of(shown[0][0])


def ranks(fit: Fit, quantities: Sequence[str] | None = None, *, ax: Panels = None) -> Figure:
    """Each chain's share of the pooled ranks, which is flat if the chains agree. See `traces`."""
    for axes, chains in (shown := _panels(fit, quantities, ax)):
        order = chains.ravel().argsort().argsort().reshape(chains.shape) / chains.size
        for index, chain in enumerate(order):
            heights, edges = np.histogram(chain, _RANK_BINS, (0, 1), density=True)
            axes.stairs(heights, edges, baseline=None, color=colour(index))
        axes.axhline(1, color=MUTED, linestyle="--", linewidth=0.8)
        axes.set(xlabel="Rank among all draws", ylim=(0, max(2, axes.get_ylim()[1])), xmargin=0)
    return figure_of(shown[0][0])


def _panels(fit: Fit, quantities: Sequence[str] | None, ax: Panels) -> list[tuple[Axes, Doubles]]:
    """Titled axes, each with its quantity's chains x draws."""
    monitor, table = Monitor(fit.design), fit.diagnostics
    if quantities is None:
        slowest = monitor.labels if fit.method == "mml" else table.sort_values("ess_bulk").index
        general = [name for name in ("gamma", "sigma") if name in monitor.labels]
        quantities = list(dict.fromkeys([*general, *slowest]))[:_PANELS]
    names = [quantities] if isinstance(quantities, str) else list(quantities)
    if not names or not set(names) <= set(monitor.labels):
        raise ValueError(f"quantities is {names!r}. Choose from {listing(monitor.labels)}.")
    rows = [monitor.labels.index(name) for name in names]
    values = fit.values().reshape(fit.draws.sizes["chain"], fit.draws.sizes["draw"], -1)
    draws = np.concatenate([monitor.quantities(chain[None])[rows] for chain in values], axis=1)
    made = panels(ax, len(names), 2, (4.6, 2.1))
    for axes, name in zip(made, names, strict=True):
        title = name if len(name) < 50 else short(name)
        if fit.method == "mml":
            title += "\nindependent draws around the mode"
        elif name in table.index:
            title += f"\nESS {table['ess_bulk'][name]:,.0f}, R-hat {table['rhat'][name]:.3f}"
        axes.set_title(title, fontsize=9, loc="left", **literal())
    return list(zip(made, draws, strict=True))
