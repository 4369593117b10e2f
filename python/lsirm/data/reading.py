"""`read`: from a file or an object in memory to `Responses`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from lsirm.data import companions, shapes
from lsirm.data.cells import BLANKS, Notation
from lsirm.data.coding import Coder, Sheet
from lsirm.data.files import is_path, open_table
from lsirm.data.names import Names, as_list, fold, quoted
from lsirm.data.responses import Category, Responses, row_blocks
from lsirm.data.table import FileOptions, Table

Selection = str | int | Iterable[str | int]
Codes = Category | Iterable[Category]


def as_responses(data: Any) -> Responses:
    """`Responses` as they are; anything else through `read` with its defaults."""
    return data if isinstance(data, Responses) else read(data)


def read(
    source: Any,
    *,
    id: str | int | None = None,
    items: Selection | None = None,
    covariates: Any = None,
    missing: Codes | Mapping[str, Codes] | None = None,
    categories: Codes | Mapping[str, Codes] | None = None,
    reverse: Selection | Mapping[str, Sequence[float]] | None = None,
    key: Any = None,
    score: bool = True,
    long: bool | Sequence[str | int] | None = None,
    q: Any = None,
    empty_rows: Literal["keep", "drop"] | None = None,
    absent: Literal["missing"] | None = None,
    sheet: str | int | None = None,
    columns: Mapping[str, Sequence[int]] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip: int | Sequence[int] | None = None,
    pad_rows: bool = False,
) -> Responses:
    """Read response data as it was saved.

    Names are matched whatever their letter case. Where several are wanted, a pattern (`"q*"`) or
    a range (`"q1:q20"`) will do. What was decided along the way is in the result's `notes`.

    Args:
        source: A text, Excel, SPSS, Stata, Parquet or R file; a pandas, polars or Arrow frame; an
            array, nested lists or a SciPy sparse array.
        id: The column that names the respondents.
        items: The items to use, in this order. By default, every column without another role.
        covariates: Columns that describe respondents, or a file or frame of them.
        missing: Codes that stand for no answer: for all items, or a mapping by item.
        categories: The possible answers, lowest first: for all items, or a mapping by item.
        reverse: Items whose scale runs the other way, or a mapping from them to the ends of their
            scale, such as `(1, 5)`.
        key: The right choices: a file, frame, mapping, list, or a string with a letter an item.
        score: With a key, whether to score choices as 0 and 1, or keep them for a nominal model.
        long: The columns (respondent, item, response) of a table with one row per answer. Usual
            names for them are recognised; False reads the table as wide all the same.
        q: A Q-matrix, in any form that `read_q` takes.
        empty_rows: Whether to keep or drop the rows of a wide table that have no answers. By
            default they are kept, except for rows of bare separators that pad the end of a file.
        absent: "missing" confirms what absent entries mean in a sparse array without zeros.
        sheet: The sheet of a workbook, or the object in an R file.
        columns: For fixed width, `{name: (first, last)}`, counted from 1. `(first, last, width)`
            makes a run of numbered fields. A field named "id" is the id.
        separator: One character, "tab" or "space".
        decimal: The decimal mark, "." or ",".
        encoding: Of text that is not UTF-8, UTF-16 or Windows-1252. It also holds for the
            files of `key`, `q` and `covariates`.
        header: Whether the table's first row holds names.
        skip: How many lines to leave out at the top, or a list of line numbers, counted from 1.
        pad_rows: Whether rows that end early are filled with missing answers, and not refused.

    Raises:
        ValueError: If the data are faulty or ambiguous. The message names the remedy.
    """
    if empty_rows not in (None, "keep", "drop"):
        raise ValueError(f'empty_rows= must be "keep" or "drop", not {empty_rows!r}.')
    if absent not in (None, "missing"):
        raise ValueError(f'absent= must be "missing", not {absent!r}.')
    if isinstance(source, Responses):
        raise ValueError("These responses are already read. Pass their to_frame() to read again.")
    # A declared category such as "N/A" is an answer, not a blank.
    declared = categories.values() if isinstance(categories, Mapping) else [categories]
    notation = Notation(blanks=BLANKS - {fold(c) for each in declared for c in as_list(each)})
    covariate_table, covariates = (
        (covariates, None) if _is_table(covariates) else (None, covariates)
    )
    whole = all(option is None for option in (id, items, covariates, empty_rows)) and not long

    table = Table([], lambda _: [], notation)
    if hasattr(type(source), "tocoo"):
        if not whole:
            raise ValueError("A sparse array has no named columns: slice it to choose the items.")
        found = shapes.sparse_sheet(source, absent)
    elif whole and type(source) is np.ndarray and source.ndim == 2 and source.dtype.kind in "biuf":
        found = shapes.array_sheet(source)
    else:
        layout = sheet, columns, separator, decimal, encoding, header, skip, pad_rows
        table = open_table(source, FileOptions(*layout, notation))
        if id is None and columns and "id" in columns:
            id = "id"
        if q is None and table.q is not None:
            q = companions.q_from(table.q)
            if items is None and q.index.name is not None:
                items, covariates = _split_by_q(table, q, id, covariates)
        found = _arrange(table, long, id, items, covariates, empty_rows)

    coder = Coder(found, notation)
    choices = None if key is None else companions.read_key(key, found.items, encoding)
    coder.run(missing, categories, table.categories, choices, score, reverse)
    if not any(found.cells.filled(rows).any() for rows in row_blocks(found.cells.numbers.shape)):
        raise ValueError("There are no data: every answer is missing. Check items= and missing=.")
    if covariate_table is not None:
        found.covariates = companions.read_covariates(covariate_table, found.respondents, encoding)
    if q is not None:
        q = companions.match_items(companions.read_q(q, encoding=encoding), found.items, "Q-matrix")
    recodings = {"missing": missing, "reverse": reverse, "key": key if score else None}
    return Responses(
        shapes.sheet_values(found),
        pd.Index(found.items),
        found.respondents,
        coder.categories,
        coder.key,
        q,
        found.covariates,
        frozenset(coder.unordered),
        (*table.notes, *coder.notes),
        tuple(name for name, option in recodings.items() if option is not None),
        coder.reversed,
    )


def _is_table(covariates: Any) -> bool:
    """Whether `covariates` is a table of its own, and not names of columns."""
    if isinstance(covariates, str):
        path = Path(covariates)
        return bool(path.suffix) and (path.is_file() or len(path.parts) > 1)
    two_dimensional = len(getattr(covariates, "shape", ())) == 2
    return is_path(covariates) or two_dimensional or isinstance(covariates, Mapping)


def _split_by_q(
    table: Table, q: pd.DataFrame, id: Any, covariates: Any
) -> tuple[list[str] | None, Any]:
    """A Q-matrix stored with the responses says which columns are items; the rest are kept."""
    in_q = Names(q.index, "item of the Q-matrix")
    items = [name for name in table.names if in_q.find(name) is not None]
    if not items:
        return None, covariates
    others = [name for name in table.names if in_q.find(name) is None and fold(name) != fold(id)]
    if others and covariates is None:
        table.notes.append(f"{quoted(others)}: not in the Q-matrix, so kept as covariates.")
        covariates = others
    return items, covariates


def _arrange(
    table: Table, long: Any, id: Any, items: Any, covariates: Any, empty_rows: str | None
) -> Sheet:
    columns = shapes.long_columns(table, long)
    if columns is None:
        return shapes.wide_sheet(table, id, items, covariates, empty_rows)
    if id is not None and Names(table.names, "column").one(id, "id") != columns[0]:
        raise ValueError(
            f"id= names {id!r}, but the respondents of these long data are in "
            f"{table.names[columns[0]]!r}. Pass long=(respondent, item, response) alone."
        )
    return shapes.long_sheet(table, columns, items, covariates)
