"""The interaction map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lsirm.plot.canvas import MUTED, OBSERVED, panel
from lsirm.results import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def interaction_map(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Items and respondents at their mean positions."""
    from lsirm.plot.labels import Labels

    if not fit.model.dims:
        raise ValueError("This model has no map. Fit one with Model(dims=2).")
    ax, axes = panel(ax, (7, 6.5)), ["x1", f"x{min(2, fit.model.dims)}"]
    items = fit.items[axes].to_numpy()
    ax.scatter(*fit.respondents[axes].to_numpy().T, s=6, color=MUTED, alpha=0.5)
    ax.scatter(*items.T, color=OBSERVED)
    Labels(ax, items[:60], list(fit.items.index[:60]))
    ax.set_aspect("equal")
    return ax
