"""The options for reading a file, and `lsirm check`, which loads no more than they need."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsirm import data
from lsirm.cli.console import Console, Status
from lsirm.cli.syntax import for_all_or_by_name

STORED = "stored"  # as --q: the Q-matrix in the file of responses


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def read_options(arguments: Namespace, regressors: Sequence[str] = ()) -> dict[str, Any]:
    """The arguments of `read`. `regressors` are covariates, whether or not they were listed."""
    options = given(arguments, "id", "items", "reverse", "key", "score", "long", "empty_rows")
    options |= given(arguments, "sheet", "separator", "decimal", "encoding", "header", "skip")
    covariates: Any = arguments.covariates or []
    if len(covariates) == 1 and Path(covariates[0]).suffix and Path(covariates[0]).is_file():
        covariates = Path(covariates[0])
    else:
        covariates = list(dict.fromkeys([*covariates, *regressors])) or None
    return options | {
        "covariates": covariates,
        "missing": for_all_or_by_name("--missing", arguments.missing),
        "categories": for_all_or_by_name("--categories", arguments.categories),
        "columns": arguments.columns and dict(arguments.columns),
        "pad_rows": bool(arguments.pad_rows),
    }


def check(arguments: Namespace, console: Console) -> Status:
    q = None if arguments.q == STORED else arguments.q
    found = data.check(arguments.file, q=q, **read_options(arguments))
    console.result(console.with_spellings(str(found)), found.to_dict())
    return Status.DONE
