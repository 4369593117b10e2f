"""Wide tables, long tables and sparse arrays, each arranged as a `Sheet`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm.data.cells import Cells, narrow
from lsirm.data.coding import Sheet
from lsirm.data.companions import covariate_frame
from lsirm.data.labels import Labels
from lsirm.data.limits import check_size
from lsirm.data.names import Names, as_list, fold, numbered_items, quoted, repeated, tidy
from lsirm.data.responses import Values, row_blocks
from lsirm.data.table import Table, counts_rows, refuse_summary_row

_LONG_HEADERS = (
    re.compile(r"id|(respondent|person|student|subject|participant|examinee|user)([ _.]?id)?"),
    re.compile(r"(item|task|question|variable)([ _.]?(id|name))?"),
    re.compile(r"resp|response|score|answer|value|correct"),
)


def wide_sheet(table: Table, id: Any, items: Any, covariates: Any, empty_rows: str | None) -> Sheet:
    """One row per respondent and one column per item."""
    names = Names(table.names, "column")
    row_names = 0 if table.names[:1] == [""] else None
    if id is not None and table.index is not None and fold(id) == fold(table.index.name):
        id = None
    id_at = row_names if id is None else names.one(id, "id")
    covariate_ats = names.select(covariates, "covariates")
    taken = {id_at, row_names, *covariate_ats}
    chosen = range(len(table.names)) if items is None else names.select(items, "items")
    item_ats = [at for at in chosen if at not in taken]
    if not item_ats:
        raise ValueError("There are no data: no column is left to be an item.")
    if twice := repeated([table.names[at] for at in item_ats if table.names[at]]):
        raise ValueError(
            f"Duplicate item names: more than one column is named {quoted(twice)}. Rename them; "
            "or, if the first row holds answers, pass header=False."
        )
    cells, labels = table.collect(
        item_ats, [at for at in (id_at, *covariate_ats) if at is not None]
    )
    cells, item_ats = _without_spare_columns(table, cells, item_ats)
    ids = (
        None if id_at is None or (id is None and not len(labels[id_at].distinct)) else labels[id_at]
    )

    index = table.index
    kept = _kept_rows(table, cells, ids, list(labels.values()), empty_rows)
    if kept is not None:
        table.notes.append(f"{len(kept) - kept.sum()} blank rows are left out.")
        cells, labels = cells.pick(kept), {at: column.pick(kept) for at, column in labels.items()}
        ids = None if ids is None else ids.pick(kept)
        index = None if index is None else index[kept]
    check_size(len(cells.numbers), len(item_ats), cells.numbers.size)
    if ids is not None and id_at is not None:
        index = _respondents(ids, table.names[id_at], table.named)
    if index is None:
        index = pd.RangeIndex(len(cells.numbers))
    renumber = not table.named and items is None
    item_names = numbered_items(len(item_ats)) if renumber else [table.names[at] for at in item_ats]
    columns = [(table.names[at], labels[at]) for at in covariate_ats]
    return Sheet(
        cells, item_names, index, covariates=covariate_frame(columns, index, table.notation)
    )


def _without_spare_columns(table: Table, cells: Cells, ats: list[int]) -> tuple[Cells, list[int]]:
    """Leave out the empty, nameless columns that a separator at the end of each line makes."""
    spare = [column for column, at in enumerate(ats) if not table.names[at]]
    for column in spare:
        if cells.filled((slice(None), column)).any():
            raise ValueError(
                f"Column {ats[column] + 1} has values but no name. Name it, or choose the items "
                "with items=. If the first line is a title, pass skip=1."
            )
    if table.ends_in_separator and not cells.filled((slice(None), -1)).any() and len(ats) > 1:
        spare = [len(ats) - 1]
        table.notes.append("The last column is empty and has no name, so it is left out.")
    if not spare:
        return cells, ats
    return cells.pick((slice(None), np.delete(np.arange(len(ats)), spare))), np.delete(
        ats, spare
    ).tolist()


def _kept_rows(
    table: Table, cells: Cells, ids: Labels | None, labels: list[Labels], empty_rows: str | None
) -> NDArray[np.bool_] | None:
    """Which rows are respondents and not blank lines; None if all are."""
    if empty_rows != "drop":
        if ids is not None:
            if (ids.codes >= 0).all():
                return None
        elif empty_rows == "keep" or len(cells.numbers) < 3 or cells.filled(slice(-2, None)).any():
            return None
    blocks = row_blocks(cells.numbers.shape)
    kept: NDArray[np.bool_] = np.concatenate([cells.filled(rows).any(axis=1) for rows in blocks])
    if empty_rows != "drop":
        for column in labels:
            kept |= column.codes >= 0
        # Without ids an empty row is a respondent, unless the only ones are a spreadsheet's tail.
        if ids is None and len(kept) - kept.sum() != table.padding():
            return None
    return None if kept.all() else kept


def _respondents(ids: Labels, name: str, named: bool) -> pd.Index | None:
    index = ids.to_index()
    column = f"The id column {name!r}" if name else "The first column, which has no name,"
    if index.hasnans:
        refuse_summary_row(index.dropna())
        raise ValueError(
            f"{column} is empty in row {np.argmax(ids.codes < 0) + 1}. Give every respondent an id."
        )
    refuse_summary_row(index)
    # Row names repeat in stacked frames, but then each of them is rare; answers are not.
    if len(ids.distinct) < len(index) and (name or len(ids.distinct) ** 2 < len(index)):
        raise ValueError(
            f"{column} repeats {quoted(index[index.duplicated()].unique())}. Give every "
            "respondent one row and an id of their own; or, if each row is one answer, pass "
            "long=(respondent, item, response)."
        )
    return (
        None if not name and counts_rows(index) else index.rename(name if named and name else None)
    )


def long_columns(table: Table, long: Any) -> list[int] | None:
    """The columns of respondent, item and response; None for a wide table."""
    if long is False or (long is None and len(table.names) > 30):
        return None
    if long is None or long is True:
        matches = [
            [at for at, name in enumerate(table.names) if header.fullmatch(fold(name))]
            for header in _LONG_HEADERS
        ]
        if all(len(found) == 1 for found in matches):
            columns = [found[0] for found in matches]
            roles = quoted(table.names[at] for at in columns)
            table.notes.append(f"Each row is one answer: respondent, item, response are {roles}.")
            return columns
        if long is None and not all(matches):
            return None
        if long and not table.named and len(table.names) == 3:
            return [0, 1, 2]
    elif len(as_list(long)) == 3:
        columns = [Names(table.names, "column").one(name, "long") for name in long]
        if len(set(columns)) == 3:
            return columns
    raise ValueError(
        f"Say which three of the columns {quoted(table.names, 12)} hold the long data, with "
        "long=(respondent, item, response); or pass long=False if each row is a respondent."
    )


def long_sheet(table: Table, columns: list[int], items: Any, covariates: Any) -> Sheet:
    """One row per answer."""
    respondent_at, item_at, response_at = columns
    covariate_ats = Names(table.names, "column").select(covariates, "covariates")
    cells, labels = table.collect([response_at], [respondent_at, item_at, *covariate_ats], False)
    if unused := [n for at, n in enumerate(table.names) if n and at not in (response_at, *labels)]:
        table.notes.append(f"The columns {quoted(unused)} are not used.")
    labels[item_at] = labels[item_at].ignoring_case()
    names = labels[item_at].distinct.tolist()
    respondents = labels[respondent_at].distinct
    respondents = respondents.rename(table.names[respondent_at] if table.named else None)
    refuse_summary_row(respondents)

    kept = (labels[respondent_at].codes >= 0) & (labels[item_at].codes >= 0)
    if not kept.all() and (orphans := ~kept & cells.filled()[:, 0]).any():
        raise ValueError(
            f"Row {np.argmax(orphans) + 1} has a response but no {table.names[respondent_at]!r} "
            f"or no {table.names[item_at]!r}. Fill it in, or remove the row."
        )
    per_respondent = [
        (table.names[at], _per_respondent(labels[at], labels[respondent_at], table.names[at]))
        for at in covariate_ats
    ]
    rows, item_codes = labels[respondent_at].codes, labels[item_at].codes
    if items is not None:
        chosen = Names(names, "item").select(items, "items")
        positions = np.full(len(names) + 1, -1, np.int32)
        positions[chosen] = np.arange(len(chosen))
        names, item_codes = [names[at] for at in chosen], positions[item_codes]
        kept &= item_codes >= 0
    if not kept.all():
        cells, rows, item_codes = cells.pick(kept), rows[kept], item_codes[kept]
    check_size(len(respondents), len(names), len(rows))
    if table.names[response_at] in table.categories:
        table.categories = dict.fromkeys(names, table.categories[table.names[response_at]])
    frame = covariate_frame(per_respondent, respondents, table.notation)
    return Sheet(cells, names, respondents, rows, item_codes, frame)


def _per_respondent(covariate: Labels, ids: Labels, name: str) -> Labels:
    given = (covariate.codes >= 0) & (ids.codes >= 0)
    rows, values = ids.codes[given], covariate.codes[given]
    codes = np.full(len(ids.distinct), -1, np.int32)
    codes[rows] = values
    for row in np.flatnonzero(codes[rows] != values)[:1]:
        both = covariate.distinct[[values[row], codes[rows[row]]]]
        raise ValueError(
            f"Covariate {name!r} takes the values {quoted(both)} for respondent "
            f"{tidy(ids.distinct[rows[row]])!r}. A covariate needs one value per respondent."
        )
    return replace(covariate, codes=codes)


def array_sheet(array: NDArray[Any]) -> Sheet:
    """A plain numeric matrix, which stays uncopied if it is C-ordered float32."""
    check_size(len(array), array.shape[1], array.size)
    return Sheet(Cells(narrow(array)), numbered_items(array.shape[1]), pd.RangeIndex(len(array)))


def sparse_sheet(matrix: Any, absent: str | None) -> Sheet:
    """A SciPy sparse array, whose absent entries are missing."""
    if matrix.ndim != 2:
        raise ValueError(f"Responses must be respondents by items, not of shape {matrix.shape}.")
    respondents, items = matrix.shape
    check_size(respondents, items, matrix.nnz)
    entries = matrix.tocoo(copy=False)
    if absent is None and entries.nnz and entries.data.all():
        raise ValueError(
            "The sparse array stores no zeros, so is an absent entry a missing answer or a wrong "
            'one? If missing, use lsirm.read(array, absent="missing"). If wrong, store those '
            "zeros, or pass array.toarray()."
        )
    cells = Cells(narrow(entries.data[:, None]))
    return Sheet(
        cells, numbered_items(items), pd.RangeIndex(respondents), entries.row.copy(), entries.col
    )


def sheet_values(sheet: Sheet) -> Values:
    """The coded numbers in the form that `Responses` holds. Uses up the sheet."""
    numbers = narrow(sheet.cells.numbers)
    if sheet.rows is None or sheet.columns is None:
        return numbers
    from scipy.sparse import csr_array

    # One integer holds an answer's row, column and value, so one vectorised sort orders all three.
    shape = len(sheet.respondents), len(sheet.items)
    codes, answers = _answer_codes(numbers[:, 0])
    row_bits, column_bits, code_bits = (n.bit_length() for n in (*shape, len(answers) - 1))
    bits = row_bits + column_bits + code_bits
    # Fresh memory is slow to touch, so the keys and the data overwrite what they are made from.
    if bits <= 32:
        keys = sheet.rows.astype(np.int32, copy=False).view(np.uint32)
    else:
        keys = sheet.rows.astype(np.uint64 if bits <= 64 else object)
    for part, width in ((sheet.columns, column_bits), (codes, code_bits)):
        keys <<= width
        np.bitwise_or(keys, part, out=keys, dtype=keys.dtype, casting="unsafe")
    keys.sort()
    data = numbers[:, 0] if numbers.flags.owndata else np.empty(len(keys), numbers.dtype)
    for rows in row_blocks((len(keys), 8)):
        data[rows] = answers.take((keys[rows] & (1 << code_bits) - 1).astype(np.intp))
    keys >>= code_bits

    if (again := keys[1:] == keys[:-1]).any():
        pairs = [divmod(int(key), 1 << column_bits) for key in np.unique(keys[1:][again])]
        shown = [(tidy(sheet.respondents[row]), sheet.items[column]) for row, column in pairs[:5]]
        raise ValueError(
            f"Duplicate respondent-item pairs ({len(pairs):,} in all): "
            f"{', '.join(map(str, shown))}. Keep one answer for each pair, or give repeated "
            "occasions their own respondent ids or item names."
        )
    if (gaps := np.isnan(data)).any():
        keys, data = keys[~gaps], data[~gaps]
    starts = np.searchsorted(keys, np.arange(shape[0] + 1, dtype=keys.dtype) << column_bits)
    keys &= (1 << column_bits) - 1
    indices = keys.view(np.int32) if keys.dtype == np.uint32 else keys.astype(np.int32)
    return csr_array((data, indices, starts.astype(np.int32)), shape=shape)


def _answer_codes(numbers: NDArray[np.floating]) -> tuple[NDArray[Any], NDArray[np.floating]]:
    """Each number's position in a short list of numbers, and that list."""
    with np.errstate(invalid="ignore"):
        codes = numbers.astype(np.uint8)
    if not (differ := codes != numbers).any():
        return codes, np.arange(int(codes.max()) + 1, dtype=numbers.dtype)
    gap = int(codes.max(where=~differ, initial=0)) + 1
    if gap < 256 and np.isnan(numbers[differ]).all():
        codes[differ] = gap
        return codes, np.append(np.arange(gap), np.nan).astype(numbers.dtype)
    return pd.factorize(numbers, use_na_sentinel=False)
