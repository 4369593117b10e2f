"""Time and peak memory of `lsirm.read` beside `pandas.read_csv`, on large simulated files.

Every read runs in a fresh process that has already imported its libraries. The readers take
turns, and the least CPU time of each is kept. Needs polars, to write the files quickly.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

TIME_TARGET, MEMORY_TARGET = 1.5, 1.0

# VmHWM, since on Linux a child's ru_maxrss starts from its parent's.
MEASURE = """
import json, sys, time
import charset_normalizer, pandas, scipy.sparse
import lsirm.data

reader, path = sys.argv[1:]
start = time.process_time()
result = pandas.read_csv(path) if reader == "pandas" else lsirm.data.read(path)
seconds = time.process_time() - start
with open("/proc/self/status") as status:
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print(json.dumps({"seconds": seconds, "peak_mb": peak / 1024, "shape": result.shape}))
"""


def tables(scale: float) -> Iterator[tuple[str, Any, tuple[int, int]]]:
    """Each case's name, its table, and the shape that reading it must give."""
    import polars as pl

    rng = np.random.default_rng(1)
    shape = int(1_000_000 * scale), 100
    wide = pl.DataFrame(
        {f"item{i + 1}": rng.integers(0, 2, shape[0], np.int8) for i in range(shape[1])}
    )
    yield "wide", wide, shape
    gaps = [pl.when(pl.Series(rng.random(shape[0]) > 0.2)).then(name) for name in wide.columns]
    yield "wide_with_missing", wide.select(gaps), shape

    # Each respondent answers 50 items of a bank of 1,000, in no particular order.
    respondents, each, bank = int(200_000 * scale), 50, 1_000
    offsets = rng.choice(bank, each, replace=False)
    items = (rng.integers(0, bank, respondents)[:, None] + offsets) % bank
    long = pl.DataFrame(
        {
            "id": np.repeat(np.arange(1, respondents + 1), each),
            "item": items.ravel() + 1,
            "resp": rng.integers(0, 2, items.size, np.int8),
        }
    ).with_columns(item="item" + pl.col("item").cast(pl.String))
    yield "long", long, (respondents, bank)
    yield "long_shuffled", long.sample(fraction=1, shuffle=True, seed=1), (respondents, bank)


def measure(reader: str, path: Path) -> dict[str, Any]:
    command = [sys.executable, "-c", MEASURE, reader, str(path)]
    figures: dict[str, Any] = json.loads(subprocess.check_output(command))
    return figures


def run(scale: float = 1.0, repeats: int = 3) -> dict[str, Any]:
    """Measure every case. `scale` shrinks the files; the targets are for 1."""
    results: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "responses.csv")
        for name, table, shape in tables(scale):
            table.write_csv(path)
            turns = [(measure("pandas", path), measure("lsirm", path)) for _ in range(repeats)]
            if tuple(turns[0][1]["shape"]) != shape:
                raise RuntimeError(f"{name} was read as {turns[0][1]['shape']}, not {shape}")
            pandas, lsirm = (
                {key: round(min(t[side][key] for t in turns), 2) for key in ("seconds", "peak_mb")}
                for side in (0, 1)
            )
            time_ratio = lsirm["seconds"] / pandas["seconds"]
            memory_ratio = lsirm["peak_mb"] / pandas["peak_mb"]
            results[name] = {
                "rows": table.height,
                "pandas": pandas,
                "lsirm": lsirm,
                "time_ratio": round(time_ratio, 2),
                "memory_ratio": round(memory_ratio, 2),
                "met": time_ratio <= TIME_TARGET and memory_ratio <= MEMORY_TARGET,
            }
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full size")
    parser.add_argument("--repeats", type=int, default=3)
    print(json.dumps(run(**vars(parser.parse_args())), indent=2))
