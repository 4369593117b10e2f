"""How well single answers are predicted: item fit, person fit, ROC and calibration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles, Integers
from lsirm.analysis.posterior import affordable_draws, blocks, ratio, sample, summarise
from lsirm.analysis.scores import Scores
from lsirm.analysis.selection import select_respondents
from lsirm.results import Fit

_CELLS = 2_000_000  # respondents x items; an item's statistics use a sample beyond this
_LEAST_VARIANCE = np.float32(1e-6)
_FINE_BINS = 2000
_CALIBRATION_BINS = 10


def item_fit(fit: Fit, seed: int | None = 0) -> pd.DataFrame:
    """Each item's `infit` and `outfit` mean squares, which are near 1 if the model holds.

    Above 1, answers are noisier than the model expects, and below 1 more predictable. `p_value` is
    the share of draws in which replicated answers had the larger infit, so it is suspect near 0
    or 1. Large data are represented by a random sample of the respondents.
    """
    sums: Any = sum(_residual_sums(fit, _sampled_rows(fit), 1, seed))
    return _mean_squares(sums).set_axis(fit.items.index)


def person_fit(fit: Fit, respondents: Any = None, seed: int | None = 0) -> pd.DataFrame:
    """As `item_fit`, for each respondent or a list of them. A small `p_value` marks answers that
    no ability and position explain, as from guessing or carelessness."""
    people = select_respondents(fit, respondents)
    parts = [_mean_squares(sums) for sums in _residual_sums(fit, people.places, 0, seed)]
    return pd.concat(parts).set_axis(fit.respondents.index[people.places])


def _sampled_rows(fit: Fit) -> Integers:
    return sample(np.flatnonzero(fit.respondents["answered"]), max(100, _CELLS // len(fit.items)))


def _residual_sums(fit: Fit, rows: Integers, axis: int, seed: int | None) -> Iterator[Doubles]:
    """For each block of respondents: draws x the five sums that `_mean_squares` reads x units."""
    scores, random = Scores(fit), np.random.default_rng(seed)
    count = affordable_draws(len(rows) * len(fit.items), 1e8)
    for block in blocks(fit, rows, count, predicting=True):
        observed = scores.observed(rows[block.part])
        given, observed = (~np.isnan(observed)).astype(np.float32), np.nan_to_num(observed)
        answers, sums = given.sum(axis), []
        for draw in block:
            mean, variance = scores.moments(*draw)
            squares = np.square(observed - mean) * given
            replicated = np.square(scores.replicated(*draw, random) - mean) * given
            standardised = squares / np.maximum(variance, _LEAST_VARIANCE)
            cells = squares, replicated, variance * given, standardised
            sums.append([*(part.sum(axis) for part in cells), answers])
        yield np.array(sums, np.float64)


def _mean_squares(sums: Doubles) -> pd.DataFrame:
    squares, replicated, variance, standardised, answers = sums.swapaxes(0, 1)
    table = summarise(ratio(squares, variance), name="infit")
    table = table.join(summarise(ratio(standardised, answers), name="outfit"))
    larger = (np.sign(replicated - squares).mean(axis=0) + 1) / 2  # a tie counts half
    return table.assign(p_value=np.where(answers[0] > 0, larger, np.nan))


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """How well the fit's probabilities of full marks tell its own answers apart.

    Attributes:
        auc: The area under the ROC curve: its `mean`, `sd`, `q05` and `q95`.
        roc: The true positive rate at each false positive rate.
        calibration: For ten ranges of probability, the mean `predicted` one, the `observed` share
            with its interval, and the mean number of `answers`.
    """

    auc: pd.Series
    roc: pd.DataFrame
    calibration: pd.DataFrame

    def __repr__(self) -> str:
        area = "AUC {mean:.3f} (90% interval {q05:.3f} to {q95:.3f})".format_map(self.auc.to_dict())
        return f"{area}\n{self.calibration.to_string(float_format='{:.3f}'.format)}"


def classification(fit: Fit) -> Classification:
    """The ROC curve and calibration, on the fitted answers. A larger model always gains here, so
    choose between models with `lsirm.compare`."""
    scores, rows = Scores(fit), _sampled_rows(fit)
    places = scores.with_success()
    counts: Any = 0  # draws x bins of probability x (failures, successes)
    for block in blocks(fit, rows, affordable_draws(len(rows) * len(fit.items)), predicting=True):
        observed = scores.observed(rows[block.part])[places]
        given = ~np.isnan(observed)
        success = (observed == scores.top[places, None])[given]
        chances = (scores.full_marks(*draw)[places][given] for draw in block)
        bins = (np.minimum((p * _FINE_BINS).astype(np.intp), _FINE_BINS - 1) for p in chances)
        counts += np.stack([np.bincount(2 * b + success, minlength=2 * _FINE_BINS) for b in bins])
    counts = counts.reshape(len(counts), _FINE_BINS, 2)

    above = np.pad(counts[:, ::-1].cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    false, true = np.moveaxis(ratio(above, above[:, -1:]), -1, 0)
    grid = pd.Index(np.linspace(0, 1, 201), name="false_positive_rate")
    curves = np.stack([np.interp(grid, *rates) for rates in zip(false, true, strict=True)])
    auc = summarise(np.asarray(np.trapezoid(true, false))).iloc[0].rename("auc")

    def coarse(fine: Doubles) -> Doubles:
        return np.asarray(fine.reshape(len(fine), _CALIBRATION_BINS, -1).sum(axis=-1))

    answers, middles = counts.sum(axis=-1), (np.arange(_FINE_BINS) + 0.5) / _FINE_BINS
    ranges = pd.Index(np.arange(_CALIBRATION_BINS) / _CALIBRATION_BINS, name="from_probability")
    table = summarise(ratio(coarse(counts[..., 1]), coarse(answers)), ranges, "observed")
    table.insert(0, "predicted", ratio(coarse(answers * middles), coarse(answers)).mean(axis=0))
    table["answers"] = coarse(answers).mean(axis=0)
    return Classification(auc, summarise(curves, grid), table.dropna())
