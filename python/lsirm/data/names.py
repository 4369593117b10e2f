"""Tidying text, and matching the names that users give to the names in their data."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from lsirm._messages import listing

# Text that a spreadsheet would run. `write_table` puts an apostrophe before it; `tidy` undoes that.
FORMULA = re.compile(r"\s*[=+\-@]")


def tidy(value: object) -> str:
    """A name or label as text, without stray spaces and with accents in one form."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value).strip()
    if text.startswith("'") and FORMULA.match(bare := text.lstrip("'")):
        text = bare.strip()
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def fold(value: object) -> str:
    """The form in which two spellings of a name are equal."""
    return " ".join(unicodedata.normalize("NFKC", tidy(value)).casefold().split())


def quoted(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted for a message."""
    texts = map(tidy, values)
    return listing((repr(text if len(text) <= 60 else text[:57] + "...") for text in texts), most)


def as_list(option: Any) -> list[Any]:
    """An option that takes one value or several."""
    if option is None:
        return []
    return (
        list(option) if isinstance(option, Iterable) and not isinstance(option, str) else [option]
    )


def numbered_items(count: int) -> list[str]:
    """Names for items that have none."""
    return [f"item{number}" for number in range(1, count + 1)]


def repeated(names: Sequence[str]) -> list[str]:
    """The names that occur more than once."""
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


class Names:
    """Finds names in a list: exactly if possible, else ignoring letter case and spacing."""

    def __init__(self, names: Iterable[str], noun: str) -> None:
        self.names = list(names)
        self.noun = noun

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[fold(name)].append(position)
        return positions

    def find(self, name: object) -> int | None:
        """The position of a name, or None."""
        alike = self._positions.get(fold(name), [])
        matches = [at for at in alike if self.names[at] == tidy(name)] or alike
        if len(matches) > 1:
            raise ValueError(f"More than one {self.noun} is named {tidy(name)!r}. Rename them.")
        return matches[0] if matches else None

    def one(self, name: object, option: str) -> int:
        """The position of a name. An integer that is no name is a position, counted from 0."""
        position = self.find(name)
        if position is not None:
            return position
        if isinstance(name, int) and 0 <= name < len(self.names):
            return name
        close = get_close_matches(tidy(name), self.names[:2000], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"There are {quoted(self.names, 12)}."
        raise ValueError(
            f"{option}= names {tidy(name)!r}, but there is no such {self.noun}. {hint}"
        )

    def select(self, wanted: Any, option: str) -> list[int]:
        """The positions of names, patterns such as `q*` and ranges such as `q1:q20`."""
        positions: list[int] = []
        for name in as_list(wanted):
            positions += self._expand(name, option) or [self.one(name, option)]
        return list(dict.fromkeys(positions))

    def _expand(self, name: object, option: str) -> list[int]:
        if not isinstance(name, str) or self.find(name) is not None:
            return []
        if name.count(":") == 1:
            first, last = sorted(self.one(end, option) for end in name.split(":"))
            return list(range(first, last + 1))
        return [at for at, known in enumerate(self.names) if fnmatchcase(fold(known), fold(name))]
