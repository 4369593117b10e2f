import os
import warnings

import joblib
import lsirm
import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr
from lsirm.estimation import tasks

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")

QUICK = {"draws": 20, "chains": 2, "starts": 1}


def forms(count):
    return [lsirm.simulate(respondents=60, items=6, seed=k)[0].to_frame() for k in range(count)]


def fit_many(datasets, model=None, **options):
    return lsirm.fit_many(datasets, model, **{"seed": 1, "threads": 1, **QUICK, **options})


def assert_same(fits, others):
    for one, other in zip(fits, others, strict=True):
        xr.testing.assert_equal(one.draws, other.draws)


@pytest.fixture
def fitted(monkeypatch):
    """The names of the data sets that are really fitted in this process."""
    calls, real = [], tasks._fit_one
    monkeypatch.setattr(tasks, "_fit_one", lambda t, n: calls.append(t.name) or real(t, n))
    return calls


def test_fits_come_in_input_order_and_ignore_scheduling():
    data = forms(4)
    data[0] = lsirm.simulate(respondents=900, items=6, seed=0)[0].to_frame()  # finishes last
    fits = fit_many(iter(data), threads=2)
    for fit, frame in zip(fits, data, strict=True):
        np.testing.assert_array_equal(fit.responses, frame)
    assert_same(fits, fit_many(data))
    assert_same([fits[1]], [lsirm.fit(data[1], seed=fits[1].sampler["seed"], **QUICK)])


def test_each_data_set_has_its_own_seed_which_follows_its_name():
    (frame,) = forms(1)
    first, second = fit_many({"a": frame, "b": frame})
    assert not first.draws.equals(second.draws)
    assert_same([second], fit_many({"b": frame}))


def test_a_model_for_each_data_set():
    fits = fit_many(forms(2), [lsirm.Model(dims=0), lsirm.Model(dims=1)])
    assert [fit.model.dims for fit in fits] == [0, 1]


def test_bad_data_sets_are_reported_once_and_lose_nothing(tmp_path):
    data = forms(3)
    data[1].iloc[4, 2] = 9
    with pytest.warns(lsirm.DataWarning, match="2 of 4 data sets could not") as caught:
        fits = fit_many([*data, tmp_path / "absent.csv"])
    assert sum(warning.category is lsirm.DataWarning for warning in caught) == 1
    assert [type(fit) for fit in fits] == [lsirm.Fit, lsirm.FitFailure] * 2
    assert (fits[1].name, fits[1].error, fits[1].converged) == ("1", "ValueError", False)
    assert "'item3' has 9 in row 5" in fits[1].message


def test_cautions_and_unconverged_fits_are_named():
    data = forms(2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit_many({"plain": data[0], "odd": data[1].assign(item1=1)})
    messages = {warning.category: str(warning.message) for warning in caught}
    assert "item1" in messages[lsirm.DataWarning]
    assert "plain, odd did not converge" in messages[lsirm.ConvergenceWarning]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "gibbs"}, "method"),
        ({"drawz": 5}, "no option drawz"),
        ({"seed": -1}, "seed"),
        ({"model": [lsirm.Model()] * 3}, "list of 2"),
        ({"datasets": pd.DataFrame([[0, 1]])}, "use lsirm.fit"),
        ({"datasets": {"a": None, "A": None}}, "same name"),
    ],
)
def test_impossible_settings_are_refused_before_any_fit(arguments, message, fitted):
    with pytest.raises(ValueError, match=message):
        fit_many(**{"datasets": forms(2), **arguments})
    assert not fitted


def test_a_rerun_fits_only_what_is_missing(tmp_path, fitted):
    data = forms(3)
    first = fit_many(data, out=tmp_path)
    (tmp_path / "1.nc").unlink()
    fitted.clear()
    assert_same(first, fit_many(data, out=tmp_path, method="hmc", memory=256.0))
    assert_same(first, fit_many(data, out=tmp_path, seed=None))
    assert fitted == ["1"]


def test_a_result_of_other_data_or_settings_is_not_reused(tmp_path, fitted):
    (frame,) = forms(1)
    (earlier,) = fit_many([frame], out=tmp_path)
    saved, flipped = (tmp_path / "0.nc").read_bytes(), frame.copy()
    flipped.iloc[0, 0] = 1 - flipped.iloc[0, 0]
    changes = [
        ("data", flipped, {}),
        ("data", frame.rename(columns={"item1": "other"}), {}),
        ("data", frame.set_axis([f"p{k}" for k in frame.index]), {}),
        ("model", frame, {"model": lsirm.Model(priors=lsirm.Priors(easiness=(0, 3)))}),
        ("seed", frame, {"seed": 2}),
        ("draws", frame, {"draws": 24}),
        ("anchor", frame, {"anchor": earlier}),
    ]
    for cause, data, options in changes:
        with pytest.raises(ValueError, match=f"differs in: {cause}\\."):
            fit_many([data, frame], out=tmp_path, **options)
    assert fitted == ["0"]
    assert (tmp_path / "0.nc").read_bytes() == saved
    fit_many([flipped], out=tmp_path, overwrite=True)
    np.testing.assert_array_equal(lsirm.load(tmp_path / "0.nc").responses, flipped)


def test_a_fit_from_elsewhere_is_not_reused(tmp_path):
    (frame,) = forms(1)
    lsirm.fit(frame, **QUICK).save(tmp_path / "0.nc")
    with pytest.raises(ValueError, match="not part of a batch"):
        fit_many([frame], out=tmp_path)


def test_names_stay_inside_the_folder(tmp_path):
    out = tmp_path / "out"
    names = ["../up", "a/b", "..", "año 2"]
    fit_many(dict(zip(names, forms(4), strict=True)), lsirm.Model(dims=0), out=out)
    assert [path.parent for path in tmp_path.rglob("*") if path.is_file()] == [out] * 4


@pytest.mark.parametrize(("count", "cores", "each"), [(2, 2, 1), (9, 4, 1), (2, 9, 4), (1, 3, 3)])
def test_cores_are_not_oversubscribed(count, cores, each, monkeypatch):
    shares = set()

    def parallel(jobs, **_):
        def run(calls):
            for _, (task, threads), _ in calls:
                shares.add((jobs, threads))
                yield task.name, None, []

        return run

    monkeypatch.setattr(tasks, "Parallel", parallel)
    fit_many(forms(1) * count, threads=cores)
    assert shares == {(min(count, cores), each)}


def test_a_data_set_that_kills_its_worker_costs_only_itself():
    class Fatal(lsirm.Responses):
        def __reduce__(self):
            return os._exit, (1,)

    data = [lsirm.read(frame) for frame in forms(3)]
    data[1] = Fatal(**vars(data[1]))
    with pytest.warns(lsirm.DataWarning, match="1 of 3"):
        fits = fit_many(data, threads=2)
    assert [type(fit) for fit in fits] == [lsirm.Fit, lsirm.FitFailure, lsirm.Fit]


def test_a_dask_cluster_survives_the_death_of_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    caller, grave = os.getpid(), tmp_path / "killed"

    class KillsOnce(lsirm.Responses):
        def __len__(self):  # a fit asks for this once it is under way
            if os.getpid() != caller and not grave.exists():
                grave.write_text(str(os.getpid()))
                psutil.Process().kill()
            return len(self.respondents)

    data = [lsirm.read(frame) for frame in forms(6)]
    expected = fit_many(data)
    data[3] = KillsOnce(**vars(data[3]))
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path / "dask",
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        workers = client.run(os.getpid).values()
        fits = fit_many(data, threads=None)
    assert int(grave.read_text()) in workers
    assert_same(fits, expected)
