"""The groups of options that commands share. One left out keeps the library's default."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lsirm.cli import syntax

_LIST: dict[str, Any] = {"type": syntax.names, "action": "extend", "metavar": "A,B"}
_ENTRY: dict[str, Any] = {"type": syntax.entry, "action": "append"}
_NAMED: dict[str, Any] = {"type": syntax.named_entry, "action": "append"}
_COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
_FLAG: dict[str, Any] = {"action": "store_const", "const": True}
NUMBERS: dict[str, Any] = {"type": syntax.named_numbers, "action": "append"}


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what the columns mean").add_argument
    add("--id", metavar="COLUMN", help="the column that names the respondents")
    add("--items", **_LIST, help="the items: names, patterns such as 'q*', or ranges as q1:q20")
    add("--covariates", **_LIST, help="columns that describe respondents, or a file of them")
    add("--missing", **_ENTRY, metavar="[ITEM=]A,B", help="no answer: 9,99 or --missing=-9,-8")
    add("--categories", **_ENTRY, metavar="[ITEM=]A,B", help="the possible answers, lowest first")
    add("--reverse", **_LIST, help="items whose scale runs the other way")
    add("--key", help="the right choices: a file, a list, or a letter for each item")
    add(
        "--raw-choices",
        dest="score",
        action="store_false",
        help="do not score by the key; a nominal family implies this",
    )
    add("--long", type=syntax.names, metavar="ID,ITEM,ANSWER", help="one row for each answer")
    add("--wide", dest="long", action="store_const", const=False, help="one row per respondent")
    add("--empty-rows", choices=("keep", "drop"), help="rows without answers")

    add = parser.add_argument_group("the file's layout, where it is not recognised").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the object in an R file")
    add(
        "--columns",
        type=syntax.fixed_columns,
        action="extend",
        help="fixed width, as id=1-5,item=12-23/1 for an id and 12 items of width 1",
    )
    add("--separator", metavar="MARK", help="one character, 'tab' or 'space'")
    add("--decimal", metavar="MARK", help="'.' or ','")
    add("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    add("--header", action=BooleanOptionalAction, help="whether the first row holds names")
    add("--skip", **_COUNT, help="lines to leave out at the top")
    add("--skip-lines", dest="skip", type=syntax.line_numbers, metavar="M,N", help="these lines")
    add("--pad-rows", **_FLAG, help="fill rows that end early with missing answers")


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the model").add_argument
    add("--dims", **_COUNT, help="dimensions of the map, 0 (none) to 10; default 2")
    add("--geometry", help="euclidean (default), manhattan, chebyshev or inner_product")
    add("--gamma", type=syntax.number_or_word, help="estimate (default), spike_slab or a number")
    add(
        "--family",
        **_ENTRY,
        metavar="[ITEMS=]FAMILY",
        help="binary (default), 3pl, 4pl, graded, partial_credit, nominal or continuous",
    )
    add("--link", help="logit (default), probit, loglog or cloglog")
    add("--slopes", help="fixed, positive or free; fixed unless the model calls for slopes")
    add_q(parser)
    add("--prior", **NUMBERS, metavar="NAME=A,B", help="any of lsirm.Priors, as easiness=0,2")
    add("--exploratory", **_COUNT, help="the number of exploratory factors")
    add("--markers", **_FLAG, help="fix the slope of each trait's first item at 1")
    add("--marker", **_NAMED, metavar="TRAIT=ITEM", help="fix the slope of this item instead")
    add("--marker-means", **_FLAG, help="fix the markers' intercepts too, and free the means")
    add("--product", **_NAMED, metavar="ITEMS=A:B", help="a product of traits that enters items")
    add("--path", **_NAMED, metavar="TRAIT=A,B", help="regress a trait on other traits")
    add("--regress-on", **_ENTRY, metavar="[TRAIT=]A,B", help="regress traits on covariates")


def add_q(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--q", metavar="FILE", help="a Q-matrix, or 'stored' for the one in an R file of responses"
    )


def add_sampling(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("estimation").add_argument
    add("--method", help="hmc (default), metropolis (the paper's), or mml (approximate)")
    add("--chains", **_COUNT, help="default 4")
    add("--draws", **_COUNT, help="for each chain; by default, as many as convergence needs")
    add("--seed", **_COUNT, help="gives the same draws at any number of threads")
    add("--threads", **_COUNT, help="default: all cores")
    add("--starts", **_COUNT, help="starts of the search for the best map; 0 turns it off")
    add("--max-iterations", **_COUNT, help="the cap for each chain")
    add("--thin", **_COUNT, help="iterations from one draw to the next")
    add("--proposal", **NUMBERS, metavar="NAME=SIZE", help="a Metropolis proposal size")
    add("--memory", type=float, metavar="MB", help="for the respondents' draws; default 256")
    add("--anchor", type=Path, metavar="FIT", help="an earlier fit, whose items fix the scale")
    add_already_coded(add, "anchor")


def add_already_coded(add: Callable[..., object], earlier: str) -> None:
    text = f"the file does not need the --missing, --reverse or --key that the {earlier}'s data did"
    add("--already-coded", action="store_true", help=text)


def add_output(parser: ArgumentParser, out: dict[str, Any] | None) -> None:
    """`out` describes --out, for a command that writes files."""
    add = parser.add_argument_group("output").add_argument
    if out is not None:
        add("--out", "-o", type=Path, **out)
        add("--overwrite", action="store_true", help="replace earlier results")
    add("--json", action="store_true", help="print the result, or the error, as JSON")
    add("--quiet", action="store_true", help="no notes or progress on standard error")
    add("--progress", action=BooleanOptionalAction, help="a bar; by default only on a terminal")
