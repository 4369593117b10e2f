"""Analyses against plain NumPy, and against structure planted in simulated data."""

from dataclasses import replace

import lsirm
import numpy as np
import pandas as pd
import pytest
from lsirm import analysis
from lsirm.analysis import posterior
from scipy import sparse
from scipy.special import expit, ndtri
from scipy.stats import mannwhitneyu, multivariate_normal

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")

QUICK = {"chains": 2, "draws": 100, "starts": 0, "seed": 1, "threads": 1}
CORNERS = np.array([[1.6, 0], [-0.8, 1.4], [-0.8, -1.4]])
PLANTED = {f"G{g + 1}": [f"item{5 * g + k + 1}" for k in range(5)] for g in range(3)}


@pytest.fixture(scope="module")
def simulated():
    return lsirm.simulate(respondents=300, items=15, seed=3, item_position=CORNERS.repeat(5, 0))


@pytest.fixture(scope="module")
def fit(simulated):
    return lsirm.fit(simulated[0], **QUICK)


@pytest.fixture(scope="module")
def rasch(simulated):
    return lsirm.fit(simulated[0], lsirm.Model(dims=0), **QUICK)


@pytest.fixture(scope="module")
def sides(simulated):
    """Respondents who truly stand towards the first group of items, and the rest."""
    return pd.Series(np.where(simulated[1]["respondent_position"][:, 0] > 0, "east", "west"))


def flat(fit, name):
    draws = (fit.draws if name in fit.draws else fit.respondent_draws)[name].values
    return draws.reshape(-1, *draws.shape[2:])


def apart(fit):
    people, items = flat(fit, "respondent_position"), flat(fit, "item_position")
    return np.linalg.norm(people[:, :, None] - items[:, None], axis=-1)


def chances(fit):
    main = flat(fit, "ability")[:, :, None] + flat(fit, "easiness")[:, None]
    return expit(main - flat(fit, "gamma")[:, None, None] * apart(fit))


def test_distances_are_summaries_of_each_draw(fit):
    positions = flat(fit, "item_position")
    draws = np.linalg.norm(positions[:, 0] - positions[:, 1], axis=1)
    row = analysis.item_distances(fit).loc["item1", "item2"]
    np.testing.assert_allclose(row, [draws.mean(), draws.std(), *np.quantile(draws, [0.05, 0.95])])
    assert row["mean"] > np.linalg.norm((positions[:, 0] - positions[:, 1]).mean(axis=0)) + 0.05
    table = analysis.respondent_item_distances(fit)
    np.testing.assert_allclose(table["mean"], apart(fit).mean(axis=0).ravel(), rtol=1e-4)


def test_groups_are_measured_between_their_centres(fit, sides):
    people, items = flat(fit, "respondent_position"), flat(fit, "item_position")
    east, west = (people[:, sides == side].mean(axis=1) for side in ("east", "west"))
    found = analysis.respondent_distances(fit, sides)["mean"].item()
    assert found == pytest.approx(np.linalg.norm(east - west, axis=1).mean(), rel=1e-4)
    found = analysis.respondent_item_distances(fit, sides, PLANTED)["mean"]["west", "G2"]
    expected = np.linalg.norm(west - items[:, 5:10].mean(axis=1), axis=1).mean()
    assert found == pytest.approx(expected, rel=1e-4)


def test_success_probabilities_follow_the_formula(fit, sides):
    expected = chances(fit).mean(axis=0)
    table = analysis.success_probabilities(fit)
    np.testing.assert_allclose(table["mean"], expected.ravel(), atol=1e-4)
    grouped = analysis.success_probabilities(fit, sides, PLANTED)["mean"]
    assert grouped["east", "G3"] == pytest.approx(expected[sides == "east", 10:].mean(), abs=1e-4)


def test_results_do_not_depend_on_the_size_of_blocks(fit, sides, monkeypatch):
    def results():
        return [
            analysis.profiles(fit, PLANTED),
            analysis.favoured_items(fit, sides),
            analysis.success_probabilities(fit, sides),
            analysis.respondent_groups(fit, sides),
            analysis.item_fit(fit).drop(columns="p_value"),
        ]

    whole = results()
    monkeypatch.setattr(posterior, "_NUMBERS_AT_ONCE", 150_000)
    monkeypatch.setattr(posterior, "_PREDICTIONS_AT_ONCE", 1200)
    for pieced, expected in zip(results(), whole, strict=True):
        pd.testing.assert_frame_equal(pieced, expected, atol=1e-4)


def test_few_kept_draws_still_give_full_intervals(fit):
    thin = replace(fit, respondent_draws=fit.respondent_draws.isel(draw=[0]))
    ours, full = (analysis.profiles(f, PLANTED) for f in (thin, fit))
    assert ours["effect_sd"].mean() == pytest.approx(full["effect_sd"].mean(), rel=0.1)
    assert ours["p_worse"].corr(full["p_worse"]) > 0.97


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_regions_hold_their_share_of_draws(fit, level):
    region = analysis.item_regions(fit, level=level).loc["item4"]
    offsets = (flat(fit, "item_position")[:, 3] - region[["x1", "x2"]].to_numpy()) @ [1, 1j]
    turned = offsets * np.exp(-1j * np.radians(region["angle"]))
    inside = np.hypot(turned.real / region["width"], turned.imag / region["height"]) <= 0.5
    assert inside.mean() == pytest.approx(level, abs=0.01)


def test_planted_groups_are_found(fit):
    groups = analysis.item_groups(fit)
    assert groups.members == PLANTED
    assert groups.well_apart
    together = groups.together()
    assert together.loc["item1", "item2"] > 0.9
    assert together.loc["item1", "item6"] < 0.1


def test_cosines_are_between_the_centres_of_each_draw(fit):
    centres = flat(fit, "item_position").reshape(-1, 3, 5, 2).mean(axis=2) @ [1, 1j]
    expected = np.cos(np.angle(centres[:, [0, 0, 1]] / centres[:, [1, 2, 2]])).mean(axis=0)
    table = analysis.cosine_similarity(fit)
    np.testing.assert_allclose(table["mean"], expected)
    assert ((table["mean"] + 0.5).abs() < 3 * table["sd"]).all()


@pytest.mark.parametrize("seed", range(3))
def test_no_groups_are_found_in_rasch_data(seed):
    responses, _ = lsirm.simulate(lsirm.Model(dims=0), 200, 14, seed)
    assert len(analysis.item_groups(lsirm.fit(responses, **QUICK))) == 1


def test_profiles_recover_where_respondents_stand(fit, simulated):
    truth = np.linalg.norm(simulated[1]["respondent_position"].values[:, None] - CORNERS, axis=-1)
    table = analysis.profiles(fit, PLANTED)
    assert (table["nearest"].unstack().to_numpy().argmax(1) == truth.argmin(1)).mean() > 0.65
    excess = truth - truth.mean(axis=1, keepdims=True)
    worse, p_worse = (excess > excess.mean(axis=0)).ravel(), table["p_worse"].to_numpy()
    assert worse[p_worse > 0.9].mean() > 0.85
    assert worse[p_worse < 0.1].mean() < 0.15


def test_items_favour_the_group_that_stands_near_them(fit, sides):
    east = analysis.favoured_items(fit, sides).loc["east"]
    assert set(east.index[:5]) == set(PLANTED["G1"])
    assert east["p_favours"].iloc[:5].min() > 0.95


def test_region_patterns_count_everyone_in_the_box(fit):
    inside = fit.respondents.query("x1 > 0.3 and x2 <= 0").index
    patterns = analysis.region_patterns(fit, x1=(0.3, None), x2=(None, 0))
    counts = patterns.index.get_level_values("respondents")
    np.testing.assert_array_equal(counts @ patterns, fit.responses.to_frame().loc[inside].sum())


def test_rotations_move_items_and_respondents_by_one_matrix(fit):
    for method in ("varimax", "oblimin"):
        frame = analysis.rotate(fit, method)
        for moved, original in ((frame.items, fit.items), (frame.respondents, fit.respondents)):
            expected = original[["x1", "x2"]].to_numpy() @ frame.matrix
            np.testing.assert_allclose(moved[["x1", "x2"]], expected, atol=1e-6)
        orthogonal = np.allclose(frame.matrix @ frame.matrix.T, np.eye(2))
        assert orthogonal == (method == "varimax") == ("display" not in frame.note)


def test_matching_undoes_a_turn_and_a_shift(fit):
    turn, axes = np.array([[0.6, 0.8], [0.8, -0.6]]), ["x1", "x2"]
    items, draws = fit.items.copy(), fit.draws.copy(deep=True)
    items[axes] = items[axes].to_numpy() @ turn + 2
    draws["item_position"].values = draws["item_position"].values @ turn + 2
    matched = analysis.match(fit, replace(fit, items=items, draws=draws))
    np.testing.assert_allclose(matched.items[axes], items[axes], atol=1e-6)
    assert matched.congruence == pytest.approx(1)
    assert matched.gaps["mean"].max() < 1e-5


def test_checks_pass_the_true_model_and_fail_rasch(fit, rasch):
    assert analysis.predictive_checks(fit).passed
    checks = analysis.predictive_checks(rasch)
    assert checks.summary["passed"][["items", "item_pairs"]].tolist() == [True, False]
    assert checks.items["cohens_d"].abs().max() < 0.1


def test_sum_scores_can_fail():
    """Everyone has exactly half right, which independent answers never give."""
    answers = np.random.default_rng(0).permuted(np.tile([0, 1], (200, 5)), axis=1)
    checks = analysis.predictive_checks(lsirm.fit(answers, lsirm.Model(dims=0), **QUICK))
    assert checks.sum_scores.loc[5, ["observed", "flagged"]].tolist() == [200, True]


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_observed_statistics_use_only_the_answers_given(layout):
    responses, _ = lsirm.simulate(lsirm.Model(dims=0), 150, 6, 1, missing=0.3)
    frame = responses.to_frame()
    if layout == "sparse":
        cells = np.nonzero(frame.notna().to_numpy())
        responses = replace(responses, values=sparse.csr_array((responses.values[cells], cells)))
    fit = lsirm.fit(responses, lsirm.Model(dims=0), **QUICK)
    checks = analysis.predictive_checks(fit)
    np.testing.assert_allclose(checks.items["observed"], frame.mean(), rtol=1e-5)
    np.testing.assert_allclose(analysis.sum_scores(fit), frame.sum(axis=1))
    pairs = checks.item_pairs["observed"]
    np.testing.assert_allclose(pairs, frame.corr().stack()[pairs.index], atol=1e-5)


def test_a_noisy_item_and_a_contrary_respondent_misfit():
    easiness = np.linspace(-2.5, 2.5, 20)
    responses, _ = lsirm.simulate(lsirm.Model(dims=0), 300, 20, 1, sigma=1.5, easiness=easiness)
    answers = responses.to_frame()
    answers["item10"] = np.random.default_rng(0).integers(0, 2, 300).astype(np.float32)
    answers.iloc[7] = (easiness < 0).astype(np.float32)
    fit = lsirm.fit(answers, lsirm.Model(dims=0), **QUICK)
    for table, odd in ((analysis.item_fit(fit), "item10"), (analysis.person_fit(fit), 7)):
        assert table["infit"].idxmax() == odd
        assert table["p_value"][odd] < 0.01
        assert table["infit"].median() == pytest.approx(1, abs=0.1)


def test_auc_is_the_mann_whitney_statistic(fit):
    right = np.asarray(fit.responses) == 1
    areas = [mannwhitneyu(p[right], p[~right]).statistic for p in chances(fit)[::4]]
    found = analysis.classification(fit)
    assert found.auc["mean"] == pytest.approx(np.mean(areas) / right.sum() / (~right).sum(), 0.003)
    np.testing.assert_allclose(*found.calibration[["observed", "predicted"]].T.values, atol=0.05)


def test_tetrachoric_correlations_reproduce_their_tables(fit):
    answers, matrix = fit.responses.to_frame(), analysis.tetrachoric(fit)
    for pair in (["item1", "item2"], ["item1", "item8"], ["item7", "item15"]):
        wrong, rho = answers[pair] == 0, matrix.loc[pair[0], pair[1]]
        quadrant = multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf(ndtri(wrong.mean()))
        assert quadrant == pytest.approx(wrong.all(axis=1).mean(), abs=1e-4)
    variances = np.square(analysis.principal_components(fit)).sum()
    np.testing.assert_allclose(variances, np.linalg.eigvalsh(matrix)[:-3:-1])


def test_rasch_estimates_rank_respondents_alike(fit, rasch):
    comparison = analysis.compare_with_rasch(fit, **QUICK)
    np.testing.assert_array_equal(comparison.items["rasch_easiness"], rasch.items["easiness"])
    assert comparison.correlations["ability"] > 0.9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: analysis.item_distances(f, ["item1", "nope"]), "no item 'nope'"),
        (lambda f: analysis.item_distances(f, {"a": ["item1"], "b": ["item1"]}), "several"),
        (lambda f: analysis.respondent_groups(f, "country"), "no covariate 'country'"),
        (lambda f: analysis.respondent_groups(f, [1, 2]), "each of the 300"),
        (lambda f: analysis.respondent_groups(f, pd.Series(1, range(1, 301))), "no respondent"),
        (lambda f: analysis.item_groups(f, 16), "from 1 to 15"),
        (lambda f: analysis.item_regions(f, level=90), "between 0 and 1"),
        (lambda f: analysis.item_regions(f, axes=(1, 3)), "from 1 to 2"),
        (lambda f: analysis.region_patterns(f, x3=(0, 1)), "x1, x2"),
        (lambda f: analysis.respondent_distances(f, [0] * 3000), "limit"),
    ],
)
def test_bad_requests_name_the_cause(fit, call, message):
    with pytest.raises(ValueError, match=message):
        call(fit)


@pytest.mark.parametrize("count", [1, 2, 21, 50])
def test_intervals_are_numpys_quantiles(count):
    draws = np.random.default_rng(1).normal(size=(count, 4))
    draws[0, 1] = np.nan
    expected = np.quantile(draws, [0.05, 0.95], axis=0).T
    np.testing.assert_allclose(posterior.summarise(draws)[["q05", "q95"]], expected, rtol=1e-12)
