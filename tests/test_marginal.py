"""Respondents integrated out: likelihood, scores, anchoring, comparison, mode and best map."""

import lsirm
import numpy as np
import pandas as pd
import pytest
from lsirm import Model
from lsirm.model.naming import Naming
from plain_model import log_likelihood
from scipy import special, stats
from scipy.sparse import csr_array

pytestmark = [
    pytest.mark.filterwarnings("ignore::lsirm.DataWarning"),
    pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning"),
]


def quick(data, model=None, **options):
    return lsirm.fit(data, model, **{"chains": 2, "draws": 100, "seed": 1, "threads": 1} | options)


def at_truth(model, respondents, items, **given):
    data, truth = lsirm.simulate(model, respondents, items, seed=1, **given)
    fit = quick(data, model, chains=1, draws=4, starts=0)
    parameters = {name: truth[name].values for name in fit.draws}
    naming = Naming(fit.design)
    return fit, parameters, naming.arrays(naming.values(parameters))


def by_quadrature(fit, named, row, points):
    dims = fit.model.dims
    axis = np.linspace(-4.5, 4.5, points)
    grid = np.stack(np.meshgrid(*[axis] * (dims + 1)), axis=-1).reshape(-1, dims + 1)
    answers = np.broadcast_to(fit.responses.values[row], (len(grid), len(fit.items)))
    terms = log_likelihood(fit.design, named, answers, grid[:, dims:], grid[:, :dims])
    weights = stats.norm.logpdf(grid).sum(axis=1) + (dims + 1) * np.log(axis[1] - axis[0])
    return special.logsumexp(terms + weights)


ON_A_LINE = np.column_stack([np.linspace(-2, 2, 80), np.zeros(80)])  # every respondent has a mirror


@pytest.mark.parametrize(
    ("model", "items", "given", "points"),
    [
        (Model(), 10, {}, 40),
        (Model(geometry="manhattan", gamma=1.0), 10, {}, 60),
        (Model(geometry="inner_product", gamma=1.0), 10, {}, 40),
        (Model(dims=1), 600, {}, 200),
        (Model(gamma=2.5), 80, {"item_position": ON_A_LINE}, 60),
    ],
    ids=["short", "manhattan", "inner product", "narrow", "two peaks"],
)
def test_matches_brute_force_quadrature(model, items, given, points):
    fit, parameters, named = at_truth(model, 20, items, **given)
    ours = fit.log_likelihood(parameters=parameters, nodes=4096)
    expected = [by_quadrature(fit, named, row, points) for row in range(3)]
    np.testing.assert_allclose(ours[:3], expected, atol=0.03)


def test_fourteen_traits_match_the_closed_form():
    q = pd.DataFrame(np.repeat(np.eye(14, dtype=int), 3, axis=0), columns=list("abcdefghijklmn"))
    fit, parameters, named = at_truth(Model(dims=0, family="continuous", q=q), 40, 42)
    covariance = named["slope"] @ named["trait_correlation"] @ named["slope"].T
    normal = stats.multivariate_normal(
        named["easiness"], covariance + np.diag(named["residual_sd"] ** 2)
    )
    ours = fit.log_likelihood(parameters=parameters, nodes=4096)
    np.testing.assert_allclose(ours, normal.logpdf(fit.responses.values), atol=0.04)


@pytest.fixture(scope="module")
def calibration():
    data, truth = lsirm.simulate(Model(), 4500, 24, seed=2)
    frame = data.to_frame()
    return quick(frame[:1500]), frame[1500:], truth.isel(respondent=slice(1500, None))


def test_score_intervals_cover(calibration):
    fit, new, truth = calibration
    scores, ability = fit.score(new), truth["ability"].values
    assert list(scores.columns) == list(fit.respondents.columns)
    assert scores.index.equals(new.index)
    assert (
        0.88 < ((scores["ability_q05"] < ability) & (ability < scores["ability_q95"])).mean() < 0.92
    )


def test_scores_agree_with_the_sampler(calibration):
    fit = calibration[0]
    gaps = (fit.score(fit.responses) - fit.respondents).abs().mean()
    assert (gaps[["ability", "ability_sd", "x1", "x2"]] < [0.07, 0.05, 0.08, 0.08]).all()


def test_scores_ignore_batching_order_and_form(calibration, monkeypatch):
    fit, new, _ = calibration
    some = new.iloc[:100, 3:20].mask(np.random.default_rng(0).random((100, 17)) < 0.2)
    whole = fit.score(some)
    pd.testing.assert_frame_equal(fit.score(some.iloc[::-1, ::-1])[::-1], whole, atol=1e-4)
    pd.testing.assert_frame_equal(fit.score(some.iloc[[7]]), whole.iloc[[7]], atol=1e-4)
    monkeypatch.setattr("lsirm.results.scoring._ANSWERS_PER_CHUNK", 300)
    pd.testing.assert_frame_equal(fit.score(some), whole, atol=1e-4)
    rows, columns = np.nonzero(some.reindex(columns=new.columns).notna().to_numpy())
    sparse = csr_array((new.to_numpy()[rows, columns], (rows, columns)), (100, 24))
    np.testing.assert_allclose(fit.score(sparse), whole, atol=1e-4)


def test_an_empty_row_scores_as_the_population(calibration):
    fit, new, _ = calibration
    scores = fit.score(new[:2].mask(np.arange(48).reshape(2, 24) < 24)).iloc[0]
    assert scores["answered"] == 0
    assert abs(scores["ability"]) < 0.1
    assert scores["ability_sd"] == pytest.approx(float(fit.draws["sigma"].mean()), rel=0.12)


def test_unknown_items_and_categories_are_named(calibration):
    fit, new, _ = calibration
    with pytest.raises(ValueError, match="no item named 'extra'"):
        fit.score(new.assign(extra=1))
    with pytest.raises(ValueError, match="'item2' has 3 in row 1"):
        fit.score(new.assign(item2=3))


def test_plausible_values_and_predictions(calibration):
    fit, new, _ = calibration
    plausible = fit.plausible_values(new, draws=4, seed=1)["ability"]
    assert plausible.shape == (4, 3000)
    assert plausible.std() == pytest.approx(float(fit.draws["sigma"].mean()), rel=0.1)
    seen, hidden = new.iloc[:500, :18], new.iloc[:500, 18:]
    predicted = fit.predict(seen)[hidden.columns]
    assert abs((predicted - hidden).to_numpy().mean()) < 0.03
    assert np.square(predicted - hidden).mean().sum() < 0.95 * hidden.var().sum()


def test_anchoring_keeps_the_scale_and_the_map():
    data, truth = lsirm.simulate(Model(), 3000, 24, seed=4)
    frame, able = data.to_frame(), truth["ability"].values[1000:] > -0.3
    whole = quick(frame[:1000])
    later = quick(frame[1000:][able].iloc[:, 4:].rename(columns={"item24": "new"}), anchor=whole)
    pd.testing.assert_frame_equal(
        later.items[["x1", "x2"]][:-1], whole.items[["x1", "x2"]][4:-1], atol=1e-5
    )
    columns = ["easiness", "x1", "x2"]
    np.testing.assert_allclose(
        later.items.loc["new", columns], whole.items.loc["item24", columns], atol=0.6
    )
    expected = truth["ability"].values[1000:][able].mean()
    assert later.respondents["ability"].mean() == pytest.approx(expected, abs=0.15)
    with pytest.raises(ValueError, match="share 2 items"):
        quick(frame.iloc[:, :2], anchor=whole)


@pytest.mark.parametrize("true", ["rasch", "map"])
def test_compare_finds_the_true_model(true):
    models = {"rasch": Model(dims=0), "map": Model(dims=1)}
    data = lsirm.simulate(models[true], 300, 12, seed=1, missing=0.1)[0]
    table = lsirm.compare(data, models, seed=1, threads=1, draws=100)
    assert table["elpd"].is_monotonic_decreasing
    assert table["elpd_diff"].iloc[0] == 0
    close = (-table["elpd_diff"] <= table["diff_se"]).loc[list(models)]
    assert close.idxmax() == true
    folded = lsirm.compare(data, {true: models[true]}, folds=3, seed=1, threads=1, draws=100)
    assert folded.loc[true, "estimator"] == "3-fold"
    assert folded.loc[true, "elpd"] == pytest.approx(table.loc[true, "elpd"], abs=20)
    assert 8 < table.loc[true, "p_eff"] < 30


def test_mml_is_close_to_hmc_and_says_what_it_is():
    data = lsirm.simulate(Model(dims=1), 4000, 12, seed=1)[0]
    exact, rough = (
        quick(data, Model(dims=1), draws=400),  # this posterior mixes slowly
        lsirm.fit(data, Model(dims=1), "mml", seed=1),
    )
    assert rough.converged
    assert rough.verdict.startswith("Approximate")
    gaps = (rough.items["easiness"] - exact.items["easiness"]) / exact.items["easiness_sd"]
    assert gaps.abs().median() < 0.5
    assert (rough.items["easiness_sd"] / exact.items["easiness_sd"]).median() == pytest.approx(
        1, abs=0.25
    )
    assert "too small" in lsirm.fit(data.take(np.arange(150)), method="mml", seed=1).verdict


@pytest.mark.parametrize("geometry", ["euclidean", "inner_product"])
def test_mml_does_not_put_gamma_too_high(geometry):
    model = Model(geometry=geometry)
    data = lsirm.simulate(model, 1000, 30, seed=1)[0]
    exact = quick(data, model, draws=200).draws["gamma"]
    rough = lsirm.fit(data, model, "mml", seed=1).draws["gamma"]
    assert abs(rough.mean() - exact.mean()) < 0.8 * exact.std()


def test_the_search_rejects_worse_maps(data_folder):
    fits = [quick(data_folder / "tdri.csv", draws=30, seed=seed) for seed in (1, 2)]
    assert max(len(fit.maps) for fit in fits) > 1
    for fit in fits:
        assert fit.maps["gap"].iloc[0] == 0
        assert (fit.maps["differing_items"][1:] != "").all()
    first, second = (fit.items[["x1", "x2"]].to_numpy() for fit in fits)
    assert np.abs(first - second).max() < 0.6


@pytest.mark.parametrize("settings", [{}, {"markers": True, "marker_means": True}])
def test_anchored_scores_keep_their_unit(settings):
    model = Model(dims=0, family="continuous", **settings)
    frame = 100 * lsirm.simulate(Model(dims=0, family="continuous"), 400, 6, seed=1)[0].to_frame()
    earlier = quick(frame + 5000, model)
    later = quick(frame.rename(columns={"item6": "new"}) + 5100, model, anchor=earlier)
    assert later.items["slope"]["new"] == pytest.approx(1, abs=0.15)
    gain = later.respondents["ability"].mean() - earlier.respondents["ability"].mean()
    assert gain == pytest.approx(100, abs=15)


def test_what_cannot_anchor_score_or_compare_is_refused(calibration):
    fit, new, _ = calibration
    with pytest.raises(ValueError, match="share 0 items"):
        quick((new.iloc[:50, :3] * np.nan).assign(fresh=[0, 1] * 25), anchor=fit)
    with pytest.raises(ValueError, match="keeps the earlier fit's gamma"):
        quick(new, Model(gamma=0.2), anchor=fit)
    with pytest.raises(ValueError, match="is of other data"):
        lsirm.compare(new[:1500], {"earlier": fit})
    recoded = quick(lsirm.read(new[:50], reverse=["item1"]), Model(dims=0), draws=4)
    with pytest.raises(ValueError, match=r"read with reverse=\.\.\."):
        recoded.score(new)
