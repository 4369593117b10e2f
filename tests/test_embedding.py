import pickle

import lsirm
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from lsirm import LogDensity, Model
from scipy import optimize, special, stats

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")

QUICK = {"chains": 2, "draws": 20, "threads": 1}
Q = pd.DataFrame(np.repeat(np.eye(2, dtype=int), 3, axis=0), list("abcdef"), ["first", "second"])


@pytest.fixture(scope="module")
def frame():
    return lsirm.simulate(respondents=90, items=6, seed=1, missing=0.1)[0].to_frame()


@pytest.fixture(scope="module")
def fit(frame):
    return lsirm.fit(frame, seed=1, **QUICK)


@pytest.fixture
def transformer():
    pytest.importorskip("sklearn")
    return lsirm.LatentSpaceTransformer(random_state=1, fit_options={"starts": 1}, **QUICK)


def test_the_log_density_is_the_papers_posterior(frame):
    density = LogDensity(frame)

    def by_hand(point):
        p = {name: array.values for name, array in density.parameters(point).items()}
        distance = np.linalg.norm(p["respondent_position"][:, None] - p["item_position"], axis=-1)
        eta = p["ability"][:, None] + p["easiness"] - p["gamma"] * distance
        moved = density.parameters(point + 1e-6)  # each of these depends on one coordinate
        jacobian = (moved["gamma"] - p["gamma"]) * (moved["sigma"] ** 2 - p["sigma"] ** 2)
        parts = [
            np.nansum(special.log_expit((2 * frame.to_numpy(float) - 1) * eta)),
            stats.norm.logpdf(p["ability"] / p["sigma"]).sum(),
            stats.norm.logpdf(p["easiness"], 0, 2).sum(),
            stats.norm.logpdf(p["item_position"]).sum(),
            stats.norm.logpdf(p["respondent_position"]).sum(),
            stats.lognorm.logpdf(p["gamma"], 1, scale=np.exp(0.5)),
            stats.invgamma.logpdf(p["sigma"] ** 2, 1),
            np.log(float(jacobian)),
        ]
        return sum(parts)

    points = np.random.default_rng(0).normal(size=(4, density.size))
    constants = [density(point)[0] - by_hand(point) for point in points]
    assert np.ptp(constants) < 2e-3


@pytest.mark.parametrize(
    "model",
    [
        Model(gamma="spike_slab"),
        Model(dims=0, family="3pl"),
        Model(dims=1, geometry="inner_product", family="graded"),
        Model(family="continuous", q=Q, paths={"second": ["first"]}, regress_on=["age"]),
    ],
    ids=repr,
)
def test_the_gradient_matches_differences(model):
    density = LogDensity(lsirm.simulate(model, 12, 6, seed=1)[0], model)
    point, step = density.initial_point(1), 2e-3
    differences = [
        (density(point + shift)[0] - density(point - shift)[0]) / (2 * step)
        for shift in step * np.eye(density.size)
    ]
    np.testing.assert_allclose(density(point)[1], differences, rtol=5e-3, atol=2e-2)


def test_named_parameters_give_the_likelihood_under_markers_paths_and_covariates():
    settings = {"q": Q, "markers": True, "paths": {"second": ["first"]}, "regress_on": ["age"]}
    model = Model(dims=0, family="continuous", marker_means=True, **settings)
    data = lsirm.simulate(model, 30, 6, seed=1)[0]
    density = LogDensity(data, model)

    def by_hand(point):  # the terms that change with the respondents' scores
        p = density.parameters(point)
        mean = p["ability"].values @ p["slope"].values.T + p["easiness"].values
        likelihood = stats.norm.logpdf(data, mean, p["residual_sd"].values).sum()
        return likelihood - np.square(point[-60:]).sum() / 2

    one, other = density.initial_point(1), density.initial_point(1)
    other[-60:] = np.random.default_rng(2).normal(size=60)
    change = density(one)[0] - density(other)[0]
    assert change == pytest.approx(by_hand(one) - by_hand(other), rel=1e-4)
    assert density.parameters(one)["slope"].sel(item="a", trait="first") == pytest.approx(1)


def test_an_optimiser_recovers_the_easiness():
    data, truth = lsirm.simulate(Model(dims=0), 400, 10, seed=1)
    density = LogDensity(data, Model(dims=0))
    found = optimize.minimize(
        lambda x: tuple(-part for part in density(x)),
        density.initial_point(1),
        jac=True,
        method="L-BFGS-B",
    )
    assert xr.corr(density.parameters(found.x)["easiness"], truth["easiness"]) > 0.95


def test_many_points_take_the_names_of_a_fit(frame, fit):
    density = pickle.loads(pickle.dumps(LogDensity(frame)))
    points = np.random.default_rng(0).normal(size=(2, 3, density.size))
    named = density.parameters(points)
    expected = {**fit.draws, **fit.respondent_draws}
    assert {n: v.dims for n, v in named.items()} == {n: v.dims for n, v in expected.items()}
    xr.testing.assert_allclose(
        named.isel(chain=1, draw=2, drop=True), density.parameters(points[1, 2])
    )


def test_bad_points(frame):
    density = LogDensity(frame)
    with pytest.raises(ValueError, match=f"has {density.size} entries"):
        density(np.zeros(3))
    assert density(np.full(density.size, 1e30))[0] == -np.inf


def test_the_transformer_predicts_in_a_pipeline(transformer):
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline

    data, truth = lsirm.simulate(Model(dims=0), 120, 20, seed=1)
    pipeline = make_pipeline(transformer.set_params(model=Model(dims=0)), LinearRegression())
    scores = cross_val_score(pipeline, np.asarray(data), truth["ability"].values, cv=3)
    assert scores.min() > 0.5


def test_held_out_likelihood_finds_the_map(transformer):
    from sklearn.model_selection import GridSearchCV

    frame = lsirm.simulate(respondents=400, items=12, seed=1, gamma=2.5)[0].to_frame()
    search = GridSearchCV(transformer, {"model": [Model(dims=0), Model()]}, cv=2, refit=False)
    assert search.fit(frame).best_params_ == {"model": Model()}


def test_the_transformer_keeps_scikit_learns_conventions(transformer, frame):
    from sklearn.base import clone
    from sklearn.exceptions import NotFittedError

    with pytest.raises(NotFittedError):
        transformer.transform(frame)
    resampled = frame.sample(frac=1, replace=True, random_state=0)
    table = transformer.set_output(transform="pandas").fit_transform(resampled)
    assert list(table) == ["ability", "x1", "x2"]
    assert table.index.equals(resampled.index)
    for twin in (pickle.loads(pickle.dumps(transformer)), clone(transformer).fit(resampled)):
        pd.testing.assert_frame_equal(twin.transform(resampled), table)
    np.testing.assert_allclose(transformer.transform(resampled[:1]), table[:1], atol=1e-5)
    with pytest.raises(ValueError, match="feature names"):
        transformer.transform(frame.iloc[:, ::-1])


def test_a_fit_pickles(fit, frame):
    expected = fit.score(frame[:5])
    twin = pickle.loads(pickle.dumps(fit))
    assert repr(twin) == repr(fit)
    xr.testing.assert_identical(twin.draws, fit.draws)
    pd.testing.assert_frame_equal(twin.score(frame[:5]), expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_saved_fit_opens_in_arviz(fit, tmp_path):
    arviz = pytest.importorskip("arviz")
    fit.save(tmp_path / "fit.nc")
    opened = arviz.from_netcdf(tmp_path / "fit.nc")
    np.testing.assert_array_equal(opened.posterior["item_position"], fit.draws["item_position"])
    summary = arviz.summary(opened, var_names=["easiness"], round_to=6)
    assert list(summary.index) == [f"easiness[{item}]" for item in fit.items.index]
    np.testing.assert_allclose(summary["mean"].astype(float), fit.items["easiness"], atol=1e-4)
