import signal
import subprocess
import sys

import lsirm
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from lsirm.sampling import run
from lsirm.sampling.checkpoint import Checkpoint

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")

SETTINGS = {"draws": 40, "chains": 2, "starts": 2, "seed": 5, "threads": 1}

# Saves after every draw, and is killed halfway through the bytes of its eighth write.
KILLED_WHILE_WRITING = f"""
import io, os, signal, sys
import numpy as np
import lsirm
from lsirm.sampling import checkpoint, run

run._CHUNK_WORK = checkpoint._SHORTEST_PAUSE = checkpoint._WORK_PER_WRITE = 0
writes, savez = [], np.savez

def half_a_write(file, **arrays):
    writes.append(io.BytesIO())
    savez(writes[-1], **arrays)
    content = writes[-1].getvalue()
    if len(writes) < 8:
        return file.write(content)
    file.write(content[: len(content) // 2])
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)

np.savez = half_a_write
data = lsirm.simulate(respondents=70, items=6, seed=1)[0]
lsirm.fit(data, checkpoint=sys.argv[1], **{SETTINGS})
"""


@pytest.fixture(scope="module")
def data():
    return lsirm.simulate(respondents=70, items=6, seed=1)[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


def assert_same(one, other):
    xr.testing.assert_equal(one.draws, other.draws)
    xr.testing.assert_equal(one.respondent_draws, other.respondent_draws)
    # These tests shrink the chunks, in which the running summaries are summed in single precision.
    pd.testing.assert_frame_equal(one.respondents, other.respondents, atol=1e-4)


def interrupt(monkeypatch, after_draws, *arguments, **settings):
    """Runs a fit that saves after each draw, and presses Ctrl-C on the way."""

    def save_or_stop(checkpoint, state):
        checkpoint.save(state)
        if state.filled >= after_draws:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(run, "_CHUNK_WORK", 3e6 * (after_draws > 100))
        patch.setattr(Checkpoint, "save_if_due", save_or_stop)
        with pytest.raises(KeyboardInterrupt):
            lsirm.fit(*arguments, **settings)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_run_killed_during_a_write_resumes_to_the_same_draws(data, path):
    ended = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path], timeout=120)
    assert ended.returncode == -signal.SIGKILL
    assert 0 < Checkpoint(path).state["filled"] < SETTINGS["draws"]
    assert_same(lsirm.fit(data, checkpoint=path, **SETTINGS), lsirm.fit(data, **SETTINGS))


@pytest.mark.parametrize(
    ("model", "changes", "after_draws"),
    [
        (lsirm.Model(), {}, 7),
        (lsirm.Model(), {}, 40),
        (lsirm.Model(gamma="spike_slab"), {"method": "metropolis"}, 7),
        (lsirm.Model(dims=0, slopes="free"), {"memory": 0.005}, 21),
        (lsirm.Model(), {"draws": None, "max_iterations": 700}, 350),
    ],
)
def test_ctrl_c_keeps_the_checkpoint(data, path, monkeypatch, model, changes, after_draws):
    settings = SETTINGS | changes
    whole = lsirm.fit(data, model, **settings)
    interrupt(monkeypatch, after_draws, data, model, checkpoint=path, **settings)
    assert Checkpoint(path).state["filled"] >= after_draws
    monkeypatch.delattr(run.Run, "begin")  # it must resume, and not merely repeat
    assert_same(lsirm.fit(data, model, checkpoint=path, **settings | {"threads": 2}), whole)


def test_a_run_stopped_in_warm_up_keeps_its_seed(data, path, monkeypatch):
    def stop(job):
        raise KeyboardInterrupt

    settings = SETTINGS | {"seed": None}
    with monkeypatch.context() as patch:
        patch.setattr(run.Run, "begin", stop)
        with pytest.raises(KeyboardInterrupt):
            lsirm.fit(data, checkpoint=path, **settings)
    whole = lsirm.fit(data, **settings | {"seed": Checkpoint(path).seed})
    assert_same(lsirm.fit(data, checkpoint=path, **settings), whole)


def test_a_checkpoint_of_other_data_or_settings_is_refused(data, path):
    lsirm.fit(data, checkpoint=path, **SETTINGS)
    saved, flipped = path.read_bytes(), data.to_frame()
    flipped.iloc[3, 3] = 1 - flipped.iloc[3, 3]
    changes = {
        "differs in: data": {"data": flipped},
        "differs in: model": {"model": lsirm.Model(geometry="manhattan")},
        "differs in: seed": {"seed": 6},
        "differs in: chains": {"chains": 3},
        "differs in: method": {"method": "metropolis"},
        "longer run": {"draws": 20},
    }
    for message, change in changes.items():
        with pytest.raises(ValueError, match=message):
            lsirm.fit(**{"data": data, "checkpoint": path, **SETTINGS, **change})
    assert path.read_bytes() == saved


@pytest.mark.parametrize("kept", [0, 0.5, None])
def test_a_file_that_is_no_checkpoint_is_left_alone(data, path, kept):
    lsirm.fit(data, checkpoint=path, **SETTINGS)
    whole = path.read_bytes()
    content = b"id,score\n" if kept is None else whole[: int(kept * len(whole))]
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not an lsirm checkpoint"):
        lsirm.fit(data, checkpoint=path, **SETTINGS)
    assert path.read_bytes() == content


def test_a_finished_run_goes_on_from_its_checkpoint(data, path):
    lsirm.fit(data, checkpoint=path, **SETTINGS)
    longer = SETTINGS | {"draws": 60}
    assert_same(lsirm.fit(data, checkpoint=path, **longer), lsirm.fit(data, **longer))


def test_a_saved_fit_can_be_extended(data, tmp_path):
    short = lsirm.fit(data, **SETTINGS)
    short.save(tmp_path / "fit.nc")
    extended = lsirm.load(tmp_path / "fit.nc").extend(20)
    assert (short.draws.sizes["draw"], extended.draws.sizes["draw"]) == (40, 60)
    assert_same(extended, short.extend(20))
    np.testing.assert_array_equal(extended.draws["gamma"][:, :40], short.draws["gamma"])


def test_a_batch_keeps_a_checkpoint_for_each_data_set(data, tmp_path, monkeypatch):
    first = lsirm.fit_many({"a": data, "b": data}, checkpoint=tmp_path, **SETTINGS)
    monkeypatch.delattr(run.Run, "begin")
    again = lsirm.fit_many({"a": data, "b": data}, checkpoint=tmp_path, **SETTINGS)
    for one, other in zip(first, again, strict=True):
        assert_same(one, other)
