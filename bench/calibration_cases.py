"""The models that the calibration study covers."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from lsirm import Model, Priors

# Small data leave the priors and Jacobians a large share of the posterior, so their faults show.
# 21 respondents also leave the last block of vector lanes part empty at every width.
RESPONDENTS = 21
CATEGORIES, KEY = 4, 2
COVARIATES = pd.DataFrame(
    {"age": np.linspace(20, 60, RESPONDENTS), "school": np.resize(list("xyx"), RESPONDENTS)}
)

# Narrow enough to mix fast. None is a default, so that a prior which is ignored shows too.
PRIORS = Priors(
    easiness=(0.5, 1.2),
    log_gamma=(-0.3, 0.5),
    spike=(-2.5, 0.7),
    slab_weight=(2, 3),
    sigma_squared=(4, 3),
    respondent_position=0.8,
    item_position=1.1,
    slope=(0, 0.9),
    log_slope=(-0.2, 0.5),
    guessing=(2, 8),
    upper=(9, 2),
    residual_variance=(6, 7),
    correlation=2,
    regression=(0.2, 0.4),
)


@dataclass(frozen=True)
class Case:
    model: Model
    items: int = 6
    answered: tuple[int, int] | None = None  # each respondent's fewest and most answers
    patience: int = 1  # multiplies the iterations, for a posterior that mixes slowly
    through_fit: bool = False  # `lsirm.fit` in place of a bare chain
    sampler_priors: dict[str, Any] = field(default_factory=dict)  # a fault planted on purpose


def item_names(count: int) -> list[str]:
    return [f"item{k + 1}" for k in range(count)]


def _model(priors: dict[str, Any] | None = None, **settings: Any) -> Model:
    return Model(priors=replace(PRIORS, **priors or {}), **settings)


def _q(**items: list[int]) -> pd.DataFrame:
    names = item_names(max(map(max, items.values())))
    numbers = np.arange(1, len(names) + 1)
    return pd.DataFrame({t: np.isin(numbers, own).astype(int) for t, own in items.items()}, names)


_TWO = _q(a=[1, 2, 3], b=[3, 4, 5, 6])
_THREE = _q(a=[1, 2], b=[3, 4], c=[1, 5, 6])
_FAMILIES = ["binary", "3pl", "4pl", "graded", "partial_credit", "nominal", "continuous"]
_MIXED = dict(zip(item_names(7), _FAMILIES, strict=True))
_SOME = (1, 5)
_SIGNLESS = {"regression": (0, 0.4)}  # else a trait's two signs are modes of unequal weight

CASES = {
    # Geometries
    "rasch": Case(_model(dims=0)),
    "euclidean": Case(_model()),
    "manhattan": Case(_model(geometry="manhattan", link="probit"), answered=_SOME),
    "chebyshev": Case(_model(geometry="chebyshev", dims=3, slopes="positive")),
    "inner_product": Case(_model(geometry="inner_product")),
    "fixed_gamma": Case(_model(geometry="inner_product", gamma=1, dims=1, link="loglog")),
    "spike_slab": Case(_model(gamma="spike_slab")),
    "spike_slab_graded": Case(
        _model(gamma="spike_slab", family="graded", slopes="positive"), answered=_SOME
    ),
    "default_priors": Case(Model(), items=4, patience=3),
    "scattered": Case(_model(slopes="positive"), items=20, answered=(1, 3)),
    # Families
    "2pl": Case(_model(dims=0, slopes="free")),
    "2pl_prior_mean": Case(_model({"slope": (1.2, 0.5)}, dims=0, slopes="free", link="cloglog")),
    "3pl": Case(_model(family="3pl")),
    "4pl": Case(_model(family="4pl", dims=0, link="probit")),
    "graded": Case(_model(family="graded", dims=0, slopes="free", link="cloglog"), items=4),
    "partial_credit": Case(_model(family="partial_credit"), items=4),
    "nominal": Case(_model(family="nominal"), items=4),
    "nominal_inner_product": Case(_model(family="nominal", geometry="inner_product"), items=4),
    "continuous": Case(_model(family="continuous"), answered=_SOME),
    "mixed": Case(_model(family=_MIXED), items=7, answered=(2, 7)),
    # Traits
    "q_free": Case(_model(q=_THREE, dims=0)),
    "q_positive": Case(_model(q=_TWO), answered=_SOME),
    "q_fixed": Case(_model(q=_THREE, dims=0, slopes="fixed", family="continuous")),
    "exploratory": Case(_model(exploratory=2, dims=0)),
    "markers": Case(_model(q=_TWO, dims=0, family="continuous", markers=True, marker_means=True)),
    "products": Case(_model(q=_TWO, dims=1, products={"item3": [("a", "b"), ("b", "b")]})),
    "paths": Case(_model(q=_THREE, dims=0, slopes="positive", paths={"c": ["a", "b"]})),
    "regress_on": Case(_model(regress_on=["age", "school"])),
    "structural": Case(
        _model(_SIGNLESS, q=_TWO, dims=0, paths={"b": ["a"]}, regress_on=["age"]), answered=_SOME
    ),
    # The public call adds the warm-up, the alignment and the labelled draws.
    "fit": Case(_model(), answered=_SOME, through_fit=True),
    "fit_markers": Case(
        _model(q=_TWO, family="graded", slopes="free", markers=True), through_fit=True
    ),
}
