"""What every benchmark shares: the data folder, the units of speed and the results file."""

import json
import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import ArrayLike, NDArray

CHECKOUT = Path(__file__).resolve().parents[1]
MAX_PAIRS = 600

T = TypeVar("T")


def data_folder() -> Path:
    return Path(os.environ.get("LSIRM_DATA", CHECKOUT.parent / "shared" / "data")).resolve()


def read_set(name: str) -> pd.DataFrame:
    """Read a tidy data set. The suffix `_complete` keeps the rows without a missing response."""
    frame = pd.read_csv(data_folder() / f"{name.removesuffix('_complete')}.csv")
    return frame.dropna(ignore_index=True) if name.endswith("_complete") else frame


def skip(what: str, reason: str) -> str:
    print(f"Skipped {what}: {reason}", flush=True)
    return reason


def cpu_timed(call: Callable[[], T]) -> tuple[T, float]:
    """The call's result and the CPU seconds that it took, over all of this process's threads."""
    start = time.process_time()
    result = call()
    return result, time.process_time() - start


def yardstick() -> float | None:
    """CPU nanoseconds per response of one bare gradient pass on this machine."""
    source = data_folder().parent / "yardstick.cpp"
    if not source.exists():
        skip("the yardstick", f"{source} is absent")
        return None
    flags = ["-std=c++17", "-O3", "-DNDEBUG", "-march=native"]
    eigen = CHECKOUT / "cpp" / "third_party" / "eigen"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "yardstick"
        compiler = os.environ.get("CXX", "c++")
        subprocess.run([compiler, *flags, f"-I{eigen}", source, "-o", program], check=True)
        return float(subprocess.check_output([program]))


def item_distances(position: ArrayLike, max_pairs: int | None = None) -> NDArray[np.float64]:
    """Distances (..., pair) from positions (..., item, dim): all, or a fixed `max_pairs`."""
    points = np.asarray(position, dtype=float)
    pairs = np.transpose(np.triu_indices(points.shape[-2], 1))
    if max_pairs is not None and len(pairs) > max_pairs:
        pairs = np.random.default_rng(0).choice(pairs, max_pairs, replace=False)
    offsets = points[..., pairs[:, 0], :] - points[..., pairs[:, 1], :]
    return np.asarray(np.linalg.norm(offsets, axis=-1))


def mixing(
    gamma: ArrayLike, sigma: ArrayLike, easiness: ArrayLike, item_position: ArrayLike
) -> dict[str, Any]:
    """Worst ESS: the least bulk ESS over gamma, sigma, each easiness and the item distances.

    Arrays are (chain, draw, ...). Distances ignore rotation, so positions need no alignment.
    The R-hat and the means are there to show that two programs sampled the same posterior.
    """
    groups = {
        "gamma": np.atleast_3d(gamma),
        "sigma": np.atleast_3d(sigma),
        "easiness": np.asarray(easiness),
        "distance": item_distances(item_position, MAX_PAIRS),
    }
    axes = {"chain_axis": 0, "draw_axis": 1}
    ess = {
        name: float(array_stats.ess(draws, method="bulk", **axes).min())
        for name, draws in groups.items()
    }
    rhat = [array_stats.rhat(draws, **axes).max() for draws in groups.values()]
    return {
        "worst_ess": float(np.min(list(ess.values()))),
        "worst_rhat": float(np.max(rhat)),
        "least_ess": ess,
        "means": {name: float(draws.mean()) for name, draws in groups.items()},
    }


def hardware() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    features = fields.get("flags", fields.get("Features", "")).split()
    return {
        "processor": fields.get("model name", platform.processor()),
        "vector_units": [unit for unit in ("avx2", "avx512f", "asimd") if unit in features],
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }


class Results:
    """A JSON file in bench/results, replaced at every update so that stopping loses nothing."""

    def __init__(self, name: str) -> None:
        started = datetime.now(UTC)
        self.path = CHECKOUT / "bench" / "results" / f"{name}-{started:%Y%m%d-%H%M%S}.json"
        self.path.parent.mkdir(exist_ok=True)
        self._content: dict[str, Any] = {"started": started.isoformat(), "hardware": hardware()}

    def update(self, **entries: Any) -> None:
        self._content.update(entries)
        draft = self.path.with_suffix(".part")
        draft.write_text(json.dumps(self._content, indent=1) + "\n")
        draft.replace(self.path)
