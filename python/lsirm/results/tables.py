"""Posterior summaries as labelled tables."""

from __future__ import annotations

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lsirm._arrays import Doubles, Floats
from lsirm.data import Responses
from lsirm.model import Design
from lsirm.model.families import FAMILIES
from lsirm.sampling.rotation import rotation_matrix

_SAMPLE = ("chain", "draw")
_ENOUGH_FOR_QUANTILES = 400


def respondent_table(
    design: Design, responses: Responses, moments: Doubles, draws: Floats | None = None
) -> pd.DataFrame:
    """From the means of the first three powers of each position and trait."""
    dims = design.model.dims
    mean, second, third = moments[..., dims:]
    deviation = np.sqrt(np.maximum(second - mean**2, 0))
    if draws is not None and np.prod(draws.shape[:2]) >= _ENOUGH_FOR_QUANTILES:
        low, high = _quantiles(draws[..., dims:])
    else:  # the Cornish-Fisher expansion
        skewness = (third - mean * (3 * second - 2 * mean**2)) / np.maximum(deviation**3, 1e-300)
        z = NormalDist().inv_cdf(0.95)
        lean = np.clip(skewness, -1.5, 1.5) * (z * z - 1) / 6
        low, high = mean + deviation * (lean - z), mean + deviation * (lean + z)
    columns = []
    for k, trait in enumerate(design.traits.names):
        summaries = {"": mean, "_sd": deviation, "_q05": low, "_q95": high}
        columns += [(trait + suffix, table[:, k]) for suffix, table in summaries.items()]
    columns += [(axis, moments[0, :, k]) for k, axis in enumerate(design.model.axes)]
    columns.append(("answered", responses.answered))
    return pd.DataFrame(dict(columns), responses.respondents)


def _quantiles(draws: Floats) -> Doubles:
    """At 5% and 95%, over the first two axes, without a copy of all the draws."""
    count = draws.shape[0] * draws.shape[1]
    ranks = [round(share * (count - 1)) for share in (0.05, 0.95)]
    parts = []
    for first in range(0, draws.shape[2], 256):
        part = np.moveaxis(draws[:, :, first : first + 256], (0, 1), (2, 3)).copy()
        part = part.reshape(*part.shape[:2], count)
        part.sort()
        parts.append(part[..., ranks])
    return np.moveaxis(np.concatenate(parts), -1, 0).astype(np.float64)


def item_table(design: Design, draws: xr.Dataset, answered: Any) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for name, variable in draws.data_vars.items():
        if "item" not in variable.dims or str(name).startswith("category_"):
            continue
        mean, deviation = variable.values.mean(axis=(0, 1)), variable.values.std(axis=(0, 1))
        if name == "item_position":
            columns |= dict(zip(design.model.axes, mean.T, strict=True))
        elif variable.ndim == 3:
            columns |= {str(name): mean, f"{name}_sd": deviation}
        else:
            for k, label in enumerate(variable[variable.dims[-1]].values):
                columns |= {f"{name}_{label}": mean[:, k], f"{name}_{label}_sd": deviation[:, k]}
    columns |= _classical_columns(design, draws)
    if len(families := {coding.family for coding in design.codings}) > 1 or families != {"binary"}:
        columns["family"] = [coding.family for coding in design.codings]
    return pd.DataFrame(columns | {"answered": answered}, pd.Index(design.items, name="item"))


def _classical_columns(design: Design, draws: xr.Dataset) -> dict[str, Doubles]:
    """Discrimination and difficulty, for binary and ordered items of one trait.

    With a map the difficulty depends on where the respondent stands, so it is left out. Its
    median is given, since a ratio has no mean when the slope may be near 0.
    """
    kinds = np.array([FAMILIES[coding.family].answers for coding in design.codings])
    loads = design.traits.loads
    defined = np.isin(kinds, ("binary", "ordered")) & (loads.sum(axis=1) == 1)
    defined &= loads[:, : len(design.traits)].any(axis=1)
    if not defined.any():
        return {}
    slope = draws.get("slope", xr.DataArray(1.0))
    slope = slope.sum("trait") if "trait" in slope.dims else slope
    columns = {}
    if "slope" in draws:
        columns["discrimination"] = slope.mean(_SAMPLE).values
    if not design.model.dims:
        with np.errstate(divide="ignore", invalid="ignore"):
            columns["difficulty"] = np.median((-draws["easiness"] / slope).values, axis=(0, 1))
    return {name: np.where(defined, column, np.nan) for name, column in columns.items()}


def summary_table(draws: xr.Dataset, names: list[str]) -> pd.DataFrame:
    """One row for each cell of the named parameters that is not fixed at 0 or undefined."""
    rows = {}
    for name in names:
        variable = draws[name]
        axes = [variable[dim].values for dim in variable.dims[2:]]
        for cell in np.ndindex(variable.shape[2:]):
            sample = variable.values[(..., *cell)].ravel()
            repeats = name == "trait_correlation" and cell[0] >= cell[1]
            if repeats or np.isnan(sample[0]) or (cell and not sample.any()):
                continue
            place = ", ".join(str(axis[k]) for axis, k in zip(axes, cell, strict=True))
            label = f"{name}[{place}]" if cell else name
            rows[label] = [sample.mean(), sample.std(), *np.quantile(sample, [0.05, 0.95])]
    table = pd.DataFrame(list(rows.values()), list(rows), ["mean", "sd", "q05", "q95"])
    return table.rename_axis("parameter")


def rotated_loadings(draws: xr.Dataset, method: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Loadings with their deviations, and the factors' correlations, under one rotation."""
    slopes = draws["slope"].values.reshape(-1, draws.sizes["item"], draws.sizes.get("trait", 1))
    mean = slopes.mean(axis=0)
    turn = rotation_matrix(mean, method)
    turn = turn * np.where((mean @ turn).sum(axis=0) < 0, -1, 1)
    turn = turn[:, np.argsort(-np.square(mean @ turn).sum(axis=0))]
    rotated, names = slopes @ turn, [f"factor{k + 1}" for k in range(len(turn))]
    columns = dict(zip(names, rotated.mean(axis=0).T, strict=True))
    columns |= dict(zip([f"{name}_sd" for name in names], rotated.std(axis=0).T, strict=True))
    correlations = pd.DataFrame(np.linalg.inv(turn.T @ turn), names, names)
    return pd.DataFrame(columns, draws.indexes["item"]), correlations
