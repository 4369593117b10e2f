"""What a cell means: nothing, a number or a word."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm.data.limits import MAX_CATEGORIES
from lsirm.data.names import fold, quoted, tidy
from lsirm.data.responses import row_blocks

Meaning: TypeAlias = float | str | None

# "None" is left out: it is an answer on many questionnaires.
BLANKS = frozenset({"", ".", "na", "n/a", "nan", "null", "#n/a", "#null!", "<na>"})
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Notation:
    """How a table spells numbers and missing answers."""

    decimal: str = "."
    blanks: frozenset[str] = BLANKS

    def meaning(self, cell: Any) -> Meaning:
        """None for a missing answer, a float for a number, and otherwise the folded word."""
        if isinstance(cell, bytes):
            cell = cell.decode()
        if isinstance(cell, int | float | np.number | np.bool_):
            return None if cell != cell else float(cell)
        if cell is None or cell is pd.NA or cell is pd.NaT:
            return None
        word = fold(cell)
        if word in self.blanks:
            return None
        digits = word.replace("\N{MINUS SIGN}", "-")
        if self.decimal == ",":
            digits = digits.translate(_SWAP_MARKS)
        return float(digits) if _NUMBER.fullmatch(digits) else _TRUTH.get(word, word)


class NotItemsError(ValueError):
    """Columns hold too many different words to be items."""

    def __init__(self, message: str, columns: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.columns = columns

    @classmethod
    def about(cls, columns: list[str]) -> NotItemsError:
        return cls(
            f"Column {quoted(columns)} holds more than {MAX_CATEGORIES} different texts, the "
            "limit for an item's categories. Name an id column with id=, other columns with "
            "covariates=, or the items with items=; answers run together need columns=.",
            tuple(columns),
        )


def narrow(array: NDArray[Any]) -> NDArray[np.floating]:
    """A matrix as C-ordered float32, or as float64 where float32 would round."""
    if array.dtype == np.float32:
        return np.ascontiguousarray(array)
    if np.can_cast(array.dtype, np.float32):
        return array.astype(np.float32, order="C")
    single = np.empty(array.shape, np.float32)
    for rows in row_blocks(array.shape):
        block = array[rows]
        with np.errstate(over="ignore"):
            single[rows] = block
        if block.dtype.kind == "f":
            exact = ((single[rows] == block) | np.isnan(block)).all()
        else:
            exact = np.abs(single[rows]).max(initial=0) < 2**24
        if not exact:
            return np.ascontiguousarray(array, np.float64)
    return single


def stack(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate and empty `parts`, freeing each as it is copied so that memory is not doubled."""
    if len(parts) == 1:
        return parts.pop()
    dtype = np.result_type(*{part.dtype for part in parts})
    end = sum(map(len, parts))
    whole = np.empty((end, *parts[0].shape[1:]), dtype)
    while parts:
        part = parts.pop()
        whole[end - len(part) : end] = part
        end -= len(part)
    return whole


@dataclass
class Cells:
    """Answers before they are coded.

    Attributes:
        numbers: The cells that are numbers; NaN elsewhere.
        words: The same shape: a position in `spellings`, or 0 for no word. None without text.
        spellings: One spelling for each word, after an empty one.
    """

    numbers: NDArray[np.floating]
    words: NDArray[np.unsignedinteger] | None = None
    spellings: tuple[str, ...] = ("",)

    def pick(self, where: Any) -> Cells:
        """The cells at a NumPy index."""
        words = None if self.words is None else self.words[where]
        return Cells(np.ascontiguousarray(self.numbers[where]), words, self.spellings)

    def filled(self, where: Any = ...) -> NDArray[np.bool_]:
        """Which cells hold anything."""
        filled: NDArray[np.bool_] = ~np.isnan(self.numbers[where])
        return filled if self.words is None else filled | (self.words[where] > 0)


class CellCollector:
    """Turns the chunks of a table into `Cells`, so that a large file is never held twice."""

    def __init__(self, notation: Notation, item_names: list[str] | None) -> None:
        self._notation = notation
        self._item_names = item_names  # None where one column holds the answers to all items
        self._numbers: list[NDArray[Any]] = []
        self._words: list[NDArray[Any] | None] = []
        self._codes: dict[str, int] = {}
        self._spellings = [""]

    def add(self, chunk: pd.DataFrame) -> None:
        dtypes = chunk.dtypes.to_numpy()
        distinct = set(dtypes)
        words = None
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in distinct):
            numbers = chunk.to_numpy(None if len(distinct) == 1 else np.float64)
        else:
            numeric = np.array([dtype.kind in "biuf" for dtype in dtypes])
            numbers = np.empty(chunk.shape, order="F")
            numbers[:, numeric] = chunk.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
            words = self._add_text(chunk, np.flatnonzero(~numeric).tolist(), numbers)
        # Small integers wait as bytes, which saves touching most of the memory twice.
        small = numbers.dtype.kind in "iu" and numbers.min() >= -128 and numbers.max() < 128
        self._numbers.append(numbers.astype(np.int8) if small else narrow(numbers))
        self._words.append(words)

    def _add_text(
        self, chunk: pd.DataFrame, columns: list[int], numbers: NDArray[np.float64]
    ) -> NDArray[Any] | None:
        words = np.zeros(chunk.shape, np.uint32, order="F")
        crowded = []
        for column in columns:
            try:
                codes, cells = pd.factorize(chunk.iloc[:, column])
            except TypeError as error:
                raise ValueError(f"Each cell must hold one answer ({error}).") from error
            distinct = cells.tolist()
            meanings = [self._notation.meaning(cell) for cell in distinct]
            texts = {meaning for meaning in meanings if isinstance(meaning, str)}
            if self._item_names and len(texts) > MAX_CATEGORIES:
                crowded.append(self._item_names[column])
                continue
            # The last entry serves the code -1, which pandas gives to a missing cell.
            as_number = [each if isinstance(each, float) else np.nan for each in [*meanings, None]]
            numbers[:, column] = np.array(as_number)[codes]
            words[:, column] = np.array([*map(self._code, meanings, distinct), 0])[codes]
        if crowded:
            raise NotItemsError.about(crowded)
        return words.astype(np.min_scalar_type(len(self._spellings))) if words.any() else None

    def _code(self, meaning: Meaning, cell: object) -> int:
        if not isinstance(meaning, str):
            return 0
        spelling = tidy(cell.decode() if isinstance(cell, bytes) else cell)
        code = self._codes.setdefault(meaning, len(self._spellings))
        if code == len(self._spellings):
            self._spellings.append(spelling)
        # The least spelling, not the first, so that the order of rows changes no label.
        self._spellings[code] = min(self._spellings[code], spelling)
        return code

    def finish(self) -> Cells:
        words = None
        if self._codes:
            pairs = zip(self._words, self._numbers, strict=True)
            words = stack([np.zeros(n.shape, np.uint8) if w is None else w for w, n in pairs])
        return Cells(narrow(stack(self._numbers)), words, tuple(self._spellings))
