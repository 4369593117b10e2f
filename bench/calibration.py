"""Simulation-based calibration of both samplers. docs/validation.md explains the method."""

import argparse
import sys
import warnings
import zlib
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import lsirm
import numpy as np
import pandas as pd
from calibration_cases import CASES, CATEGORIES, COVARIATES, KEY, RESPONDENTS, Case, item_names
from calibration_quantities import quantities
from calibration_ranks import Outcome, Ranks, pooled
from calibration_truth import Array, State, draw_answers, draw_state
from harness import Results, cpu_timed
from joblib import Parallel, delayed
from lsirm._native import core
from lsirm.data import Responses
from lsirm.model import Design
from lsirm.model.coding import ItemCoding, families_by_item
from lsirm.model.covariates import choose_columns
from lsirm.model.families import FAMILIES
from lsirm.model.markers import apply_markers
from lsirm.model.naming import Naming
from numpy.random import Generator

# Few draws far apart: more would add little power, and correlated ones would bend the ranks.
DRAWS = 9
THIN = {"hmc": 12, "metropolis": 120}
WARM_UP = 3  # in units of the thinning
HOPELESS = -1000  # a mean log likelihood of a respondent that no posterior draw reaches


class Experiment:
    """One case, with categories and units that are set before there are any answers."""

    def __init__(self, case: Case) -> None:
        self.case, items = case, item_names(case.items)
        codings = [_coding(family) for family in families_by_item(items, case.model.family)]
        named = list(zip(items, codings, strict=True))
        self.blank = Responses(
            np.full((RESPONDENTS, case.items), np.nan),
            pd.Index(items),
            pd.RangeIndex(RESPONDENTS),
            categories={item: c.categories for item, c in named if c.categories},
            key={item: c.key for item, c in named if c.key is not None},
            covariates=COVARIATES,
        )
        self.true = Design(
            case.model, items, codings, choose_columns(self.blank, case.model.covariates)
        )
        priors = replace(case.model.priors, **case.sampler_priors)
        self.fitted = replace(self.true, model=replace(case.model, priors=priors))
        self.naming = Naming(self.fitted)

    def replicate(self, method: str, random: Generator) -> State:
        """Each quantity at the truth, and then at the draws."""
        case, truth = self.case, draw_state(self.true, random)
        answers = draw_answers(self.true, truth, random)
        if case.answered:
            counts = random.integers(*case.answered, (RESPONDENTS, 1), endpoint=True)
            answers[random.permuted(np.arange(case.items) >= counts, axis=1)] = np.nan
        sample = self._fit if case.through_fit else self._run_chain
        thin, seed = THIN[method] * case.patience, int(random.integers(2**63))
        draws = sample(replace(self.blank, values=answers), method, thin, seed)
        states = {
            name: np.concatenate([value[None], np.reshape(draws[name], (DRAWS, *value.shape))])
            for name, value in truth.items()
        }
        return quantities(self.true, states, answers)

    def _run_chain(self, responses: Responses, method: str, thin: int, seed: int) -> State:
        """The chain never sees the truth, so it cannot pass by standing still."""
        design, metropolis = self.fitted, method == "metropolis"
        coded = design.encode(responses)
        chain = core.Chain(design.problem(responses, coded), seed, core.Team())
        chain.start(design.start(coded.counts), True)
        chain.burn_in(10, True)
        chain.advance(metropolis, True, WARM_UP, thin, False)
        values, respondents, _ = chain.advance(metropolis, False, DRAWS, thin, True)
        values, origin, unit = apply_markers(design, values)
        positions, traits = np.split(respondents, [design.model.dims], axis=-1)
        draws = self.naming.arrays(values)
        draws["respondent_position"] = positions.astype(np.float64)
        draws["ability"] = origin[:, None] + unit[:, None] * traits
        return draws

    def _fit(self, responses: Responses, method: str, thin: int, seed: int) -> State:
        settings = {"chains": 1, "draws": DRAWS, "thin": thin, "starts": 0, "seed": seed}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lsirm.ConvergenceWarning)
            warnings.simplefilter("ignore", lsirm.DataWarning)
            fit = lsirm.fit(
                responses, self.fitted.model, method, threads=1, progress=False, **settings
            )
        return {str(k): v.values for k, v in {**fit.draws, **fit.respondent_draws}.items()}


def _coding(family: str) -> ItemCoding:
    answers = FAMILIES[family].answers
    count = {"binary": 2, "continuous": 0}.get(answers, CATEGORIES)
    return ItemCoding(family, tuple(range(count)), KEY if answers == "unordered" else None)


def calibrate(name: str, case: Case, method: str, replications: int, seed: int) -> Outcome:
    random = np.random.default_rng([seed, zlib.crc32(f"{name} {method}".encode())])
    experiment, ranks, autocorrelations = Experiment(case), {}, {}
    with np.errstate(all="ignore"):  # an answer's probability can round to 0
        runs = [experiment.replicate(method, random) for _ in range(replications)]
        for quantity in runs[0]:
            truth, draws = np.split(np.array([run[quantity] for run in runs]), [1], axis=1)
            counts = np.bincount((draws < truth).sum(axis=1), minlength=DRAWS + 1)
            ranks[quantity] = Ranks.tested(counts, random)
            autocorrelations[quantity] = _autocorrelation(draws)
    # A chain that runs away once in a hundred fits hardly moves the ranks.
    runaways = sum(not (run["mean log_likelihood"] > HOPELESS).all() for run in runs)
    return Outcome(name, method, ranks, runaways, autocorrelations)


def _autocorrelation(draws: Array) -> float:
    """From von Neumann's ratio, which has no bias for independent draws, however few."""
    variances = np.maximum(draws.var(axis=1, ddof=1), 1e-20)
    return float(1 - np.mean(np.square(np.diff(draws)).mean(axis=1) / (2 * variances)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--methods", nargs="+", choices=THIN, default=list(THIN))
    parser.add_argument("--replications", type=int, default=310)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.replications < 1:
        parser.error("--replications must be at least 1")

    run = partial(calibrate, replications=options.replications, seed=options.seed)
    jobs = [partial(run, name, CASES[name], m) for name in options.cases for m in options.methods]
    count = len(jobs) + len(options.methods)
    results = Results("calibration")
    results.update(options=vars(options), build=lsirm.build_info())
    outcomes: list[Outcome] = []
    rows: list[dict[str, Any]] = []

    def report(outcome: Outcome, seconds: float = 0) -> None:
        verdict = {"passed": outcome.passes(count), "p": outcome.p, "cpu_seconds": seconds}
        rows.append(verdict | asdict(outcome))
        results.update(outcomes=rows)
        print("ok  " if verdict["passed"] else "FAIL", outcome, flush=True)

    parallel = Parallel(options.processes, return_as="generator")
    for outcome, seconds in parallel(delayed(cpu_timed)(job) for job in jobs):
        outcomes.append(outcome)
        report(outcome, seconds)
    for method in options.methods:
        report(pooled(outcomes, method, options.seed))

    failed = sum(not row["passed"] for row in rows)
    overall = min(1.0, count * min(row["p"] for row in rows))
    minutes = sum(row["cpu_seconds"] for row in rows) / 60
    results.update(failed=failed, p=overall)
    print(f"{failed} of {count} failed. Family-wise p {overall:.2g}. {minutes:.1f} CPU minutes.")
    print(results.path)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
