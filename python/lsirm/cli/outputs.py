"""The files that commands write. Each appears whole or not at all."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from lsirm._files import replacing
from lsirm._messages import listing
from lsirm.data import write_table
from lsirm.results import Fit

SAVED_FIT = "fit.nc"
MAP = "map.png"
VIEWS = (
    *("verdict.txt", "items.csv", "respondents.csv", "summary.csv", "diagnostics.csv"),
    *("loadings.csv", "factor_correlation.csv", MAP, "traces.png"),
)


def claim(paths: Iterable[Path | None], overwrite: bool, inputs: Iterable[Any] = ()) -> None:
    """Refuses, before any work, to replace a file or to write where that must fail."""
    targets = [path for path in paths if path is not None]
    sources = {os.path.realpath(source) for source in inputs if source is not None}
    for path in targets:
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file to write.")
        if os.path.realpath(path) in sources:
            raise ValueError(f"{path} is an input of this command. Write somewhere else.")
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise ValueError(f"{nearest} is not a folder that you can write to.")
    if not overwrite and (taken := [path for path in targets if path.exists()]):
        raise ValueError(
            f"Already there: {listing(taken, 3)}. Choose another --out, or pass --overwrite."
        )


def write_file(path: Path, write: Callable[[Path], object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        write(draft)


def write_views(fit: Fit, folder: Path, keep: bool = False, title: str | None = None) -> list[Path]:
    """The verdict, tables and plots, in place of an earlier fit's.

    With `keep`, the files that are there show this very fit, and are left alone.
    """
    text = "\n".join([*filter(None, [title]), repr(fit), "", *fit.responses.notes]).strip() + "\n"
    tables = {
        "items.csv": fit.items,
        "respondents.csv": labelled(fit.respondents),
        "summary.csv": fit.summary(),
        "diagnostics.csv": fit.diagnostics,
    }
    if (fit.model.exploratory or 0) > 1:
        tables["loadings.csv"] = fit.loadings()
        tables["factor_correlation.csv"] = fit.factor_correlation()
    writers: dict[str, Callable[[Path], object]] = {
        "verdict.txt": lambda path: path.write_text(text, "utf-8"),
        **{name: partial(write_table, table) for name, table in tables.items()},
    }
    if fit.model.dims:
        writers[MAP] = partial(_draw_map, fit, title)
    if fit.method != "mml":
        writers["traces.png"] = partial(_draw_traces, fit)
    for name in () if keep else VIEWS:  # first, so that two fits' files never lie side by side
        (folder / name).unlink(missing_ok=True)
    for name, write in writers.items():
        if not (folder / name).exists():
            write_file(folder / name, write)
    return [folder / name for name in writers]


def labelled(respondents: pd.DataFrame) -> pd.DataFrame:
    """Respondents without ids get the number of their row, counted from 1 as in messages."""
    index = respondents.index
    if index.name is None and index.equals(pd.RangeIndex(len(index))):
        return respondents.set_axis(pd.RangeIndex(1, len(index) + 1, name="row"))
    return respondents.rename_axis("id") if index.name is None else respondents


def plain(table: pd.DataFrame) -> Any:
    """A table by its row labels, in the types of JSON."""
    return json.loads(table.to_json(orient="index"))


def _draw_map(fit: Fit, title: str | None, path: Path) -> None:
    from matplotlib.figure import Figure

    from lsirm.plot import interaction_map

    figure = Figure((9, 8), layout="constrained")
    interaction_map(fit, ax=figure.add_subplot())
    if title:
        figure.suptitle(title)
    _save_png(figure, path, 150)


def _draw_traces(fit: Fit, path: Path) -> None:
    from matplotlib import pyplot

    from lsirm.plot import traces

    figure = traces(fit)
    _save_png(figure, path, 100)
    pyplot.close(figure)


def _save_png(figure: Any, path: Path, dpi: int) -> None:
    """Lays the figure out first, or `savefig` would draw all of it twice."""
    figure.set_dpi(dpi)
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(path, format="png", dpi=dpi)
