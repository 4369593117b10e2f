"""The predictive checks as small SVG charts."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lsirm.analysis.posterior import sample
from lsirm.report.markup import Html, tag

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 292, 8, 208
_MOST_MARKS = 1000


def check_chart(table: pd.DataFrame, x: Any, x_label: str, y_label: str, *, bars: bool) -> Html:
    """Observed values against `x`, over the range of their replicates or, without `bars`, over
    the line on which they equal `x`. Of many, it keeps the worst and a sample of the rest."""
    from matplotlib.ticker import MaxNLocator

    table = table.assign(x=np.asarray(x)).dropna(subset="observed").reset_index(drop=True)
    worst = table["z"].abs().nlargest(_MOST_MARKS // 10).index
    table = table.loc[worst.union(pd.Index(sample(np.arange(len(table)), _MOST_MARKS)))]
    heights = table[["observed", "q05", "q95"] if bars else ["observed", "x"]].to_numpy()
    x_ticks, y_ticks = (
        np.asarray(MaxNLocator(5).tick_values(values.min(), values.max()))
        for values in (table["x"].to_numpy() if bars else heights, heights)
    )

    def across(value: float) -> float:
        return float(np.interp(value, x_ticks[[0, -1]], [_LEFT + 6, _RIGHT]))

    def up(value: float) -> float:
        return float(np.interp(value, y_ticks[[0, -1]], [_BOTTOM - 6, _TOP]))

    marks = [tag("path", d=f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}", class_="axis")]
    marks += [tag("text", f"{t:g}", x=across(t), y=_BOTTOM + 13) for t in x_ticks.round(10)]
    marks += [
        tag("text", f"{t:g}", x=_LEFT - 4, y=up(t) + 3, class_="end") for t in y_ticks.round(10)
    ]
    marks += [
        tag("text", x_label, x=(_LEFT + _RIGHT) // 2, y=_BOTTOM + 29),
        tag("text", y_label, transform=f"translate(11 {(_TOP + _BOTTOM) // 2}) rotate(-90)"),
    ]
    if not bars:
        marks.append(tag("path", d=f"M{_LEFT + 6} {_BOTTOM - 6}L{_RIGHT} {_TOP}", class_="axis"))
    for row in table.sort_values("flagged").to_dict("records"):
        left, top = across(row["x"]), up(row["observed"])
        if bars:
            ends = f"M{left:.1f} {up(row['q05']):.1f}V{up(row['q95']):.1f}"
            marks.append(tag("path", d=ends, class_="range"))
        if row["flagged"]:
            marks.append(
                tag("path", d=f"M{left - 3:.1f} {top - 3:.1f}l6 6m0-6l-6 6", class_="flag")
            )
        else:
            marks.append(tag("circle", cx=left, cy=top, r=2 if len(table) < 300 else 1))
    return tag(
        "svg", *marks, viewBox="0 0 305 245", role="img", aria_label=f"{y_label} by {x_label}"
    )
