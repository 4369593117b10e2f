"""Plots in matplotlib. Each takes `ax=`, and returns Axes or, with several panels, a Figure."""

from lsirm.plot.chains import ranks, traces
from lsirm.plot.maps import interaction_map

__all__ = ["interaction_map", "ranks", "traces"]
