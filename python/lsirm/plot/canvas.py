"""What all plots share: axes, colours, and users' names kept as text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panels: TypeAlias = "Axes | Iterable[Axes] | None"

# Okabe and Ito's colours, less the yellow. Markers differ too, so colour is never the only cue.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
OBSERVED, MODELLED, MUTED = COLOURS[0], COLOURS[1], "#8A939B"
MOST_NAMES = 60  # along one axis
_LONGEST_NAME = 28
# For Chinese, Japanese and Korean, which matplotlib's own fonts lack: on Linux, macOS and Windows.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
    *("Hiragino Sans", "Hiragino Sans GB", "Apple SD Gothic Neo", "Arial Unicode MS"),
    *("Yu Gothic", "Microsoft YaHei", "Malgun Gothic"),
)


def literal() -> dict[str, Any]:
    """The style of users' names: "$x_1$" is no formula, and any script may occur."""
    from matplotlib import font_manager, rcParams

    installed = set(font_manager.get_font_names())  # matplotlib complains of any other
    fonts = [*rcParams["font.family"], *(font for font in _FALLBACK_FONTS if font in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def short(name: object) -> str:
    """Long names lose their middle, since they often differ only at the end."""
    text, half = " ".join(str(name).split()), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def panel(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    return ax if ax is not None else panels(None, 1, 1, size)[0]


def panels(ax: Panels, count: int, columns: int, size: tuple[float, float]) -> list[Axes]:
    """`count` Axes: new ones of `size` inches each, those given, or parts of the one given."""
    from matplotlib.axes import Axes

    columns = min(columns, count)
    rows = -(-count // columns)
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        made = [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
    elif not isinstance(ax, Axes):
        given = list(ax.flat if isinstance(ax, np.ndarray) else ax)
        if len(given) != count:
            raise ValueError(f"This plot has {count} panels. Give as many Axes, or one to divide.")
        return given
    elif count == 1:
        return [ax]
    else:
        ax.set_axis_off()
        places = (divmod(k, columns) for k in range(count))
        made = [
            ax.inset_axes((c / columns, (rows - r - 0.85) / rows, 0.82 / columns, 0.68 / rows))
            for r, c in places
        ]
    for axes in made:
        axes.spines[["top", "right"]].set_visible(False)
    return made


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure


def name_ticks(ax: Axes, names: Sequence[object], side: str = "x") -> None:
    """Names at 0, 1, 2 and so on. Of many, only evenly spaced ones."""
    places = range(0, len(names), -(-len(names) // MOST_NAMES))
    texts = [short(names[place]) for place in places]
    upright = side == "x" and len(texts) * max(map(len, texts)) > 40
    axis = ax.xaxis if side == "x" else ax.yaxis
    size = 7 if len(texts) > 30 else 8
    axis.set_ticks(places, texts, rotation=90 * upright, fontsize=size, **literal())


def legend(ax: Axes, entries: Sequence[tuple[Artist, object]], **options: Any) -> None:
    from matplotlib.collections import PathCollection

    # Labels are set afterwards, because matplotlib drops those that start with an underscore.
    handles = [handle for handle, _ in entries]
    box = ax.legend(handles, ["-"] * len(entries), fontsize=8, edgecolor="#DDDDDD", **options)
    for dots in box.findobj(PathCollection):  # however small and faint they are in the plot
        dots.set_sizes([30])
        dots.set_alpha(1)
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=short(name), **literal())


def legend_below(ax: Axes, entries: Sequence[tuple[Artist, object]]) -> None:
    """Under the axis label, where it hides no data."""
    from matplotlib.transforms import offset_copy

    below = offset_copy(ax.transAxes, figure_of(ax), y=-32, units="points")
    columns = 5 if max(len(short(name)) for _, name in entries) < 14 else 3
    anchor = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    legend(
        ax, entries, loc="upper center", ncols=columns, columnspacing=1.2, frameon=False, **anchor
    )
