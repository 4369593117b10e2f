"""Every family and trait structure gets back what was simulated, under both samplers."""

import lsirm
import numpy as np
import pandas as pd
import pytest
from lsirm import Model, Priors

pytestmark = [
    pytest.mark.filterwarnings("ignore::lsirm.DataWarning"),
    pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning"),
]

ITEMS = [f"item{k + 1}" for k in range(12)]
Q = pd.DataFrame(np.repeat(np.eye(3, dtype=int), 4, axis=0), ITEMS, ["a", "b", "c"])
FAMILIES = ["binary", "3pl", "4pl", "graded", "partial_credit", "nominal", "continuous"]
SCORES = {"dims": 0, "family": "continuous", "q": Q}
MODELS = [
    *(Model(dims=0, family=family, slopes="positive") for family in FAMILIES),
    *(
        Model(dims=0, family=f, link=k)
        for f in ("binary", "graded")
        for k in ("probit", "loglog", "cloglog")
    ),
    Model(dims=0, family="partial_credit"),
    Model(dims=0, family=dict(zip(ITEMS, FAMILIES * 2, strict=False)), q=Q),
    Model(**SCORES, products={"item1": ("a", "b"), "item2": ("a", "b")}),
    Model(**SCORES, paths={"b": ["a"], "c": ["a", "b"]}, regress_on={"a": ["age"]}),
    Model(**SCORES, markers=True),
    Model(**SCORES, markers={"a": "item2", "b": "item5"}, marker_means=True, paths={"b": ["a"]}),
    Model(dims=0, family="graded", q=Q, slopes="fixed"),
    *(Model(family=family, dims=1, gamma=1.0) for family in ("graded", "nominal", "continuous")),
    *(Model(family="graded", geometry=g) for g in ("manhattan", "chebyshev", "inner_product")),
]


def standardised_errors(fit, truth):
    errors = []
    for name, draws in fit.draws.drop_vars("item_position", errors="ignore").items():
        mean, spread = draws.values.mean(axis=(0, 1)), draws.values.std(axis=(0, 1))
        varies = spread > 1e-5
        np.testing.assert_allclose(mean[~varies], truth[name].values[~varies], atol=1e-4)
        errors.append(((mean - truth[name].values)[varies] / spread[varies]).ravel())
    return np.concatenate(errors)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_recovers_the_truth(model):
    data, truth = lsirm.simulate(model, 600, 12, seed=5, categories=3, missing=0.05)
    fit = lsirm.fit(data, model, chains=2, draws=100, seed=1, threads=1)
    errors = standardised_errors(fit, truth)
    assert np.abs(errors).max() < 4.5
    assert np.sqrt(np.mean(errors**2)) < 1.8
    trait = model.traits[0]
    ability = truth["ability"].values.reshape(600, -1)[:, 0]
    inside = (fit.respondents[f"{trait}_q05"] < ability) & (
        ability < fit.respondents[f"{trait}_q95"]
    )
    assert 0.82 < inside.mean() < 0.96
    assert np.corrcoef(fit.respondents[trait], ability)[0, 1] > 0.5


@pytest.mark.parametrize("method", ["hmc", "metropolis"])
@pytest.mark.parametrize("geometry", ["euclidean", "inner_product"])
def test_one_answer_leaves_the_prior(method, geometry):
    """With next to no data the posterior is the prior, so a lost Jacobian or term would show."""
    priors = Priors(slab_weight=(3, 1), item_position=0.7, respondent_position=1.3, correlation=2)
    model = Model(1, geometry, "spike_slab", "3pl", q=Q[:8][["a", "b"]], priors=priors)
    answers = np.full((2, 8), np.nan)
    answers[:, :2] = answers[:, 4:6] = [[0, 1], [1, 0]]
    fit = lsirm.fit(answers, model, method, chains=2, draws=2500, thin=2, seed=2, threads=1)
    unanswered = fit.draws.isel(item=[2, 3])
    log_slope = np.log(unanswered["slope"].sel(trait="a"))
    for sample, mean, spread in [
        (unanswered["easiness"], 0, 2),
        (unanswered["item_position"], 0, 0.7),
        (log_slope, 0.5, 1),
        (unanswered["guessing"], 1 / 6, 0.1034),
    ]:
        assert abs(sample.mean() - mean) < 0.12 * spread
        assert sample.std() == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize(
    "model",
    [
        Model(dims=1, gamma="spike_slab"),
        Model(dims=1, family="graded", q=Q[:8][["a", "b"]]),
        Model(dims=0, family="nominal"),
        Model(
            dims=0, family="continuous", q=Q[:8][["a", "b"]], paths={"b": ["a"]}, regress_on=["x"]
        ),
    ],
    ids=repr,
)
def test_the_two_samplers_agree(model):
    data = lsirm.simulate(model, 60, 8, seed=1, categories=3)[0]
    first = lsirm.fit(data, model, chains=2, draws=1000, seed=1, threads=1).draws
    second = lsirm.fit(data, model, "metropolis", 2, 1000, thin=15, seed=1, threads=1).draws
    for name in first.drop_vars("item_position", errors="ignore"):
        ours, theirs = first[name].values, second[name].values
        gaps = np.abs(ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1)))
        assert not (gaps > 0.35 * ours.std(axis=(0, 1)) + 1e-6).any(), name


def test_exploratory_loadings_find_the_simple_structure():
    data, truth = lsirm.simulate(
        Model(**SCORES), 800, seed=2, trait_correlation=0.6 * np.eye(3) + 0.4
    )
    model = Model(dims=0, family="continuous", exploratory=3)
    fit = lsirm.fit(data, model, chains=2, draws=200, seed=1, threads=1)
    loadings = fit.loadings("oblimin").iloc[:, :3].to_numpy()
    order = (truth["slope"].values.T @ loadings).argmax(axis=1)
    np.testing.assert_allclose(loadings[:, order], truth["slope"], atol=0.25)
    np.testing.assert_allclose(
        fit.factor_correlation().to_numpy(), 0.6 * np.eye(3) + 0.4, atol=0.12
    )
    np.testing.assert_allclose(fit.factor_correlation("varimax"), np.eye(3), atol=1e-6)


def test_a_trait_keeps_its_direction_and_a_weak_one_is_named():
    q = Q.assign(lone=[1] + [0] * 11)
    data = lsirm.simulate(Model(**SCORES), 300, seed=1)[0].to_frame()
    data["item5"] *= -1
    fits = [
        lsirm.fit(data, Model(**SCORES | {"q": q}), chains=2, draws=30, seed=s) for s in range(3)
    ]
    for fit in fits:
        assert (fit.draws["slope"].sum("item").mean(("chain", "draw")) > 0).all()
        assert fit.draws["slope"].sel(item="item1", trait="lone").std() < 1e-6
        assert "Too few items measure lone" in fit.verdict
        assert "rest of their trait: item5." in fit.verdict


def test_group_means_are_per_group():
    data, truth = lsirm.simulate(Model(dims=0), 900, 15, seed=1)
    frame = data.to_frame().assign(school=np.where(truth["ability"] > 0, "south", "north"))
    fit = lsirm.fit(frame, Model(dims=0, regress_on="school"), chains=2, draws=100, seed=1)
    gap = fit.draws["regression"].sel(covariate="school[south]").mean()
    assert gap == pytest.approx(2 * np.sqrt(2 / np.pi), abs=0.2)


def test_a_reversed_marker_turns_its_trait_around():
    frame = lsirm.simulate(Model(dims=0, family="graded"), 400, 6, seed=1, sigma=2)[0].to_frame()
    frame["item1"] = 3 - frame["item1"]
    fit = lsirm.fit(frame, Model(dims=0, family="graded", markers=True), draws=50, seed=1)
    np.testing.assert_allclose(fit.extend(10).items["slope"], [1, -1, -1, -1, -1, -1], atol=0.4)
