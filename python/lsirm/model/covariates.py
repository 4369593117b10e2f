"""Respondents' covariates as standardised columns of numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles
from lsirm._messages import listing
from lsirm.data import MAX_CATEGORIES, Responses, as_responses, read

_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_PADDED_CODE = re.compile(r"0\d+")
_MOST_NUMBERED_GROUPS = 10  # as in 0, 1, 2 and "3 or more"


@dataclass(frozen=True)
class Column:
    """A number, or one group set against the first of `levels`."""

    covariate: str
    centre: float
    scale: float
    level: str | None = None
    levels: Sequence[str] = ()

    @property
    def label(self) -> str:
        return self.covariate if self.level is None else f"{self.covariate}[{self.level}]"


def with_covariates(data: Any, names: Sequence[str]) -> Responses:
    """Any data as `Responses`. Columns of a frame that the model regresses on are no items."""
    if names and not isinstance(data, Responses):
        return read(data, covariates=list(dict.fromkeys(names)))
    return as_responses(data)


def _covariate(responses: Responses, name: str) -> pd.Series:
    if responses.covariates is None or name not in responses.covariates:
        raise ValueError(
            f"The model regresses on {name!r}, but the data have no such covariate. "
            "Add it with read(covariates=...)."
        )
    series = responses.covariates[name]
    if (gaps := series.isna().to_numpy() | series.isin([np.inf, -np.inf]).to_numpy()).any():
        raise ValueError(
            f"Covariate {name!r} is missing or infinite in row {gaps.argmax() + 1} "
            f"({gaps.sum():,} rows in all). Fill it in, or leave out those respondents."
        )
    return series


def choose_columns(responses: Responses, names: Sequence[str]) -> list[Column]:
    columns = []
    for name in names:
        series = _covariate(responses, name)
        if series.nunique() < 2:
            raise ValueError(f"Covariate {name!r} is the same for everyone. Leave it out.")
        if pd.api.types.is_numeric_dtype(series):
            numbers = series.to_numpy(np.float64)
            columns.append(Column(name, float(numbers.mean()), float(numbers.std())))
            continue
        groups = pd.Categorical(series).remove_unused_categories()
        levels = groups.categories.astype(str).tolist()
        if not isinstance(series.dtype, pd.CategoricalDtype):
            _refuse_spoilt_numbers(name, levels)
        if len(levels) > MAX_CATEGORIES:
            raise ValueError(
                f"Covariate {name!r} has {len(levels):,} groups; the limit is {MAX_CATEGORIES}."
            )
        shares = (np.bincount(groups.codes) / len(groups)).tolist()
        for level, share in zip(levels[1:], shares[1:], strict=True):
            columns.append(Column(name, share, (share * (1 - share)) ** 0.5, level, levels))
    return columns


def _refuse_spoilt_numbers(name: str, levels: Sequence[str]) -> None:
    """One cell such as "about 30" makes a column text, and so every age a group."""
    words = [level for level in levels if not _NUMBER.fullmatch(level)]
    mostly_numbers = len(levels) - len(words) > max(_MOST_NUMBERED_GROUPS, len(words))
    if mostly_numbers and not any(map(_PADDED_CODE.fullmatch, levels)):
        stray = words[0] if words else max(levels, key=len)  # with a mark for thousands
        raise ValueError(
            f"Covariate {name!r} mixes numbers with text, such as {stray!r}. Correct those cells; "
            "or, if the values are groups, give them names or make the column categorical."
        )


def covariate_matrix(responses: Responses, columns: Sequence[Column]) -> Doubles:
    matrix = np.empty((responses.shape[0], len(columns)))
    for target, column in zip(matrix.T, columns, strict=True):
        series = _covariate(responses, column.covariate)
        if column.level is not None:
            labels = series.astype(str)
            if unknown := sorted(set(labels.unique()) - set(column.levels)):
                raise ValueError(
                    f"Covariate {column.covariate!r} has the group {listing(unknown)}, which the "
                    f"fit did not see. Its groups are {listing(column.levels)}."
                )
            series = labels == column.level
        target[:] = (series.to_numpy(np.float64) - column.centre) / column.scale
    return matrix
