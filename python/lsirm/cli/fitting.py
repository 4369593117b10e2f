"""`lsirm fit`, for one file or a batch."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsirm import estimation
from lsirm.cli import inputs, outputs
from lsirm.cli.console import Console, Status
from lsirm.cli.reading import STORED
from lsirm.data import Responses
from lsirm.estimation import FitFailure
from lsirm.estimation.batches import batch_file
from lsirm.model import Model
from lsirm.results import Fit


def fit(arguments: Namespace, console: Console) -> Status:
    if len(arguments.files) > 1:
        return _fit_batch(arguments, console)
    folder, options = arguments.out, inputs.fit_options(arguments)
    targets = [folder / name for name in (outputs.SAVED_FIT, *outputs.VIEWS)]
    outputs.claim(targets, arguments.overwrite, _sources(arguments))
    responses, model = _prepare(arguments.files[0], arguments, options["anchor"], console)
    if arguments.checkpoint:
        arguments.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    console.note(f"Fitting {model!r}")
    result = estimation.fit(
        responses, model, progress=console.progress, checkpoint=arguments.checkpoint, **options
    )
    return deliver(result, folder, console)


def deliver(result: Fit, folder: Path, console: Console, title: str | None = None) -> Status:
    """Writes a fit's files, and prints its verdict."""
    outputs.write_file(folder / outputs.SAVED_FIT, result.save)
    files = [folder / outputs.SAVED_FIT, *outputs.write_views(result, folder, title=title)]
    lines = [*filter(None, [title]), repr(result), ""]
    lines.append(f"Written to {folder}: {', '.join(path.name for path in files)}")
    if result.model.dims:
        lines.append(f"The map: {folder / outputs.MAP}")
    facts = _facts(result, files) | ({"title": title} if title else {})
    console.result("\n".join(lines), facts)
    return Status.DONE if result.converged else Status.NOT_CONVERGED


def _sources(arguments: Namespace) -> list[Any]:
    companions = [arguments.q, arguments.key, *(arguments.covariates or ())]
    return [*arguments.files, *companions, arguments.checkpoint]


def _prepare(
    path: Path, arguments: Namespace, anchor: Fit | None, console: Console
) -> tuple[Responses, Model]:
    responses = inputs.read_for(path, arguments, [arguments], [anchor] if anchor else [])
    model = inputs.model_for(responses, arguments, anchor)
    console.note("\n".join([f"{path}: {responses!r}", *responses.notes]))
    if responses.q is not None and model.q is None:
        console.note(f"The file's Q-matrix is not in the model. To use it: --q {STORED}")
    return responses, model


def _facts(result: Fit, files: Sequence[Path]) -> dict[str, Any]:
    return {
        "converged": result.converged,
        "verdict": result.verdict,
        "model": repr(result.model),
        "method": result.method,
        "seed": result.sampler["seed"],
        "respondents": len(result.respondents),
        "items": len(result.items),
        "inclusion_probability": result.inclusion_probability,
        "summary": outputs.plain(result.summary()),
        "files": [str(path) for path in files],
    }


def _fit_batch(arguments: Namespace, console: Console) -> Status:
    out, options, paths = arguments.out, inputs.fit_options(arguments), _named(arguments.files)
    saved = {name: batch_file(out, name) for name in paths}
    folders = {name: path.with_suffix("") for name, path in saved.items()}
    done = {name for name in paths if saved[name].exists() and not arguments.overwrite}
    targets = [folders[name] / view for name in paths if name not in done for view in outputs.VIEWS]
    outputs.claim(targets, arguments.overwrite, _sources(arguments))

    results: dict[str, Fit | FitFailure] = {}
    datasets, models = {}, []
    for name, path in paths.items():
        try:
            datasets[name], model = _prepare(path, arguments, options["anchor"], console)
            models.append(model)
        except (ValueError, OSError) as error:
            results[name] = FitFailure.of(name, error)
    fits = estimation.fit_many(
        datasets,
        models,
        out=out,
        overwrite=arguments.overwrite,
        checkpoint=arguments.checkpoint,
        progress=console.progress,
        **options,
    )
    results.update(zip(datasets, fits, strict=True))

    lines, entries = [], {}
    for name in paths:
        if isinstance(result := results[name], FitFailure):
            lines.append(f"{name}: Failed: {console.with_spellings(result.message)}")
            entries[name] = {"converged": False, "error": result.message}
        else:
            files = outputs.write_views(result, folders[name], keep=name in done)
            lines.append(f"{name}: {result.verdict}")
            entries[name] = _facts(result, [saved[name], *files]) | {"reused": name in done}
    console.result("\n".join([*lines, "", f"The results are in {out}"]), {"fits": entries})
    if any(isinstance(result, FitFailure) for result in results.values()):
        return Status.BAD_INPUT
    return Status.DONE if all(r.converged for r in results.values()) else Status.NOT_CONVERGED


def _named(files: Sequence[Path]) -> dict[str, Path]:
    """By the files' stems, or by as much more of their paths as tells them apart."""
    if len({path.stem.casefold() for path in files}) == len(files):
        return {path.stem: path for path in files}
    whole = [Path(os.path.abspath(path)) for path in files]
    shared = os.path.commonpath([path.parent for path in whole])
    names = ["-".join(path.relative_to(shared).parts) for path in whole]
    if len(set(names)) < len(names):
        raise ValueError(f"{max(names, key=names.count)} is given twice. Name each file once.")
    return dict(zip(names, files, strict=True))
