"""Labels beside points, which never cover each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from lsirm._arrays import Doubles
from lsirm.plot.canvas import literal, short

_GAPS = np.array([4.0, 9, 15, 22, 31, 42, 55, 70])  # from a point to its label, in points
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_MARKER_RADIUS = 3.0


class Labels(Artist):
    """Places its labels each time the figure is drawn, so resizing and zooming keep them apart.

    Earlier labels choose first. One that finds no room is hidden.
    """

    def __init__(self, ax: Axes, points: Doubles, names: Sequence[object]) -> None:
        super().__init__()
        self._ax, self._points = ax, points
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 7.5, **literal()}
        style |= {"zorder": 6, "path_effects": [withStroke(linewidth=1.8, foreground="white")]}
        self._texts: list[Text] = [
            ax.text(x, y, short(name), in_layout=False, **style)
            for (x, y), name in zip(points, names, strict=True)
        ]
        self._leaders = LineCollection([], colors="#555555", linewidths=0.4, zorder=3)
        ax.add_collection(self._leaders, autolim=False)
        self.set(zorder=0, in_layout=False)  # drawn before the texts and the leaders
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        unit = np.asarray(renderer.points_to_pixels(1.0))
        to_data, frame = self._ax.transData.inverted(), self._ax.bbox.get_points()
        anchors = self._ax.transData.transform(self._points)
        centres, halves = anchors, np.full(anchors.shape, _MARKER_RADIUS * unit)
        directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
        leaders = []
        for text, anchor in zip(self._texts, anchors, strict=True):
            text.set_visible(True)
            half = np.array(text.get_window_extent(renderer).size) / 2 + 0.6 * unit
            outward = directions[np.argsort(directions @ (frame.mean(axis=0) - anchor))]
            tips = anchor + _GAPS[:, None, None] * unit * outward
            places = (tips + half * np.clip(2 * outward, -1, 1)).reshape(-1, 2)
            free = ~(np.abs(places[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
            free &= ((places - half > frame[0]) & (places + half < frame[1])).all(axis=1)
            if not (free.any() and self._ax.bbox.contains(*anchor)):
                text.set_visible(False)
                continue
            best = free.argmax()
            text.set_position(tuple(to_data.transform(places[best])))
            centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
            leaders.append(to_data.transform([anchor, tips.reshape(-1, 2)[best]]))
        self._leaders.set_segments(leaders)
