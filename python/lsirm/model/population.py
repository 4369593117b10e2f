"""The distribution of the respondents: their traits' means, correlations and paths."""

from __future__ import annotations

import numpy as np

from lsirm._arrays import Doubles
from lsirm.data import Responses
from lsirm.model.covariates import covariate_matrix
from lsirm.model.design import Design


def respondent_features(
    design: Design, values: Doubles, responses: Responses, scores: Doubles
) -> Doubles:
    """From each respondent's standard normal scores to a position, then traits."""
    dims = design.model.dims
    terms = np.column_stack([np.ones(len(responses)), covariate_matrix(responses, design.columns)])
    effects = total_effects(design, values) @ values[..., design.slots.regression]
    traits = terms @ effects.mT + scores[..., dims:] @ trait_factor(design, values).mT
    positions = scores[..., :dims] * design.model.priors.respondent_position
    return np.concatenate([positions, traits], axis=-1)


def _residual_factor(partials: Doubles) -> Doubles:
    """The Cholesky factor of the correlation matrix with these canonical partial correlations."""
    lower = np.tril(partials, -1)
    left = np.sqrt(np.cumprod(1 - lower**2, axis=-1) / (1 - lower**2))
    factor: Doubles = (lower + np.eye(lower.shape[-1])) * left
    return factor


def partial_correlations(correlation: Doubles) -> Doubles:
    factor = np.linalg.cholesky(correlation)
    left = np.cumsum(factor[..., ::-1] ** 2, axis=-1)[..., ::-1]
    return np.asarray(np.tril(factor / np.sqrt(np.where(left > 0, left, 1)), -1))


def total_effects(design: Design, values: Doubles) -> Doubles:
    """(I - paths)^-1."""
    return np.asarray(np.linalg.inv(np.eye(len(design.traits)) - values[..., design.slots.paths]))


def trait_factor(design: Design, values: Doubles) -> Doubles:
    """The matrix that turns standard normal scores into traits, apart from their means."""
    slots = design.slots
    direct = values[..., slots.deviations, None] * _residual_factor(values[..., slots.partials])
    return total_effects(design, values) @ direct if design.model.paths else direct
