"""Posterior predictive checks: do data drawn from the fit look like the real data?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm._arrays import Doubles, Floats, Integers
from lsirm._messages import require_count
from lsirm.analysis.posterior import NotApplicableError, blocks, ratio, sample
from lsirm.analysis.scores import Scores
from lsirm.analysis.selection import pairs_of
from lsirm.results import Fit

_CELLS = 2_000_000  # respondents x items in one replicate
_MOST_RESPONDENTS = 20_000
_MOST_ITEMS = 20_000
_MOST_PAIRED_ITEMS = 200
_FEWEST_FOR_A_PAIR = 20  # respondents who answered both
_MOST_BINS = 60
_FALSE_ALARMS = 0.01  # for a table as a whole


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveChecks:
    """Three tables, each with the `observed` statistic; the `mean`, `sd`, `q05` and `q95` of its
    replicates; their standardised difference `z`; and whether that is `flagged` as beyond chance.

    Attributes:
        items: Each item's proportion of full marks, or mean if continuous. `cohens_d` is the
            replicated less the observed mean, over the deviation of the answers.
        sum_scores: How many respondents have each sum score, or range of them.
        item_pairs: The correlation within each pair of items, the worst reproduced first.
        p_values: For each table, the share of replicates that lie further out over all its rows
            together, by the sum of squared `z`. It catches misfit that is spread thinly.
        respondents: How many were replicated: all, or a random sample of a large set.
        paired_items: How many items were paired: all, or the 200 most answered.
    """

    items: pd.DataFrame
    sum_scores: pd.DataFrame
    item_pairs: pd.DataFrame
    p_values: Mapping[str, float]
    respondents: int
    paired_items: int

    @property
    def summary(self) -> pd.DataFrame:
        """A check passes if it flags nothing and its `p_value` is at least 0.01."""
        tables = {name: getattr(self, name) for name in ("items", "sum_scores", "item_pairs")}
        rows = {
            name: (table["z"].count(), table["flagged"].sum(), self.p_values[name])
            for name, table in tables.items()
            if len(table)
        }
        columns = ["compared", "flagged", "p_value"]
        summary = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("check")
        return summary.assign(
            passed=summary["flagged"].eq(0) & summary["p_value"].ge(_FALSE_ALARMS)
        )

    @property
    def passed(self) -> bool:
        return bool(self.summary["passed"].all())

    def __repr__(self) -> str:
        return f"Predictive checks on {self.respondents:,} respondents\n{self.summary}"


def predictive_checks(fit: Fit, replicates: int = 200, seed: int | None = 0) -> PredictiveChecks:
    """Draws new answers from the same respondents to the same items, and compares.

    Nearly any model reproduces item proportions. Sum scores and item pairs can really fail. A
    statistic is flagged if it lies further out than the most extreme one of its table does in 99%
    of the replicates, which allows for how many there are.
    """
    require_count("replicates", replicates, 50, 10_000)
    if len(fit.items) > _MOST_ITEMS:
        raise NotApplicableError(f"Predictive checks take at most {_MOST_ITEMS:,} items.")
    scores, random = Scores(fit), np.random.default_rng(seed)
    most = min(_MOST_RESPONDENTS, _CELLS // len(fit.items))
    rows = sample(np.flatnonzero(fit.respondents["answered"]), most)
    observed = scores.observed(rows)
    statistics = _Statistics(scores, observed)
    pieces = list(blocks(fit, rows, min(replicates, 400), predicting=True))
    found = [statistics.of(np.nan_to_num(observed))]
    for draws in islice(cycle(zip(*pieces, strict=True)), replicates):
        parts = [scores.replicated(values, features, random) for values, features in draws]
        found.append(statistics.of(np.hstack(parts)))
    means, counts, correlations = map(np.stack, zip(*found, strict=True))

    answers = statistics.answers
    squares = np.nansum(np.square(observed - means[0][:, None]), axis=1)
    unit, origin = scores.scale / scores.top, scores.centre
    items, items_p = _judge(origin + means * unit, ratio(unit / 2, answers), fit.items.index)
    effect = ratio(means[1:].mean(axis=0) - means[0], np.sqrt(ratio(squares, answers)))
    items.insert(len(items.columns) - 1, "cohens_d", effect)

    index = pairs_of(fit.items.index[statistics.paired])[2][statistics.usable]
    pairs, pairs_p = _judge(correlations, 0.5 / np.sqrt(statistics.both), index)
    pairs = pairs.iloc[np.argsort(-pairs["z"].abs().to_numpy(), kind="stable")]
    sums, sums_p = _judge(counts, 1.0, pd.Index(statistics.levels, name="sum_score"))
    p_values = {"items": items_p, "sum_scores": sums_p, "item_pairs": pairs_p}
    return PredictiveChecks(items, sums, pairs, p_values, len(rows), len(statistics.paired))


class _Statistics:
    """Item means, counts of sum scores and pair correlations, over the cells that were answered."""

    def __init__(self, scores: Scores, observed: Floats) -> None:
        self._given = ~np.isnan(observed)
        self.answers = self._given.sum(axis=1)
        self._all_given, self._offsets = bool(self._given.all()), scores.centre @ self._given
        # Sums of whole scores are exact in single precision, which saves converting every cell.
        precision = np.float64 if scores.continuous.any() else np.float32
        self._scale: NDArray[Any] = scores.scale.astype(precision)

        totals = scores.totals(observed)
        if scores.continuous.any():
            edges = np.linspace(totals.min(), totals.max(), _MOST_BINS // 3 + 1)
        else:
            highest = int((scores.top @ self._given).max())
            width = highest // _MOST_BINS + 1
            edges = np.arange(0, highest + width + 1, width) - 0.5
        self.levels, self._edges = (edges[:-1] + edges[1:]) / 2, edges[1:-1]

        varies = np.fmax.reduce(observed, axis=1) > np.fmin.reduce(observed, axis=1)
        ranked = np.argsort(-self.answers, kind="stable")
        self.paired: Integers = np.sort(ranked[varies[ranked]][:_MOST_PAIRED_ITEMS])
        self._mask = self._given[self.paired].astype(np.float32)
        first, second = np.triu_indices(len(self.paired), 1)
        both = (self._mask @ self._mask.T)[first, second]
        self.usable = both >= _FEWEST_FOR_A_PAIR
        self._pairs, self.both = (first[self.usable], second[self.usable]), both[self.usable]
        self._complete = bool(self._mask.all())

    def of(self, scores: Floats) -> tuple[Doubles, Doubles, Floats]:
        """`scores` has no NaN. It is used up."""
        if not self._all_given:
            scores *= self._given
        bins = np.searchsorted(self._edges, self._scale @ scores + self._offsets)
        counts = np.bincount(bins, minlength=len(self.levels)).astype(np.float64)
        means = ratio(scores.sum(axis=1, dtype=self._scale.dtype), self.answers)
        paired = scores if len(self.paired) == len(scores) else scores[self.paired]
        return means, counts, self._correlations(paired)

    def _correlations(self, given: Floats) -> Floats:
        """Each over those who answered both items; 0 where one of the two does not vary."""
        ends, products = np.array(self._pairs), given @ given.T
        if self._complete:
            sums, squares = given.sum(axis=1)[ends], products.diagonal()[ends]
        else:
            sums, squares = (
                (x @ self._mask.T)[ends, ends[::-1]] for x in (given, np.square(given))
            )
        means = sums.astype(np.float64) / self.both
        covariances = products[self._pairs] / self.both - means.prod(axis=0)
        variances = np.maximum(squares.astype(np.float64) / self.both - np.square(means), 0)
        return np.nan_to_num(ratio(covariances, np.sqrt(variances.prod(axis=0)))).astype(np.float32)


def _judge(
    statistics: Doubles, least_sd: Doubles | float, index: pd.Index
) -> tuple[pd.DataFrame, float]:
    """The first row is observed. `least_sd` keeps a statistic that hardly varies, such as the
    count of a very rare score, from dominating the others."""
    observed, replicated = statistics[0], statistics[1:]
    mean, deviation = replicated.mean(axis=0), replicated.std(axis=0)
    # Standardising all rows alike leaves the observed one exchangeable with the replicates.
    pooled = np.abs(statistics - statistics.mean(axis=0)) / np.maximum(statistics.std(0), least_sd)
    limit = np.quantile(np.fmax.reduce(pooled[1:], axis=1, initial=0), 1 - _FALSE_ALARMS)
    low, high = np.quantile(replicated, [0.05, 0.95], axis=0) if len(index) else (mean, mean)
    columns = {"observed": observed, "mean": mean, "sd": deviation, "q05": low, "q95": high}
    z = (observed - mean) / np.maximum(deviation, least_sd)
    overall = np.nansum(np.square(pooled), axis=1)
    table = pd.DataFrame(columns | {"z": z, "flagged": pooled[0] > limit}, index)
    return table, float((overall[1:] >= overall[0]).mean())
