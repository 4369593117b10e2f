"""For features.py: all that is done with a finished fit, as jobs that take it."""

import io
import resource
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import lsirm
import numpy as np
import pandas as pd
import xarray as xr
from harness import cpu_timed
from lsirm import analysis, plot

Job = Callable[[lsirm.Fit], Any]


def schools(fit: lsirm.Fit) -> pd.Series:
    return pd.Series(np.arange(len(fit.respondents)) % 4, fit.respondents.index, name="school")


def four(fit: lsirm.Fit) -> analysis.ItemGroups:
    return analysis.item_groups(fit, 4)


def first(fit: lsirm.Fit, count: int) -> list[Any]:
    return list(fit.respondents.index[:count])


def written(write: Callable[[Path], Any]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder) / "file")
        return {"file_mb": path.stat().st_size / 1e6}


ANALYSES: dict[str, Job] = {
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
PLOTS: dict[str, Job] = {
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
SECTIONS: dict[str, dict[str, Job]] = {
    "analyses": ANALYSES,
    "plots": {f"plot.{name}": job for name, job in PLOTS.items()},
    "report": {"report": lambda f: written(f.report)},
    "files": {"save": lambda f: written(f.save)},
}


def import_libraries() -> None:
    """Those that load on first use, so that no job pays for the others."""
    libraries = "h5netcdf", "h5py", "matplotlib.pyplot", "scipy.cluster.hierarchy", "scipy.stats"
    for name in ("lsirm.report", "statsmodels.multivariate.factor_rotation", *libraries):
        import_module(name)
    # xarray imports dask, where that is installed, when it first writes.
    written(lambda path: xr.Dataset({"x": ("y", [1.0])}).to_netcdf(path, engine="h5netcdf"))


def run(job: Job, fit: lsirm.Fit) -> dict[str, float]:
    """A figure costs most when it is drawn, so that is part of its job."""
    from matplotlib import pyplot

    result = job(fit)
    if hasattr(result, "figure"):
        result.figure.savefig(io.BytesIO(), format="png")
        pyplot.close("all")
    return result if isinstance(result, dict) else {}


def run_on_file(section: str, name: str, path: Path) -> dict[str, float]:
    """For a process of its own, whose peak memory includes Python and the loaded fit."""
    import_libraries()
    fit, seconds = cpu_timed(lambda: lsirm.load(path))
    facts: dict[str, float] = {}
    if name != "load":
        facts, seconds = cpu_timed(lambda: run(SECTIONS[section][name], fit))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return {"cpu_seconds": seconds, "peak_mb": peak, **facts}
