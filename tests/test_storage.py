"""Saved fits come back whole."""

from dataclasses import replace
from pathlib import Path

import h5py
import lsirm
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from lsirm import Model
from lsirm.results.storage import FORMAT
from lsirm.sampling import checkpoint
from scipy.sparse import csr_array

pytestmark = [
    pytest.mark.filterwarnings("ignore::lsirm.DataWarning"),
    pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning"),
]
SAVED = Path(__file__).parent / "saved"


def awkward():
    names = ["<script>", "$x_1$", "=1+1", "a/b", "größe", "007"]
    q = pd.DataFrame(np.repeat(np.eye(2, dtype=int), 3, axis=0), names, ["é/1", "second"])
    families = ["graded", "3pl", "continuous", "nominal", "binary", "partial_credit"]
    model = Model(1, q=q, family=dict(zip(names, families, strict=True)), regress_on=["group"])
    frame = lsirm.simulate(model, 24, seed=1, missing=0.1, categories=3)[0].to_frame()
    frame["a/b"] = frame["a/b"].map({0: "x", 1: "y", 2: "z"})
    frame = frame.assign(group=["p", "q"] * 12).set_axis([f"0{k}" for k in range(24)])
    return replace(lsirm.read(frame, covariates=["group"]), key={"a/b": "y"}), model


def sparse():
    return csr_array(([1.0, 0, 1, 0, 1], ([0, 0, 1, 2, 2], [0, 1, 1, 0, 2]))), Model(dims=0)


def two_level_index():
    frame = lsirm.simulate(respondents=6, items=4, seed=1)[0].to_frame()
    return frame.set_axis(pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]])), Model()


@pytest.mark.parametrize("method", ["hmc", "mml"])
@pytest.mark.parametrize("case", [awkward, sparse, two_level_index])
def test_a_saved_fit_comes_back_whole(case, method, tmp_path):
    data, model = case()
    fit = lsirm.fit(data, model, method, chains=2, draws=8, seed=1)
    fit.save(tmp_path / "fit.nc")
    loaded = lsirm.load(tmp_path / "fit.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]
    assert (loaded.model, str(loaded)) == (fit.model, str(fit))
    for name in ("draws", "respondent_draws", "sample_stats"):
        xr.testing.assert_equal(getattr(loaded, name), getattr(fit, name))
    for name in ("items", "respondents", "diagnostics", "maps"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name))
    pd.testing.assert_frame_equal(loaded.responses.to_frame(), fit.responses.to_frame())
    pd.testing.assert_frame_equal(loaded.score(loaded.responses), fit.score(data))
    if method == "hmc":
        xr.testing.assert_equal(loaded.extend(4).draws, fit.extend(4).draws)


def test_a_failed_save_keeps_the_earlier_file(tmp_path, monkeypatch):
    fit, path = lsirm.load(SAVED / "fit-format-1.nc"), tmp_path / "fit.nc"
    path.write_bytes(b"earlier")

    def fill_the_disk(tree, draft, engine):
        draft.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(xr.DataTree, "to_netcdf", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        fit.save(path)
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"earlier"]


def test_damaged_foreign_and_newer_files_get_a_clear_error(tmp_path):
    path, whole = tmp_path / "fit.nc", (SAVED / "fit-format-1.nc").read_bytes()
    for content in (whole[: len(whole) // 2], b"", b"a,b\n1,0\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a whole fit"):
            lsirm.load(path)
    xr.Dataset({"x": 1}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="not a whole fit"):
        lsirm.load(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file.attrs["lsirm_format"] = 99
    with pytest.raises(ValueError, match="Upgrade"):
        lsirm.load(path)


def test_a_damaged_state_gets_a_clear_error(tmp_path):
    lsirm.load(SAVED / "fit-format-1.nc").save(path := tmp_path / "fit.nc")
    with h5py.File(path, "r+") as file:
        file["state/npz"][-30:] = 0
    with pytest.raises(ValueError, match="not a whole fit"):
        lsirm.load(path)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_fit_of_each_format_opens(version):
    fit = lsirm.load(SAVED / f"fit-format-{version}.nc")
    assert list(fit.items.index) == ["<script>", "$x_1$", "=1+1", "a/b", "größe", "007"]
    assert fit.responses.key == {"a/b": "y"}
    np.testing.assert_allclose(fit.items["easiness"], fit.draws["easiness"].mean(("chain", "draw")))
    assert fit.score(fit.responses).index.equals(fit.respondents.index)
    assert fit.extend(4).draws.sizes["draw"] == 12


@pytest.mark.parametrize("version", range(1, checkpoint.FORMAT + 1))
def test_a_checkpoint_of_each_format_resumes(tmp_path, version):
    earlier, path = lsirm.load(SAVED / f"fit-format-{version}.nc"), tmp_path / "run.npz"
    path.write_bytes((SAVED / f"checkpoint-format-{version}.npz").read_bytes())
    resumed = lsirm.fit(earlier.responses, earlier.model, chains=2, draws=8, checkpoint=path)
    xr.testing.assert_allclose(resumed.draws, earlier.draws, atol=1e-5)
