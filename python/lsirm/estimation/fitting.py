"""`lsirm.fit`: from data to a `Fit`."""

from __future__ import annotations

import os
import secrets
import warnings
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from lsirm._messages import ConvergenceWarning, DataWarning, listing, require_count
from lsirm.estimation import notes
from lsirm.estimation.anchoring import anchor_from, check_anchored, default_model, responses_for
from lsirm.estimation.assembly import approximate_fit, sampled_fit
from lsirm.model import Design, Model
from lsirm.model.definition import model_or_default
from lsirm.model.simulation import dataset_features
from lsirm.results import Fit
from lsirm.results.verdict import convergence_verdict
from lsirm.sampling.checkpoint import Checkpoint
from lsirm.sampling.job import Job, Settings
from lsirm.sampling.marginal import estimate_mode
from lsirm.sampling.memory import require_memory
from lsirm.sampling.progress import Progress
from lsirm.sampling.run import Run
from lsirm.sampling.warmup import check_proposals
from lsirm.sampling.workers import Workers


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
            max_iterations: The cap for each chain: 25,000, or 400,000 Metropolis sweeps.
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

    `categories_of` is the design of the data that these are a part of. Its anchor holds too.
    """
    if unknown:
        raise ValueError(
            f"fit has no option {listing(unknown)}. Settings of the model go into lsirm.Model(...)."
        )
    usual = default_model(anchor)
    model = model_or_default(usual if model is None else model)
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
    responses = responses_for(data, model.covariates, anchor)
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
            return approximate_fit(job, estimate_mode(job), cautions), cautions
        if saved is None:
            run = Run.begin(job)
            return sampled_fit(run, run.sample(draws, lambda _: None), cautions), cautions
        saved.claim(job)
        run = Run.resume(job, saved.state) if saved.state else Run.begin(job)
        saved.state.clear()
        saved.save(run)
        diagnostics = run.sample(draws, saved.save_if_due)
        saved.save(run)
        return sampled_fit(run, diagnostics, cautions), cautions


def extend(earlier: Fit, draws: int | None, threads: int | None, progress: bool | None) -> Fit:
    if earlier.method == "mml":
        raise ValueError("method='mml' has no chains to extend. Fit again with more draws.")
    state = dict(earlier.state)
    chains, length = earlier.draws.sizes["chain"], earlier.draws.sizes["draw"]
    state["record_values"] = earlier.values().astype(np.float32).reshape(chains, length, -1)
    state["record_respondents"] = dataset_features(earlier.respondent_draws)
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
        return _warn_unless_converged(sampled_fit(run, diagnostics, notes.data_warnings(job)))


def _warn_unless_converged(result: Fit) -> Fit:
    if not result.converged:
        message = convergence_verdict(result.diagnostics, result.sampler)
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return result
