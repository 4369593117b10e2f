"""Real data, against results of independent software."""

import json

import lsirm
import numpy as np
import pandas as pd
import pytest
from lsirm import Model

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.DataWarning")


@pytest.fixture
def reference(data_folder):
    return lambda name: json.loads((data_folder.parent / "reference" / f"{name}.json").read_text())


def reference_gaps(fit, posterior):
    """The largest gap of a mean, in reference deviations, and of a deviation, as a share."""
    positions = fit.draws["item_position"].values
    first, second = np.triu_indices(positions.shape[2], 1)
    draws = {name: fit.draws[name].values for name in ("gamma", "sigma", "easiness")}
    draws["item_distance"] = np.linalg.norm(
        positions[:, :, first] - positions[:, :, second], axis=-1
    )
    means, deviations = [], []
    for name, sample in draws.items():
        mean, deviation = np.array(posterior[name]["mean"]), np.array(posterior[name]["sd"])
        means.append(np.abs((sample.mean(axis=(0, 1)) - mean) / deviation).max())
        deviations.append(np.abs(sample.std(axis=(0, 1)) / deviation - 1).max())
    return max(means), max(deviations)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("drv", "hmc"),
        ("verbal_aggression_binary", "hmc"),
        ("tdri_complete", "hmc"),
        ("drv", "metropolis"),
        pytest.param("verbal_aggression_binary", "metropolis", marks=pytest.mark.slow),
        pytest.param("tdri_complete", "metropolis", marks=pytest.mark.slow),
    ],
)
def test_the_papers_model_matches_numpyro(name, method, reference, data_folder):
    expected = reference(name)
    frame = pd.read_csv(data_folder / expected["data"])
    frame = frame.dropna() if expected["complete_rows_only"] else frame
    fit = lsirm.fit(frame, method=method, seed=1)
    assert fit.converged
    mean_gap, deviation_gap = reference_gaps(fit, expected["posterior"])
    assert mean_gap < 0.25
    assert deviation_gap < 0.15


@pytest.mark.parametrize(
    ("name", "file", "family"),
    [("mirt_lsat7_2pl", "lsat7.csv", "binary"), ("mirt_bfi_N_graded", "bfi.csv", "graded")],
)
@pytest.mark.parametrize("method", ["hmc", "mml"])
def test_one_trait_matches_mirt(name, file, family, method, reference, data_folder):
    expected = reference(name)
    data = lsirm.read(data_folder / file, items=expected["items"])
    fit = lsirm.fit(data, Model(dims=0, family=family, slopes="free"), method, seed=1)
    assert fit.converged
    means, intercept = (
        fit.draws.mean(("chain", "draw")),
        "intercept" if family == "graded" else "easiness",
    )
    assert (np.abs(means["slope"] - expected["slope"]) < expected["slope_se"]).all()
    assert (
        np.abs(means[intercept].values - expected["intercept"]) < expected["intercept_se"]
    ).all()
    at_mirt = {"slope": expected["slope"], intercept: expected["intercept"]}
    assert fit.log_likelihood(parameters=at_mirt).sum() == pytest.approx(
        expected["loglik"], abs=0.1
    )


def test_factor_analysis_matches_lavaan(reference, data_folder):
    expected = reference("lavaan_holzinger_swineford")
    frame = pd.read_csv(data_folder / "holzinger_swineford.csv")
    traits = ["visual", "textual", "speed"]
    q = pd.DataFrame(np.repeat(np.eye(3, dtype=int), 3, axis=0), frame.columns, traits)
    fit = lsirm.fit(frame, Model(dims=0, family="continuous", q=q), seed=1)
    assert fit.converged
    draws, checked = fit.draws, 0
    for row in expected["estimates"]:
        left, operator, right = row["lhs"], row["op"], row["rhs"]
        if not row["se"]:
            continue
        if operator == "=~":
            sample = draws["slope"].sel(item=right, trait=left)
        elif operator == "~1":
            sample = draws["easiness"].sel(item=left)
        elif left in traits:
            sample = draws["trait_correlation"].sel(trait=left, other_trait=right)
        else:
            sample = draws["residual_sd"].sel(item=left) ** 2
        assert abs(sample.mean() - row["est"]) < row["se"], row
        checked += 1
    assert checked == expected["fit"]["npar"]


def test_ecpe_trait_correlations(data_folder):
    model = Model(dims=0, q=lsirm.read_q(data_folder / "ecpe_qmatrix.csv"))
    fit = lsirm.fit(data_folder / "ecpe.csv", model, seed=1)
    assert fit.converged
    correlations = fit.draws["trait_correlation"].mean(("chain", "draw")).values
    np.testing.assert_allclose(correlations[np.triu_indices(3, 1)], [0.81, 0.83, 0.80], atol=0.04)


@pytest.mark.slow
def test_fourteen_traits_converge(data_folder):
    model = Model(dims=0, q=lsirm.read_q(data_folder / "templin_qmatrix.csv"))
    fit = lsirm.fit(data_folder / "templin.csv", model, seed=1)
    assert fit.converged
    assert "Too few items measure RL.9-10.4, RL.9-10.1, RL.9-10.2, RI.9-10.4:" in fit.verdict


def test_reversed_items_are_named(data_folder):
    items = pd.read_csv(data_folder / "bfi_items.csv", index_col="item")
    model = Model(family="graded", q=pd.get_dummies(items["scale"]))
    with pytest.warns(lsirm.ConvergenceWarning):
        fit = lsirm.fit(
            pd.read_csv(data_folder / "bfi.csv")[:600], model, draws=4, starts=0, seed=1
        )
    named = ", ".join(items.index[items["reversed"] == 1])
    assert f"against the rest of their trait: {named}." in fit.verdict


@pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")
def test_nominal_choices_with_a_map(data_folder):
    data = lsirm.read(data_folder / "sat12_raw.csv", key=data_folder / "sat12_key.csv", score=False)
    fit = lsirm.fit(data, Model(family="nominal"), chains=1, draws=20, starts=0, seed=1)
    right = (data.to_frame() == pd.Series(data.key)).sum(axis=1)
    assert fit.respondents["ability"].corr(right) > 0.7
