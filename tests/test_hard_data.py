"""Degenerate data end in finite results that claim no more than the data say."""

import lsirm
import numpy as np
import pandas as pd
import pytest
from lsirm import Model

pytestmark = [
    pytest.mark.filterwarnings("ignore::lsirm.DataWarning"),
    pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
both_methods = pytest.mark.parametrize("method", ["hmc", "mml"])

HARD = {
    "one respondent": np.array([[1, 0, 1, 1]]),
    "one item": np.array([[1], [0], [1]]),
    "two items": np.array([[1, 0], [0, 1], [1, 1]] * 10),
    "all right": np.ones((20, 5)),
    "guttman": np.tril(np.ones((8, 7)), -1).repeat(5, axis=0),
    "duplicated items": np.tile(np.arange(40)[:, None] % 2, 6),
}
ITEMS = [f"item{k + 1}" for k in range(12)]
Q = pd.DataFrame(np.repeat(np.eye(3, dtype=int), 4, axis=0), ITEMS, ["a", "b", "c"])


def finite_fit(data, method, model=None, chains=2, draws=300):
    fit = lsirm.fit(data, model, method, chains, draws, seed=1, threads=1)
    for table in (fit.items, fit.respondents):
        assert np.isfinite(table.select_dtypes("number").to_numpy()).all()
    assert np.isfinite(fit.draws.to_dataarray()).all()
    return fit


def covered(table, truth):
    return ((table["ability_q05"] < truth) & (truth < table["ability_q95"])).mean()


@pytest.mark.parametrize("method", ["hmc", "metropolis", "mml"])
@pytest.mark.parametrize("name", HARD)
def test_a_short_run_is_finite_and_not_called_good(name, method):
    fit = finite_fit(HARD[name], method, draws=30)
    assert "too small" in fit.verdict or "Not converged" in fit.verdict


@both_methods
def test_one_respondent_leaves_items_almost_as_vague_as_the_prior(method):
    fit = finite_fit(HARD["one respondent"], method)
    assert fit.items["easiness_sd"].between(1.4, 2.3).all()
    assert fit.items["easiness"].idxmin() == "item2"
    assert "rest on the prior" in fit.verdict


@both_methods
def test_two_items_are_said_to_give_no_map(method):
    fit = finite_fit(HARD["two items"], method)
    assert "2.0 answers on average, too few" in fit.verdict
    first, second = fit.items["easiness"]  # the answers are symmetric
    assert first == pytest.approx(second, abs=0.3)
    assert "too few" not in finite_fit(HARD["two items"], method, Model(dims=0), draws=30).verdict


@both_methods
def test_all_answers_right_set_nobody_apart(method):
    fit = finite_fit(HARD["all right"], method)
    assert "same answer to item1, item2, item3, item4, item5" in fit.verdict
    assert (fit.items["easiness"] > 2).all()
    assert (fit.items["easiness_sd"] > 0.8).all()
    assert fit.respondents["ability"].std() < 0.2 * fit.respondents["ability_sd"].mean()


@both_methods
def test_guttman_patterns_keep_their_order(method):
    fit = finite_fit(HARD["guttman"], method)
    assert (np.diff(fit.items["easiness"]) < 0).all()
    by_score = fit.respondents["ability"].groupby(HARD["guttman"].sum(axis=1))
    assert (by_score.max().to_numpy()[:-1] < by_score.min().to_numpy()[1:]).all()
    assert "too few" not in fit.verdict


@both_methods
@pytest.mark.parametrize("family", ["binary", "continuous"])
def test_a_duplicated_item_lies_next_to_its_original(method, family):
    frame = lsirm.simulate(Model(family=family), 150, 8, seed=1)[0].to_frame()
    fit = finite_fit(frame.assign(copy=frame["item1"]), method, Model(family=family))
    items = fit.items
    apart = np.linalg.norm(
        items[["x1", "x2"]] - items.loc["copy", ["x1", "x2"]].astype(float), axis=1
    )
    assert apart[0] < 0.5 * apart[1:-1].min()
    gap = items["easiness"]["copy"] - items["easiness"]["item1"]
    if fit.sampler.get("reached_mode", True):
        assert abs(gap) < 0.5 * items["easiness_sd"]["item1"]
    else:  # an exact copy leaves no residual, and the climb along that ridge may not end
        assert not fit.converged
        assert abs(gap) < items["easiness_sd"]["item1"]


@both_methods
def test_one_answer_in_a_hundred_gives_wide_intervals_that_cover(method):
    easiness = np.random.default_rng(1).normal(0, 2, 200)  # from the prior, which weighs here
    data, truth = lsirm.simulate(Model(), 600, 200, seed=1, missing=0.99, easiness=easiness)
    fit = finite_fit(data, method, draws=150)
    assert "too few to tell a position from an ability" in fit.verdict
    assert ("too small for this approximation" in fit.verdict) == (method == "mml")
    assert covered(fit.respondents, truth["ability"].values) > 0.8
    assert (abs(fit.items["easiness"] - easiness) < 2 * fit.items["easiness_sd"]).mean() > 0.85
    blank = fit.respondents[fit.respondents["answered"] == 0]
    assert len(blank) > 0
    population = float((fit.draws["sigma"] ** 2).mean()) ** 0.5
    assert blank["ability_sd"].mean() == pytest.approx(population, rel=0.15)


@both_methods
@pytest.mark.parametrize("unit", [1e6, 1e-6])
def test_a_common_unit_changes_no_map(method, unit):
    model = Model(family="continuous")
    frame = lsirm.simulate(model, 150, 8, seed=1)[0].to_frame().astype(float)
    plain, scaled = (finite_fit(f, method, model) for f in (frame, (frame + 50) * unit))
    for name in ("gamma", "sigma", "residual_sd", "easiness", "item_position"):
        expected, found = plain.draws[name], scaled.draws[name]
        if name != "item_position":
            found = found / unit - 50 * (name == "easiness")
        gap = found.mean(("chain", "draw")) - expected.mean(("chain", "draw"))
        assert (abs(gap) < 0.5 * expected.std(("chain", "draw"))).all(), name
    gaps = scaled.respondents["ability"] / unit - plain.respondents["ability"]
    assert (gaps.abs() < 0.5 * plain.respondents["ability_sd"]).all()


@pytest.mark.parametrize(("method", "tolerance"), [("hmc", 0.05), ("mml", 0.01)])
def test_a_unit_for_each_item_changes_no_conclusion(method, tolerance):
    model = Model(dims=0, family="continuous", q=Q)
    frame = lsirm.simulate(model, 200, seed=1)[0].to_frame().astype(float)
    units = 10.0 ** np.linspace(-6, 6, 12)
    plain, scaled = (
        finite_fit(f, method, model, chains=4, draws=500) for f in (frame, (frame + 50) * units)
    )
    slopes, easiness = (scaled.items[name] / units for name in ("slope_a", "easiness"))
    np.testing.assert_allclose(slopes, plain.items["slope_a"], atol=tolerance)
    np.testing.assert_allclose(easiness - 50, plain.items["easiness"], atol=tolerance)
    np.testing.assert_allclose(scaled.respondents["b"], plain.respondents["b"], atol=2 * tolerance)
