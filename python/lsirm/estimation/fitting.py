"""`lsirm.fit`: from data to a `Fit`."""

from __future__ import annotations

import os
import secrets
import warnings
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lsirm._messages import ConvergenceWarning, DataWarning, listing, require_count
from lsirm.data import Responses
from lsirm.estimation import notes
from lsirm.estimation.anchoring import anchor_from, check_anchored
from lsirm.model import Design, Model
from lsirm.model.covariates import with_covariates
from lsirm.model.naming import Naming
from lsirm.model.simulation import respondent_dataset
from lsirm.results import Fit, tables
from lsirm.results.verdict import convergence_verdict
from lsirm.sampling.checkpoint import Checkpoint
from lsirm.sampling.job import Job, Settings
from lsirm.sampling.marginal import estimate_mode
from lsirm.sampling.memory import require_memory
from lsirm.sampling.progress import Progress
from lsirm.sampling.record import Record
from lsirm.sampling.run import Run, State
from lsirm.sampling.search import Map
from lsirm.sampling.warmup import check_proposals
from lsirm.sampling.workers import Workers

_DOUBLE_PRECISION_CELLS = 10_000_000  # larger sets of draws stay in single precision
_HELD_BY_THE_FIT = ("record_values", "record_respondents")


def fit(
    data: Any,
    model: Model | None = None,
    method: str = "hmc",
    chains: int = 4,
    draws: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Fit:
    """Fits a model to responses.

    Args:
        data: `Responses`, a data frame, an array, a sparse array or a path.
        model: The default is the paper's: binary responses and a Euclidean map of two dimensions.
        method: `"hmc"`, `"metropolis"` (the paper's updates) or `"mml"` (approximate, for large
            samples).
        chains: How many.
        draws: For each chain. None samples until the fit has converged, or reaches the cap.
        seed: Gives the same draws at any number of threads. The default is a fresh one.
        threads: The default is all cores.
        progress: Whether to show a bar. The default does on a terminal and in a notebook.
        **options: Any of these:
            anchor: An earlier `Fit`, whose common items fix the scale and the map.
            checkpoint: A path. The run is saved there, and resumes from it if it is repeated.
            starts: How many starts look for the best map. 0 turns the search off.
            max_iterations: The cap for each chain: 10,000, or 400,000 Metropolis sweeps.
            thin: Iterations from one draw to the next.
            proposals: Metropolis proposal sizes by name, such as `{"easiness": 0.4}`.
            memory: Megabytes for the respondents' draws, and as many for the items'; 256.
    """
    result, cautions = fit_quietly(
        data, model, method, chains, draws, seed, threads, progress, **options
    )
    for caution in cautions:
        warnings.warn(caution, DataWarning, stacklevel=2)
    return _warn_unless_converged(result)


def fit_quietly(
    data: Any,
    model: Model | None = None,
    method: str = "hmc",
    chains: int = 4,
    draws: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    *,
    anchor: Fit | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    starts: int | None = None,
    max_iterations: int | None = None,
    thin: int | None = None,
    proposals: Mapping[str, float] | None = None,
    memory: float = 256,
    categories_of: Design | None = None,
    **unknown: Any,
) -> tuple[Fit, list[str]]:
    """The fit, and the warnings about its data that `fit` issues.

    `categories_of` is the design of the data that these are a part of.
    """
    if unknown:
        raise ValueError(
            f"fit has no option {listing(unknown)}. Settings of the model go into lsirm.Model(...)."
        )
    if model is None:
        model = anchor.model if isinstance(anchor, Fit) else Model()
    if not isinstance(model, Model):
        raise ValueError(f"model is {model!r}. Give an lsirm.Model, and other settings by name.")
    if method == "mml" and (checkpoint is not None or model.gamma == "spike_slab"):
        raise ValueError(
            "method='mml' finds one mode in one go, so it has no checkpoint and cannot weigh a "
            "spike against a slab. Use method='hmc', or leave that setting out."
        )
    saved = None if checkpoint is None else Checkpoint(checkpoint)
    if seed is None:
        seed = secrets.randbits(32) if saved is None or saved.seed is None else saved.seed
    settings = Settings(
        method, chains, draws, seed, starts, thin, max_iterations, proposals, memory
    )
    if isinstance(anchor, Fit):
        data = anchor.like_own_responses(data)
    responses = with_covariates(data, model.covariates)
    fixed = None if anchor is None else anchor_from(anchor, model, responses)
    design, coded = Design.for_data(model, responses, fixed, categories_of)
    if anchor is not None:
        check_anchored(design, anchor.design)

    with Workers(threads) as workers, Progress(progress) as bar:
        job = Job(design, responses, coded, settings, workers, bar)
        require_memory(job)
        check_proposals(job)
        cautions = notes.data_warnings(job)
        if method == "mml":
            return _approximate(job, cautions), cautions
        if saved is None:
            run = Run.begin(job)
            return _finish(run, run.sample(draws, lambda _: None), cautions), cautions
        saved.claim(job)
        run = Run.resume(job, saved.state) if saved.state else Run.begin(job)
        saved.state.clear()
        saved.save(run)
        diagnostics = run.sample(draws, saved.save_if_due)
        saved.save(run)
        return _finish(run, diagnostics, cautions), cautions


def extend(earlier: Fit, draws: int | None, threads: int | None, progress: bool | None) -> Fit:
    if earlier.method == "mml":
        raise ValueError("method='mml' has no chains to extend. Fit again with more draws.")
    state = dict(earlier.state)
    chains, length = earlier.draws.sizes["chain"], earlier.draws.sizes["draw"]
    state["record_values"] = earlier.values().astype(np.float32).reshape(chains, length, -1)
    kept = earlier.respondent_draws
    parts = [kept[name].values for name in ("respondent_position", "ability") if name in kept]
    state["record_respondents"] = np.concatenate(
        [part.reshape(*part.shape[:3], -1) for part in parts], axis=-1
    )
    if draws is not None:
        require_count("draws", draws, 1)
    settings = Settings(**{entry.name: earlier.sampler[entry.name] for entry in fields(Settings)})
    cap = 2 * max(earlier.sampler["iterations"], settings.cap)
    settings = replace(settings, draws=draws and length + draws, max_iterations=cap)
    design, responses = earlier.design, earlier.responses
    with Workers(threads) as workers, Progress(progress) as bar:
        job = Job(design, responses, design.encode(responses), settings, workers, bar)
        require_memory(job)
        run = Run.resume(job, state)
        diagnostics = run.sample(settings.draws, lambda _: None)
        return _warn_unless_converged(_finish(run, diagnostics, notes.data_warnings(job)))


def _warn_unless_converged(result: Fit) -> Fit:
    if not result.converged:
        message = convergence_verdict(result.diagnostics, result.sampler)
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return result


def _finish(run: Run, diagnostics: pd.DataFrame, cautions: list[str]) -> Fit:
    run.reorient()
    state = {name: part for name, part in run.state().items() if name not in _HELD_BY_THE_FIT}
    return _assemble(
        run.job, run.record, run.maps, diagnostics, run.sampler_facts(), cautions, state
    )


def _approximate(job: Job, cautions: list[str]) -> Fit:
    estimate = estimate_mode(job)
    record, facts = estimate.record, estimate.facts
    cautions += notes.approximation_notes(job, record, facts["dense_information"])
    diagnostics = pd.DataFrame(
        {"remaining_gain": [facts["promise"]], "passed": [facts["reached_mode"]]},
        pd.Index(["marginal mode"], name="quantity"),
    )
    return _assemble(job, record, estimate.maps, diagnostics, facts, cautions, {})


def _assemble(
    job: Job,
    record: Record,
    maps: list[Map],
    diagnostics: pd.DataFrame,
    facts: Mapping[str, Any],
    cautions: list[str],
    state: State,
) -> Fit:
    design, responses = job.design, job.responses
    precision = np.float64 if record.values.size <= _DOUBLE_PRECISION_CELLS else np.float32
    draws = Naming(design).dataset(record.values.astype(precision, copy=False))
    moments = record.moments / record.summed
    return Fit(
        design=design,
        responses=responses,
        draws=draws,
        respondent_draws=_respondent_draws(design, responses, record, draws),
        respondents=tables.respondent_table(design, responses, moments, record.respondents),
        items=tables.item_table(design, draws, job.coded.counts.sum(axis=1)),
        diagnostics=diagnostics,
        maps=notes.map_table(design, maps),
        notes=[*notes.map_notes(job, maps), *notes.model_notes(job), *cautions],
        sampler=asdict(job.settings) | dict(facts) | {"thin": record.thin},
        sample_stats=_sample_stats(job, record, draws),
        state=state,
    )


def _respondent_draws(
    design: Design, responses: Responses, record: Record, draws: xr.Dataset
) -> xr.Dataset:
    kept = respondent_dataset(design, responses.respondents, record.respondents, ("chain", "draw"))
    return kept.assign_coords(
        chain=draws["chain"].values, draw=draws["draw"].values[:: record.stride]
    )


def _sample_stats(job: Job, record: Record, draws: xr.Dataset) -> xr.Dataset:
    names = {
        "hmc": ("joint_log_likelihood", "acceptance_rate"),
        "metropolis": ("joint_log_likelihood",),
    }
    columns = enumerate(names.get(job.settings.method, ()))
    return xr.Dataset(
        {name: (("chain", "draw"), record.statistics[..., k]) for k, name in columns},
        {"chain": draws["chain"], "draw": draws["draw"]},
    )
