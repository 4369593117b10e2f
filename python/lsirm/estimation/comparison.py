"""Ranks models by how well they predict respondents whom they have not seen."""

from __future__ import annotations

import secrets
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from lsirm._arrays import Doubles, Integers
from lsirm._messages import ConvergenceWarning, DataWarning, listing, require_count
from lsirm.data import Responses
from lsirm.estimation.anchoring import responses_for
from lsirm.estimation.fitting import fit_quietly
from lsirm.model import Design, Model
from lsirm.results import Fit
from lsirm.sampling.checkpoint import data_digest
from lsirm.sampling.marginal import log_likelihoods, respondent_seeds
from lsirm.sampling.workers import Workers, thread_limit

_DRAWS, _FEWEST_DRAWS = 400, 40  # with fewer there is no tail to judge, and K-fold takes over
_NODES = 48  # effective, for each draw; the draws share their points
_FINE_NODES = 2048  # once, to correct the error that the draws then have in common
_RESPONDENTS_AT_ONCE = 4096
_UNRELIABLE_K = 0.7
_UNRELIABLE_SHARE = 0.01  # of the respondents; beyond it, K-fold takes over
_DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class _Predictions:
    elpd: Doubles  # of each respondent
    in_sample: Doubles
    pareto_k: Doubles


def compare(
    data: Any,
    models: Mapping[str, Model | Fit],
    *,
    folds: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A table of models by name, best first, judged on left-out respondents.

    Args:
        data: As for `fit`.
        models: Each is a `Model`, or a `Fit` to these data, which is then not fitted again.
        folds: Forces K-fold with this many. By default it is PSIS-LOO, and 5-fold for all the
            models when the diagnostic fails for any.
        seed: Makes the result repeatable.
        threads: The default is all cores.
        **options: Passed to `fit`, such as `method`.

    Returns:
        `elpd` with its `se`; `elpd_diff`, the shortfall from the best (0 or below), with its
        `diff_se`; `p_eff`, the effective number of parameters; the largest `pareto_k`; the
        `estimator` used; and whether the model's fits `converged`.
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError("models must map names to models, such as {'rasch': Model(dims=0)}.")
    if strays := [name for name, model in models.items() if not isinstance(model, Model | Fit)]:
        raise ValueError(f"{listing(strays)} in models is neither a Model nor a Fit.")
    if "checkpoint" in options:
        raise ValueError(
            "A checkpoint is for one fit. Fit each model with its own, and pass the fits."
        )
    plain = {name: m.model if isinstance(m, Fit) else m for name, m in models.items()}
    covariates = [name for model in plain.values() for name in model.covariates]
    responses = responses_for(data, covariates, options.get("anchor"))
    if folds is not None:
        require_count("folds", folds, 2, len(responses))
    seed = secrets.randbits(32) if seed is None else seed
    designs = {name: _design(name, model, responses) for name, model in models.items()}
    if len({tuple(not c.categories for c in d.codings) for d in designs.values()}) > 1:
        raise ValueError(
            "An item is continuous in one model and categorical in another. A density and a "
            "probability cannot be compared, so give it one kind of family throughout."
        )

    found, converged, cautions = {}, {}, []
    for name, model in models.items():
        if not isinstance(model, Fit):
            model, noted = fit_quietly(responses, model, seed=seed, threads=threads, **options)
            designs[name] = model.design  # now with its anchor, for the folds
            cautions += noted
        found[name], converged[name] = _predict(model, responses, threads), model.converged
    for caution in dict.fromkeys(cautions):
        warnings.warn(caution, DataWarning, stacklevel=2)
    elpds = {name: predictions.elpd for name, predictions in found.items()}
    if folds is None and any(
        (p.pareto_k > _UNRELIABLE_K).mean() > _UNRELIABLE_SHARE for p in found.values()
    ):
        folds = min(_DEFAULT_FOLDS, len(responses))
    if folds:
        elpds, all_converged = _k_fold(responses, designs, folds, seed, threads, options)
        converged = {name: converged[name] and all_converged[name] for name in models}
    if failed := [name for name in models if not converged[name]]:
        message = f"The fit of {listing(failed)} did not converge, so its rank is uncertain."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)

    best, root = max(elpds.values(), key=np.sum), np.sqrt(len(responses))
    rows = {
        name: {
            "elpd": elpd.sum(),
            "se": root * elpd.std(),
            "elpd_diff": (elpd - best).sum(),
            "diff_se": root * (elpd - best).std(),
            "p_eff": (found[name].in_sample - elpd).sum(),
            "pareto_k": found[name].pareto_k.max(),
            "estimator": f"{folds}-fold" if folds else "psis-loo",
            "converged": converged[name],
        }
        for name, elpd in elpds.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    return table.sort_values("elpd", ascending=False, kind="stable")


def _design(name: str, model: Model | Fit, responses: Responses) -> Design:
    if isinstance(model, Model):
        return Design.for_data(model, responses)[0]
    if _content(model.design, model.responses) != _content(model.design, responses):
        raise ValueError(f"The fit {name!r} is of other data. Give its Model, to fit it to these.")
    return model.design


def _content(design: Design, responses: Responses) -> object:
    known = responses.items.tolist() == list(design.items)
    return known and data_digest(design, responses, design.encode(responses))


def _predict(fit: Fit, responses: Responses, threads: int | None) -> _Predictions:
    """A chunk of respondents at a time, so that memory does not grow with the draws."""
    from arviz_stats.base import array_stats
    from scipy.special import logsumexp

    draws, seeds, parts = fit.values(_DRAWS), respondent_seeds(0, len(responses)), []
    with Workers(threads) as workers:
        for first in range(0, len(responses), _RESPONDENTS_AT_ONCE):
            rows = np.arange(first, min(first + _RESPONDENTS_AT_ONCE, len(responses)))
            some = responses.take(rows)
            problem = fit.design.problem(some)
            table = log_likelihoods(problem, draws, seeds[rows], _NODES, workers)
            fine = log_likelihoods(problem, draws[:1], seeds[rows], _FINE_NODES, workers)
            table += fine - table[:1] + fit.design.log_jacobians(some)
            varies = np.ptp(table, axis=0) > 1e-4  # an empty row has no tail to fit
            log_weights, k = np.full(table.T.shape, -np.log(len(draws))), np.zeros(len(rows))
            if len(draws) < _FEWEST_DRAWS:
                k[:] = np.inf
            elif varies.any():
                log_weights[varies], k[varies] = array_stats.psislw(table.T[varies], axis=-1)
            in_sample = logsumexp(table, axis=0) - np.log(len(draws))
            parts.append([logsumexp(table.T + log_weights, axis=1), in_sample, k])
    return _Predictions(*np.concatenate(parts, axis=1))


def _k_fold(
    responses: Responses,
    designs: Mapping[str, Design],
    folds: int,
    seed: int,
    threads: int | None,
    options: Mapping[str, Any],
) -> tuple[dict[str, Doubles], dict[str, bool]]:
    fold_of = np.random.default_rng(seed).permutation(len(responses)) % folds
    tasks = [(name, np.flatnonzero(fold_of == fold)) for name in designs for fold in range(folds)]
    options = {**options, "seed": seed, "threads": 1, "progress": False, "anchor": None}
    results = Parallel(n_jobs=thread_limit(threads))(
        delayed(_left_out)(responses, designs[name], rows, options) for name, rows in tasks
    )
    elpds = {name: np.empty(len(responses)) for name in designs}
    converged = dict.fromkeys(designs, True)
    for (name, rows), (elpd, fold_converged) in zip(tasks, results, strict=True):
        elpds[name][rows] = elpd
        converged[name] &= fold_converged
    return elpds, converged


def _left_out(
    responses: Responses, design: Design, rows: Integers, options: Mapping[str, Any]
) -> tuple[Doubles, bool]:
    training = responses.take(np.delete(np.arange(len(responses)), rows))
    fit = fit_quietly(training, design.model, categories_of=design, **options)[0]
    return _predict(fit, responses.take(rows), 1).in_sample, fit.converged
