"""A table from any source, before anyone knows which columns are items."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from lsirm.data.cells import CellCollector, Cells, Notation
from lsirm.data.labels import LabelCollector, Labels
from lsirm.data.limits import check_size
from lsirm.data.names import numbered_items, quoted, tidy

# What pandas and readr call a column that had no name.
_PLACEHOLDER = re.compile(r"Unnamed: \d+|\.\.\.\d+")
_SUMMARY = re.compile(r"(grand )?totals?:?|sums?:?|means?:?|average:?", re.IGNORECASE)


@dataclass(frozen=True)
class FileOptions:
    """How a file is laid out. None leaves the choice to the reader; see `read`."""

    sheet: str | int | None = None
    columns: Mapping[str, Sequence[int]] | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip: int | Sequence[int] | None = None
    pad_rows: bool = False
    notation: Notation = field(default_factory=Notation)


@dataclass
class Table:
    """Named columns that arrive in chunks of rows.

    Attributes:
        names: One per column; "" where the header has none.
        chunks: Takes the columns to keep as typed, and gives frames with all columns in order.
        named: Whether the source had a header.
        index: Row labels that the source keeps apart from its columns.
        categories: Columns that the source itself declares to be ordered.
        groups: By position, the columns that the source declares categorical, ordered or not.
        q: A Q-matrix stored with the table.
        padding: Counts the rows of bare separators that end a text file.
        ends_in_separator: Whether an empty last column would be no item, for lack of a header.
        notes: What was decided on the user's behalf.
    """

    names: list[str]
    chunks: Callable[[Sequence[int]], Iterable[pd.DataFrame]]
    notation: Notation
    named: bool = True
    index: pd.Index | None = None
    categories: dict[str, list[Any]] = field(default_factory=dict)
    groups: dict[int, pd.CategoricalDtype] = field(default_factory=dict)
    q: Table | None = None
    padding: Callable[[], int] = lambda: 0
    ends_in_separator: bool = False
    notes: list[str] = field(default_factory=list)

    def collect(
        self, answers: list[int], labels: Sequence[int], wide: bool = True
    ) -> tuple[Cells, dict[int, Labels]]:
        """Read the table once: some columns as answers, others as labels."""
        cells = CellCollector(self.notation, [self.names[at] for at in answers] if wide else None)
        collectors = {at: LabelCollector() for at in labels}
        everything = answers == list(range(len(self.names)))
        rows = 0
        for chunk in self.chunks(labels):
            rows += len(chunk)
            if len(chunk):
                check_size(rows if wide else 1, len(answers) or 1, rows * len(answers))
                cells.add(chunk if everything else chunk.iloc[:, answers])
                for at, collector in collectors.items():
                    collector.add(chunk.iloc[:, at])
        if not rows:
            raise ValueError(f"There are no data: no rows follow the names {quoted(self.names)}.")
        return cells.finish(), {
            at: replace(collectors.pop(at).finish(), groups=self.groups.get(at))
            for at in list(collectors)
        }


def column_name(name: object) -> str:
    """A header cell as a name, or "" if it is none."""
    text = "_".join(map(tidy, name)).strip("_") if isinstance(name, tuple) else tidy(name)
    return "" if text.startswith(("Unnamed", "...")) and _PLACEHOLDER.fullmatch(text) else text


def counts_rows(labels: pd.Index) -> bool:
    """Whether these labels are only the row numbers that R or pandas write."""
    first = tidy(labels[0])
    if first not in ("0", "1"):
        return False
    numbers = pd.RangeIndex(int(first), int(first) + len(labels))
    return bool((labels.astype(str) == numbers.astype(str)).all())


def refuse_summary_row(labels: pd.Index) -> None:
    """A totals row under the data would pass for one more respondent or item."""
    if len(labels) and _SUMMARY.fullmatch(tidy(labels[-1])):
        raise ValueError(
            f"The last row is labelled {labels[-1]!r}, so it looks like a summary and not like "
            "data. Remove it, or leave out its line with skip=[...]."
        )


def frame_table(frame: pd.DataFrame, notation: Notation) -> Table:
    """A pandas frame as a table."""
    columns, index = frame.columns, frame.index
    named = not (isinstance(columns, pd.RangeIndex) and columns.equals(pd.RangeIndex(len(columns))))
    names = list(map(column_name, columns.tolist())) if named else numbered_items(len(columns))
    dtypes = enumerate(frame.dtypes.tolist())
    groups = {at: dtype for at, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)}
    categories = {names[at]: d.categories.tolist() for at, d in groups.items() if d.ordered}
    unlabelled = index.name is None and index.equals(pd.RangeIndex(len(index)))
    return Table(
        names, lambda _: [frame], notation, named, None if unlabelled else index, categories, groups
    )


def as_frame(data: Any) -> pd.DataFrame:
    """Any table held in memory, as a pandas frame."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        return pd.DataFrame(dict(data))
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return pd.DataFrame(list(data))
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals as nw

        frame = nw.from_native(data, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, nw.DataFrame):
            return _from_narwhals(frame)
        if getattr(data, "ndim", None) == 2 and hasattr(data, "to_pandas"):  # xarray
            return pd.DataFrame(data.to_pandas())
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asanyarray(data)
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim != 2:
        check_size(array.size, array.size, 0)
        raise ValueError(
            "Responses must be a table with one row per respondent and one column per item, "
            f"all rows equally long; this {type(data).__name__} has shape {array.shape}."
        )
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.nan if array.dtype.kind in "biuf" else None, array.data)  # type: ignore[arg-type]
    return pd.DataFrame(array, copy=False).infer_objects()


def _from_narwhals(frame: Any) -> pd.DataFrame:
    """Go through NumPy, because a polars frame's own conversion needs pyarrow."""
    import narwhals as nw

    dtypes = set(frame.schema.values())
    if len(dtypes) == 1 and dtypes.pop().is_numeric():
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    columns = {}
    for series in frame.iter_columns():
        if series.dtype == nw.Enum:
            order = list(series.dtype.categories)
            columns[series.name] = pd.Categorical(series.to_list(), order, ordered=True)
        elif series.dtype == nw.Categorical:
            columns[series.name] = pd.Categorical(series.cast(nw.String).to_numpy())
        else:
            columns[series.name] = series.to_numpy()
    return pd.DataFrame(columns, copy=False)
