"""The one in-memory form of response data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Category: TypeAlias = int | float | str
Ends: TypeAlias = tuple[float, float]  # the lowest and the highest answer of a scale
Values: TypeAlias = "NDArray[np.floating] | csr_array[np.floating]"

BLOCK_CELLS = 1 << 20


def row_blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of rows that keep the temporaries of a pass over a large table small."""
    step = max(1, BLOCK_CELLS // max(1, shape[1]))
    return (slice(start, start + step) for start in range(0, shape[0], step))


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Answers of respondents (rows) to items (columns), and what came with them.

    Attributes:
        values: A C-ordered array with NaN for a missing answer, or a CSR array with sorted
            indices that stores exactly the answers given. float32 unless that would round.
        items: Unique item names, as text.
        respondents: One label per row.
        categories: The ordered categories of items that are declared or are text. For these
            items `values` holds the position in that tuple; for all others, the answer itself.
        key: The keyed category of items whose raw choices were kept.
        q: A Q-matrix that came with the data, items by traits.
        covariates: Facts about the respondents, one row each.
        unordered: Text items whose order nobody declared. Their categories are alphabetical,
            which says nothing about which is right or higher: only a nominal model suits them.
        notes: What the reader decided, in plain words, such as title rows that it passed over.
        recoded: The options of `read` that changed answers, which new answers need too.
        reversed: For each reversed item, the ends of the scale that it was turned on; None if its
            categories are words or uneven numbers, and were turned by their order alone.
    """

    values: Values
    items: pd.Index
    respondents: pd.Index
    categories: Mapping[str, tuple[Category, ...]] = field(default_factory=dict)
    key: Mapping[str, Category] = field(default_factory=dict)
    q: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None
    unordered: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    recoded: tuple[str, ...] = ()
    reversed: Mapping[str, Ends | None] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        """Respondents and items."""
        return len(self.respondents), len(self.items)

    @property
    def answered(self) -> NDArray[np.int64]:
        """How many items each respondent answered."""
        if not isinstance(self.values, np.ndarray):
            return np.diff(self.values.indptr).astype(np.int64)
        counts = np.empty(self.shape[0], np.int64)
        for rows in row_blocks(self.shape):
            counts[rows] = self.shape[1] - np.isnan(self.values[rows]).sum(axis=1)
        return counts

    def take(self, rows: ArrayLike) -> Responses:
        """The respondents at these integer positions, with all that belongs to them."""
        positions = np.arange(self.shape[0])[np.asarray(rows) if np.size(rows) else []]
        return replace(
            self,
            values=self.values[positions],
            respondents=self.respondents[positions],
            covariates=None if self.covariates is None else self.covariates.iloc[positions],
        )

    def to_frame(self) -> pd.DataFrame:
        """The answers in their own codes and labels, as a dense table."""
        frame = pd.DataFrame(
            self.__array__(copy=True), index=self.respondents, columns=self.items, copy=False
        )
        if not self.categories:
            return frame
        columns: dict[str, Any] = {item: frame[item].to_numpy() for item in self.items}
        for item, labels in self.categories.items():
            codes = np.nan_to_num(columns[item], nan=-1).astype(np.intp)
            if any(isinstance(label, str) for label in labels):
                ordered = item not in self.unordered
                columns[item] = pd.Categorical.from_codes(codes, pd.Index(labels), ordered=ordered)
            else:
                columns[item] = np.array([*labels, np.nan])[codes]
        return pd.DataFrame(columns, index=self.respondents, columns=self.items)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """`values` as a dense array, with NaN for a missing answer."""
        if isinstance(self.values, np.ndarray):
            return np.array(self.values, dtype=dtype, copy=copy)
        if copy is False:
            raise ValueError("Sparse responses cannot become a dense array without a copy.")
        dense = np.full(self.shape, np.nan, self.values.dtype)
        rows = np.repeat(np.arange(self.shape[0]), self.answered)
        dense[rows, self.values.indices] = self.values.data
        return np.asarray(dense, dtype=dtype)

    def __len__(self) -> int:
        return len(self.respondents)

    def __repr__(self) -> str:
        respondents, items = self.shape
        missing = 1 - self.answered.sum() / max(1, respondents * items)
        return f"Responses({respondents:,} respondents x {items:,} items, {missing:.1%} missing)"
