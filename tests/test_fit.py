"""The fit as users meet it: its tables, its stopping rule, its warnings and its errors."""

import lsirm
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from lsirm import Model, Priors
from lsirm._native import core
from lsirm.sampling.monitor import distances

quiet = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")


@pytest.fixture(scope="module")
def simulated():
    return lsirm.simulate(Model(gamma=2.0), 300, 16, seed=3)


@pytest.fixture(scope="module")
def fit(simulated):
    return lsirm.fit(simulated[0], seed=1)


@pytest.fixture
def frame(simulated):
    return simulated[0].to_frame()[:60].copy()


def test_the_default_samples_until_it_has_converged(fit, capsys):
    assert fit.converged
    assert len(fit.diagnostics) == 2 + 16 + 16 * 15 // 2
    for name, limit in {"gamma": 1.01, "sigma": 1.01, "easiness": 1.03}.items():
        draws, axes = fit.draws[name].values, {"chain_axis": 0, "draw_axis": 1}
        assert array_stats.ess(draws, method="bulk", **axes).min() >= 400
        assert array_stats.rhat(draws, **axes).max() <= limit
    assert str(fit).startswith("Converged")
    assert capsys.readouterr() == ("", "")


def test_tables_summarise_the_draws(fit):
    assert list(fit.items.columns) == ["easiness", "easiness_sd", "x1", "x2", "answered"]
    means = fit.respondent_draws.mean(("chain", "draw"))
    np.testing.assert_allclose(fit.respondents["ability"], means["ability"], atol=1e-4)
    np.testing.assert_allclose(
        fit.respondents[["x1", "x2"]], means["respondent_position"], atol=1e-4
    )
    spread = fit.respondent_draws["ability"].std(("chain", "draw"))
    np.testing.assert_allclose(fit.respondents["ability_sd"], spread, atol=1e-4)


@quiet
@pytest.mark.parametrize("geometry", ["euclidean", "manhattan", "chebyshev"])
def test_alignment_keeps_each_draws_likelihood(simulated, geometry):
    data = simulated[0]
    fit = lsirm.fit(data, Model(geometry=geometry), draws=10, seed=1, starts=0)
    items, people = (d.isel(chain=3, draw=9) for d in (fit.draws, fit.respondent_draws))
    apart = distances(
        people["respondent_position"].values[:, None], items["item_position"].values, geometry
    )
    eta = (
        people["ability"].values[:, None] + items["easiness"].values - float(items["gamma"]) * apart
    )
    expected = -np.logaddexp(0, (1 - 2 * data.values) * eta).sum()
    assert float(fit.sample_stats["joint_log_likelihood"][3, 9]) == pytest.approx(
        expected, abs=0.02
    )


def test_chains_and_seeds_share_one_orientation(fit, simulated):
    by_chain = fit.draws["item_position"].mean("draw")
    assert (by_chain.std("chain") < 0.15).all()
    other = lsirm.fit(simulated[0].to_frame().iloc[::-1, ::-1], seed=2)
    assert (fit.items - other.items)[["x1", "x2"]].abs().max().max() < 0.2


def test_the_cap_returns_the_fit_with_a_warning(frame):
    with pytest.warns(lsirm.ConvergenceWarning, match=r"Failing: .*\[item.*fit\.extend"):
        capped = lsirm.fit(frame, max_iterations=30, seed=1)
    assert not capped.converged
    assert capped.draws.sizes["draw"] == 30


@quiet
def test_a_costly_hopeless_run_stops_early_unless_the_cap_was_given(frame, monkeypatch):
    monkeypatch.setattr("lsirm.sampling.run._COSTLY_WORK", 0)
    monkeypatch.setattr("lsirm.sampling.run.ESS_TARGET", 10**6)
    monkeypatch.setattr("lsirm.sampling.monitor.ESS_TARGET", 10**6)
    options = {"model": Model(dims=0), "chains": 1, "seed": 1}
    assert 1000 <= lsirm.fit(frame, **options).sampler["iterations"] < 2000
    assert lsirm.fit(frame, max_iterations=5000, **options).sampler["iterations"] == 5000


@quiet
def test_a_small_budget_thins_respondents_and_keeps_their_summaries(simulated):
    full, thin = (lsirm.fit(simulated[0], draws=200, seed=1, memory=m) for m in (256, 0.2))
    assert thin.respondent_draws.nbytes < 0.25e6
    assert thin.respondent_draws.equals(
        full.respondent_draws.sel(draw=thin.respondent_draws["draw"])
    )
    gaps = (thin.respondents - full.respondents).abs().mean()
    assert gaps[["ability", "ability_sd", "x1"]].max() < 1e-5
    assert gaps[["ability_q05", "ability_q95"]].max() < 0.05


@quiet
def test_metropolis_tunes_or_takes_its_proposals(simulated):
    fit = lsirm.fit(
        simulated[0], method="metropolis", draws=400, proposals={"easiness": 0.05}, seed=1
    )
    assert fit.sampler["proposals"]["easiness"] == pytest.approx(0.05)
    rates = fit.acceptance
    assert rates.pop("easiness") > 0.8
    assert rates.keys() == {"ability", "respondent_position", "gamma", "item_position"}
    assert all(0.24 < rate < 0.36 for rate in rates.values())


@pytest.mark.parametrize("method", ["hmc", "metropolis"])
def test_spike_and_slab_cross_even_a_wide_gap(method):
    """One answer from each respondent says nothing of gamma, so the prior's odds must return."""
    answers = np.where(np.eye(4), [0, 1, 0, 1], np.nan)
    priors = Priors(spike=(-6, 0.1), log_gamma=(-2, 0.1), slab_weight=(7, 3))
    with pytest.warns(lsirm.DataWarning):
        fit = lsirm.fit(answers, Model(gamma="spike_slab", priors=priors), method, seed=1)
    assert 0 < fit.inclusion_probability_mcse < 0.03
    assert fit.inclusion_probability == pytest.approx(0.7, abs=4 * fit.inclusion_probability_mcse)


@pytest.mark.parametrize("gamma", [0.0, 1.7])
def test_spike_and_slab_picks_the_true_model(gamma):
    data = lsirm.simulate(Model(gamma=gamma), 200, 14, seed=1)[0]
    fit = lsirm.fit(data, Model(gamma="spike_slab"), seed=1)
    assert (fit.inclusion_probability > 0.5) == (gamma > 0)


@pytest.mark.parametrize("length", [50, 200, 1001])
def test_batched_diagnostics_match_arviz(length):
    random = np.random.default_rng(length)
    draws = random.normal(size=(6, 4, length))
    for step in range(1, length):
        draws[..., step] += np.array([-0.5, 0, 0.5, 0.9, 0.99, 0.5])[:, None] * draws[..., step - 1]
    draws[5] = draws[5].round()  # ties
    draws[1, 0] *= 3
    ess, rhat = core.convergence(draws)
    np.testing.assert_allclose(ess, array_stats.ess(draws, method="bulk"), rtol=2e-3)
    np.testing.assert_allclose(rhat, array_stats.rhat(draws), rtol=2e-3)


def test_empty_rows_constant_and_unanswered_items_are_kept(frame):
    frame["item1"], frame["item2"], frame.iloc[5] = 1, np.nan, np.nan
    with pytest.warns(lsirm.DataWarning) as caught:
        fit = lsirm.fit(frame, seed=1)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "same answer to item1" in messages
    assert "Nobody answered item2" in messages
    assert fit.respondents["answered"][5] == 0
    assert fit.items.loc["item2", "easiness_sd"] == pytest.approx(2, rel=0.15)
    assert not fit.diagnostics.index.str.contains(r"item2\b").any()


@quiet
def test_categories_keep_their_codes_and_gaps_are_named():
    frame = lsirm.simulate(Model(dims=0, family="graded"), 300, 4, seed=1)[0].to_frame() + 1
    frame["item1"] = frame["item1"].replace(3, 4)
    frame["item2"] = frame["item2"].clip(lower=2)
    with pytest.warns(lsirm.DataWarning, match=r"3 of item1 \(unused\)"):
        fit = lsirm.fit(frame, Model(dims=0, family="graded"), draws=20, seed=1)
    assert fit.draws["category"].values.tolist() == [2, 3, 4]
    assert fit.items["intercept_2"].isna().tolist() == [False, True, False, False]


@quiet
def test_unlinked_groups_are_named(frame):
    frame.iloc[:30, :8] = frame.iloc[30:, 8:] = np.nan
    with pytest.warns(lsirm.DataWarning, match="2 groups that share no respondents"):
        lsirm.fit(frame, Model(dims=0), draws=10, seed=1)


def with_cell(frame, value):
    frame.iloc[4, 2] = value
    return frame


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: with_cell(f, 9), r"'item3' has 9 in row 5.*missing=\[9\]"),
        (lambda f: f + 1, r"'item1' has 2 in row \d.*coded 1/2"),
        (lambda f: f.assign(pupil=np.arange(100, 160)), r"'pupil' has 100 in row 1.*id='pupil'"),
        (lambda f: with_cell(f, np.inf), r"item3.*inf|inf.*item3"),
        (lambda f: f[:0], "no data"),
        (lambda f: f * np.nan, "no data"),
        (lambda f: f.rename(columns={"item2": "item1"}), "item1"),
    ],
)
def test_bad_data_get_one_clear_error(frame, spoil, message):
    with pytest.raises(ValueError, match=message):
        lsirm.fit(spoil(frame))


def test_a_stray_code_does_not_become_a_rating(frame):
    with pytest.raises(ValueError, match=r"'item3' has 9 in row 5.*missing=\[9\]"):
        lsirm.fit(with_cell(frame, 9), Model(family="graded"))


TWO = pd.DataFrame({"a": [1, 1, 0], "b": [0, 1, 1]}, ["x", "y", "z"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dims": 11}, "from 0 to 10"),
        ({"dims": 1.5}, "whole number"),
        ({"geometry": "round"}, "Choose from 'euclidean'"),
        ({"gamma": -1}, "at least 0"),
        ({"gamma": "spike_slab", "dims": 0}, "needs dims"),
        ({"link": "log"}, "no probability where the predictor is above 0"),
        ({"link": "probit", "family": "nominal"}, "binary and graded"),
        ({"family": "2pl"}, "Choose from 'binary'"),
        ({"q": TWO.assign(c=0)}, "trait 'c'"),
        ({"q": TWO, "paths": {"a": "b", "b": "a"}}, "cycle"),
        ({"q": TWO, "paths": {"a": "d"}}, "unknown trait 'd'"),
        ({"q": TWO, "exploratory": 2}, "rules out q"),
    ],
)
def test_impossible_models_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Model(**settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chains": 0}, "chains is 0"),
        ({"draws": -1}, "draws is -1"),
        ({"threads": 0}, "threads is 0"),
        ({"method": "gibbs"}, "Choose from 'hmc'"),
        ({"proposals": {"gamma": 1}}, "method='metropolis'"),
        ({"method": "metropolis", "proposals": {"beta": 1}}, "names beta"),
        ({"draws": 10**9}, r"needs about .* GB.*fewer draws"),
        ({"model": Model(q=TWO)}, "Only the Q-matrix has x, y, z"),
        ({"model": Model(family="nominal")}, "no key"),
        ({"model": Model(regress_on="age")}, "age"),
        ({"model": Model(q=pd.DataFrame({"x1": [1] * 16}))}, "use x1 for another column"),
        ({"model": Model(dims=0, family="nominal", markers=True)}, "cannot be a marker"),
        ({"dims": 1}, "go into lsirm.Model"),
    ],
)
def test_impossible_settings_are_refused(frame, settings, message):
    with pytest.raises(ValueError, match=message):
        lsirm.fit(frame, **settings)


def test_impossible_priors_are_refused():
    with pytest.raises(ValueError, match="positive standard deviation"):
        Priors(easiness=(0, 0))
