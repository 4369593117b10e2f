"""`lsirm.fit_many`: many data sets through joblib, on local cores or on a cluster."""

from __future__ import annotations

import inspect
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from lsirm._messages import ConvergenceWarning, DataWarning, listing, require_count
from lsirm.estimation.anchoring import default_model, responses_for
from lsirm.estimation.fitting import fit_quietly
from lsirm.estimation.tasks import FitFailure, Task, run_tasks
from lsirm.model import Model
from lsirm.results import Fit, load
from lsirm.sampling.job import Settings
from lsirm.sampling.progress import Progress
from lsirm.sampling.workers import thread_limit

Folder = str | os.PathLike[str]


def fit_many(
    datasets: Iterable[Any] | Mapping[Any, Any],
    model: Model | Sequence[Model] | None = None,
    *,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    out: Folder | None = None,
    overwrite: bool = False,
    checkpoint: Folder | None = None,
    anchor: Fit | None = None,
    **options: Any,
) -> list[Fit | FitFailure]:
    """Fits many data sets side by side: on local cores, or where `joblib.parallel_config` says.

    Args:
        datasets: Each is anything that `fit` takes. A mapping gives them names; otherwise each is
            named by its position.
        model: One for all, or one for each data set.
        seed: Each fit's seed follows from this and its name, and never from the scheduling.
        threads: The local cores to use in all. The default is every one.
        progress: Whether to show a bar. The default does on a terminal and in a notebook.
        out: A folder in which each fit is saved as soon as it is done. A rerun loads those.
        overwrite: Whether to fit again, and replace, what `out` already holds.
        checkpoint: A folder for a checkpoint of each fit. The workers must be able to reach it.
        anchor: As for `fit`.
        **options: Passed to `fit`, such as `method` or `draws`.

    Returns:
        The fits in input order, with a `FitFailure` in the place of a bad data set.

    Raises:
        ValueError: Before any fit, if a setting is impossible or `out` holds a result of other
            data or settings.
    """
    named, cores, settings = _named(datasets), thread_limit(threads), _checked_settings(options)
    if seed is not None:
        require_count("seed", seed, 0)
    usual = default_model(anchor)
    model = usual if model is None else model
    models = list(model) if isinstance(model, Sequence) else [model] * len(named)
    if len(models) != len(named) or not all(isinstance(each, Model) for each in models):
        raise ValueError(f"model must be an lsirm.Model, or a list of {len(named)} of them.")

    results: dict[str, Fit | FitFailure] = {}
    tasks = []
    for (name, data), own_model in zip(named.items(), models, strict=True):
        try:
            responses = responses_for(data, own_model.covariates, anchor)
        except Exception as error:
            results[name] = FitFailure.of(name, error)
            continue
        own_settings = settings | {"seed": None if seed is None else _seed_for(seed, name)}
        state = None if checkpoint is None else batch_file(checkpoint, name, ".checkpoint")
        task = Task(name, responses, own_model, own_settings, anchor, state)
        if out is not None and not overwrite and batch_file(out, name).exists():
            results[name] = _reuse(task, batch_file(out, name))
        else:
            tasks.append(task)
    for folder in (out, checkpoint):
        if folder is not None:
            Path(folder).mkdir(parents=True, exist_ok=True)

    cautions: dict[str, list[str]] = {}
    with Progress(progress) as bar:
        bar.show("Fitting", len(results), len(named))
        for name, result, noted in run_tasks(tasks, cores):
            if out is not None and isinstance(result, Fit):
                result.save(batch_file(out, name))
            results[name], cautions[name] = result, noted
            bar.show("Fitting", len(results), len(named))
    ordered = {name: results[name] for name in named}
    _warn(ordered, cautions)
    return list(ordered.values())


def batch_file(folder: Folder, name: str, suffix: str = ".nc") -> Path:
    """Where a batch keeps a data set's file. No name can lead out of the folder."""
    safe = "".join(c if c.isalnum() else quote(c, safe=" ") for c in name)
    return Path(folder).absolute() / (safe + suffix)


def _named(datasets: Any) -> dict[str, Any]:
    is_table = len(getattr(datasets, "shape", ())) == 2
    if is_table or isinstance(datasets, str) or not isinstance(datasets, Iterable):
        raise ValueError("datasets must be a list or mapping of data sets. For one, use lsirm.fit.")
    entries = datasets.items() if isinstance(datasets, Mapping) else enumerate(datasets)
    pairs = [(str(name), data) for name, data in entries]
    counts = Counter(name.casefold() for name, _ in pairs)  # as some file systems compare them
    if alike := [name for name, _ in pairs if counts[name.casefold()] > 1]:
        raise ValueError(f"The data sets {listing(alike)} have the same name. Rename them.")
    return dict(pairs)


def _checked_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """With the defaults filled in. A mistake here is refused once, not once for each data set."""
    parameters = inspect.signature(fit_quietly).parameters
    defaults = {entry.name: parameters[entry.name].default for entry in fields(Settings)}
    if unknown := options.keys() - defaults.keys():
        raise ValueError(f"fit_many has no option {listing(sorted(unknown))}. See its help.")
    return asdict(Settings(**{**defaults, **options}))


def _seed_for(seed: int, name: str) -> int:
    sequence = np.random.SeedSequence(seed, spawn_key=tuple(name.encode()))
    return int(sequence.generate_state(1, np.uint64)[0] >> 1)


def _reuse(task: Task, path: Path) -> Fit:
    saved, wanted = load(path), task.identity()
    if task.settings["seed"] is None:
        del wanted["seed"]
    found = saved.sampler.get("batch", {})
    if differing := [name for name in wanted if found.get(name) != wanted[name]]:
        cause = f"differs in: {listing(differing)}" if found else "was not part of a batch"
        raise ValueError(
            f"{path} holds a fit that {cause}. Nothing was changed. "
            "Choose another folder, delete that file, or pass overwrite=True."
        )
    return saved


def _warn(results: Mapping[str, Fit | FitFailure], cautions: Mapping[str, list[str]]) -> None:
    lines = []
    if failed := [result for result in results.values() if isinstance(result, FitFailure)]:
        lines.append(
            f"{len(failed):,} of {len(results):,} data sets could not be fitted, and a FitFailure "
            f"stands in their place: {listing(failure.name for failure in failed)}. "
            f"For {failed[0].name}: {failed[0].message}"
        )
    if noted := [name for name in results if cautions.get(name)]:
        lines.append(
            f"The data sets {listing(noted)} deserve a look; see each fit's notes. "
            f"For {noted[0]}: {' '.join(cautions[noted[0]])}"
        )
    if lines:
        warnings.warn("\n".join(lines), DataWarning, stacklevel=3)
    if unsettled := [n for n, r in results.items() if isinstance(r, Fit) and not r.converged]:
        message = f"The fits of {listing(unsettled)} did not converge. Print each for its verdict."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
