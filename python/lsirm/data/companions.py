"""The tables that go with responses: Q-matrices, answer keys and covariates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsirm.data.cells import Notation
from lsirm.data.files import is_path, open_table
from lsirm.data.labels import Labels
from lsirm.data.limits import MAX_TRAITS
from lsirm.data.names import Names, fold, quoted, repeated, tidy
from lsirm.data.table import FileOptions, Table, counts_rows, refuse_summary_row

_ITEM_HEADER = re.compile(r"(items?|questions?|tasks?|variables?)([ _.]?(id|name|label))?|id|name")
_KEY_HEADER = re.compile(r"(answer[ _.]?)?key|correct([ _.]?answer)?|answer|solution")


def _columns(table: Table) -> tuple[list[tuple[str, Labels]], pd.Index | None]:
    """Every named column as labels, and the row labels. Blank rows and columns are left out."""
    _, labels = table.collect([], range(len(table.names)))
    columns = [(table.names[at], column) for at, column in labels.items()]
    columns = [(name, column) for name, column in columns if name or len(column.distinct)]
    index = table.index
    if columns and not columns[0][0]:
        index = columns.pop(0)[1].to_index()
        index = None if counts_rows(index) else index
    if twice := repeated([name for name, _ in columns]):
        raise ValueError(f"More than one column is named {quoted(twice)}. Rename them.")
    return columns, index


def _by_item(table: Table) -> pd.DataFrame:
    """A table with a row per item, indexed by the items' names if it has any."""
    columns, index = _columns(table)
    typed = {name: column.typed(table.notation) for name, column in columns}
    by_header = [name for name in typed if _ITEM_HEADER.fullmatch(fold(name))]
    by_content = [
        name
        for name, values in typed.items()
        if values.dtype.kind == "O"
        and values.dropna().is_unique
        and not _KEY_HEADER.fullmatch(fold(name))
    ]
    if index is None or index.dtype.kind != "O":
        for name in (by_header + by_content)[:1]:
            index = dict(columns)[name].to_index()
            del typed[name]
    frame = pd.DataFrame({name: values.to_numpy() for name, values in typed.items()}, index=index)
    if index is None:
        return frame.dropna(how="all").reset_index(drop=True)
    frame = frame[frame.notna().any(axis=1).to_numpy() | index.notna()]
    if frame.index.hasnans:
        raise ValueError(f"Row {np.argmax(frame.index.isna()) + 1} names no item. Fill it in.")
    refuse_summary_row(frame.index)
    names = [tidy(name) for name in frame.index]
    if twice := repeated(names):
        raise ValueError(f"More than one row names the item {quoted(twice)}. Keep one of each.")
    return frame.set_axis(pd.Index(names, name="item"))


def read_q(source: Any, **layout: Any) -> pd.DataFrame:
    """Read a Q-matrix: items by traits, 1 where an item measures a trait and 0 where not.

    Args:
        source: A file, frame or array. Items are named by the index or by a column; without
            names the result has a RangeIndex, and its rows follow the order of the items.
        **layout: The file options of `read`, such as `sheet` or `separator`.
    """
    table = open_table(source, FileOptions(**layout))
    return q_from(table.q or table)


def q_from(table: Table) -> pd.DataFrame:
    frame = _by_item(table)
    frame = frame[[name for name in frame.columns if not _is_prose(frame[name])]]
    traits = frame.shape[1]
    if not 1 <= traits <= MAX_TRAITS:
        raise ValueError(
            f"The Q-matrix has {traits} traits; it needs from 1 to {MAX_TRAITS}. "
            "Give one row per item and one column per trait."
        )
    if not table.named:
        frame.columns = pd.Index([f"trait{number + 1}" for number in range(traits)])
    cells = frame.to_numpy(object)
    meanings = np.vectorize(table.notation.meaning, otypes=[object])(cells)
    if not (meanings == 0).any():  # people often mark the ones and leave the rest empty
        meanings[pd.isna(meanings)] = 0
        meanings[meanings == "x"] = 1
    for row, column in np.argwhere((meanings != 0) & (meanings != 1))[:1]:
        item = f"row {row + 1}" if frame.index.name is None else f"item {frame.index[row]!r}"
        found = "nothing" if meanings[row, column] is None else repr(tidy(cells[row, column]))
        raise ValueError(
            f"The Q-matrix has {found} for {item} under {frame.columns[column]!r}. "
            "Besides the items' names it may hold only traits, each entry 0 or 1."
        )
    return pd.DataFrame(meanings.astype(np.int64), index=frame.index, columns=frame.columns)


def _is_prose(column: pd.Series[Any]) -> bool:
    """Whether a column holds remarks or the items' wording, and so cannot be a trait."""
    cells = column.dropna().tolist()
    return bool(cells) and all(isinstance(cell, str) and len(cell) > 3 for cell in cells)


def match_items(frame: pd.DataFrame, items: list[str], noun: str) -> pd.DataFrame:
    """The rows of a table by item, in the order of `items`: by name, or by position if unnamed."""
    if frame.index.name is None:
        if len(frame) != len(items):
            raise ValueError(
                f"The {noun} has {len(frame)} entries without names, but there are {len(items)} "
                f"items ({quoted(items)}). Name its items, or choose the items with items=."
            )
        return frame.set_axis(pd.Index(items, name="item"))
    names = Names(frame.index, f"item of the {noun}")
    rows = [names.find(item) for item in items]
    if absent := [item for item, row in zip(items, rows, strict=True) if row is None]:
        raise ValueError(
            f"The {noun} has no entry for {quoted(absent)}; it names {quoted(frame.index)}. "
            "Add the entries, or choose the items with items=."
        )
    return frame.iloc[np.array(rows)].set_axis(pd.Index(items, name="item"))


def read_key(source: Any, items: list[str], encoding: str | None) -> list[Any]:
    """The keyed choice of each item; a blank where an item is to stay as it is."""
    if isinstance(source, str) and not Path(source).suffix:
        source = re.split(r"[\s,;]+", source.strip())
        source = list(source[0]) if len(source) == 1 and len(items) > 1 else source
    if isinstance(source, pd.Series):
        source = source.tolist() if isinstance(source.index, pd.RangeIndex) else source.to_dict()
    if isinstance(source, Mapping):
        names = pd.Index([tidy(name) for name in source], name="item")
        frame = pd.DataFrame({"key": list(source.values())}, index=names, dtype=object)
    elif isinstance(source, list | tuple | np.ndarray) and np.ndim(source) == 1:
        frame = pd.DataFrame({"key": list(source)}, dtype=object)
    else:
        frame = _key_table(open_table(source, FileOptions(encoding=encoding)), items)
    return match_items(frame, items, "key")["key"].tolist()


def _key_table(table: Table, items: list[str]) -> pd.DataFrame:
    columns = Names(table.names, "column")
    if table.named and all(columns.find(item) is not None for item in items):
        across = dict(_columns(table)[0])  # laid out like one more respondent
        choices = [across[table.names[columns.one(item, "key")]].to_index() for item in items]
        if len(choices[0]) != 1:
            raise ValueError(f"A key with items as columns needs one row, not {len(choices[0])}.")
        return pd.DataFrame({"key": [choice[0] for choice in choices]}, dtype=object)
    frame = _by_item(table)
    keys = [name for name in frame.columns if _KEY_HEADER.fullmatch(fold(name))] or [*frame.columns]
    if len(keys) != 1:
        raise ValueError(
            f"The key has the columns {quoted(table.names)}. It needs 'item' and 'key'."
        )
    return frame[keys].set_axis(["key"], axis=1)


def covariate_frame(
    columns: list[tuple[str, Labels]], respondents: pd.Index, notation: Notation
) -> pd.DataFrame | None:
    """Columns with one label per respondent, as typed covariates."""
    typed = {name: labels.as_covariate(notation).array for name, labels in columns}
    return pd.DataFrame(typed, index=respondents) if typed else None


def read_covariates(
    source: Any, respondents: pd.Index, encoding: str | None
) -> pd.DataFrame | None:
    """Covariates from a table of their own: matched by id, or by row where neither has ids."""
    table = open_table(source, FileOptions(encoding=encoding))
    columns, index = _columns(table)
    if not table.named:
        columns = [(f"covariate{n}", labels) for n, (_, labels) in enumerate(columns, 1)]
    wanted = pd.Index([tidy(label) for label in respondents.tolist()])
    has_ids = respondents.name is not None or not respondents.equals(pd.RangeIndex(len(wanted)))
    if has_ids:
        same_name = [
            at for at, (name, _) in enumerate(columns) if fold(name) == fold(respondents.name)
        ]
        if same_name or (index is None and is_path(source)):
            index = columns.pop(same_name[0] if same_name else 0)[1].to_index()
    count = len(columns[0][1].codes) if columns else 0
    if not has_ids and (index is None or index.dtype.kind not in "iu"):
        if count != len(wanted) or index is not None:
            raise ValueError(
                f"The covariates have {count} rows{'' if index is None else ' with ids'}, and the "
                f"responses {len(wanted)} without ids. Give both an id column, named by id=."
            )
        return covariate_frame(columns, respondents, table.notation)
    ids = pd.Series(range(count), pd.RangeIndex(count) if index is None else index)
    ids = ids[ids.index.notna()].rename(tidy)
    if twice := repeated(ids.index.tolist()):
        raise ValueError(f"The covariates have more than one row for the id {quoted(twice)}.")
    rows = ids.index.get_indexer(wanted)
    if (rows < 0).any():
        raise ValueError(
            f"The covariates have no row for {quoted(wanted[rows < 0])}; their ids are "
            f"{quoted(ids.index, 3)}. Give both tables the same ids, under the same name."
        )
    picked = [(name, labels.pick(ids.to_numpy()[rows])) for name, labels in columns]
    return covariate_frame(picked, respondents, table.notation)
