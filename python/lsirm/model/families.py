"""What Python knows of each item family. Its likelihood is in cpp/kernel/families.cpp."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lsirm._arrays import Doubles
from lsirm.model.priors import Kind

LINKS = ("logit", "probit", "loglog", "cloglog")


@dataclass(frozen=True)
class Extra:
    """A parameter that follows the intercepts in an item's row."""

    name: str
    kind: Kind
    prior: str  # a field of Priors
    start: float
    simulated: tuple[float, float]  # the range that `simulate` draws it from
    in_item_units: bool = False


@dataclass(frozen=True)
class Family:
    answers: Literal["binary", "ordered", "unordered", "continuous"]
    # Rough intercepts on the logit scale, from items x categories counts with the reference first.
    start: Callable[[Doubles], Doubles]
    extras: tuple[Extra, ...] = ()
    takes_link: bool = False
    needs_slopes: bool = False
    decreasing_intercepts: bool = False

    @property
    def by_category(self) -> bool:
        """Whether its intercepts are reported one for each category."""
        return self.answers in ("ordered", "unordered")


def _cumulative_logits(counts: Doubles) -> Doubles:
    below = counts.cumsum(axis=1)
    return np.asarray(np.log(below[:, -1:] / below[:, :-1] - 1))


def _adjacent_logits(counts: Doubles) -> Doubles:
    return np.diff(np.log(counts), axis=1)


def _reference_logits(counts: Doubles) -> Doubles:
    return np.log(counts[:, 1:] / counts[:, :1])


def _centred(counts: Doubles) -> Doubles:
    return np.zeros((len(counts), 1))


_GUESSING = Extra("guessing", Kind.PROBABILITY, "guessing", 0.15, (0.1, 0.25))
_UPPER = Extra("upper", Kind.PROBABILITY, "upper", 0.93, (0.87, 0.97))
_RESIDUAL = Extra("residual_sd", Kind.DEVIATION, "residual_variance", 0.8, (0.6, 1.0), True)

FAMILIES = {
    "binary": Family("binary", _cumulative_logits, takes_link=True),
    "3pl": Family("binary", _cumulative_logits, (_GUESSING,), takes_link=True, needs_slopes=True),
    "4pl": Family(
        "binary", _cumulative_logits, (_GUESSING, _UPPER), takes_link=True, needs_slopes=True
    ),
    "graded": Family("ordered", _cumulative_logits, takes_link=True, decreasing_intercepts=True),
    "partial_credit": Family("ordered", _adjacent_logits),
    "nominal": Family("unordered", _reference_logits, needs_slopes=True),
    "continuous": Family("continuous", _centred, (_RESIDUAL,)),
}
