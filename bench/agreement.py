"""Whether lsirm and independent NumPyro models find the same posterior on real data.

python bench/agreement.py [2pl graded continuous q_matrix]

NumPyro's summaries are kept in bench/results, and reused until its models, data or draws change.
The exit status is 1 if a case disagrees, or if either side has not mixed well enough to tell.
"""

import argparse
import hashlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import lsirm
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from harness import Results, cpu_timed, item_distances, read_set
from lsirm import Model

# In Monte Carlo standard errors. A normal error passes it once in 150,000 times, and all cases
# together make about 2,000 comparisons.
MOST_ERRORS = 4.5
MOST_RHAT = 1.05
OUR_DRAWS = 4000
NUMPYRO_CHAINS = 2
RESPONDENTS = 20  # the first ones are compared
PARAMETERS = ("gamma", "sigma", "slope", "easiness", "intercept", "residual_sd")


@dataclass(frozen=True)
class Case:
    data: str
    model: Model
    reference: str  # a function of agreement_models
    numpyro_draws: int


THREE_FACTORS = pd.DataFrame(
    np.eye(3, dtype=int).repeat(3, axis=0),
    [f"x{k + 1}" for k in range(9)],
    ["visual", "textual", "speed"],
)
CASES = {
    "2pl": Case("verbal_aggression_binary", Model(slopes="positive"), "two_parameter", 3000),
    "graded": Case("verbal_aggression", Model(family="graded"), "graded", 3000),
    # Some abilities have long tails here, which a shorter run misses without knowing it.
    "continuous": Case(
        "holzinger_swineford", Model(family="continuous", slopes="positive"), "continuous", 10_000
    ),
    "q_matrix": Case(
        "holzinger_swineford", Model(family="continuous", q=THREE_FACTORS), "continuous", 3000
    ),
}


def summarise(draws: Mapping[Any, Any]) -> pd.DataFrame:
    """One row for each free quantity that rotation leaves unchanged."""
    groups = {name: np.asarray(draws[name]) for name in PARAMETERS if name in draws}
    if "intercept" in groups:
        groups.pop("easiness", None)  # their mean
    if "trait_correlation" in draws:
        correlation = np.asarray(draws["trait_correlation"])
        groups["trait_correlation"] = correlation[..., *np.triu_indices(correlation.shape[-1], 1)]
    items = np.asarray(draws["item_position"])
    respondents = np.asarray(draws["respondent_position"])[:, :, :RESPONDENTS]
    groups |= {
        "item_distance": item_distances(items),
        "item_radius": np.linalg.norm(items, axis=-1),
        "ability": np.asarray(draws["ability"])[:, :, :RESPONDENTS],
        "distance_to_first_item": np.linalg.norm(respondents - items[:, :, :1], axis=-1),
    }
    rows = {}
    for name, group in groups.items():
        for index in np.ndindex(group.shape[2:]):
            values = group[:, :, *index].astype(float)
            if np.ptp(values) > 0:  # not a slope that the Q-matrix holds at 0
                rows[f"{name}{list(index) or ''}"] = {
                    "mean": values.mean(),
                    "sd": values.std(),
                    "mean_error": float(array_stats.mcse(values, method="mean")),
                    "sd_error": float(array_stats.mcse(values, method="sd")),
                    "rhat": float(array_stats.rhat(values)),
                }
    return pd.DataFrame.from_dict(rows, orient="index")


def numpyro_summary(name: str, frame: pd.DataFrame, fit: lsirm.Fit, folder: Path) -> pd.DataFrame:
    case, source = CASES[name], Path(__file__).with_name("agreement_models.py")
    arguments = {} if case.model.q is None else {"q": case.model.q.to_numpy()}
    settings = (case.reference, case.numpyro_draws, NUMPYRO_CHAINS, arguments, frame.to_csv())
    key = hashlib.sha256(source.read_bytes() + repr(settings).encode()).hexdigest()[:12]
    path = folder / f"numpyro-{name}-{key}.csv"
    if not path.exists():
        import agreement_models

        model = partial(getattr(agreement_models, case.reference), frame.to_numpy().T, **arguments)
        items, respondents = (t[["x1", "x2"]].to_numpy() for t in (fit.items, fit.respondents))
        draws, seconds = cpu_timed(
            lambda: agreement_models.sample(
                model, items, respondents, NUMPYRO_CHAINS, case.numpyro_draws
            )
        )
        print(f"NumPyro took {seconds:.0f} CPU seconds for {name}", flush=True)
        summarise(draws).assign(divergences=draws["diverging"].sum()).to_csv(path)
    return pd.read_csv(path, index_col=0)


def compare(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, Any]:
    if len(unmatched := ours.index.symmetric_difference(theirs.index)):
        raise ValueError(f"Only one side has {', '.join(unmatched)}.")
    found: dict[str, Any] = {"quantities": len(ours)}
    rhats = {"lsirm": ours["rhat"].max(skipna=False), "numpyro": theirs["rhat"].max(skipna=False)}
    agrees = all(rhat <= MOST_RHAT for rhat in rhats.values())
    for moment in ("mean", "sd"):
        gaps = (ours[moment] - theirs[moment]).abs()
        errors = gaps / np.hypot(ours[f"{moment}_error"], theirs[f"{moment}_error"])
        agrees &= bool((errors <= MOST_ERRORS).all())
        found[moment] = {
            "worst": errors.idxmax(),
            "largest_gap_in_errors": round(errors.max(), 2),
            "rms_gap_in_errors": round(np.sqrt((errors**2).mean()), 2).item(),
            "largest_gap_in_sds": round((gaps / theirs["sd"]).max(), 3),
        }
    return found | {
        "gamma": {"lsirm": ours["mean"]["gamma"], "numpyro": theirs["mean"]["gamma"]},
        "largest_rhat": rhats,
        "numpyro_divergences": int(theirs["divergences"].iloc[0]),
        "agrees": agrees,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help="the default is all")
    parser.add_argument("--seed", type=int, default=1, help="of lsirm's side")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no case {', '.join(unknown)}: choose from {', '.join(CASES)}")
    results, failed = Results("agreement"), []
    for name in arguments.cases:
        frame = read_set(CASES[name].data)
        fit = lsirm.fit(frame, CASES[name].model, draws=OUR_DRAWS, seed=arguments.seed, threads=1)
        ours = summarise({**fit.draws, **fit.respondent_draws})
        found = compare(ours, numpyro_summary(name, frame, fit, results.path.parent))
        print(name, pd.json_normalize(found).iloc[0].to_string(), sep="\n", end="\n\n", flush=True)
        results.update(**{name: found})
        if not found["agrees"]:
            failed.append(name)
    if failed:
        sys.exit(f"No agreement on {', '.join(failed)}.")


if __name__ == "__main__":
    main()
