"""Time lsirm beside the peers that are installed, and write the figures to bench/results.

  samplers  worst ESS per CPU second against NumPyro and lsirm12pl; the cost of a sweep
  mirt      a full posterior, or the marginal mode, against the faster mirt's point estimates
  mlsirm    the marginal mode against fast-mlsirm, in time and in error, on simulated data

Every ratio says how many times better lsirm is. Settings, as environment variables:

  LSIRM_DATA           the data folder (../shared/data)
  LSIRM_RSCRIPT        an Rscript with lsirm12pl and jsonlite (Rscript)
  LSIRM_MIRT_RSCRIPT   an Rscript with mirt and jsonlite (Rscript)
  LSIRM_MLSIRM_PYTHON  a Python with fast-mlsirm (this one)
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import Any

import harness
import numpy as np
import pandas as pd
from peers import LSIRM, PEERS

BENCHMARKS = ["samplers", "mirt", "mlsirm"]
SAMPLER_SETS = [
    "drv",
    "tdri_complete",
    "verbal_aggression_binary",
    "spm_ls",
    "ecpe",
    "abortion_gss2018",
]
MIRT_SETS = ["ecpe", "bfi", "npi"]
SEEDS = [1, 2, 3]
CHAINS = 4

Figures = dict[str, Any]


@dataclass
class Run:
    """One timed call. `name` is a peer's, or starts with "lsirm "."""

    benchmark: str
    data: str
    name: str
    responses: pd.DataFrame
    settings: dict[str, Any]
    truth: dict[str, Any] | None = None
    time_limit: float | None = None

    @property
    def is_ours(self) -> bool:
        return self.name not in PEERS


def sampler_runs(data: str, shorten: int) -> Iterator[Run]:
    responses = harness.read_set(data)

    def run(name: str, seed: int = 1, **settings: Any) -> Run:
        return Run("samplers", data, name, responses, {"chains": CHAINS, "seed": seed} | settings)

    draws = 1000 // shorten
    yield run("numpyro", warmup=draws, draws=draws)
    yield run("lsirm12pl", iterations=15_000 // shorten, burn_in=2500 // shorten, sweeps=draws)
    for seed in SEEDS:
        yield run(f"lsirm seed {seed}", seed, draws=draws, returns="draws")
    yield run("lsirm metropolis short", method="metropolis", draws=draws)
    yield run("lsirm metropolis long", method="metropolis", draws=5 * draws)
    if data == "drv":
        for seed in SEEDS:
            yield run(f"lsirm default {seed}", seed)


def mirt_syntax(q: pd.DataFrame) -> str:
    """A Q-matrix with correlated traits, in the model syntax that both mirt packages read."""
    lines = [f"{trait} = {', '.join(map(str, np.flatnonzero(q[trait]) + 1))}" for trait in q]
    return "\n".join([*lines, f"COV = {'*'.join(q.columns)}"])


def mirt_runs(data: str, time_limit: float) -> Iterator[Run]:
    responses = harness.read_set(data)
    family = "graded" if data == "bfi" else "binary"

    def peer(name: str, **settings: Any) -> Run:
        return Run("mirt", data, name, responses, {"family": family} | settings, None, time_limit)

    def ours(method: str, **model: Any) -> Iterator[Run]:
        for seed in SEEDS:
            settings = {"model": {"dims": 0} | model, "method": method, "seed": seed}
            yield Run("mirt", data, f"lsirm seed {seed}", responses, settings)

    if data == "npi":
        yield peer("mirt-r", syntax=f"F = 1-{responses.shape[1]}", method="EM")
        yield peer("mirt-python", accelerate="squarem")
        yield from ours("mml", slopes="free")
        return

    if data == "bfi":
        items = harness.read_set("bfi_items").set_index("item")
        q = pd.get_dummies(items["scale"], dtype=int)
        # Reversed for every program, so that none has to find negative slopes from its start.
        reverse = items.index[items["reversed"] == 1]
        responses[reverse] = 7 - responses[reverse]
    else:
        q = harness.read_set(f"{data}_qmatrix").set_index("item")
    syntax = mirt_syntax(q.loc[responses.columns])
    # From three traits on, R's mirt recommends a stochastic method. The Python package fits a
    # Q-matrix only by EM, so it gets R's grid, far smaller than its own 21 nodes a trait.
    yield peer("mirt-r", syntax=syntax, method="MHRM")
    yield peer("mirt-python", spec=syntax, n_quadpts={3: 15, 5: 7}[q.shape[1]])
    yield from ours("hmc", family=family, q=q.to_dict())


def mlsirm_runs(respondents: int, items: int = 100, gamma: float = 1.5) -> Iterator[Run]:
    # Simulated here, so that the data owe nothing to either program.
    rng = np.random.default_rng(1)
    easiness = rng.normal(1.7 * gamma, 1, items)
    position = rng.normal(size=(items, 2))
    distance = np.linalg.norm(rng.normal(size=(respondents, 1, 2)) - position, axis=-1)
    eta = rng.normal(size=(respondents, 1)) + easiness - gamma * distance
    responses = pd.DataFrame(rng.logistic(size=eta.shape) < eta, dtype=int).add_prefix("item")
    truth = {"easiness": easiness, "item_position": position}
    data = f"simulated {respondents} x {items}"
    yield Run("mlsirm", data, "fast-mlsirm", responses, {}, truth)
    for seed in SEEDS:
        settings = {"method": "mml", "seed": seed, "returns": "estimates"}
        yield Run("mlsirm", data, f"lsirm seed {seed}", responses, settings, truth)


def measure(run: Run) -> Figures:
    try:
        if run.is_ours:
            defaults = {"items": list(run.responses.columns), "model": {}}
            figures = LSIRM.fit(run.responses, defaults | run.settings)
        else:
            figures = PEERS[run.name].fit(run.responses, run.settings, run.time_limit)
    except subprocess.TimeoutExpired:
        return {"stopped_after_seconds": run.time_limit}
    except subprocess.CalledProcessError as error:  # its own message is on the terminal
        return {"failed": f"exit status {error.returncode}"}

    if "draws" in figures:
        figures |= harness.mixing(**figures.pop("draws"))
        figures["ess_per_second"] = figures["worst_ess"] / figures["cpu_seconds"]
    if run.truth is not None:
        found, true = figures.pop("estimates"), run.truth
        distances = [harness.item_distances(x["item_position"]) for x in (found, true)]
        errors = {
            "easiness_rmse": found["easiness"] - true["easiness"],
            "distance_rmse": distances[0] - distances[1],
        }
        figures |= {name: float(np.sqrt(np.mean(error**2))) for name, error in errors.items()}
    return figures


def ratios(measured: dict[str, Figures]) -> Iterator[tuple[str, float]]:
    """lsirm's advantage on one data set, from the runs that ended, as medians over its seeds."""
    done = {name: figures for name, figures in measured.items() if "cpu_seconds" in figures}
    peers = {name: figures for name, figures in done.items() if name in PEERS}
    seeds = [figures for name, figures in done.items() if name.startswith("lsirm seed")]
    if not seeds:
        return

    def ours(figure: str, runs: list[Figures] = seeds) -> float:
        return float(median(run[figure] for run in runs))

    for name, peer in peers.items():
        if "ess_per_second" in peer:
            advantage = ours("ess_per_second") / peer["ess_per_second"]
            yield f"worst ESS per second, {name}", advantage
            if "compile_seconds" in peer:
                sampling_share = 1 - peer["compile_seconds"] / peer["cpu_seconds"]
                yield f"worst ESS per second, {name} once compiled", advantage * sampling_share
        for error in ("easiness_rmse", "distance_rmse"):
            if error in peer:
                yield f"{error}, {name}", peer[error] / ours(error)

    # A time to an answer counts only where there is an answer.
    times = [peer["cpu_seconds"] for peer in peers.values() if peer.get("converged")]
    if times and all(run["converged"] for run in seeds):
        yield "time, fastest converged peer", min(times) / ours("cpu_seconds")

    if peer := peers.get("lsirm12pl", {}):
        short, long = done.get("lsirm metropolis short"), done.get("lsirm metropolis long")
        if short and long:
            seconds, sweeps = (long[key] - short[key] for key in ("cpu_seconds", "kept_draws"))
            yield "sweep, lsirm12pl", peer["sweep_seconds"] / (seconds / sweeps)
        defaults = [figures for name, figures in done.items() if name.startswith("lsirm default")]
        if defaults and all(run["converged"] for run in defaults):
            chain = median(peer["chain_seconds"])
            yield "default fit, one lsirm12pl chain", chain / ours("cpu_seconds", defaults)


def summarise(measured: dict[str, dict[str, dict[str, Figures]]]) -> dict[str, dict[str, float]]:
    """Each ratio by data set, with the geometric mean of those of worst ESS."""
    table: dict[str, dict[str, float]] = {}
    for benchmark, sets in measured.items():
        for data, runs in sets.items():
            for name, ratio in ratios(runs):
                table.setdefault(f"{benchmark}: {name}", {})[data] = ratio
    for name, row in table.items():
        if "worst ESS" in name and len(row) > 1:
            row["geometric mean"] = geometric_mean(row.values())
    return table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("benchmarks", nargs="+", choices=BENCHMARKS)
    add("--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="no name: lsirm only")
    add("--sets", nargs="+", choices=SAMPLER_SETS, default=SAMPLER_SETS, help="for samplers")
    add("--mirt-sets", nargs="+", choices=MIRT_SETS, default=MIRT_SETS)
    add("--mirt-limit", type=float, default=600, help="seconds after which a mirt is stopped")
    add("--seeds", type=int, choices=SEEDS, default=SEEDS[-1], help="how many for lsirm")
    add("--shorten", type=int, choices=[1, 5, 20], default=1, help="divides samplers and mlsirm")
    return parser.parse_args()


def plan(arguments: argparse.Namespace, skipped: dict[str, str]) -> list[Run]:
    runs: list[Run] = []
    for benchmark in dict.fromkeys(arguments.benchmarks):
        if benchmark == "mlsirm":
            runs += mlsirm_runs(20_000 // arguments.shorten)
        elif not harness.data_folder().is_dir():
            skipped[benchmark] = harness.skip(benchmark, f"no data in {harness.data_folder()}")
        elif benchmark == "samplers":
            runs += (x for data in arguments.sets for x in sampler_runs(data, arguments.shorten))
        else:
            runs += (
                x for data in arguments.mirt_sets for x in mirt_runs(data, arguments.mirt_limit)
            )
    runs = [run for run in runs if run.settings.get("seed", 1) <= arguments.seeds]
    return sorted(runs, key=lambda run: run.is_ours)


def main() -> int:
    arguments = parse_arguments()
    skipped: dict[str, str] = {}
    runs = plan(arguments, skipped)
    versions = {}
    for name in sorted({run.name for run in runs} & set(arguments.peers)):
        if version := PEERS[name].version():
            versions[name] = version
        else:
            skipped[name] = harness.skip(name, f"not installed for {PEERS[name].interpreter}")

    results = harness.Results("peers")
    results.update(arguments=vars(arguments), versions=versions, skipped=skipped)
    results.update(yardstick_ns_per_response=harness.yardstick())
    print(f"Writing {results.path}", flush=True)

    measured: dict[str, dict[str, dict[str, Figures]]] = {}
    failed = False
    for run in runs:
        if run.is_ours or run.name in versions:
            figures = measure(run)
            failed |= "failed" in figures
            print(f"{run.benchmark}, {run.data}, {run.name}: {json.dumps(figures)}", flush=True)
            sets = measured.setdefault(run.benchmark, {})
            sets.setdefault(run.data, {})[run.name] = figures | {"settings": run.settings}
            results.update(measured=measured, ratios=summarise(measured))
    for name, row in summarise(measured).items():
        print(f"{name}:", ", ".join(f"{data} {ratio:,.2f}" for data, ratio in row.items()))
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
