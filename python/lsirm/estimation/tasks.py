"""The fits of a batch as tasks for joblib's workers, which may fail or die."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import LokyBackend, get_active_backend

from lsirm.data import Responses
from lsirm.estimation.fitting import fit_quietly
from lsirm.model import Model
from lsirm.results import Fit


@dataclass(frozen=True)
class FitFailure:
    """Stands in for the fit of a data set that could not be fitted.

    Attributes:
        name: The data set's key, or its position counted from 0.
        error: The name of the exception's type.
        message: What went wrong.
    """

    name: str
    error: str
    message: str
    converged = False  # so that one test picks the usable fits out of a batch

    @classmethod
    def of(cls, name: str, error: Exception) -> FitFailure:
        return cls(name, type(error).__name__, str(error))


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs, so that it need not see the caller's files."""

    name: str
    responses: Responses
    model: Model
    settings: Mapping[str, Any]
    anchor: Fit | None
    checkpoint: Path | None

    def identity(self) -> dict[str, str]:
        """All that decides the result, as it is kept in the saved fit."""
        data, values = self.responses, self.responses.values
        arrays = (
            (values,)
            if isinstance(values, np.ndarray)
            else (values.indptr, values.indices, values.data)
        )
        anchor = self.anchor and [self.anchor.design.items, self.anchor.values(1).tolist()]
        covariates = None
        if (table := data.covariates) is not None:
            groups = table.select_dtypes("category").items()
            covariates = [table.to_dict("list"), {n: g.cat.categories.tolist() for n, g in groups}]
        labels = [data.items.tolist(), data.respondents.tolist(), sorted(data.unordered)]
        identity = {name: json.dumps(value) for name, value in self.settings.items()}
        return identity | {
            "data": _digest([labels, dict(data.categories), dict(data.key), covariates], *arrays),
            "model": _digest(self.model.to_dict()),
            "anchor": _digest(anchor),
        }


_Outcome = tuple[str, Fit | FitFailure, list[str]]  # with the warnings about its data


def run_tasks(tasks: list[Task], cores: int) -> Iterator[_Outcome]:
    """As they finish. A worker that dies costs only the data set that kills it when tried alone."""
    backend, configured = get_active_backend()
    jobs = configured or min(cores, len(tasks))
    # Spare local cores go to the fits. A cluster's slots are one core each.
    threads = max(1, cores // jobs) if isinstance(backend, LokyBackend) and jobs > 0 else 1
    waiting, alone = {task.name: task for task in tasks}, False
    while waiting:
        attempt = list(waiting.values())[: 1 if alone else None]
        parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        try:
            for outcome in parallel(delayed(_fit_one)(task, threads) for task in attempt):
                del waiting[outcome[0]]
                yield outcome
            alone = False
        except Exception as error:
            if alone:
                name = waiting.pop(attempt[0].name).name
                yield name, FitFailure.of(name, error), []
            alone = not alone


def _fit_one(task: Task, threads: int) -> _Outcome:
    try:
        result, cautions = fit_quietly(
            task.responses,
            task.model,
            threads=threads,
            progress=False,
            anchor=task.anchor,
            checkpoint=task.checkpoint,
            **task.settings,
        )
    except Exception as error:
        return task.name, FitFailure.of(task.name, error), []
    sampler = {**result.sampler, "batch": task.identity()}
    return task.name, replace(result, sampler=sampler), cautions


def _digest(description: object, *arrays: Any) -> str:
    digest = hashlib.sha256(json.dumps(description, default=str).encode())
    for array in arrays:
        digest.update(np.nan_to_num(array, nan=np.inf).astype(np.float64, order="C").data)
    return digest.hexdigest()
