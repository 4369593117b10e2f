"""The cost of gradients, scoring and large fits, in passes of the yardstick, and their memory.

python bench/scale.py gradients threads growth scoring posterior mml
"""

import argparse
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import lsirm
import numpy as np
import psutil
from harness import Results, cpu_timed, read_set, yardstick
from lsirm import Model, Responses
from lsirm._native import core
from lsirm.data import as_responses
from lsirm.model import Design
from scipy.sparse import csr_array


def simulated(respondents: int, items: int, model: Model | None = None) -> Responses:
    return lsirm.simulate(model, respondents, items, seed=1)[0]


def scattered(respondents: int, bank: int, each: int) -> Responses:
    """Items drawn at random from a bank. The cost of a gradient does not depend on the answers."""
    random = np.random.default_rng(1)
    columns = np.stack([random.choice(bank, each, replace=False) for _ in range(respondents)])
    answers = (random.random(columns.size) < 0.5).astype(np.float32)
    starts = np.arange(respondents + 1) * each
    return as_responses(csr_array((answers, np.sort(columns).ravel(), starts), (respondents, bank)))


def with_peak_memory(call: Callable[[], Any]) -> tuple[Any, float]:
    """The call's result, and the most gigabytes that it held at once."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    result = call()
    done.set()
    return result, (max(*sizes, process.memory_info().rss) - sizes[0]) / 1e9


def gradient_seconds(data: Responses, model: Model, threads: int = 1) -> float:
    """The time of whole trajectories over their gradients, so energies and all else are in it."""
    design, coded = Design.for_data(model, data)
    chain = core.Chain(design.problem(data, coded), 1, core.Team().with_threads(threads))
    chain.start(design.start(coded.counts), True)
    chain.step = 0.16  # 40 gradients a trajectory, as at 100,000 x 100
    # An untuned chain must stay near its start, or its trajectories would diverge and end early.
    chain.point_scales, chain.score_scales = chain.point_scales / 16, chain.score_scales / 16
    times, clock = [], time.process_time if threads == 1 else time.perf_counter
    for _ in range(3):
        before, start = chain.gradients, clock()
        chain.advance(False, False, 1 + 1_000_000 // int(coded.counts.sum()), 1, False)
        times.append((clock() - start) / (chain.gradients - before))
    return min(times)


def gradients(unit: float) -> dict[str, Any]:
    results = {}
    shapes: dict[str, Callable[[], Responses]] = {
        "200,000 x 60 of 5,000": lambda: scattered(200_000, 5000, 60),
        "100,000 x 100": lambda: simulated(100_000, 100),
        "10,000 x 100": lambda: simulated(10_000, 100),
        "100 x 50,000": lambda: simulated(100, 50_000),
        "pisa2012_us_math": lambda: as_responses(read_set("pisa2012_us_math")),
    }
    for name, make in shapes.items():
        data = make()
        seconds, memory = with_peak_memory(lambda data=data: gradient_seconds(data, Model()))
        results[name] = {"passes": seconds / data.answered.sum() / unit, "gigabytes": memory}
    families = [(name, "logit") for name in ("binary", "continuous", "3pl", "4pl", "graded")]
    families += [("binary", "probit"), ("partial_credit", "logit"), ("nominal", "logit")]
    for family, link in families:
        for dims in (0, 2):
            model = Model(dims=dims, family=family, link=link, slopes="positive")
            seconds = gradient_seconds(simulated(5000, 40, model), model)
            results[f"{family}, {link}, dims={dims}"] = {"passes": seconds / 200_000 / unit}
    return results


def threads(unit: float) -> dict[str, float]:
    """How many times as fast two threads are as one."""
    large = simulated(100_000, 100)
    results = {"one chain": gradient_seconds(large, Model()) / gradient_seconds(large, Model(), 2)}
    for name in ("drv", "tdri_complete"):
        fit, seconds = lsirm.fit(read_set(name), draws=4, seed=1), {}
        for count in (1, 2, 1, 2):
            start = time.perf_counter()
            fit.extend(1000, threads=count)
            seconds[count] = min(seconds.get(count, np.inf), time.perf_counter() - start)
        results[f"four chains, {name}"] = seconds[1] / seconds[2]
    return results


def growth(unit: float) -> dict[str, float]:
    """What ten times the respondents cost, as multiples: a gradient, and a short fit's memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        small, large = fresh.map(gradient_and_memory, (10_000, 100_000))
    return {"gradient": large[0] / small[0], "memory": large[1] / small[1], "gigabytes": large[1]}


def gradient_and_memory(respondents: int) -> tuple[float, float]:
    data, brief = simulated(respondents, 100), {"draws": 10, "starts": 0, "seed": 1}
    with warnings.catch_warnings(action="ignore"):
        lsirm.fit(simulated(100, 10), **brief)  # so that imports do not count
        memory = with_peak_memory(lambda: lsirm.fit(data, **brief))[1]
    return gradient_seconds(data, Model()), memory


def scoring(unit: float) -> dict[str, float]:
    results = {}
    for items in (30, 100):
        data = simulated(22_000, items)
        fit = lsirm.fit(data.take(np.arange(2000)), method="mml", seed=1)
        new = data.take(np.arange(2000, 22_000))
        seconds = cpu_timed(lambda fit=fit, new=new: fit.score(new, threads=1))[1]
        results[f"passes, 20,000 x {items}"] = seconds / new.answered.sum() / unit
    return results


def large_fit(respondents: int, method: str, unit: float, save: str | None) -> dict[str, Any]:
    data = simulated(respondents, 100)
    (fit, seconds), memory = with_peak_memory(
        lambda: cpu_timed(lambda: lsirm.fit(data, method=method, seed=1))
    )
    if save:
        fit.save(save)
    passes = seconds / (respondents * 100) / unit
    figures = {"cpu_seconds": seconds, "passes": passes, "gigabytes": memory}
    return figures | {"sampler": fit.sampler, "verdict": fit.verdict}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = ["gradients", "threads", "growth", "scoring", "posterior", "mml"]
    parser.add_argument("parts", nargs="+", choices=choices)
    parser.add_argument("--save", help="where to keep the large fit, for features.py --saved")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", lsirm.ConvergenceWarning)
    if (nanoseconds := yardstick()) is None:
        return
    parts: dict[str, Callable[[float], Any]] = {
        p.__name__: p for p in (gradients, threads, growth, scoring)
    }
    parts["posterior"] = lambda unit: large_fit(100_000, "hmc", unit, arguments.save)
    parts["mml"] = lambda unit: large_fit(1_000_000, "mml", unit, None)
    results = Results("scale")
    results.update(yardstick_ns=nanoseconds, build=lsirm.build_info())
    for name in arguments.parts:
        found = parts[name](nanoseconds * 1e-9)
        print(name, found, flush=True)
        results.update(**{name: found})


if __name__ == "__main__":
    main()
