"""Time and memory of every analysis and plot at 100,000 x 100, against the default fit's time.

    python bench/analyses.py [FIT.nc CPU_SECONDS]

Without arguments it first makes that fit, which is by far the longest part. Each job runs in a
process of its own; its memory is that process's peak, which includes Python and the loaded fit.
"""

import argparse
import io
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import lsirm
import numpy as np
import pandas as pd
import psutil
from harness import Results, cpu_timed
from lsirm import analysis, plot

RESPONDENTS, ITEMS = 100_000, 100
TIME_SHARE, MEMORY_MB, REPORT_MB = 0.1, 1000, 15


def schools(fit: lsirm.Fit) -> pd.Series:
    return pd.Series(np.arange(len(fit.respondents)) % 4, fit.respondents.index, name="school")


def four(fit: lsirm.Fit) -> analysis.ItemGroups:
    return analysis.item_groups(fit, 4)


def first(fit: lsirm.Fit, count: int) -> list[Any]:
    return list(fit.respondents.index[:count])


def report_megabytes(fit: lsirm.Fit) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return fit.report(Path(folder) / "report.html").stat().st_size / 1e6


ANALYSES: dict[str, Callable[[lsirm.Fit], Any]] = {
    "item_distances": analysis.item_distances,
    "respondent_distances, 1,000": lambda f: analysis.respondent_distances(f, first(f, 1000)),
    "respondent_distances, groups": lambda f: analysis.respondent_distances(f, schools(f)),
    "respondent_item_distances": lambda f: analysis.respondent_item_distances(f, items=four(f)),
    "success_probabilities": lambda f: analysis.success_probabilities(f, items=four(f)),
    "success_probabilities, groups": lambda f: analysis.success_probabilities(f, schools(f)),
    "item_regions": analysis.item_regions,
    "respondent_regions": analysis.respondent_regions,
    "item_groups": lambda f: analysis.item_groups(f).together(),
    "cosine_similarity": lambda f: analysis.cosine_similarity(f, four(f)),
    "profiles": lambda f: analysis.profiles(f, four(f)),
    "respondent_groups": lambda f: analysis.respondent_groups(f, schools(f)),
    "favoured_items": lambda f: analysis.favoured_items(f, schools(f)),
    "region_patterns": lambda f: analysis.region_patterns(f, x1=(0, None)),
    "rotate": analysis.rotate,
    "match": lambda f: analysis.match(f, f),
    "predictive_checks": analysis.predictive_checks,
    "item_fit": analysis.item_fit,
    "person_fit": analysis.person_fit,
    "classification": analysis.classification,
    "compare_with_rasch": lambda f: plot.rasch_comparison(analysis.compare_with_rasch(f)),
    "principal_components": lambda f: plot.loadings(analysis.principal_components(f)),
    "factor_analysis": analysis.factor_analysis,
}
PLOTS: dict[str, Callable[[lsirm.Fit], Any]] = {
    "interaction_map": lambda f: plot.interaction_map(
        f, four(f), colour_by=schools(f), regions=0.9, vectors=True
    ),
    "easiness": plot.easiness,
    "ability_by_score": plot.ability_by_score,
    "log_odds": plot.log_odds,
    "predictive_checks": plot.predictive_checks,
    "item_curves": plot.item_curves,
    "item_fit": plot.item_fit,
    "roc": plot.roc,
    "calibration": plot.calibration,
    "similarity": lambda f: plot.similarity(f, measure="together"),
    "profile": lambda f: plot.profile(f, first(f, 1)[0]),
    "traces": plot.traces,
    "ranks": plot.ranks,
}
JOBS = (
    ANALYSES | {f"plot.{name}": job for name, job in PLOTS.items()} | {"report": report_megabytes}
)


def measure(name: str, path: Path) -> dict[str, float]:
    fit = lsirm.load(path)
    before = psutil.Process().memory_info().rss / 1e6

    def job() -> Any:
        result = JOBS[name](fit)
        if hasattr(result, "figure"):
            result.figure.savefig(io.BytesIO(), format="png")
        return result

    result, seconds = cpu_timed(job)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    found = {"cpu_seconds": seconds, "peak_mb": peak, "loaded_mb": before}
    return found | ({"file_mb": result} if name == "report" else {})


def default_fit(path: Path) -> float:
    responses, _ = lsirm.simulate(respondents=RESPONDENTS, items=ITEMS, seed=1)
    fit, seconds = cpu_timed(lambda: lsirm.fit(responses, seed=1))
    fit.save(path)
    return seconds


def describe(path: Path) -> dict[str, Any]:
    fit = lsirm.load(path)
    return {"method": fit.method, "shape": fit.responses.shape}


def main() -> int:
    parser = argparse.ArgumentParser(description="Times every analysis and plot on a large fit.")
    parser.add_argument("fit", nargs="?", type=Path, help="a saved default fit")
    parser.add_argument("seconds", nargs="?", type=float, help="the CPU seconds that it took")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS), metavar="JOB")
    given = parser.parse_args()
    if given.fit and given.seconds is None:
        parser.error("give the CPU seconds that the fit took")
    results, rows = Results("analyses"), {}
    # This process never holds the fit, because a child's peak memory starts from its parent's.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        path = given.fit or Path(folder) / "fit.nc"
        seconds = given.seconds or pool.submit(default_fit, path).result()
        results.update(fit=pool.submit(describe, path).result() | {"cpu_seconds": seconds})
        for name in given.only:
            row = rows[name] = pool.submit(measure, name, path).result()
            row["share_of_fit"] = row["cpu_seconds"] / seconds
            row["met"] = (
                row["share_of_fit"] <= TIME_SHARE
                and row["peak_mb"] <= MEMORY_MB
                and row.get("file_mb", 0) < REPORT_MB
            )
            results.update(jobs=rows)
            print(
                f"{name:32}{row['cpu_seconds']:7.1f} s{row['share_of_fit']:7.1%}"
                f"{row['peak_mb']:7.0f} MB  {'' if row['met'] else 'MISSED'}",
                flush=True,
            )
    if "report" in rows:
        print(f"The report is {rows['report']['file_mb']:.1f} MB.")
    return 0 if all(row["met"] for row in rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
