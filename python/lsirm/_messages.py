"""Wording shared by errors and warnings."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from numbers import Integral


class DataWarning(UserWarning):
    """The data can be fitted, but something in them deserves a look."""


class ConvergenceWarning(UserWarning):
    """A fit ended before it met the convergence checks."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}. Choose from {', '.join(map(repr, choices))}.")


def require_count(name: str, value: object, lowest: int, highest: int | None = None) -> None:
    whole = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if whole is None or whole < lowest or (highest is not None and whole > highest):
        span = f"of at least {lowest}" if highest is None else f"from {lowest} to {highest:,}"
        raise ValueError(f"{name} is {value!r}. It must be a whole number {span}.")
