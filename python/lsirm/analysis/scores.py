"""One score for each answer, whatever its family, so that each check is written once.

A binary or ordered answer scores its category's number, from 0. A nominal answer scores 1 if it is
the key, and has no score without one. A continuous answer scores its standardised value.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles, Floats, Integers
from lsirm.analysis.posterior import NotApplicableError, require_predictions
from lsirm.data.responses import row_blocks
from lsirm.model.design import is_nominal
from lsirm.model.simulation import draw_answers
from lsirm.results import Fit


class Scores:
    """Arrays are items x respondents, with NaN for no score."""

    def __init__(self, fit: Fit) -> None:
        self._fit, codings = fit, fit.design.codings
        self._nominal = np.array([is_nominal(coding) for coding in codings])
        self._keys = np.array([coding.reference for coding in codings])
        self.scored = ~self._nominal | np.array([coding.key is not None for coding in codings])
        if not self.scored.any():
            raise NotApplicableError(
                "Nominal items without a key have no scores, which this analysis needs. Give a "
                "key with read(key=..., score=False)."
            )
        categories = np.array([len(coding.categories) for coding in codings])
        self.continuous = categories == 0
        self.top = np.where(self._nominal | self.continuous, 1, categories - 1)  # full marks
        self.centre = np.array([coding.centre for coding in codings])
        self.scale = np.array([coding.scale for coding in codings])
        codes = np.tile(np.arange(categories.max(), dtype=np.float32), (len(codings), 1))
        self._points = self._of(codes)  # items x categories

    def _of(self, codes: Floats) -> Floats:
        """In place."""
        if self._nominal.any():
            chosen = codes[self._nominal]
            right = chosen == self._keys[self._nominal, None]
            codes[self._nominal] = np.where(np.isnan(chosen), np.nan, right)
        return codes

    def observed(self, rows: Integers) -> Floats:
        responses = self._fit.responses.take(rows)
        coded, source = self._fit.design.encode(responses).values, responses.values
        if isinstance(source, np.ndarray):
            codes = coded.reshape(responses.shape).T.copy()
        else:
            codes = np.full(responses.shape[::-1], np.nan, np.float32)
            codes[source.indices, np.repeat(np.arange(len(rows)), responses.answered)] = coded
        codes[~self.scored] = np.nan
        return self._of(codes)

    def replicated(self, values: Doubles, features: Floats, random: np.random.Generator) -> Floats:
        """Of every cell, answered or not."""
        return self._of(draw_answers(self._fit.design, values, features, random).T)

    def moments(self, values: Doubles, features: Floats) -> tuple[Floats, Floats]:
        """Each score's expectation and variance."""
        eta, probabilities = self._fit.design.predict(values, features)
        mean = np.einsum("ic,icn->in", self._points, probabilities)
        deviations = np.square(self._points[:, :, None] - mean[:, None])
        variance = np.einsum("icn,icn->in", deviations, probabilities)
        for group in self._fit.design.slots.groups:
            if not group.shape.categories:
                mean[group.items] = eta[group.items] + values[group.intercepts]
                variance[group.items] = np.square(values[group.extras])
        return mean, variance

    def expected_share(self, values: Doubles, features: Floats) -> Floats:
        """The expected share of full marks: for a binary item, the probability of a 1."""
        probabilities = self._fit.design.predict(values, features)[1]
        shares = (self._points / self.top[:, None]).astype(np.float32)
        return np.asarray(np.einsum("ic,icn->in", shares, probabilities))

    def full_marks(self, values: Doubles, features: Floats) -> Floats:
        """The probability of a 1, of the top category or of the key."""
        probabilities = self._fit.design.predict(values, features)[1]
        best = np.where(self._nominal, self._keys, self.top)
        return probabilities[np.arange(len(best)), best]

    def with_success(self, places: Integers | None = None) -> Integers:
        """The items that have a probability of success. If `places` is given, all of them must."""
        defined = self.scored & ~self.continuous
        if not (defined.any() if places is None else defined[places].all()):
            raise NotApplicableError(
                "Continuous items, and nominal ones without a key, have no probability of success. "
                "Name only other items, or see fit.predict() for expected answers."
            )
        return np.flatnonzero(defined) if places is None else places

    def totals(self, scores: Floats) -> Doubles:
        """Sum scores over the answered items, with continuous ones in their own units."""
        return np.asarray(self.scale @ np.nan_to_num(scores) + self.centre @ ~np.isnan(scores))


def sum_scores(fit: Fit) -> pd.Series:
    """Each respondent's total over the items that they answered."""
    scores, everyone = Scores(fit), np.arange(len(fit.respondents))
    require_predictions(fit, len(everyone), 1)
    parts = [scores.totals(scores.observed(everyone[r])) for r in row_blocks(fit.responses.shape)]
    return pd.Series(np.concatenate(parts), fit.respondents.index, name="sum_score")
