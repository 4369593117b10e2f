"""Delimited and fixed-width text as a `Table`."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm.data import layout
from lsirm.data.cells import Notation
from lsirm.data.names import as_list, numbered_items, quoted
from lsirm.data.responses import BLOCK_CELLS
from lsirm.data.table import FileOptions, Table, column_name

Opener = Callable[[], AbstractContextManager[IO[str]]]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": layout.SPACES, r"\s+": layout.SPACES}
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 250, 1 << 18
_WIDEST_PACKED_LABEL = 72


def delimited_table(open_text: Opener, options: FileOptions) -> Table:
    """A table from text with a separator between its fields."""
    with open_text() as stream:
        lines = stream.readlines(_SAMPLE_CHARACTERS)[:_SAMPLE_LINES]
        lines += islice(stream, max(0, 12 - len(lines)))
    if not any(line.strip() for line in lines):
        raise ValueError("There are no data: the file is empty.")
    skipped = _skipped(options.skip)
    separator = _SEPARATOR_NAMES.get(options.separator or "", options.separator)
    separator = separator or layout.find_separator(lines)
    if len(separator) != 1:
        raise ValueError(f'separator= must be one character, "tab" or "space", not {separator!r}.')
    records = enumerate(layout.split_rows(lines, separator))
    sample = {at: row for at, row in records if row and at not in skipped}
    if not sample:
        raise ValueError("There are no data: skip= leaves no rows.")
    positions, rows = list(sample), list(sample.values())

    start, has_header = layout.find_start(rows, options.notation, options.header)
    body = rows[start + has_header :]
    if not body:
        raise ValueError(f"There are no data: no rows follow {quoted(rows[start])}.")
    if has_header and layout.is_second_header(body, options.notation):
        line = positions[start + 1] + 1
        raise ValueError(
            f"Line {line} ({quoted(body[0], 3)}) looks like a second header. Leave it out with "
            f"skip=[{line}], or the one above it with skip=[{positions[start] + 1}]."
        )
    names = _names(rows[start] if has_header else None, body)
    decimal = options.decimal or layout.find_decimal(body, separator)
    notation = replace(options.notation, decimal=decimal)
    skipped |= set(range(positions[start + has_header]))
    spaced_fields = any(f"{separator} " in line or line[0] == " " for line in lines)
    text = _Delimited(
        open_text, separator, notation, skipped, len(names), body, options.pad_rows, spaced_fields
    )

    notes = []
    if start:
        titles = quoted([" ".join(row) for row in rows[:start] if any(row)] or ["(empty)"], 3)
        notes.append(f"The table starts on line {positions[start] + 1}, below {titles}.")
    if not has_header:
        notes.append("There is no header, so the items are numbered.")
    if decimal == ",":
        notes.append("Commas are read as decimal marks.")
    table = Table(names, text.chunks, notation, has_header, padding=text.padding, notes=notes)
    table.ends_in_separator = not has_header and not any(row[-1] for row in body)
    return table


def _skipped(skip: int | Sequence[int] | None) -> set[int]:
    return (
        set(range(skip))
        if isinstance(skip, int | np.integer)
        else {line - 1 for line in as_list(skip)}
    )


def _names(header: layout.Row | None, body: list[layout.Row]) -> list[str]:
    width = layout.usual_width(body)
    if header is None:
        return numbered_items(width)
    names = [column_name(cell) for cell in header]
    if layout.has_row_names(header, body):
        return ["", *names]
    if width > len(names):
        return names + [""] * (width - len(names))
    while len(names) > width and not names[-1]:
        names.pop()
    return names


def _parser_settings(notation: Notation, labels: Sequence[int], width: int) -> dict[str, Any]:
    # Other spellings of a blank arrive as text and are understood later, only more slowly.
    blanks = [
        s for word in notation.blanks for s in (word, word.upper(), word.replace("nan", "NaN"))
    ]
    return {
        "header": None,
        "names": range(width),
        "index_col": False,
        "keep_default_na": False,
        "na_values": {at: blanks for at in range(width) if at not in labels} if labels else blanks,
        "decimal": notation.decimal,
        "chunksize": max(1000, BLOCK_CELLS // max(width, 4)),
    }


def _room(labels: list[str]) -> int:
    """Bytes, in eights, for these labels and somewhat longer ones. Numbers lengthen slowly."""
    longest = max((len(label.encode()) for label in labels), default=0)
    spare = 1 if all(map(str.isdigit, labels)) else 4
    return (longest + spare) // 8 * 8 + 8


def _fills_its_width(raw: NDArray[np.bytes_]) -> bool:
    """Whether any label reaches the last byte, and so may have been cut."""
    return bool(raw.view("<u8").reshape(len(raw), -1)[:, -1].max() >> 56)


class _CountingStream(io.TextIOBase):
    """Counts separators on their way to pandas, which fills short rows without a word."""

    def __init__(self, stream: IO[str], separator: str) -> None:
        self._stream, self._octet = stream, separator.encode()[-1]
        self.count = 0

    def read(self, size: int | None = -1, /) -> str:
        text = self._stream.read(-1 if size is None else size)
        self.count += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == self._octet))
        return text


@dataclass
class _Delimited:
    open_text: Opener
    separator: str
    notation: Notation
    skipped: set[int]
    width: int
    sample: list[layout.Row]
    pad_rows: bool
    spaced_fields: bool  # skipping spaces halves the speed of pandas, so only where there are any

    def chunks(self, labels: Sequence[int]) -> Iterator[pd.DataFrame]:
        """Labels come as bytes of a width that the sample suggests, or as text once one is cut."""
        if any(len(row) > self.width for row in self.sample):
            self._check_widths()  # pandas would only warn of an overlong first row
        needed = {at: _room([row[at] for row in self.sample if at < len(row)]) for at in labels}
        sizes = {at: size for at, size in needed.items() if size <= _WIDEST_PACKED_LABEL}
        dtypes = {at: f"S{sizes[at]}" if at in sizes else str for at in labels}
        for delivered, chunk in enumerate(self._parse(dtypes)):
            packed = (np.ascontiguousarray(chunk[at], f"S{size}") for at, size in sizes.items())
            if any(map(_fills_its_width, packed)):
                yield from islice(self._parse(dict.fromkeys(labels, str)), delivered, None)
                return
            yield chunk

    def _parse(self, dtypes: dict[int, Any]) -> Iterator[pd.DataFrame]:
        spaced = self.separator == layout.SPACES
        # Once glibc has freed a block this large, it stops handing the parser's buffers back to
        # the system after every chunk. That saves a quarter of the time on long files.
        np.empty(30 << 20, np.uint8)
        rows, last_column_full = 0, True
        with self.open_text() as stream:
            # The lines above the data are consumed here, so that their separators go uncounted.
            above = next(at for at in range(len(self.skipped) + 1) if at not in self.skipped)
            for _ in islice(layout.split_rows(stream, self.separator), above):
                pass
            counted = _CountingStream(stream, self.separator)
            try:
                for chunk in pd.read_csv(
                    counted,
                    sep=r"\s+" if spaced else self.separator,
                    skiprows=[at - above for at in self.skipped if at > above] or None,
                    skipinitialspace=self.spaced_fields,
                    dtype=dtypes or None,
                    low_memory=False,
                    **_parser_settings(self.notation, list(dtypes), self.width),
                ):
                    rows += len(chunk)
                    last_column_full &= not spaced or bool(chunk.iloc[:, -1].notna().all())
                    yield chunk
            except pd.errors.ParserError as error:
                self._check_widths()
                raise ValueError(f"A quotation mark is never closed ({error}).") from error
        # Counting is cheap. Only a count that is off calls for a look at every row.
        if not last_column_full or counted.count != rows * (self.width - 1):
            self._check_widths()

    def _rows(self) -> Iterator[tuple[int, layout.Row]]:
        with self.open_text() as stream:
            try:
                for at, row in enumerate(layout.split_rows(stream, self.separator)):
                    if row and at not in self.skipped:
                        yield at + 1, row
            except csv.Error as error:
                raise ValueError(f"A quotation mark is never closed ({error}).") from error

    def _check_widths(self) -> None:
        for line, row in self._rows():
            short = len(row) < self.width and not self.pad_rows and any(row)
            if short or len(row) > self.width:
                remedy = (
                    "If short rows only lack answers at their end, pass pad_rows=True"
                    if short
                    else "Look for a separator that should be quoted, or set separator="
                )
                raise ValueError(
                    f"Line {line} has {len(row)} fields ({quoted(row, 3)}) where the table has "
                    f"{self.width}. {remedy}. To leave the line out, pass skip=[{line}]."
                )

    def padding(self) -> int:
        count = 0
        for _, row in self._rows():
            count = 0 if any(row) else count + 1
        return count


def fixed_width_table(
    open_text: Opener, columns: Mapping[str, Sequence[int]], options: FileOptions
) -> Table:
    """A table from text whose fields stand in the given character columns."""
    names, spans = [], []
    for name, given in columns.items():
        first, last, step = _span(name, as_list(given))
        starts = range(first - 1, last, step or last - first + 1)
        names += [f"{name}{n}" for n in range(1, len(starts) + 1)] if step else [name]
        spans += [(start, start + starts.step) for start in starts]
    notation = replace(options.notation, decimal=options.decimal or ".")

    def chunks(labels: Sequence[int]) -> Iterator[pd.DataFrame]:
        skipped = _skipped(options.skip)
        with open_text() as stream:
            lines = (line for at, line in enumerate(stream) if at not in skipped and line.strip())
            while batch := list(islice(lines, max(1000, BLOCK_CELLS // len(spans)))):
                yield pd.DataFrame([[line[a:b] for a, b in spans] for line in batch], dtype=object)

    return Table(names, chunks, notation)


def _span(name: str, given: list[Any]) -> tuple[int, int, int]:
    if 1 <= len(given) <= 3 and all(isinstance(n, int) and n > 0 for n in given):
        first, last, step = given[0], given[min(1, len(given) - 1)], sum(given[2:])
        if first <= last and (last - first + 1) % (step or 1) == 0:
            return first, last, step
    raise ValueError(
        f"columns= gives {given} for {name!r}. Give (first, last), counted from 1, or "
        "(first, last, width) for a run of equally wide fields."
    )
