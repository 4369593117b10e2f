"""Working out from a file's first rows where its table starts and how it is written."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from lsirm.data.cells import Meaning, Notation
from lsirm.data.names import quoted

SPACES = " "
_DELIMITERS = "\t;|,"  # on a tie the comma loses, since it may be a decimal mark
_SPACED_FIELD = re.compile(r'"((?:[^"]|"")*)"|(\S+)')
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_MOST_TITLE_ROWS = 50
_COLUMNS_JUDGED = 150

Row = list[str]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The fields of each record, as pandas will see them; none for a blank line."""
    if separator == SPACES:
        for line in lines:
            yield [a or b for a, b in _SPACED_FIELD.findall(line)] if '"' in line else line.split()
    else:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            yield [] if len(row) == 1 and not row[0].strip() else row


def find_separator(lines: list[str]) -> str:
    """The delimiter that splits the most rows into the same number of fields, or else spaces."""
    best, best_count = SPACES, 0
    for delimiter in _DELIMITERS:
        if not any(delimiter in line for line in lines):
            continue
        try:
            widths = [len(row) for row in islice(split_rows(lines, delimiter), 100) if row]
        except csv.Error:  # a wide row split at the wrong character is one overlong field
            continue
        split = Counter(width for width in widths if width > 1)
        late = widths[len(widths) // 2 :]  # below any titles
        if 2 * sum(width > 1 for width in late) > len(late) and max(split.values()) > best_count:
            best, best_count = delimiter, max(split.values())
    if (
        best == ","
        and re.search(r"\d,\d+ +-?\d+,\d", lines[-1])
        and not re.search(r",\S*,", lines[-1])
    ):
        return SPACES
    return best


def find_decimal(rows: list[Row], separator: str) -> str:
    """The decimal mark of the rows of data."""
    cells = {cell.strip() for row in rows for cell in row if "," in cell}
    with_comma = sorted(filter(_DECIMAL_COMMA.fullmatch, cells))
    if with_comma and separator != ";" and all(map(_THOUSANDS.fullmatch, with_comma)):
        raise ValueError(
            f"In {with_comma[0]!r} the comma may mark decimals or thousands. "
            'Say which mark is the decimal one with decimal="," or decimal=".".'
        )
    return "," if with_comma else "."


def usual_width(rows: list[Row]) -> int:
    """The most common number of fields, below any titles."""
    return Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]


def has_row_names(header: Row, body: list[Row]) -> bool:
    """Whether the header is one short because R's write.table gives row names no name."""
    rows = [row for row in body if len(row) == len(header) + 1]
    unique = len({row[0] for row in rows}) == len(rows)
    return 2 * len(rows) > len(body) and unique and any(row[-1].strip() for row in rows)


def find_start(rows: list[Row], notation: Notation, header: bool | None) -> tuple[int, bool]:
    """How many of these rows are titles, and whether the next one is a header."""
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    width, most = usual_width(rows), max(filled)
    meanings = _meanings(rows, notation)
    top = range(min(len(rows), _MOST_TITLE_ROWS))

    def lacks_only_index_name(at: int) -> bool:
        row = rows[at]
        unnamed = not row[0].strip() or has_row_names(row, rows[at + 1 :])
        return filled[at] == most - 1 > 0 and unnamed

    fullest = next((at for at in top if filled[at] == most), 0)
    plausible = next((at for at in top if 2 * filled[at] > most or lacks_only_index_name(at)), 0)
    if header is not False:
        indexed = lacks_only_index_name(plausible) and not rows[plausible][0].strip()
        below_titles = fullest > plausible and not indexed
        if below_titles and _is_wordy_header(meanings[fullest], meanings[fullest + 1 :]):
            return fullest, True
        offset = int(has_row_names(rows[plausible], rows[plausible + 1 :]))
        body = [row[offset:] for row in meanings[plausible + 1 :]]
        if header or _is_header(meanings[plausible], body, rows[plausible]):
            return plausible, True

    # Without a header, a thin first row may well be a respondent, so only sure titles go.
    def is_title(at: int) -> bool:
        wordy = any(isinstance(cell, str) for cell in meanings[at])
        return wordy and (len(rows[at]) < width or (filled[at] == 1 and " " in rows[at][0].strip()))

    start = max((at + 1 for at in range(plausible) if is_title(at)), default=0)
    while start and not filled[start]:
        start += 1
    return start, False


def is_second_header(rows: list[Row], notation: Notation) -> bool:
    """Whether the first of these rows of data is really question texts or units."""
    meanings = _meanings(rows[:60], notation)
    return len(rows) > 10 and len(rows[0]) > 2 and _is_wordy_header(meanings[0], meanings[1:])


def _meanings(rows: list[Row], notation: Notation) -> list[list[Meaning]]:
    # Either mark may be the decimal one here: the question is only whether a cell is a number.
    meaning = cache(lambda cell: notation.meaning(cell.replace(",", ".")))
    return [list(map(meaning, row[:_COLUMNS_JUDGED])) for row in rows]


def _votes(row: list[Meaning], body: list[list[Meaning]]) -> tuple[int, list[Meaning]]:
    """How many cells are words foreign to the rows below, and the cells that might be answers.

    A word above a column of different words, such as ids, says nothing either way.
    """
    vocabulary = {cell for below in body for cell in below}
    foreign = 0
    others: list[Meaning] = []
    for at, cell in enumerate(row):
        column = [below[at] for below in body if at < len(below) and below[at] is not None]
        if not isinstance(cell, str):
            others.append(cell)
        elif column and all(isinstance(below, float) for below in column):
            foreign += 1
        elif cell in vocabulary:
            others.append(cell)
        elif len(set(column)) < len(column) or not column:
            foreign += 1
    return foreign, others


def _is_wordy_header(row: list[Meaning], body: list[list[Meaning]]) -> bool:
    foreign, others = _votes(row, body)
    return bool(body) and foreign > 1 and all(cell is None for cell in others)


def _is_header(row: list[Meaning], body: list[list[Meaning]], as_typed: Row) -> bool:
    foreign, others = _votes(row, body)
    given = [cell for cell in others if cell is not None]
    if not given:
        return any(isinstance(cell, str) for cell in row)
    distinct = len(set(given)) == len(given)
    if foreign >= len(given):
        return True
    if not distinct or (not foreign and (len(given) < 2 or None in others[1:])):
        return False
    numbers = [cell for cell in given if isinstance(cell, float)]
    if len(numbers) == len(given):
        verdict = _are_item_numbers(numbers, body, hinted=foreign > 0 or row[0] is None)
        if verdict or (verdict is False and not foreign):
            return verdict
    elif foreign or numbers:
        return foreign > 0
    raise ValueError(
        f"The first row ({quoted(as_typed)}) may hold item names or answers. "
        "Say which with header=True or header=False."
    )


def _are_item_numbers(numbers: list[float], body: list[list[Meaning]], hinted: bool) -> bool | None:
    """Whether these different numbers are names, as no answer takes them; None if unclear."""
    if not all(number.is_integer() for number in numbers):
        return False
    answers = {cell for below in body for cell in below[1:]}
    unseen = sum(number not in answers for number in numbers[1:])
    counting = numbers[0] in (0, 1) and numbers == [numbers[0] + n for n in range(len(numbers))]
    discrete = len(body) >= 5 and len(answers) <= 12
    if (counting and (unseen or hinted)) or (discrete and 2 * unseen >= len(numbers)):
        return True
    fractional = any(isinstance(cell, float) and cell % 1 > 0 for cell in answers)
    return None if len(numbers) > 2 and (counting or fractional) else False
