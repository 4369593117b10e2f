"""The core's likelihood, prior and gradients against plain NumPy, on every kernel that runs."""

from dataclasses import replace
from importlib import import_module

import lsirm
import numpy as np
import pandas as pd
import pytest
from lsirm import Model, Priors
from lsirm._native import KERNELS
from lsirm.model import Design
from lsirm.model.covariates import covariate_matrix
from lsirm.model.naming import Naming
from lsirm.model.population import total_effects, trait_factor
from plain_model import log_likelihood
from scipy import stats

GEOMETRIES = ["euclidean", "manhattan", "chebyshev", "inner_product"]
LINKS = ["logit", "probit", "loglog", "cloglog"]
ITEMS = [f"item{k + 1}" for k in range(12)]
Q = pd.DataFrame(np.eye(3, dtype=int)[np.arange(12) % 3], ITEMS, ["a", "b", "c"])
Q.loc[["item1", "item5"], "c"] = 1
EVERY_FAMILY = ["binary", "3pl", "4pl", "graded", "partial_credit", "nominal", "continuous"]
MIXED = dict(zip(ITEMS, EVERY_FAMILY * 2, strict=False))

MODELS = [
    Model(dims=0),
    *(Model(dims=dims, geometry=geometry) for geometry in GEOMETRIES for dims in (1, 2, 3, 10)),
    Model(gamma=1.2, priors=Priors(respondent_position=0.7, item_position=1.5)),
    *(
        Model(family=f, link=k, gamma=0.4)
        for f in ("binary", "3pl", "4pl", "graded")
        for k in LINKS
    ),
    *(Model(family=f, dims=d, slopes="free") for f in EVERY_FAMILY for d in (0, 2)),
    Model(family=MIXED, q=Q),
    Model(q=Q, slopes="fixed", dims=1),
    Model(dims=0, exploratory=2),
    Model(dims=0, q=Q, products={"item1": ("a", "c"), "item2": ("b", "b")}),
    Model(q=Q, paths={"a": ["c"], "b": ["a", "c"]}, regress_on={"c": ["age"], "a": ["age", "z"]}),
    Model(q=Q, paths={"b": ["a"]}, slopes="fixed"),
]


class Case:
    def __init__(self, model, kernel, respondents=45, items=12, missing=0.2):
        plain = replace(model, dims=0, gamma="estimate")  # so that the answers vary in any map
        self.responses = lsirm.simulate(plain, respondents, items, seed=3, missing=missing)[0]
        ordered = {i: (0, 1, 2, 3) for i, f in self.families(model) if f in EVERY_FAMILY[3:6]}
        self.responses = replace(self.responses, categories=ordered, key=dict.fromkeys(ordered, 2))
        self.design, coded = Design.for_data(model, self.responses)
        self.naming, self.covariates = (
            Naming(self.design),
            covariate_matrix(self.responses, self.design.columns),
        )
        core = import_module(f"lsirm._core_{kernel}")
        compiled = core.Model(self.design.blueprint)
        self.problem = core.Problem(
            compiled, coded.values, None, None, np.arange(items), self.covariates
        )
        random = np.random.default_rng(1)
        self.point = self.problem.point(self.design.start(coded.counts))
        self.point += random.normal(0, 0.3, len(self.point))
        width = self.design.width
        self.scores = random.normal(0, 0.5, (respondents, width)).astype(np.float32).astype(float)

    def families(self, model):
        for item in self.responses.items:
            yield item, model.family if isinstance(model.family, str) else model.family[item]

    def plain(self, point, scores):
        design, values = self.design, self.problem.values(point)
        dims = design.model.dims
        effects = total_effects(design, values) @ values[design.slots.regression[:, 1:]]
        traits = scores[:, dims:] @ trait_factor(design, values).T + self.covariates @ effects.T
        positions = scores[:, :dims] * design.model.priors.respondent_position
        named = self.naming.arrays(values)
        return log_likelihood(design, named, self.responses.values, traits, positions)

    def check(self, coordinates=None):
        point, scores, h = self.point, self.scores, 1e-6
        value, _, by_point, by_score = self.problem.log_density(point, scores, False)
        jacobian = self.design.log_jacobians(self.responses).sum()
        assert value + jacobian == pytest.approx(self.plain(point, scores).sum(), rel=2e-6)

        def total(at):
            return self.plain(at, scores).sum() + self.problem.log_density(at, scores, False)[1]

        steps = h * np.eye(len(point))[:coordinates]
        expected = [(total(point + step) - total(point - step)) / (2 * h) for step in steps]
        np.testing.assert_allclose(by_point[:coordinates], expected, rtol=2e-4, atol=2e-4)
        for k, step in enumerate(h * np.eye(scores.shape[1])):
            slope = (self.plain(point, scores + step) - self.plain(point, scores - step)) / (2 * h)
            np.testing.assert_allclose(by_score[:, k], slope - scores[:, k], rtol=2e-4, atol=2e-4)
        rough = self.problem.log_density(point, scores, True)[2]
        assert np.linalg.norm(rough - by_point) < 3e-3 * np.linalg.norm(by_point)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_value_and_gradient(model, kernel):
    Case(model, kernel).check()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("family", ["binary", "graded", "nominal", "continuous"])
def test_scattered_answers_use_the_same_arithmetic(family, kernel):
    Case(Model(family=family), kernel, respondents=70, items=300, missing=0.98).check(12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_many_panels_and_chunks(kernel):
    Case(Model(), kernel, respondents=700, items=200, missing=0.1).check(4)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_extreme_logits(geometry, kernel):
    case = Case(Model(geometry=geometry), kernel)
    values = case.problem.values(case.point)
    values[case.design.slots.groups[0].intercepts[:6, 0]] = [-1000, -90, -30, 30, 90, 1000]
    case.point = case.problem.point(values)
    case.check()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_zero_distance(geometry, kernel):
    case = Case(Model(geometry=geometry), kernel)
    values = case.problem.values(case.point)
    values[case.design.slots.positions[0]] = case.scores[:9, :2] = 0
    case.point = case.problem.point(values)
    case.check()  # a central difference at the tip is 0, as is the core's gradient


@pytest.mark.parametrize(
    "model", [m for m in MODELS if m.family != "binary" or m.dims == 0], ids=repr
)
def test_far_tails_stay_finite(model):
    case = Case(model, KERNELS[-1])
    near = case.problem.log_density(case.point, case.scores, False)[0]
    for rough in (False, True):
        value, _, by_point, by_score = case.problem.log_density(
            case.point, 300 * case.scores, rough
        )
        assert -np.inf < value < near
        assert np.isfinite(by_point).all()
        assert np.isfinite(by_score).all()


def test_priors_and_their_jacobians():
    """Densities of the named parameters, times a numerical Jacobian, give the core's prior."""
    priors = Priors(easiness=(0.3, 1.5), slab_weight=(3, 1), correlation=2.5, item_position=1.3)
    families = dict(zip(ITEMS, ["4pl", "graded", "continuous"] * 4, strict=True))
    model = Model(family=families, q=Q, gamma="spike_slab", priors=priors, regress_on=["age"])
    for chosen in (model, replace(model, slopes="fixed")):
        case = Case(chosen, KERNELS[-1])
        gaps = []
        for seed in range(3):
            point = case.point + np.random.default_rng(seed).normal(0, 0.5, len(case.point))
            point[np.flatnonzero(case.design.blueprint.free_slots == case.design.slots.gamma)] = (
                seed - 1
            )
            own = case.problem.log_density(point, 0 * case.scores, False)[1]
            gaps.append(own - plain_log_prior(case, point))
        assert np.ptp(gaps) < 1e-5


def plain_log_prior(case, point):
    design, priors = case.design, case.design.model.priors
    slots, free = design.slots, design.blueprint.free_slots

    def natural(at):
        values = case.problem.values(at)
        values[slots.partials] = case.naming.correlation(values)
        return values

    def squared(deviations, shape, scale):
        return (stats.invgamma.logpdf(deviations**2, shape, scale=scale) + np.log(deviations)).sum()

    values, steps = natural(point), 1e-6 * np.eye(len(point))
    jacobian = [(natural(point + step) - natural(point - step))[free] / 2e-6 for step in steps]
    total = np.linalg.slogdet(jacobian)[1]
    gamma = values[slots.gamma]
    slab, spike = (stats.norm.pdf(np.log(gamma), *p) for p in (priors.log_gamma, priors.spike))
    total += np.log((0.75 * slab + 0.25 * spike) / gamma)
    total += stats.norm.logpdf(values[slots.positions], 0, priors.item_position).sum()
    total += (priors.correlation - 1) * np.linalg.slogdet(values[slots.partials])[1]
    total += stats.norm.logpdf(values[slots.regression[:, 1:]], *priors.regression).sum()
    total += squared(values[slots.deviations], *priors.sigma_squared)
    for group in slots.groups:
        logs, extras = np.log(values[group.slopes]), values[group.extras]
        total += (stats.norm.logpdf(logs, *priors.log_slope) - logs).sum()
        total += stats.norm.logpdf(values[group.intercepts], *priors.easiness).sum()
        if group.shape.family == "4pl":
            total += stats.beta.logpdf(extras[:, 0], *priors.guessing).sum()
            total += stats.beta.logpdf(extras[:, 1], *priors.upper).sum()
        if group.shape.family == "continuous":
            total += squared(extras, *priors.residual_variance)
    return total
