"""Data drawn from a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lsirm._arrays import Doubles, Floats
from lsirm._messages import require_count
from lsirm.data import MAX_CATEGORIES, Responses
from lsirm.data.limits import check_size
from lsirm.data.names import numbered_items
from lsirm.model.coding import ItemCoding, families_by_item
from lsirm.model.covariates import choose_columns
from lsirm.model.definition import Model, model_or_default
from lsirm.model.design import Design, is_nominal
from lsirm.model.families import FAMILIES
from lsirm.model.markers import apply_markers
from lsirm.model.naming import Naming
from lsirm.model.population import partial_correlations, respondent_features
from lsirm.model.priors import Kind

_CELLS_AT_ONCE = 1 << 21


def simulate(
    model: Model | None = None,
    respondents: int = 500,
    items: int | Sequence[str] | None = None,
    seed: int | None = None,
    *,
    categories: int = 4,
    missing: float = 0.0,
    **parameters: Any,
) -> tuple[Responses, xr.Dataset]:
    """Simulated responses, and the truth behind them under the names of `Fit.draws`.

    Args:
        model: The default is the paper's model.
        respondents: How many.
        items: How many, or their names. The default is those of `q` or `family`, or else 20.
        seed: Makes the result repeatable.
        categories: Of each graded, partial credit and nominal item.
        missing: The share of answers left out at random.
        **parameters: True values by name, such as `gamma=1.7` or `easiness=[...]`. The others are
            gamma 1.5, sigma 1, easiness N(1.7 gamma, 1), positions N(0, I), log slopes
            N(0, 0.5²), trait correlations 0.4, and paths and covariates' effects 0.5.
    """
    model = model_or_default(model)
    require_count("respondents", respondents, 1)
    require_count("categories", categories, 2, MAX_CATEGORIES)
    if seed is not None:
        require_count("seed", seed, 0)
    if not isinstance(missing, Real) or not 0 <= float(missing) < 1:
        raise ValueError(
            f"missing is {missing!r}. Give a share from 0 up to, but not including, 1."
        )
    names = _item_names(model, items, respondents)
    random = np.random.default_rng(seed)
    people = pd.RangeIndex(respondents)
    covariates = pd.DataFrame(
        {c: random.normal(size=respondents) for c in model.covariates}, people
    )
    answers = np.empty((respondents, len(names)), np.float32)
    responses = Responses(
        answers, pd.Index(names), people, covariates=covariates if model.covariates else None
    )
    codings = [_coding(name, categories) for name in families_by_item(names, model.family)]
    design = Design(model, names, codings, choose_columns(responses, model.covariates))
    naming = Naming(design)

    # Gamma comes first, because the usual easiness depends on it.
    values = design.blueprint.fixed.copy()
    values[design.blueprint.kinds == Kind.GAMMA] = 1.5
    values = naming.replace(values, {k: v for k, v in parameters.items() if k == "gamma"})
    values = _usual_values(design, values, random)
    values = naming.replace(apply_markers(design, values)[0], parameters)
    scores = random.normal(size=(respondents, design.width))
    features = respondent_features(design, values, responses, scores).astype(np.float32)
    step = max(1, _CELLS_AT_ONCE // len(names))
    for first in range(0, respondents, step):
        part = answers[first : first + step]
        part[:] = draw_answers(design, values, features[first : first + step], random)
        if missing:
            part[random.random(part.shape) < missing] = np.nan

    truth = naming.dataset(values, leading=())
    truth = truth.merge(respondent_dataset(design, people, features.astype(np.float64), ()))
    keys = {name: 0 for name, coding in zip(names, codings, strict=True) if is_nominal(coding)}
    return replace(responses, key=keys, q=model.q), truth


def draw_answers(
    design: Design, values: Doubles, respondents: Floats, random: np.random.Generator
) -> Floats:
    """One answer from each respondent to each item, as the core codes it."""
    eta, probabilities = design.predict(values, respondents)
    remaining = random.random(eta.shape, np.float32) * probabilities.sum(axis=1)
    answers = np.zeros_like(eta)
    for category in range(probabilities.shape[1] - 1, 0, -1):
        remaining -= probabilities[:, category]
        np.maximum(answers, (remaining < 0) * np.float32(category), out=answers)
    for group in design.slots.groups:
        if not group.shape.categories:
            noise = random.normal(size=(len(group.items), len(respondents))) * values[group.extras]
            answers[group.items] = eta[group.items] + values[group.intercepts] + noise
    return answers.T


def respondent_dataset(
    design: Design, labels: pd.Index, features: Floats | Doubles, leading: Sequence[str]
) -> xr.Dataset:
    """Positions, then traits, as `respondent_position` and `ability`."""
    dims, names = design.model.dims, design.traits.names
    outer, traits = (*leading, "respondent"), features[..., dims:]
    data = {"ability": ((*outer, "trait"), traits) if len(names) > 1 else (outer, traits[..., 0])}
    coords: dict[str, Any] = {"respondent": labels.to_flat_index().rename(None)}
    if len(names) > 1:
        coords["trait"] = list(names)
    if dims:
        data["respondent_position"] = ((*outer, "dim"), features[..., :dims])
        coords["dim"] = design.model.axes
    return xr.Dataset(data, coords)


def dataset_features(dataset: xr.Dataset) -> Floats:
    """The inverse of `respondent_dataset`: positions, then traits, along the last axis."""
    parts = [dataset[name] for name in ("respondent_position", "ability") if name in dataset]
    arrays = [p.values[..., None] if p.dims[-1] == "respondent" else p.values for p in parts]
    return np.concatenate(arrays, axis=-1, dtype=np.float32)


def _item_names(model: Model, items: int | Sequence[str] | None, respondents: int) -> list[str]:
    known = [] if isinstance(model.family, str) else list(model.family)
    known = (
        known
        if model.q is None
        else [f"item{i + 1}" if isinstance(i, int) else i for i in model.q.index]
    )
    if items is None:
        items = len(known) or 20
    if isinstance(items, str) or not isinstance(items, Iterable):
        require_count("items", items, 1)
        items = int(items)
        check_size(respondents, items, respondents * items)
        if known and items != len(known):
            raise ValueError(f"items is {items}, but the model names {len(known)} items.")
        return known or numbered_items(items)
    names = [str(item) for item in items]
    if len(set(names)) < len(names):
        raise ValueError("items must not repeat a name.")
    check_size(respondents, len(names), respondents * len(names))
    return names


def _coding(family: str, categories: int) -> ItemCoding:
    answers = FAMILIES[family].answers
    count = {"binary": 2, "continuous": 0}.get(answers, categories)
    return ItemCoding(family, tuple(range(count)), 0 if answers == "unordered" else None)


def _usual_values(design: Design, values: Doubles, random: np.random.Generator) -> Doubles:
    model, slots, kinds = design.model, design.slots, design.blueprint.kinds
    values[slots.positions] = random.normal(0, model.priors.item_position, slots.positions.shape)
    has_distances = model.dims > 0 and model.geometry != "inner_product"
    for group in slots.groups:
        sign = -1 if group.shape.nominal else 1
        slopes = sign * np.exp(random.normal(0, 0.5, group.slopes.shape))
        slopes[..., np.array(group.shape.terms, int) >= len(design.traits)] /= 2
        if design.blueprint.exploratory:  # each item leans on one factor
            main = np.eye(len(design.traits))[group.items % len(design.traits)]
            slopes *= 0.1 + 0.9 * main[:, None]
        values[group.slopes] = np.where(kinds[group.slopes] >= 0, slopes, values[group.slopes])
        easiness = random.normal(1.7 * values[slots.gamma] * has_distances, 1, len(group.items))
        steps = (group.shape.intercepts - 1) / 2 - np.arange(group.shape.intercepts)
        values[group.intercepts] = sign * easiness[:, None] + steps
        for extra, extra_slots in zip(
            FAMILIES[group.shape.family].extras, group.extras.T, strict=True
        ):
            values[extra_slots] = random.uniform(*extra.simulated, len(extra_slots))
    linked = design.traits.correlated
    correlation = np.where(np.eye(len(linked)), 1, 0.4 * np.outer(linked, linked))
    values[slots.partials] = partial_correlations(correlation)
    for effects in (slots.paths, slots.regression):
        values[effects] = 0.5 * (kinds[effects] == Kind.NORMAL)
    return values
