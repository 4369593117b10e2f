"""HTML in which anything not marked as markup is text."""

from __future__ import annotations

from html import escape
from typing import Any

import pandas as pd


class Html(str):
    """Markup, which `tag` does not escape again."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """`class_` becomes `class`, and `aria_label` becomes `aria-label`."""
    settings = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_text(value))}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{settings}>{join(*children)}</{name}>")


def join(*children: object) -> Html:
    return Html("".join(c if isinstance(c, Html) else escape(_text(c)) for c in children))


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{round(value, 2) + 0:.2f}"
    return str(value)


def table(frame: pd.DataFrame) -> Html:
    """With the index as its first columns."""
    levels = frame.index.nlevels

    def cell(kind: str, value: Any, column: int) -> Html:
        numeric = column >= levels and frame.dtypes.iloc[column - levels].kind in "iuf"
        return tag(kind, value, class_="number") if numeric else tag(kind, value)

    def row(kind: str, values: Any) -> Html:
        return tag("tr", *(cell(kind, value, column) for column, value in enumerate(values)))

    head = row("th", [*(name or "" for name in frame.index.names), *frame.columns])
    body = (
        row("td", [*(label if levels > 1 else [label]), *values])
        for label, *values in frame.itertuples(name=None)
    )
    return tag("table", tag("thead", head), tag("tbody", *body))
