"""`fit_many` against a plain loop with `threads=1`, on many small data sets."""

import argparse
import contextlib
import time
import warnings
from collections.abc import Callable
from typing import Any

import lsirm
import psutil
from harness import Results
from joblib import cpu_count

MOST_CPU_RATIO, MOST_WALL_RATIO = 1.1, 0.6


def cpu_seconds() -> float:
    """Of this process and its workers, whether they still run or have ended."""
    caller, total = psutil.Process(), 0.0
    for process in [caller, *caller.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def timed(call: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    cpu, wall = cpu_seconds(), time.perf_counter()
    result = call()
    return result, {"cpu": cpu_seconds() - cpu, "wall": time.perf_counter() - wall}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--respondents", type=int, default=200)
    parser.add_argument("--items", type=int, default=14)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", lsirm.ConvergenceWarning)
    warnings.simplefilter("ignore", lsirm.DataWarning)
    sets = [
        lsirm.simulate(None, arguments.respondents, arguments.items, seed)[0].to_frame()
        for seed in range(arguments.sets)
    ]
    brief = {"draws": 4, "chains": 1, "starts": 0, "seed": 0}
    lsirm.fit(sets[0], threads=1, **brief)  # this process's imports count for neither side

    # The workers start and import the library here, and then serve the batch.
    _, start_up = timed(lambda: lsirm.fit_many(sets[:1] * cpu_count(), **brief))
    fits, batch = timed(lambda: lsirm.fit_many(sets, seed=1, progress=False))
    seeds = [fit.sampler["seed"] for fit in fits]
    looped, loop = timed(
        lambda: [
            lsirm.fit(data, seed=seed, threads=1, progress=False)
            for data, seed in zip(sets, seeds, strict=True)
        ]
    )
    if not all(one.draws.equals(other.draws) for one, other in zip(fits, looped, strict=True)):
        raise SystemExit("The batch and the loop gave different draws.")

    times = {"loop": loop, "fit_many": batch, "start_up": start_up}
    cpu_ratio = (batch["cpu"] + start_up["cpu"]) / loop["cpu"]
    wall_ratio = batch["wall"] / loop["wall"]
    converged = sum(fit.converged for fit in fits)
    for name, spent in times.items():
        print(f"{name:9} {spent['cpu']:7.1f} CPU s {spent['wall']:7.1f} wall s")
    print(f"CPU time, with start-up: {cpu_ratio:.3f} of the loop's (target {MOST_CPU_RATIO})")
    print(f"Wall time, after start-up: {wall_ratio:.3f} of the loop's (target {MOST_WALL_RATIO})")
    print(f"{converged} of {len(fits)} fits converged")
    results = Results("batches")
    results.update(
        **vars(arguments), **times, cpu_ratio=cpu_ratio, wall_ratio=wall_ratio, converged=converged
    )
    print(f"Wrote {results.path}")


if __name__ == "__main__":
    main()
