"""Draws parameters from their priors and answers from the model, as docs/models.md states them.

Nothing here calls the core or reads its table of priors, so it cannot share their faults.
A state is a dict under the names of `fit.draws` and `fit.respondent_draws`.
"""

import sys
from pathlib import Path
from typing import TypeAlias

import numpy as np
from calibration_cases import CATEGORIES, COVARIATES, KEY, RESPONDENTS
from lsirm import Model
from lsirm.model import Design
from numpy.random import Generator
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import plain_model

Array: TypeAlias = NDArray[np.float64]
State: TypeAlias = dict[str, Array]


def draw_state(design: Design, random: Generator) -> State:
    model = design.model
    state = _draw_map(model, len(design.items), random)
    state |= _draw_traits(design, random)
    state |= _draw_items(design, random)
    return _on_marker_scale(design, state) if model.markers else state


def draw_answers(design: Design, state: State, random: Generator) -> Array:
    columns = []
    for item, coding in enumerate(design.codings):
        outcomes = np.array(coding.categories or (-1, 1), float)
        rows = np.tile(np.arange(RESPONDENTS), len(outcomes))
        respondents = state["ability"][rows], state["respondent_position"][rows]
        logs = plain_model.item_log_likelihood(  # type: ignore[no-untyped-call]
            design, state, item, outcomes.repeat(RESPONDENTS), *respondents
        ).reshape(-1, RESPONDENTS)
        if coding.categories:
            columns.append((logs + random.gumbel(size=logs.shape)).argmax(axis=0))
        else:  # a normal's log densities at 1 and -1 differ by twice its mean over its variance
            deviation = state["residual_sd"][item]
            columns.append(random.normal((logs[1] - logs[0]) * deviation**2 / 2, deviation))
    return np.column_stack(columns).astype(np.float64)


def log_likelihood(design: Design, state: State, answers: Array) -> Array:
    """One for each respondent."""
    respondents = state["ability"], state["respondent_position"]
    logs = plain_model.log_likelihood(design, state, answers, *respondents)  # type: ignore[no-untyped-call]
    return np.asarray(logs)


def _deviations(prior: tuple[float, float], count: int, random: Generator) -> Array:
    shape, scale = prior
    return np.sqrt(scale / random.gamma(shape, size=count))


def _draw_map(model: Model, items: int, random: Generator) -> State:
    priors, dims = model.priors, model.dims
    state = {
        "respondent_position": random.normal(0, priors.respondent_position, (RESPONDENTS, dims))
    }
    if dims:
        spike = model.gamma == "spike_slab" and random.random() > random.beta(*priors.slab_weight)
        drawn = random.lognormal(*(priors.spike if spike else priors.log_gamma))
        state["gamma"] = np.array(drawn if isinstance(model.gamma, str) else model.gamma)
        state["item_position"] = random.normal(0, priors.item_position, (items, dims))
    return state


def _draw_traits(design: Design, random: Generator) -> State:
    model, priors, names = design.model, design.model.priors, design.model.traits
    count, state = len(names), {}
    paths = np.array([[cause in (model.paths or {}).get(n, ()) for cause in names] for n in names])

    covariance = np.eye(count)
    if count > 1 and not model.exploratory:
        # A Wishart matrix of 2 * shape + size - 1 degrees of freedom has LKJ correlations.
        free = np.flatnonzero(~paths.any(axis=1))
        sample = random.normal(size=(round(2 * priors.correlation) + len(free) - 1, len(free)))
        covariance[np.ix_(free, free)] = _correlation(sample.T @ sample)
    if model.slope_rule == "fixed":
        state["sigma"] = _deviations(priors.sigma_squared, count, random)
        covariance *= np.outer(state["sigma"], state["sigma"])
    traits = random.normal(size=(RESPONDENTS, count)) @ np.linalg.cholesky(covariance).T

    if model.covariates:
        numbers = COVARIATES.assign(school=COVARIATES["school"] == "y")[model.covariates]
        columns = numbers.to_numpy(float)
        used = [[name in model.covariates_of(n) for name in model.covariates] for n in names]
        effects = random.normal(*priors.regression, np.shape(used)) * used
        state["regression"] = effects / columns.std(axis=0)
        traits += (columns - columns.mean(axis=0)) @ state["regression"].T
    if model.paths:
        state["path"] = random.normal(*priors.regression, paths.shape) * paths
        total = np.linalg.inv(np.eye(count) - state["path"])
        traits, covariance = traits @ total.T, total @ covariance @ total.T
    if count > 1 and not model.exploratory:
        state["trait_correlation"] = _correlation(covariance)
    return state | {"ability": traits}


def _correlation(covariance: Array) -> Array:
    deviations = np.sqrt(np.diag(covariance))
    return np.asarray(covariance / np.outer(deviations, deviations))


def _draw_items(design: Design, random: Generator) -> State:
    model, priors = design.model, design.model.priors
    family = np.array([coding.family for coding in design.codings])
    items, nominal = len(family), family == "nominal"
    loads, products = np.split(design.traits.loads, [len(model.traits)], axis=1)

    state = {"easiness": random.normal(*priors.easiness, items)}
    if model.slope_rule == "positive":
        state["slope"] = random.lognormal(*priors.log_slope, loads.shape) * loads
    elif model.slope_rule == "free":
        state["slope"] = random.normal(*priors.slope, loads.shape) * loads
    if model.products:
        state["product_slope"] = random.normal(*priors.slope, products.shape) * products

    if (several := np.isin(family, ["graded", "partial_credit", "nominal"])).any():
        steps = random.normal(*priors.easiness, (items, CATEGORIES - 1))
        steps[family == "graded"] = -np.sort(-steps[family == "graded"])
        steps[~several] = np.nan
        state["easiness"][several] = (np.where(nominal, -1, 1) * steps.mean(axis=1))[several]
        state["intercept"] = steps
    if nominal.any():  # then the first category has a column too
        state["intercept"] = np.insert(steps, 0, np.nan, axis=1)
        state["intercept"][nominal] = np.insert(steps[nominal], KEY, 0, axis=1)
        slopes = random.normal(*priors.slope, (items, CATEGORIES - 1, loads.shape[1]))
        slopes = np.where(nominal[:, None, None], slopes * loads[:, None], np.nan)
        state["category_slope"] = np.insert(slopes, KEY, 0, axis=1)
        state["slope"][nominal] = -slopes[nominal].mean(axis=1)

    extras = {
        "guessing": (["3pl", "4pl"], random.beta(*priors.guessing, items)),
        "upper": (["4pl"], random.beta(*priors.upper, items)),
        "residual_sd": (["continuous"], _deviations(priors.residual_variance, items, random)),
    }
    for name, (owners, values) in extras.items():
        if (owns := np.isin(family, owners)).any():
            state[name] = np.where(owns, values, np.nan)
    return state


def _on_marker_scale(design: Design, state: State) -> State:
    """For a model without paths, covariates or products."""
    markers = list(design.traits.markers.values())
    unit = np.diag(state["slope"][markers])
    state = state | {
        "sigma": np.abs(unit),
        "slope": state["slope"] / unit,
        "ability": state["ability"] * unit,
        "trait_correlation": state["trait_correlation"] * np.sign(np.outer(unit, unit)),
    }
    if design.model.marker_means:
        origin = state["trait_intercept"] = state["easiness"][markers]
        state["easiness"] = state["easiness"] - state["slope"] @ origin
        state["ability"] += origin
    return state
