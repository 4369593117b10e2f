"""`lsirm score`, `compare` and `report`."""

from __future__ import annotations

import copy
import shlex
from argparse import ArgumentError, ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from lsirm import data, estimation
from lsirm.cli import inputs, outputs
from lsirm.cli.console import Console, Status
from lsirm.cli.options import add_model
from lsirm.model import Model
from lsirm.results import Fit


def score(arguments: Namespace, console: Console) -> Status:
    outputs.claim([arguments.out], arguments.overwrite, [arguments.file, arguments.fit])
    fit = inputs.load_fit(arguments.fit)
    inputs.require_recoding(fit, arguments)
    scales = set(fit.design.reversed.values())
    if arguments.reverse and len(scales) == 1 and None not in scales:
        # A few respondents may not show the scale at all.
        arguments.reverse = dict.fromkeys(arguments.reverse, *scales)
    responses = inputs.read_for(arguments.file, arguments, fits=[fit])
    console.note("\n".join([f"Scoring {responses!r}", *responses.notes]))
    scores = outputs.labelled(fit.score(responses, threads=arguments.threads))
    outputs.write_file(arguments.out, partial(data.write_table, scores))
    console.result(
        f"The scores of {len(scores):,} respondents are in {arguments.out}",
        {"respondents": len(scores), "converged": fit.converged, "files": [str(arguments.out)]},
    )
    return _status_of(fit, console)


def compare(arguments: Namespace, console: Console) -> Status:
    outputs.claim([arguments.out], arguments.overwrite, [arguments.file])
    variants = dict(_variant(text, arguments) for text in arguments.model or ())
    saved = {str(path): inputs.load_fit(path) for path in arguments.saved or ()}
    if len(variants | saved) < len(arguments.model or ()) + len(arguments.saved or ()):
        raise ValueError("Two of the models have the same name. Give each its own.")
    options = inputs.fit_options(arguments)
    fits = [*saved.values(), *filter(None, [options["anchor"]])]
    responses = inputs.read_for(arguments.file, arguments, [arguments, *variants.values()], fits)
    models: dict[str, Model | Fit] = {
        name: inputs.model_for(responses, variant, options["anchor"])
        for name, variant in variants.items()
    }
    models |= saved
    if not models:
        model = inputs.model_for(responses, arguments, options["anchor"])
        if not model.dims:
            raise ValueError("There is no map to test. Name the models to compare with --model.")
        without = replace(model, dims=0, gamma="estimate", slopes=model.slope_rule)
        models = {"map": model, "no map": without}
    console.note("\n".join([f"Comparing {len(models)} models on {responses!r}", *responses.notes]))
    table = estimation.compare(
        responses, models, folds=arguments.folds, progress=console.progress, **options
    )
    if arguments.out:
        outputs.write_file(arguments.out, partial(data.write_table, table))
    text = table.rename_axis(None).to_string(float_format="{:.2f}".format)
    console.result(text, {"best": table.index[0], "models": outputs.plain(table)})
    return Status.DONE if table["converged"].all() else Status.NOT_CONVERGED


def report(arguments: Namespace, console: Console) -> Status:
    outputs.claim([arguments.out], arguments.overwrite, [arguments.fit])
    fit = inputs.load_fit(arguments.fit)
    console.note("Writing the report")
    outputs.write_file(arguments.out, fit.report)
    facts = {"converged": fit.converged, "files": [str(arguments.out)]}
    console.result(f"The report is in {arguments.out}", facts)
    return _status_of(fit, console)


def _status_of(fit: Fit, console: Console) -> Status:
    if fit.converged:
        return Status.DONE
    console.warn(fit.verdict)
    return Status.NOT_CONVERGED


def _variant(text: str, shared: Namespace) -> tuple[str, Namespace]:
    """`NAME=OPTIONS` as a name, and the shared options with these added."""
    name, equals, written = text.partition("=")
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    add_model(parser)
    try:
        variant, strays = parser.parse_known_args(shlex.split(written), copy.deepcopy(shared))
    except ArgumentError as error:
        raise ValueError(f"In --model {text!r}: {error}") from None
    if strays or not name or not equals:
        raise ValueError(f"--model {text!r} is not a name and model options, as 'rasch=--dims 0'.")
    return name, variant
