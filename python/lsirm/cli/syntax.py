"""How lists and mappings are written in options."""

from __future__ import annotations

import csv
import re
from argparse import ArgumentTypeError
from collections.abc import Iterable
from typing import TypeAlias

Entry: TypeAlias = tuple[str | None, list[str]]


def names(text: str) -> list[str]:
    """`a,b,c`. Double quotes protect a comma."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])]


def entry(text: str) -> Entry:
    """`a,b` for everything, or `name=a,b` for one name."""
    name, equals, values = text.rpartition("=")
    return (name.strip() if equals else None), names(values)


def named_entry(text: str) -> Entry:
    name, values = entry(text)
    if not name or not values:
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, values


def named_numbers(text: str) -> tuple[str, float | list[float]]:
    name, values = named_entry(text)
    try:
        numbers = [float(value) for value in values]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} needs numbers after the =") from None
    return str(name).replace("-", "_"), numbers if len(numbers) > 1 else numbers[0]


def line_numbers(text: str) -> list[int]:
    return [int(number) for number in names(text)]


def number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def fixed_columns(text: str) -> list[tuple[str, list[int]]]:
    """`id=1-5,item=12-23/1`: first and last column, and the width of each field in a run."""
    columns = []
    for part in names(text):
        if not (found := re.fullmatch(r"(.+)=(\d+)(?:-(\d+))?(?:/(\d+))?", part)):
            raise ArgumentTypeError(f"{part!r} is not like id=1-5, or item=12-23/1 for a run")
        name, first, last, width = found.groups()
        columns.append((name, [int(n) for n in (first, last or first, width) if n]))
    return columns


def for_all_or_by_name(
    option: str, entries: Iterable[Entry] | None
) -> list[str] | dict[str, list[str]] | None:
    """The repeats of one option, merged."""
    merged: dict[str | None, list[str]] = {}
    for name, values in entries or ():
        merged.setdefault(name, []).extend(values)
    by_name = {name: values for name, values in merged.items() if name is not None}
    if by_name and None in merged:
        raise ValueError(f"Give {option} either once for all, or as NAME=VALUES each time.")
    return by_name or merged.get(None)
