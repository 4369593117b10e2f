"""From what an estimator leaves behind to a `Fit`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lsirm.data import Responses
from lsirm.estimation import notes
from lsirm.model import Design
from lsirm.model.naming import Naming
from lsirm.model.simulation import respondent_dataset
from lsirm.results import Fit, tables
from lsirm.sampling.job import Job
from lsirm.sampling.marginal import Estimate
from lsirm.sampling.record import Record
from lsirm.sampling.run import Run, State
from lsirm.sampling.search import Map

_DOUBLE_PRECISION_CELLS = 10_000_000  # larger sets of draws stay in single precision
_HELD_BY_THE_FIT = ("record_values", "record_respondents")


def sampled_fit(run: Run, diagnostics: pd.DataFrame, cautions: list[str]) -> Fit:
    run.reorient()
    state = {name: part for name, part in run.state().items() if name not in _HELD_BY_THE_FIT}
    return _assemble(
        run.job, run.record, run.maps, diagnostics, run.sampler_facts(), cautions, state
    )


def approximate_fit(job: Job, estimate: Estimate, cautions: list[str]) -> Fit:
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
