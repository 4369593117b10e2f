"""Writing tables that spreadsheets open safely."""

from __future__ import annotations

import os

import pandas as pd

from lsirm._files import replacing
from lsirm.data.names import FORMULA


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str], *, index: bool = True) -> None:
    """Write a CSV file in which text stays text.

    Text that a spreadsheet would run as a formula, such as `=1+1`, gets a leading apostrophe,
    which `read` takes off again. Numbers are written as they are.
    """
    safe = frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(at, frame.iloc[:, at].astype(object).map(_guard).array)
    safe.index, safe.columns = _guard_axis(frame.index), _guard_axis(frame.columns)
    text = safe.to_csv(index=index, lineterminator="\r\n")
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    with replacing(path) as draft:
        draft.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _guard_axis(axis: pd.Index) -> pd.Index:
    if isinstance(axis, pd.MultiIndex):
        return pd.MultiIndex.from_arrays(
            [_guard_axis(axis.get_level_values(level)) for level in range(axis.nlevels)]
        )
    labels = axis.astype(object).map(_guard) if axis.dtype.kind in "OU" else axis
    return labels.set_names([_guard(axis.name)])
