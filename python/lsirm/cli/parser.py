"""The commands, their arguments and their help."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from lsirm import __version__
from lsirm.cli import options

_FILE = "responses: text, Excel, SPSS, Stata, Parquet or R"
_FIT = "a saved fit, or the folder that holds it"
_OVERVIEW = """\
examples:
  lsirm demo
  lsirm check answers.csv
  lsirm fit answers.csv --id student --out results

exit status: 0 done, 2 bad input, 3 not converged (the results are written), 130 interrupted"""


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "lsirm",
        description="Latent space item response models: test takers and items on one map.",
        epilog=_OVERVIEW,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"lsirm {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: str, summary: str, out: dict[str, Any] | None, *examples: str) -> Any:
        name = run.partition(":")[2]
        added = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog="examples:\n" + textwrap.indent("\n".join(examples), f"  lsirm {name} "),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        added.set_defaults(run=run)
        options.add_output(added, out)
        return added

    check = command(
        "reading:check",
        "show what was understood of a file, and what looks wrong",
        None,
        "answers.csv",
        "survey.sav --id person --items 'q*' --missing 9,99",
    )
    check.add_argument("file", type=Path, metavar="FILE", help=_FILE)
    options.add_q(check)
    options.add_reading(check)

    fit = command(
        "fitting:fit",
        "fit a model, and write the fit, its tables, its verdict and its map",
        {"metavar": "DIR", "required": True, "help": "the folder for the results"},
        "answers.csv --id student --out results",
        "survey.sav --items 'q*' --family graded --reverse q3,q7 --out results",
        "choices.xlsx --key key.csv --family nominal --out results",
        "class.RData --q stored --dims 0 --out results",
        "large.parquet --checkpoint large.checkpoint --out results",
        "forms/*.csv --seed 1 --out results",
    )
    fit.add_argument("files", type=Path, nargs="+", metavar="FILE", help=f"{_FILE}; or several")
    fit.add_argument(
        "--checkpoint",
        type=Path,
        metavar="PATH",
        help="keep the run here, so that the same command resumes it; a folder for a batch",
    )

    score = command(
        "commands:score",
        "place new respondents on a fit's scale and map",
        {"metavar": "CSV", "required": True, "help": "the table of scores"},
        "results new_answers.csv --id student --out scores.csv",
    )
    score.add_argument("fit", type=Path, metavar="FIT", help=_FIT)
    score.add_argument("file", type=Path, metavar="FILE", help=_FILE)
    score.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    options.add_already_coded(score.add_argument, "fit")
    options.add_reading(score)

    compare = command(
        "commands:compare",
        "rank models by how well they predict left-out respondents",
        {"metavar": "CSV", "help": "also write the table here"},
        "answers.csv",
        "answers.csv --model 'rasch=--dims 0' --model '2pl=--dims 0 --slopes free' --model map=",
        "answers.csv --saved results --model 'rasch=--dims 0'",
    )
    compare.add_argument("file", type=Path, metavar="FILE", help=_FILE)
    compare.add_argument(
        "--model",
        action="append",
        metavar="NAME=OPTIONS",
        help="a model, by the options that it adds; by default, with and without the map",
    )
    compare.add_argument("--saved", type=Path, action="append", metavar="FIT", help=_FIT)
    compare.add_argument("--folds", type=int, metavar="K", help="K-fold in place of PSIS-LOO")
    for estimating in (fit, compare):
        options.add_reading(estimating)
        options.add_model(estimating)
        options.add_sampling(estimating)

    report = command(
        "commands:report",
        "write a fit's report as one offline page",
        {"metavar": "HTML", "required": True, "help": "the page"},
        "results --out report.html",
    )
    report.add_argument("fit", type=Path, metavar="FIT", help=_FIT)

    simulate = command(
        "simulating:simulate",
        "draw responses from a model",
        {"metavar": "CSV", "required": True, "help": "the responses"},
        "--respondents 1000 --items 30 --seed 1 --out simulated.csv",
        "--family graded --categories 5 --true gamma=1.7 --truth truth.nc --out simulated.csv",
    )
    add = simulate.add_argument
    add("--respondents", type=int, default=500, metavar="N", help="default 500")
    add("--items", type=int, metavar="N", help="default 20, or the Q-matrix's")
    add("--categories", type=int, default=4, metavar="N", help="of non-binary items; default 4")
    add("--missing", type=float, default=0.0, metavar="SHARE", help="of answers left out")
    add("--true", **options.NUMBERS, metavar="NAME=A,B", help="a parameter's true values")
    add("--truth", type=Path, metavar="FILE", help="write all true values here, as netCDF")
    add("--seed", type=int, metavar="N", help="makes the result repeatable")
    options.add_model(simulate)

    command(
        "simulating:demo",
        "fit a simulated assessment, and draw its map",
        {"metavar": "DIR", "default": Path("lsirm-demo"), "help": "default: lsirm-demo"},
        "--out lsirm-demo",
    )
    return parser
