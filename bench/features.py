"""Times every feature, through Python and the command line, as one table of CPU seconds.

    python bench/features.py                       every section but `sets`
    python bench/features.py fit cli --seed 7      these sections, with other fresh shapes
    python bench/features.py sets --only drv bfi   default fits to real data
    python bench/features.py --saved FIT.nc --fit-seconds 3000

The last gives each job on a finished fit a process of its own, and adds its peak memory.
`scale.py posterior --save FIT.nc` makes such a fit. Except in `import`, `cli` and `--saved`, times
leave out imports. A pass is one bare gradient over the same answers; see harness.yardstick.
"""

import argparse
import compileall
import resource
import secrets
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import features_of_fit as of_fit
import lsirm
import numpy as np
from harness import Results, cpu_timed, data_folder, mixing, read_set, skip, yardstick
from lsirm import Model
from lsirm.model.families import FAMILIES

SHAPES = {"small": (400, 24), "large": (5000, 40)}
MOST_FRESH_CELLS = 30_000
BRIEF = {"chains": 1, "draws": 100, "starts": 0}  # a fixed amount of sampling
BRIEF_COMPARISON = {"method": "mml", "chains": 1, "draws": 20, "folds": 2, "seed": 1, "threads": 1}
TIME_SHARE, MEMORY_MB, REPORT_MB = 0.1, 1000, 15  # the targets at 100,000 x 100

COMPANIONS = ("_items", "_key", "_persons", "_qmatrix")
SET_FAMILIES = {
    **dict.fromkeys(("bfi", "neo_big5", "timss2007_g8_rus", "verbal_aggression"), "graded"),
    "holzinger_swineford": "continuous",
    "sat12_raw": "nominal",
}

Figures = dict[str, Any]


@dataclass
class Input:
    """A simulated shape. Its files and its fit are made when first needed."""

    name: str
    respondents: int
    items: int
    missing: float
    seed: int
    folder: Path

    def simulate(self, model: Model | None = None) -> lsirm.Responses:
        shape = self.respondents, self.items
        return lsirm.simulate(model, *shape, self.seed, missing=self.missing)[0]

    @cached_property
    def data(self) -> lsirm.Responses:
        return self.simulate()

    @cached_property
    def wide(self) -> Path:
        path = self.folder / f"{self.name}.csv"
        self.data.to_frame().astype("Int8").to_csv(path, index=False)
        return path

    @cached_property
    def long(self) -> Path:
        path, frame = self.folder / f"{self.name}-long.csv", self.data.to_frame().astype("Int8")
        rows = frame.reset_index(names="id").melt("id", var_name="item", value_name="resp").dropna()
        rows.sample(frac=1, random_state=self.seed).to_csv(path, index=False)
        return path

    @cached_property
    def fit(self) -> lsirm.Fit:
        options = {"chains": 2, "draws": 200} if self.name == "large" else {}
        return lsirm.fit(self.data, seed=self.seed, threads=1, **options)

    @cached_property
    def saved(self) -> Path:
        self.fit.save(path := self.folder / f"{self.name}.nc")
        return path


Rows = Iterator[tuple[str, Callable[[Input], Figures]]]


def timed(call: Callable[[], Any], answers: int | None = None) -> Figures:
    """The least of up to three turns, for a job that is short enough to repeat."""
    turns: list[float] = []
    while len(turns) < 3 and sum(turns) < 0.1:
        result, seconds = cpu_timed(call)
        turns.append(seconds)
    facts = result if isinstance(result, dict) else {}
    return {"cpu_seconds": min(turns), **facts} | ({"answers": answers} if answers else {})


def in_passes(call: Callable[[], Any], data: lsirm.Responses) -> Figures:
    return timed(call, int(data.answered.sum()))


def python(*arguments: Any) -> Figures:
    """The CPU time of a fresh interpreter."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode not in (0, 3):  # 3 is a fit that has not converged
        raise RuntimeError(f"{done.args} failed: {done.stderr}")
    return {"cpu_seconds": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before}


def imports() -> Rows:
    commands = {
        "import lsirm": ("-c", "import lsirm"),
        **{
            f"import for lsirm.{name}": ("-c", f"import lsirm; lsirm.{name}")
            for name in ("read", "fit", "analysis", "plot")
        },
        "import pandas, xarray alone": ("-c", "import pandas, xarray"),
        "lsirm --help": ("-m", "lsirm", "--help"),
    }
    for name, command in commands.items():
        yield name, lambda x, command=command: python(*command) if x.name == "small" else {}


def reading() -> Rows:
    yield "read, wide file", lambda x: timed(partial(lsirm.read, x.wide))
    yield "read, shuffled long file", lambda x: timed(partial(lsirm.read, x.long))
    yield "read, frame", lambda x: timed(partial(lsirm.read, x.data.to_frame()))
    yield "check", lambda x: timed(partial(lsirm.check, x.wide))
    yield "simulate", lambda x: timed(x.simulate)


def fitted(x: Input, model: Model | None = None, **options: Any) -> Figures:
    data = x.simulate(model)
    return in_passes(lambda: lsirm.fit(data, model, seed=x.seed, threads=1, **options), data)


def methods() -> Rows:
    def default(x: Input) -> Figures:
        vars(x).pop("fit", None)  # so that it is made here, and kept for the later sections
        return in_passes(lambda: {"converged": x.fit.converged}, x.data)

    def search(x: Input) -> Figures:
        """It has no entry of its own, so it is the first stage of a fit, put together here."""
        from lsirm.model import Design
        from lsirm.sampling.job import Job, Settings
        from lsirm.sampling.progress import Progress
        from lsirm.sampling.search import Search
        from lsirm.sampling.workers import Workers

        design, coded = Design.for_data(Model(), x.data)
        settings = Settings("hmc", 4, None, x.seed, None, None, None, None, 256)
        with Workers(1) as workers, Progress(False) as bar:
            job = Job(design, x.data, coded, settings, workers, bar)
            return in_passes(lambda: Search(job).run(settings.chains), x.data)

    yield "fit (large: 2 x 200 draws)", default
    yield "search for the best map", search
    yield "hmc, 1 x 100", partial(fitted, **BRIEF)
    yield "metropolis, 1 x 100", partial(fitted, method="metropolis", **BRIEF)
    yield "mml", partial(fitted, method="mml")


def families() -> Rows:
    for family in FAMILIES:
        model = Model(family=family, slopes="positive")
        yield f"{family} with slopes, 1 x 100", partial(fitted, model=model, **BRIEF)


def scoring() -> Rows:
    def compare_briefly(x: Input) -> Figures:
        models = {"map": Model(), "rasch": Model(dims=0)}
        return in_passes(partial(lsirm.compare, x.data, models, **BRIEF_COMPARISON), x.data)

    def compare(x: Input) -> Figures:
        if x.name != "small":  # it would take longer than all the rest
            return {}
        models = {"map": x.fit, "rasch": lsirm.fit(x.data, Model(dims=0), "mml", seed=x.seed)}
        # The method is that of the refits, should it fall back on K-fold.
        call = partial(lsirm.compare, x.data, models, seed=1, threads=1, method="mml")
        return in_passes(lambda: {"estimator": call()["estimator"].iloc[0]}, x.data)

    def on_own_data(name: str, x: Input) -> Figures:
        return in_passes(partial(getattr(x.fit, name), x.data, threads=1), x.data)

    for name in ("score", "predict", "plausible_values", "log_likelihood"):
        yield name, partial(on_own_data, name)
    yield "compare, two finished fits", compare
    yield "compare, mml, 1 x 20, 2 folds", compare_briefly


def on_fit(section: str) -> Rows:
    for name, job in of_fit.SECTIONS[section].items():
        yield name, lambda x, job=job: timed(partial(of_fit.run, job, x.fit))
    if section == "files":
        yield "load", lambda x: timed(partial(lsirm.load, x.saved))


def command_line() -> Rows:
    def run(words: Callable[[Input], list[Any]], x: Input) -> Figures:
        with tempfile.TemporaryDirectory() as folder:
            command, *rest = words(x)
            out = [] if command == "check" else ["--out", Path(folder) / "out"]
            return python("-m", "lsirm", command, *rest, *out)

    def spelled(options: dict[str, Any]) -> list[str]:
        return [f"--{name}={value}" for name, value in options.items()]

    commands: dict[str, Callable[[Input], list[Any]]] = {
        "simulate": lambda x: ["simulate", "--respondents", x.respondents, "--items", x.items],
        "check": lambda x: ["check", x.wide],
        "fit, 1 x 100": lambda x: ["fit", x.wide, *spelled(BRIEF), "--seed=1"],
        "score": lambda x: ["score", x.saved, x.wide],
        "compare, mml, 1 x 20, 2 folds": lambda x: ["compare", x.wide, *spelled(BRIEF_COMPARISON)],
        "report": lambda x: ["report", x.saved],
    }
    for name, words in commands.items():
        yield f"lsirm {name}", partial(run, words)


SECTIONS: dict[str, Callable[[], Rows]] = {
    "import": imports,
    "read": reading,
    "fit": methods,
    "families": families,
    "score": scoring,
    **{section: partial(on_fit, section) for section in of_fit.SECTIONS},
    "cli": command_line,
}


def inputs(seed: int, fresh: int, folder: Path) -> list[Input]:
    chosen = [Input(name, *shape, 0.0, 1, folder) for name, shape in SHAPES.items()]
    random = np.random.default_rng(seed)
    for number in range(1, fresh + 1):
        items = round(np.exp(random.uniform(np.log(10), np.log(120))))
        respondents = int(random.integers(150, MOST_FRESH_CELLS // items))
        missing = float(random.choice([0, 0.1, 0.3]))
        chosen.append(Input(f"fresh{number}", respondents, items, missing, seed + number, folder))
    return chosen


def time_simulated(given: argparse.Namespace, sections: list[str], results: Results) -> None:
    nanoseconds, table = yardstick(), {}
    of_fit.import_libraries()
    compileall.compile_dir(Path(lsirm.__file__).parent, quiet=1)  # as installing it does
    with tempfile.TemporaryDirectory() as folder:
        columns = inputs(given.seed, given.fresh, Path(folder))
        columns = [x for x in columns if x.name.rstrip("0123456789") in given.inputs]
        shapes = {
            x.name: f"{x.respondents:,} x {x.items}, {x.missing:.0%} missing" for x in columns
        }
        results.update(yardstick_ns=nanoseconds, seed=given.seed, inputs=shapes)
        print(f"{f'CPU seconds; seed {given.seed}':36}", *(f"{name:>26}" for name in shapes))
        print(" " * 36, *(f"{shape:>26}" for shape in shapes.values()), flush=True)
        for name, measure in (row for section in sections for row in SECTIONS[section]()):
            if given.only and name not in given.only:
                continue
            row = table[name] = {x.name: measure(x) for x in columns}
            for figures in row.values():
                if nanoseconds and "answers" in figures:
                    figures["passes"] = figures["cpu_seconds"] / figures["answers"] / nanoseconds
                    figures["passes"] *= 1e9
            results.update(features=table)
            print(f"{name:36}", *(f"{cell(figures):>26}" for figures in row.values()), flush=True)


def cell(figures: Figures) -> str:
    passes = f"({figures['passes']:,.0f} passes) " if "passes" in figures else ""
    return f"{passes}{figures['cpu_seconds']:7.3f}" if figures else ""


def time_saved(given: argparse.Namespace, sections: list[str], results: Results) -> bool:
    """Whether every job met its targets."""
    jobs = [(s, name) for s in sections for name in of_fit.SECTIONS[s]]
    jobs += [("files", "load")] if "files" in sections else []
    table: dict[str, Figures] = {}
    results.update(saved=given.saved.name, fit_seconds=given.fit_seconds)
    # This process never holds the fit, because a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for section, name in jobs:
            if given.only and name not in given.only:
                continue
            row = table[name] = pool.submit(of_fit.run_on_file, section, name, given.saved).result()
            line = f"{name:36}{row['cpu_seconds']:7.2f} s{row['peak_mb']:7.0f} MB"
            if given.fit_seconds:
                row["share_of_fit"] = row["cpu_seconds"] / given.fit_seconds
                line += f"{row['share_of_fit']:7.1%} of the fit"
            if "file_mb" in row:
                line += f"  writes {row['file_mb']:.1f} MB"
            row["met"] = (
                row.get("share_of_fit", 0) <= TIME_SHARE
                and row["peak_mb"] <= MEMORY_MB
                and (name != "report" or row["file_mb"] < REPORT_MB)
            )
            results.update(jobs=table)
            print(line if row["met"] else f"{line}  MISSED", flush=True)
    return all(row["met"] for row in table.values())


def set_and_model(name: str) -> tuple[lsirm.Responses, Model]:
    key, q = (data_folder() / f"{name.removesuffix('_raw')}_{x}.csv" for x in ("key", "qmatrix"))
    data = lsirm.read(read_set(name), **({"key": key, "score": False} if key.exists() else {}))
    family = SET_FAMILIES.get(name.removesuffix("_complete"), "binary")
    return data, Model(family=family, q=lsirm.read_q(q) if q.exists() else None)


def fit_set(name: str, seed: int) -> Figures:
    data, model = set_and_model(name)
    fit, seconds = cpu_timed(lambda: lsirm.fit(data, model, seed=seed))
    draws, gradients = fit.draws, fit.sampler["gradients"]
    sigma = draws.get("sigma", draws["gamma"])  # with slopes there is none
    worst = mixing(draws["gamma"], sigma, draws["easiness"], draws["item_position"])["worst_ess"]
    return {
        "shape": data.shape,
        "model": repr(model),
        "cpu_seconds": seconds,
        "converged": fit.converged,
        "iterations": fit.sampler["iterations"],
        "gradients_per_worst_ess": gradients / worst,
        # The verdict checks more than worst ESS does, such as slopes and trait correlations.
        "gradients_per_least_checked_ess": gradients / fit.diagnostics["ess_bulk"].min(),
        "verdict": fit.verdict,
    }


def time_sets(given: argparse.Namespace, results: Results) -> None:
    files = sorted(data_folder().glob("*.csv"), key=lambda path: path.stat().st_size)
    names = given.only or [path.stem for path in files if not path.stem.endswith(COMPANIONS)]
    if not files:
        results.update(sets=skip("the real sets", f"{data_folder()} holds no data"))
        return
    table = {}
    print(f"{f'Seed {given.seed}':26}CPU s  gradients per worst ESS, and per least checked ESS")
    for name in names:
        row = table[name] = fit_set(name, given.seed)
        results.update(seed=given.seed, sets=table)
        print(
            f"{name:24}{row['cpu_seconds']:7.1f}{row['gradients_per_worst_ess']:9,.0f}"
            f"{row['gradients_per_least_checked_ess']:9,.0f} ",
            row["verdict"].replace("\n", "\n    "),
            flush=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, kinds = parser.add_argument, [*SHAPES, "fresh"]
    add("sections", nargs="*", metavar="SECTION", help=", ".join([*SECTIONS, "sets"]))
    add("--only", nargs="+", metavar="NAME", help="rows of the table, or sets")
    add("--inputs", nargs="+", choices=kinds, default=kinds)
    add("--seed", type=int, default=secrets.randbelow(10**6), help="of fresh shapes and of `sets`")
    add("--fresh", type=int, default=1, metavar="N", help="how many fresh shapes; default 1")
    add("--saved", type=Path, metavar="FIT", help="a saved fit, in place of the simulated inputs")
    add("--fit-seconds", type=float, help="the CPU seconds that the saved fit took")
    given = parser.parse_args()
    usual = list(of_fit.SECTIONS if given.saved else SECTIONS)
    if strays := set(given.sections) - {*usual, "sets"}:
        parser.error(f"choose from {', '.join(usual)} and sets, not {', '.join(sorted(strays))}")
    warnings.simplefilter("ignore", lsirm.ConvergenceWarning)
    warnings.simplefilter("ignore", lsirm.DataWarning)
    results, met = Results("features"), True
    results.update(build=lsirm.build_info())
    if sections := [name for name in given.sections or usual if name != "sets"]:
        if given.saved:
            met = time_saved(given, sections, results)
        else:
            time_simulated(given, sections, results)
    if "sets" in given.sections:
        time_sets(given, results)
    print(f"Wrote {results.path}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
