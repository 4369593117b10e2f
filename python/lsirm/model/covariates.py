"""Respondents' covariates as standardised columns of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles
from lsirm._messages import listing
from lsirm.data import MAX_CATEGORIES, Responses, as_responses, read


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
        if len(levels) > MAX_CATEGORIES:
            raise ValueError(
                f"Covariate {name!r} has {len(levels):,} groups; the limit is {MAX_CATEGORIES}."
            )
        shares = (np.bincount(groups.codes) / len(groups)).tolist()
        for level, share in zip(levels[1:], shares[1:], strict=True):
            columns.append(Column(name, share, (share * (1 - share)) ** 0.5, level, levels))
    return columns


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
