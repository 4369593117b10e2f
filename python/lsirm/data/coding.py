"""From cells to answers: missing codes, declared categories, keys and reversed items."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm.data.cells import Cells, Meaning, Notation, NotItemsError
from lsirm.data.limits import MAX_CATEGORIES
from lsirm.data.names import Names, as_list, fold, quoted, tidy
from lsirm.data.responses import Category, Ends, row_blocks


@dataclass
class Sheet:
    """Cells that know their respondent and item.

    Wide cells are a matrix. Long cells are one column, with `rows` and `columns` beside it.
    """

    cells: Cells
    items: list[str]
    respondents: pd.Index
    rows: NDArray[np.signedinteger] | None = None
    columns: NDArray[np.signedinteger] | None = None
    covariates: pd.DataFrame | None = None

    @cached_property
    def _by_item(self) -> list[NDArray[np.intp]]:
        assert self.columns is not None
        ends = np.cumsum(np.bincount(self.columns, minlength=len(self.items)))
        return np.split(np.argsort(self.columns, kind="stable"), ends[:-1])

    def where(self, item: int) -> Any:
        """The NumPy index of an item's cells."""
        return (slice(None), item) if self.columns is None else (self._by_item[item], 0)

    def refuse(self, row: int, column: int, problem: str) -> NoReturn:
        """Raise the error for one cell."""
        word = 0 if self.cells.words is None else self.cells.words[row, column]
        value = (
            repr(self.cells.spellings[word])
            if word
            else tidy(self.cells.numbers[row, column].item())
        )
        item = self.items[column if self.columns is None else self.columns[row]]
        place = f"row {row + 1}"
        if self.rows is not None:
            place = f"the row of respondent {tidy(self.respondents[self.rows[row]])!r}"
        elif not isinstance(self.respondents, pd.RangeIndex):
            place += f" (respondent {tidy(self.respondents[row])!r})"
        raise ValueError(f"Item {item!r} has the value {value} in {place}{problem}")

    def refuse_first(self, item: int, wrong: NDArray[np.bool_], problem: str) -> NoReturn:
        """Raise the error for the first wrong answer to an item."""
        first = int(np.argmax(wrong))
        if self.columns is None:
            self.refuse(first, item, problem)
        self.refuse(int(self._by_item[item][first]), 0, problem)


@dataclass
class Coder:
    """Codes a sheet's numbers in place, and records what `Responses` needs to know of it."""

    sheet: Sheet
    notation: Notation
    categories: dict[str, tuple[Category, ...]] = field(default_factory=dict)
    key: dict[str, Category] = field(default_factory=dict)
    unordered: set[str] = field(default_factory=set)
    reversed: dict[str, Ends | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def run(
        self,
        missing: Any,
        categories: Any,
        inherent: Mapping[str, list[Any]],
        key: list[Any] | None,
        score: bool,
        reverse: Any,
    ) -> None:
        """Apply the options of `read`. `inherent` holds the orders that the source declares."""
        sheet, cells = self.sheet, self.sheet.cells
        # Text and options change numbers that may still be the caller's own array.
        if key or inherent or any(as_list(option) for option in (missing, categories, reverse)):
            cells.numbers = cells.numbers.copy()
        blanked = self._blank(missing)
        self._refuse_infinities()
        declared = self._per_item(categories, "categories")
        for item, name in enumerate(sheet.items if inherent else []):
            if name in inherent and item not in declared:
                gone = {None, *blanked.get(item, [])}
                declared[item] = [c for c in inherent[name] if self._meaning(c) not in gone]
        keyed = {at: c for at, c in enumerate(key or []) if self._meaning(c) is not None}
        wordy = range(len(sheet.items)) if cells.words is not None else []
        for item in sorted({*declared, *wordy}):
            if item in declared:
                self._code_declared(item, declared[item])
            else:
                self._code_words(item, keyed.get(item))
        if keyed:
            self._apply_key(keyed, score)
        if as_list(reverse):
            self._reverse(reverse)

    def _meaning(self, value: Any) -> Meaning:
        return Notation(blanks=self.notation.blanks).meaning(value)

    @cached_property
    def _word_codes(self) -> dict[Meaning, int]:
        return {fold(word): code for code, word in enumerate(self.sheet.cells.spellings) if code}

    def _per_item(self, option: Any, name: str) -> dict[int, list[Any]]:
        """An option given once for all items, or as a mapping by item."""
        if not isinstance(option, Mapping):
            values = as_list(option)
            return dict.fromkeys(range(len(self.sheet.items)), values) if values else {}
        names = Names(self.sheet.items, "item")
        return {at: as_list(v) for which, v in option.items() for at in names.select(which, name)}

    def _blank(self, missing: Any) -> dict[int, list[Meaning]]:
        """Empty the cells that hold a missing code, and return each item's codes."""
        cells = self.sheet.cells
        codes = {
            item: [self._meaning(code) for code in given]
            for item, given in self._per_item(missing, "missing").items()
        }
        places = [(self.sheet.where(at), codes[at]) for at in codes if isinstance(missing, Mapping)]
        if codes and not places:
            places = [(rows, codes[0]) for rows in row_blocks(cells.numbers.shape)]
        for where, meanings in places:
            numbers = cells.numbers[where]
            hit = np.isin(numbers, [m for m in meanings if isinstance(m, float)])
            cells.numbers[where] = np.where(hit, np.nan, numbers)
            if cells.words is not None:
                hit = np.isin(cells.words[where], [self._word_codes.get(m, 0) for m in meanings])
                cells.words[where] = np.where(hit, 0, cells.words[where])
        return codes

    def _refuse_infinities(self) -> None:
        numbers = self.sheet.cells.numbers
        for rows in row_blocks(numbers.shape):
            infinite = np.isinf(numbers[rows])
            if infinite.any():
                row, column = np.argwhere(infinite)[0]
                problem = ". Answers must be finite: correct it, or make it missing (NaN)."
                self.sheet.refuse(rows.start + row, column, problem)

    def _code_declared(self, item: int, labels: list[Any]) -> None:
        sheet, name = self.sheet, self.sheet.items[item]
        meanings = [self._meaning(label) for label in labels]
        if not 0 < len(labels) <= MAX_CATEGORIES or len({*meanings} - {None}) < len(labels):
            raise ValueError(
                f"Item {name!r} is declared with the {len(labels)} categories {quoted(labels)}. "
                f"categories= takes up to {MAX_CATEGORIES} different answers, lowest first."
            )
        where = sheet.where(item)
        answers = sheet.cells.pick(where)
        positions = np.full(len(answers.numbers), np.nan)
        for position, meaning in enumerate(meanings):
            if isinstance(meaning, float):
                positions[answers.numbers == meaning] = position
            elif answers.words is not None and meaning in self._word_codes:
                positions[answers.words == self._word_codes[meaning]] = position
        if (unknown := answers.filled() & np.isnan(positions)).any():
            problem = (
                f", which is not among its categories {quoted(labels, 10)}. Add it to "
                "categories=, or to missing= if it stands for no answer."
            )
            sheet.refuse_first(item, unknown, problem)
        sheet.cells.numbers[where] = positions
        self.categories[name] = tuple(
            _plain(m) if isinstance(m, float) and not fold(label).isalpha() else tidy(label)
            for m, label in zip(meanings, labels, strict=True)
        )

    def _code_words(self, item: int, keyed: Any) -> None:
        sheet, name, cells = self.sheet, self.sheet.items[item], self.sheet.cells
        assert cells.words is not None
        where = sheet.where(item)
        words = np.ascontiguousarray(cells.words[where])
        if not words.any():
            return
        numeric = ~np.isnan(cells.numbers[where])
        if numeric.any():
            rarer = words > 0 if np.count_nonzero(words) <= numeric.sum() else numeric
            problem = (
                ", and mixes numbers with text. If the value stands for no answer, add it to "
                "missing=; if it is an answer, declare categories=; for a decimal comma set "
                "decimal=; if the column is no item, use id= or items=; else correct the cell."
            )
            sheet.refuse_first(item, rarer, problem)
        inverse, codes = pd.factorize(words)
        found = {fold(cells.spellings[code]): cells.spellings[code] for code in codes if code}
        if len(found) > MAX_CATEGORIES:
            raise NotItemsError.about([name])
        if isinstance(meaning := self._meaning(keyed), str) and meaning in self._word_codes:
            found.setdefault(meaning, cells.spellings[self._word_codes[meaning]])
        elif isinstance(meaning, str) and len(meaning) <= max(map(len, found)):
            found.setdefault(meaning, tidy(keyed))  # a hard item: nobody chose its key
        position = {word: at for at, word in enumerate(sorted(found))}
        by_code = [position.get(fold(cells.spellings[code]), np.nan) for code in codes]
        cells.numbers[where] = np.array(by_code)[inverse]
        self.categories[name] = tuple(found[word] for word in position)
        self.unordered.add(name)

    def _apply_key(self, keyed: dict[int, Any], score: bool) -> None:
        numbers = self.sheet.cells.numbers
        choices: dict[Meaning, Category] = {}
        for item, choice in keyed.items():
            name, where = self.sheet.items[item], self.sheet.where(item)
            meaning, answers = self._meaning(choice), numbers[where]
            labels = self.categories.get(name, ())
            seen = labels or [_plain(x) for x in pd.unique(answers).tolist() if x == x]
            meanings = [self._meaning(label) for label in seen]
            choices.update(zip(meanings, seen, strict=True))
            if labels and meaning in meanings:
                right: float = meanings.index(meaning)
                label = labels[int(right)]
            elif not labels and isinstance(meaning, float):
                right, label = meaning, _plain(meaning)
            elif not seen:  # nobody answered
                right, label = 0, tidy(choice)
                self.categories[name] = (label,)
            else:
                raise ValueError(
                    f"The key for item {name!r} is {tidy(choice)!r}, but its answers are "
                    f"{quoted(seen)}. Write the key as the answers are written."
                )
            if score:
                numbers[where] = np.where(np.isnan(answers), np.nan, answers == right)
                self.categories.pop(name, None)
                self.unordered.discard(name)
            else:
                self.key[name] = label
        keys = {self._meaning(choice) for choice in keyed.values()}
        never_right = sorted(
            str(label) for meaning, label in choices.items() if meaning not in keys
        )
        if score and never_right:
            self.notes.append(
                f"{quoted(never_right)} is the key of no item and always counts as wrong. "
                "If it stands for no answer, add it to missing=."
            )

    def _reverse(self, reverse: Any) -> None:
        sheet = self.sheet
        given = self._per_item(reverse, "reverse") if isinstance(reverse, Mapping) else {}
        items = Names(sheet.items, "item").select(reverse, "reverse")
        undeclared = any(at not in given and sheet.items[at] not in self.categories for at in items)
        shared = self._shared_ends() if undeclared else None
        for item, name in [(item, sheet.items[item]) for item in items]:
            if name in self.unordered or name in self.key:
                raise ValueError(
                    f"Item {name!r} cannot be reversed, since its answers have no order. "
                    "Declare one with categories=."
                )
            if name in self.categories:
                total = len(self.categories[name]) - 1.0
                ends = _mirrored_ends(self.categories[name])
            elif ends := self._given_ends(item, given[item]) if item in given else shared:
                total = sum(ends)
            else:
                raise ValueError(
                    f"Item {name!r} cannot be reversed, since the items span different ranges and "
                    "the ends of its scale are unknown. Declare the answers with categories=, or "
                    f"the ends as in reverse={{{name!r}: (1, 5)}}, and any missing codes with "
                    "missing=."
                )
            where = sheet.where(item)
            sheet.cells.numbers[where] = total - sheet.cells.numbers[where]
            self.reversed[name] = ends

    def _given_ends(self, item: int, given: list[Any]) -> Ends:
        ends = [end for end in map(self._meaning, given) if isinstance(end, float)]
        if not (len(given) == len(ends) == 2 and -np.inf < ends[0] < ends[1] < np.inf):
            raise ValueError(
                f"reverse= gives {quoted(given)} for item {self.sheet.items[item]!r}. Give the "
                "lowest and the highest possible answer, such as (1, 5)."
            )
        low, high = map(_plain, ends)
        answers = self.sheet.cells.numbers[self.sheet.where(item)]
        if (outside := (answers < low) | (answers > high)).any():
            problem = (
                f", outside its scale from {low} to {high}. If it stands for no answer, add it to "
                "missing=."
            )
            self.sheet.refuse_first(item, outside, problem)
        return low, high

    def _shared_ends(self) -> Ends | None:
        """The lowest and highest answer, if the items evidently share one scale."""
        sheet = self.sheet
        undeclared = [at for at, name in enumerate(sheet.items) if name not in self.categories]
        columns = (sheet.cells.numbers[sheet.where(item)] for item in undeclared)
        spans = np.array([(np.nanmin(c), np.nanmax(c)) for c in columns if not np.isnan(c).all()])
        if not len(spans):
            return 0, 0
        low, high = float(spans.min()), float(spans.max())
        shared = 2 * (spans == (low, high)).sum(axis=0) >= len(spans)
        return (_plain(low), _plain(high)) if shared.all() else None


def _mirrored_ends(categories: tuple[Category, ...]) -> Ends | None:
    """The ends of categories for which reversing is subtracting from the sum of the ends."""
    numbers = [category for category in categories if not isinstance(category, str)]
    sums = {a + b for a, b in zip(numbers, reversed(numbers), strict=True)}
    mirrored = len(numbers) == len(categories) and len(sums) == 1
    return (min(numbers), max(numbers)) if mirrored else None


def _plain(number: float) -> int | float:
    return int(number) if number.is_integer() else number
