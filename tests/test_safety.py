"""What a program that embeds the library may rely on."""

import logging
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import lsirm
import numpy as np
import pytest
import xarray as xr
from lsirm._native import core
from lsirm.model import Design

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning", "ignore:The sample is")

QUICK = {"draws": 20, "chains": 2, "starts": 2, "seed": 3}


@pytest.fixture(scope="module")
def data():
    return lsirm.simulate(respondents=80, items=8, seed=1, missing=0.1)[0]


@pytest.fixture(scope="module")
def large():
    """Enough answers that one chain is shared among threads."""
    return lsirm.simulate(respondents=3000, items=24, seed=1)[0]


def assert_same(one, other):
    xr.testing.assert_equal(one.draws, other.draws)
    xr.testing.assert_equal(one.respondent_draws, other.respondent_draws)


def test_the_gil_is_released_while_a_chain_runs(large):
    design, coded = Design.for_data(lsirm.Model(), large)
    chain = core.Chain(design.problem(large), 1, core.Team())
    chain.start(design.start(coded.counts), True)
    ticks = [time.monotonic()]
    with ThreadPoolExecutor(1) as pool:
        one_call = pool.submit(chain.advance, False, True, 30, 1, False)
        while not one_call.done():
            time.sleep(0.001)
            ticks.append(time.monotonic())
        one_call.result()
    assert len(ticks) > 10
    assert max(b - a for a, b in pairwise(ticks)) < (ticks[-1] - ticks[0]) / 2


def test_a_fit_prints_nothing_and_changes_no_global_state(data, capfd):
    def state():
        return (
            dict(os.environ),
            random.getstate(),
            repr(np.random.get_state()),  # noqa: NPY002
            np.geterr(),
            list(warnings.filters),
            list(logging.root.handlers),
            signal.getsignal(signal.SIGINT),
            {thread for thread in threading.enumerate() if thread.name.startswith("lsirm")},
            core.openmp_threads(),
            np.float32(1e-40) * np.float32(0.5),  # denormal numbers are not flushed
        )

    lsirm.fit(data, **QUICK).score(data)  # libraries add warning filters when they are imported
    before = state()
    for method in ("hmc", "metropolis", "mml"):
        lsirm.fit(data, method=method, chains=1, draws=20, threads=3).score(data)
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_concurrent_fits_from_threads_give_the_same_draws(data):
    models = [lsirm.Model(), lsirm.Model(dims=0), lsirm.Model(geometry="manhattan"), lsirm.Model()]

    def fit(model):
        return lsirm.fit(data, model, threads=2, **QUICK)

    with ThreadPoolExecutor(len(models)) as pool:
        together = list(pool.map(fit, models))
    for model, result in zip(models, together, strict=True):
        assert_same(result, fit(model))


@pytest.mark.parametrize("method", ["hmc", "metropolis", "mml"])
def test_a_seed_gives_the_same_draws_at_any_thread_count(data, method):
    one, *others = (lsirm.fit(data, method=method, threads=n, **QUICK) for n in (1, 2, 5))
    for other in others:
        assert_same(one, other)
    assert not one.draws.equals(lsirm.fit(data, method=method, **QUICK | {"seed": 4}).draws)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_within_a_chain_change_nothing_and_survive_a_fork(large):
    settings = {"chains": 1, "draws": 8, "starts": 0, "seed": 3}
    threaded = lsirm.fit(large, threads=2, **settings)
    assert_same(threaded, lsirm.fit(large, threads=1, **settings))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_same(lsirm.fit(large, threads=2, **settings), threaded)
    )
    child.start()
    child.join(120)
    status = child.exitcode
    child.kill()
    assert status == 0


@pytest.mark.parametrize(("method", "delay"), [("hmc", 0.3), ("metropolis", 1.5), ("mml", 0.5)])
def test_ctrl_c_stops_a_fit_within_a_second(method, delay):
    data = lsirm.simulate(respondents=20_000, items=40, seed=1)[0]
    pressed = []

    def press():
        pressed.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    # A shell starts background jobs with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(delay, press)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            lsirm.fit(data, method=method, seed=1, threads=2)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - pressed[0] < 1
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("lsirm")]
