"""The result of `lsirm.fit`."""

from __future__ import annotations

import os
import secrets
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from lsirm._arrays import Doubles, Floats
from lsirm._messages import require_choice, require_count
from lsirm._native import core
from lsirm.data import Responses
from lsirm.model import Design, Model
from lsirm.model.covariates import with_covariates
from lsirm.model.naming import Naming
from lsirm.model.simulation import respondent_dataset
from lsirm.results import scoring, tables
from lsirm.results.verdict import convergence_verdict
from lsirm.sampling.marginal import SCORING_DRAWS, log_likelihoods, respondent_seeds
from lsirm.sampling.workers import Workers

_PREDICTING_DRAWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. Print it for the verdict.

    Attributes:
        responses: The data.
        draws: The items' and the population's parameters, over (chain, draw, ...).
        respondent_draws: `ability` and `respondent_position`, thinned to the memory budget. Its
            `draw` labels are those of the matching entries of `draws`.
        respondents: One row for each input row, summarising all draws.
        items: One row for each input column.
        diagnostics: Bulk ESS and R-hat of each quantity that decides `converged`.
        maps: The distinct maps that the search found, best first.
        notes: What else a reader of this fit must know.
        sampler: The settings, and what the sampler did, such as its `acceptance`.
        sample_stats: The log likelihood of each draw, and HMC's acceptance.
    """

    design: Design
    responses: Responses
    draws: xr.Dataset
    respondent_draws: xr.Dataset
    respondents: pd.DataFrame
    items: pd.DataFrame
    diagnostics: pd.DataFrame
    maps: pd.DataFrame
    notes: Sequence[str]
    sampler: Mapping[str, Any]
    sample_stats: xr.Dataset
    state: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # for `extend`

    @property
    def model(self) -> Model:
        return self.design.model

    @property
    def method(self) -> str:
        return str(self.sampler["method"])

    @property
    def converged(self) -> bool:
        if self.method == "mml":
            return bool(self.sampler["reached_mode"])
        return bool(self.diagnostics["passed"].all())

    @property
    def acceptance(self) -> dict[str, float]:
        """The share of proposals accepted, for each kind of update."""
        return dict(self.sampler.get("acceptance", {}))

    @property
    def verdict(self) -> str:
        """Whether the fit has converged, then its notes: one paragraph each."""
        return "\n".join([convergence_verdict(self.diagnostics, self.sampler), *self.notes])

    @property
    def inclusion_probability(self) -> float | None:
        """The posterior probability that there is a map, under `gamma="spike_slab"`."""
        return None if self._slab_shares is None else float(self._slab_shares.mean())

    @property
    def inclusion_probability_mcse(self) -> float | None:
        """The Monte Carlo standard error of `inclusion_probability`."""
        if self._slab_shares is None:
            return None
        ess = np.nan_to_num(core.convergence(self._slab_shares[None])[0, 0], nan=1)
        return float(self._slab_shares.std() / np.sqrt(ess))

    @cached_property
    def _slab_shares(self) -> Doubles | None:
        """The probability of the slab given each draw of gamma, which beats counting indicators."""
        if self.model.gamma != "spike_slab" or self.design.anchor:
            return None
        priors, log_gamma = self.model.priors, np.log(self.draws["gamma"].values / self.design.unit)
        slab, spike = (
            np.log(weight / deviation) - np.square((log_gamma - mean) / deviation) / 2
            for weight, (mean, deviation) in zip(
                priors.slab_weight, (priors.log_gamma, priors.spike), strict=True
            )
        )
        return np.asarray(np.exp(slab - np.logaddexp(slab, spike)), np.float64)

    def summary(self, *names: str) -> pd.DataFrame:
        """Mean, deviation and 90% interval of the named parameters, or of all but the items'."""
        general = [str(n) for n, draws in self.draws.items() if "item" not in draws.dims]
        for name in names:
            require_choice("The parameter", name, [str(known) for known in self.draws])
        return tables.summary_table(self.draws, list(names) or general)

    def loadings(self, rotation: str = "oblimin") -> pd.DataFrame:
        """An exploratory model's slopes under `"oblimin"` or `"varimax"`, with deviations."""
        return self._rotated(rotation)[0]

    def factor_correlation(self, rotation: str = "oblimin") -> pd.DataFrame:
        """The correlations of the factors in `loadings`."""
        return self._rotated(rotation)[1]

    def _rotated(self, rotation: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        if not self.model.exploratory:
            raise ValueError(
                "Only exploratory factors can be rotated. The slopes are in fit.items."
            )
        return tables.rotated_loadings(self.draws, rotation)

    def values(self, count: int | None = None) -> Doubles:
        """Evenly spread draws as the core reads them, one to a row."""
        total = self.draws.sizes["chain"] * self.draws.sizes["draw"]
        return self._values_at(*np.divmod(_spread(total, count), self.draws.sizes["draw"]))

    def joint_draws(
        self, count: int | None = None, rows: ArrayLike | None = None
    ) -> Iterator[tuple[Doubles, Floats]]:
        """Matching draws of the items and of the respondents in `rows`, for `design.predict`."""
        kept = self.respondent_draws
        chains, places = np.divmod(
            _spread(kept.sizes["chain"] * kept.sizes["draw"], count), kept.sizes["draw"]
        )
        parts = [kept[name].values for name in ("respondent_position", "ability") if name in kept]
        chosen = slice(None) if rows is None else np.asarray(rows)
        all_values = self._values_at(chains, kept["draw"].values[places])
        for values, chain, place in zip(all_values, chains, places, strict=True):
            yield values, np.column_stack([part[chain, place][chosen] for part in parts])

    def _values_at(self, chains: ArrayLike, draws: ArrayLike) -> Doubles:
        at = np.asarray(chains), np.asarray(draws)
        return Naming(self.design).values({n: v.values[at] for n, v in self.draws.items()})

    def _new_responses(self, data: Any) -> Responses:
        return self.responses if data is None else self.like_own_responses(data)

    def like_own_responses(self, data: Any) -> Responses:
        """New data as `Responses`, unless it is unclear whether they were recoded as the fit's."""
        if self.responses.recoded and not isinstance(data, Responses):
            options = ", ".join(f"{name}=..." for name in self.responses.recoded)
            raise ValueError(
                f"The fit's data were read with {options}, which these may need too. Pass "
                f"lsirm.read(data, {options}), or lsirm.read(data) if they are already recoded."
            )
        return with_covariates(data, self.model.covariates)

    def score(self, data: Any, *, threads: int | None = None) -> pd.DataFrame:
        """A table like `respondents` for new data, with items matched by name."""
        responses = self._new_responses(data)
        scores = scoring.score(self.design, self.values(SCORING_DRAWS), responses, threads, None)
        return tables.respondent_table(self.design, responses, scores.moments)

    def plausible_values(
        self,
        data: Any = None,
        draws: int = 5,
        seed: int | None = None,
        *,
        threads: int | None = None,
    ) -> xr.Dataset:
        """Posterior draws of each respondent's traits and position, over (draw, respondent)."""
        require_count("draws", draws, 1)
        responses = self._new_responses(data)
        values = np.resize(self.values(draws), (draws, self.design.slots.size))
        seed = secrets.randbits(63) if seed is None else seed
        plausible = scoring.score(self.design, values, responses, threads, seed).plausible
        return respondent_dataset(self.design, responses.respondents, plausible, ("draw",))

    def predict(self, data: Any = None, *, threads: int | None = None) -> pd.DataFrame:
        """Each respondent's response probabilities on all the fit's items, answered or not.

        A binary item's column is the probability of a 1, and a continuous item's the expected
        score. Any other item has a column `item=category` for each category.
        """
        responses, values = self._new_responses(data), self.values(_PREDICTING_DRAWS)
        scores = scoring.score(self.design, values, responses, threads, None)
        return scoring.predicted_table(self.design, values, scores, responses.respondents)

    def log_likelihood(
        self,
        data: Any = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        nodes: int = 1024,
        threads: int | None = None,
    ) -> pd.Series:
        """Each respondent's log likelihood, with traits and position integrated out.

        Args:
            data: The default is the fit's own.
            parameters: Values by name, as in `draws`. The rest are at their posterior means.
            nodes: Effective integration points. Each error is below 1 / sqrt(nodes).
            threads: The default is all cores.
        """
        require_count("nodes", nodes, 1, 1 << 17)
        responses, naming = self._new_responses(data), Naming(self.design)
        means = naming.values(self.draws.mean(("chain", "draw"), skipna=False))
        values = naming.replace(means, parameters or {})
        seeds = respondent_seeds(0, len(responses))
        with Workers(threads) as workers:
            problem = self.design.problem(responses)
            result = log_likelihoods(problem, values[None], seeds, nodes, workers)[0]
        result += self.design.log_jacobians(responses)
        return pd.Series(result, responses.respondents, name="log_likelihood")

    def extend(
        self, draws: int | None = None, *, threads: int | None = None, progress: bool | None = None
    ) -> Fit:
        """A new fit with `draws` more for each chain, or as many as convergence needs."""
        from lsirm.estimation.fitting import extend

        return extend(self, draws, threads, progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one netCDF file, which `lsirm.load` and ArviZ open."""
        from lsirm.results.storage import write

        write({entry.name: getattr(self, entry.name) for entry in fields(self)}, path)

    def report(self, path: str | os.PathLike[str], **options: Any) -> Path:
        """Writes one offline HTML page; see `lsirm.report.write_report`."""
        from lsirm.report import write_report

        return write_report(self, path, **options)

    def _repr_html_(self) -> str:
        from lsirm.report import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        sizes, (respondents, items) = self.draws.sizes, self.responses.shape
        lines = [
            textwrap.fill(text, 96, subsequent_indent="  ") for text in self.verdict.split("\n")
        ]
        seed = self.sampler["seed"]
        lines += [
            "",
            f"{self.model!r} on {respondents:,} respondents and {items:,} items",
            f"{self.method}: {sizes['chain']} x {sizes['draw']:,} draws, seed {seed}",
        ]
        if self.acceptance:
            rates = ", ".join(f"{name} {rate:.2f}" for name, rate in self.acceptance.items())
            lines.append(f"Acceptance: {rates}")
        if self.inclusion_probability is not None:
            lines.append(
                f"Probability that there is a map: {self.inclusion_probability:.3f} "
                f"(Monte Carlo error {self.inclusion_probability_mcse:.3f})"
            )
        if len(summary := self.summary().rename_axis(None)):
            lines += ["", summary.to_string(float_format="{:.3f}".format, max_rows=20)]
        return "\n".join(lines)


def _spread(total: int, count: int | None) -> NDArray[np.int64]:
    count = min(count or total, total)
    return (2 * np.arange(count) + 1) * total // (2 * count)


def load(path: str | os.PathLike[str]) -> Fit:
    """Opens a fit that `Fit.save` wrote. No code in the file is ever run."""
    from lsirm.results.storage import read

    return Fit(**read(path))
