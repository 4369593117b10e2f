"""Opening a file or an object of any supported kind as a `Table`."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pandas.api.types import is_list_like

from lsirm._messages import require_count
from lsirm.data.layout import find_decimal
from lsirm.data.names import Names, as_list, fold, quoted, tidy
from lsirm.data.table import FileOptions, Table, as_frame, counts_rows, frame_table
from lsirm.data.text import delimited_table, fixed_width_table

# With any further code page to choose from, a few accented names are often taken for that one.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE = 1 << 20
_ASK_FOR_ENCODING = 'Name its encoding, such as encoding="cp932", or save it as UTF-8.'


class MissingFileError(FileNotFoundError, ValueError):
    """The path names no file."""


class MissingReaderError(ImportError, ValueError):
    """The format needs an optional package."""


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def open_table(source: Any, options: FileOptions) -> Table:
    """The table in a file, an open file, a frame or an array."""
    if is_list_like(options.skip):
        for line in as_list(options.skip):
            require_count("A line in skip=", line, 1)
    elif options.skip is not None:
        require_count("skip=", options.skip, 0)
    if options.decimal not in (None, ".", ","):
        raise ValueError(f'decimal= must be "." or ",", not {options.decimal!r}.')
    if isinstance(source, io.IOBase):
        content = source.read()
        if isinstance(content, str):
            content, options = content.encode(), replace(options, encoding="utf-8")
        return _text(lambda: io.BytesIO(content), options, "The file")
    if not is_path(source):
        notation = replace(options.notation, decimal=options.decimal or ".")
        return frame_table(as_frame(source), notation)
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir():
        raise MissingFileError(f"{path} is a folder." if path.is_dir() else f"No such file: {path}")
    if not path.is_file():  # a pipe can be read only once
        return open_table(io.BytesIO(path.read_bytes()), options)
    suffix = path.suffix.lower()
    if suffix in _READERS:
        return _READERS[suffix](path, options)
    return _text(lambda: _DECOMPRESSORS.get(suffix, io.FileIO)(path), options, path.name)


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [n for n in archive.namelist() if n[-1] != "/" and not n.startswith("__MACOSX")]
        if len(members) != 1:
            raise ValueError(f"{path.name} holds {quoted(members)}. Unpack the one to read.")
        return archive.open(members[0])


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


@contextmanager
def _explaining_text_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise ValueError(f"{name} cannot be decoded ({error}). {_ASK_FOR_ENCODING}") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, csv.Error) as error:
        raise ValueError(f"{name} is damaged or cannot be read: {error}") from error


def _text(open_bytes: Callable[[], IO[bytes]], options: FileOptions, name: str) -> Table:
    encoding = _encoding(open_bytes, name, options.encoding)
    try:
        is_utf8 = "\ufeff".encode(encoding, "ignore") == b"\xef\xbb\xbf"
    except LookupError as error:
        raise ValueError(f"encoding={encoding!r} is not a known encoding.") from error

    @contextmanager
    def open_text() -> Iterator[IO[str]]:
        codec = "utf-8-sig" if is_utf8 else encoding
        with _explaining_text_errors(name), io.TextIOWrapper(open_bytes(), codec) as stream:
            yield stream

    with _explaining_text_errors(name):
        if options.columns:
            table = fixed_width_table(open_text, options.columns, options)
        else:
            table = delimited_table(open_text, options)
    if not is_utf8 and not options.encoding:
        table.notes.append(f"The text is read as {encoding}; if names look wrong, set encoding=.")
    return table


def _encoding(open_bytes: Callable[[], IO[bytes]], name: str, given: str | None) -> str:
    from charset_normalizer import from_bytes

    with _explaining_text_errors(name), open_bytes() as stream:
        sample = stream.read(_ENCODING_SAMPLE)
    if len(sample) == _ENCODING_SAMPLE:  # end on a whole character
        sample = sample[: max(sample.rfind(b"\n"), sample.rfind(b"\r"))]
    match = from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if given and not (match and match.bom):
        return given
    if match is None:
        raise ValueError(
            f"{name} is not UTF-8, UTF-16 or Windows-1252 text. {_ASK_FOR_ENCODING} "
            f"Other formats need their usual extension: {', '.join(_READERS)}."
        )
    return match.encoding


@contextmanager
def _reading(path: Path, kind: str, module: str, extra: str = "") -> Iterator[Any]:
    """Import a format's reader, and turn whatever it raises into a plain message."""
    try:
        reader = import_module(module)
    except ImportError as error:
        raise MissingReaderError(
            f'Reading {kind} files needs an extra: pip install "lsirm[{extra}]"'
        ) from error
    try:
        yield reader
    except MemoryError:
        raise
    except Exception as error:  # each reader has its own kinds, few of them documented
        raise ValueError(f"{path.name} is damaged or is no {kind} file: {error}") from error


def _choose(path: Path, names: list[str], likely: list[str], wanted: str | int | None) -> str:
    """The one sheet of a workbook, or object of an R file, that holds the table."""
    if wanted is not None:
        return names[Names(names, "table").one(wanted, "sheet")]
    if not names:
        raise ValueError(f"There are no data: {path.name} holds no table.")
    if len(likely or names) > 1:
        raise ValueError(f"{path.name} holds {quoted(names)}. Choose one with sheet=.")
    return (likely or names)[0]


def _excel(path: Path, options: FileOptions) -> Table:
    with _reading(path, "Excel", "python_calamine", "excel") as calamine, path.open("rb") as file:
        book = calamine.load_workbook(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    likely = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
    name = _choose(path, list(sheets), likely, options.sheet)
    sheet = sheets[name]
    # A sheet has the titles, headers and blanks of a text file, so it is read as one.
    rows = sheet.to_python()
    typed = [[cell for cell in row if isinstance(cell, str)] for row in rows]
    decimal = options.decimal or find_decimal(typed, ",")

    def as_text(cell: object) -> str:
        return tidy(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)

    text = io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])  # line numbers stay the sheet's row numbers
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    content = text.getvalue()
    options = replace(options, separator=",", decimal=decimal)
    table = delimited_table(lambda: io.StringIO(content), options)
    if len(sheets) > 1:
        table.notes.append(f"The sheet read is {name!r}.")
    return table


def _spss(path: Path, options: FileOptions) -> Table:
    with _reading(path, "SPSS", "pyreadstat", "spss") as pyreadstat:
        # With user_missing off, the values that the file declares missing arrive as NaN.
        frame, about = pyreadstat.read_sav(path, user_missing=False, encoding=options.encoding)
    return _labelled_table(frame, about.variable_value_labels, options)


def _stata(path: Path, options: FileOptions) -> Table:
    with (
        _reading(path, "Stata", "pandas") as pandas,
        pandas.read_stata(path, iterator=True) as reader,
    ):
        frame, sets = reader.read(convert_categoricals=False), reader.value_labels()
        # pandas has no public way to tell which set of labels belongs to which column.
        labels = [sets.get(name, {}) for name in reader._lbllist]
    return _labelled_table(frame, dict(zip(frame.columns, labels, strict=True)), options)


def _labelled_table(
    frame: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]], options: FileOptions
) -> Table:
    """Columns whose codes all have labels are groups. A number may have a few, as for its ends."""
    table = frame_table(frame, options.notation)
    for at, name in enumerate(frame.columns):
        if (codes := sorted(labels.get(name, ()))) and frame[name].dropna().isin(codes).all():
            table.groups[at] = pd.CategoricalDtype(codes)
    return table


def _parquet(path: Path, options: FileOptions) -> Table:
    with _reading(path, "Parquet", "pyarrow", "parquet"):
        frame = pd.read_parquet(path)
    return frame_table(frame, options.notation)


def _r_tables(name: str, value: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(value, Mapping):
        for inner, part in value.items():
            yield from _r_tables(f"{name}${inner}" if name else str(inner), part)
    elif getattr(value, "ndim", None) == 2:
        frame = as_frame(value).rename_axis(index=None, columns=None)
        numbered = len(frame) and counts_rows(frame.index)
        yield name, frame.reset_index(drop=True) if numbered else frame


def _r(path: Path, options: FileOptions) -> Table:
    with _reading(path, "R", "rdata", "r") as rdata:
        reader = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
        frames = dict(_r_tables("", reader(path, default_encoding=options.encoding or "utf-8")))
    inner = [name.rpartition("$")[2] for name in frames]
    if len(set(inner)) == len(inner):
        frames = dict(zip(inner, frames.values(), strict=True))
    qs = [name for name in frames if fold(name) in ("q", "qmatrix", "q_matrix", "q.matrix")]
    name = _choose(path, list(frames), [name for name in frames if name not in qs], options.sheet)
    table = frame_table(frames[name], options.notation)
    if len(qs) == 1 and name not in qs:
        table.q = frame_table(frames[qs[0]], options.notation)
    return table


_READERS: dict[str, Callable[[Path, FileOptions], Table]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _excel),
    **dict.fromkeys((".sav", ".zsav"), _spss),
    ".dta": _stata,
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".rdata", ".rda", ".rds"), _r),
}
