"""Plots in matplotlib. Each takes `ax=`, and returns Axes or, with several panels, a Figure."""

from lsirm.plot.chains import ranks, traces
from lsirm.plot.checks import calibration, item_fit, predictive_checks, roc
from lsirm.plot.comparisons import loadings, model_comparison, rasch_comparison, similarity
from lsirm.plot.estimates import ability_by_score, easiness, item_curves, log_odds, profile
from lsirm.plot.maps import interaction_map

__all__ = [
    "ability_by_score",
    "calibration",
    "easiness",
    "interaction_map",
    "item_curves",
    "item_fit",
    "loadings",
    "log_odds",
    "model_comparison",
    "predictive_checks",
    "profile",
    "ranks",
    "rasch_comparison",
    "roc",
    "similarity",
    "traces",
]
