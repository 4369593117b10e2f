"""Whether the answers are right, over many simulated data sets and seeds. Nothing here is timed.

python bench/accuracy.py spike_slab coverage maps mml model_choice
"""

import argparse
import warnings
from itertools import product
from typing import Any

import lsirm
import numpy as np
from harness import Results, item_distances, read_set
from lsirm import Model


def spike_slab(sets: int = 100) -> dict[str, Any]:
    """How often the inclusion probability is on the right side of a half (200 x 14)."""
    results = {}
    for name, truth in {"rasch": Model(dims=0), "map": Model(gamma=1.7)}.items():
        probabilities = []
        for seed in range(sets):
            data = lsirm.simulate(truth, 200, 14, seed=seed)[0]
            fit = lsirm.fit(data, Model(gamma="spike_slab"), seed=seed, threads=1)
            probabilities.append([fit.inclusion_probability, fit.converged])
        included, converged = np.array(probabilities, float).T
        results[name] = {
            "right": int(((included > 0.5) == (name == "map")).sum()),
            "of": sets,
            "converged": int(converged.sum()),
            "least_median_most": np.quantile(included, [0, 0.5, 1]).tolist(),
        }
    return results


def coverage(sets: int = 1) -> dict[str, float]:
    """The share of new respondents whose ability lies in their 90% interval, after a calibration
    on 1,000 or 4,000 respondents."""
    models = {"map": Model(), "2pl": Model(dims=0, slopes="free"), "graded": Model(family="graded")}
    results = {}
    for (name, model), size in product(models.items(), (1000, 4000)):
        covered = []
        for seed in range(sets):
            data, truth = lsirm.simulate(model, size + 10_000, 30, seed=seed)
            fit = lsirm.fit(
                data.take(np.arange(size)), model, chains=2, draws=100, seed=seed, threads=1
            )
            scores = fit.score(data.take(np.arange(size, len(data))), threads=1)
            ability = truth["ability"].values[size:]
            covered.append((scores["ability_q05"] < ability) & (ability < scores["ability_q95"]))
        results[f"{name}, {size}"] = float(np.mean(covered))
    return results


def maps(sets: int = 10) -> dict[str, Any]:
    """For each seed, how far its map is from the others', and whether it named a close rival.

    The search and warm-up are the default's. Sampling, which follows them, is cut short.
    """
    results = {}
    for name in ("fraction", "tdri", "templin", "pisa2012_us_math"):
        frame, means, deviations, rivals = read_set(name), [], [], []
        for seed in range(sets):
            fit = lsirm.fit(frame, draws=25, seed=seed, threads=1)
            distances = item_distances(fit.draws["item_position"])
            means.append(distances.mean(axis=(0, 1)))
            deviations.append(distances.std(axis=(0, 1)))
            rivals.append("too close to call" in fit.verdict)
        gaps = np.abs(means - np.median(means, axis=0)) / np.median(deviations, axis=0)
        results[name] = {"largest_gap_in_sd": gaps.max(axis=1).round(1).tolist(), "rival": rivals}
        print(name, results[name], flush=True)
    return results


def mml(sets: int = 1) -> dict[str, Any]:
    """The share of easiness values and distances for which "mml" agrees with "hmc"."""
    results = {}
    data = {"npi": read_set("npi"), "simulated": lsirm.simulate(Model(), 20_000, 100, seed=sets)[0]}
    for name, responses in data.items():
        fits = [lsirm.fit(responses, method=m, seed=1, threads=1) for m in ("mml", "hmc")]
        results[name] = {"converged": [fit.converged for fit in fits]}
        for quantity in ("easiness", "distance"):
            quick, full = (
                fit.draws["easiness"].values
                if quantity == "easiness"
                else item_distances(fit.draws["item_position"], 600)
                for fit in fits
            )
            spread = full.std(axis=(0, 1))
            gaps = np.abs(quick.mean(axis=(0, 1)) - full.mean(axis=(0, 1))) / spread
            results[name][quantity] = {
                "within_half_sd": float((gaps < 0.5).mean()),
                "se_within_25_percent": float(
                    (np.abs(quick.std(axis=(0, 1)) / spread - 1) < 0.25).mean()
                ),
            }
    return results


def model_choice(sets: int = 10) -> dict[str, list[str]]:
    """For each true model, the simplest within one standard error of the best (1,000 x 30,
    250 draws for each chain)."""
    models = {"rasch": Model(dims=0), "2pl": Model(dims=0, slopes="free")}
    models |= {f"map{dims}": Model(dims=dims) for dims in (1, 2, 3)}
    results: dict[str, list[str]] = {name: [] for name in models}
    for seed in range(sets):
        for name, truth in models.items():
            data = lsirm.simulate(truth, 1000, 30, seed=seed)[0]
            table = lsirm.compare(data, models, seed=seed, threads=1, draws=250).loc[list(models)]
            results[name].append(str((-table["elpd_diff"] <= table["diff_se"]).idxmax()))
        print(results, flush=True)
    return results


def main() -> None:
    studies = {study.__name__: study for study in (spike_slab, coverage, maps, mml, model_choice)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=studies)
    parser.add_argument("--sets", type=int, help="data sets or seeds for each case")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", lsirm.DataWarning)
    warnings.simplefilter("ignore", lsirm.ConvergenceWarning)
    results = Results("accuracy")
    for name in arguments.studies:
        found = studies[name](*([arguments.sets] if arguments.sets else []))
        print(name, found, flush=True)
        results.update(**{name: found})


if __name__ == "__main__":
    main()
