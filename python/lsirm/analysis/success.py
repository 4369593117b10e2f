"""Probabilities of success."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles
from lsirm.analysis.posterior import affordable_draws, blocks, require_rows, sample, summarise
from lsirm.analysis.scores import Scores
from lsirm.analysis.selection import Selection, crossed, select_items, select_respondents
from lsirm.results import Fit

_DENSITY_CELLS = 1_000_000
_SURE = 1e-7  # single precision cannot tell a probability nearer to 1 from 1


def success_probabilities(fit: Fit, respondents: Any = None, items: Any = None) -> pd.DataFrame:
    """The probability of success for each respondent on each item, or its mean over groups.

    Success is a 1 or the key. For an ordered item this is the expected share of full marks.

    Args:
        fit: With or without a map.
        respondents: A list of labels; or groups, as a covariate's name, a mapping or a series.
        items: A list of names; or groups, as `ItemGroups`, a mapping or a series. None is all.
    """
    people, targets = select_respondents(fit, respondents), select_items(fit, items)
    require_rows(len(people) * len(targets), "pairs of a respondent and an item")
    parts = [summarise(shares) for shares in _unit_shares(fit, people, targets)]
    return pd.concat(parts).set_axis(crossed(people, targets))


def _unit_shares(fit: Fit, people: Selection, targets: Selection) -> Iterator[Doubles]:
    """Draws x respondents x items, in runs of respondents, or at once for groups of them."""
    scores = Scores(fit)
    places = scores.with_success(targets.places)
    count = affordable_draws(len(people.places) * len(fit.items), 5e7)
    total: Any = 0
    for block in blocks(fit, people.places, count, predicting=True):
        by_draw = ((targets.weights @ scores.expected_share(*draw)[places]).T for draw in block)
        if people.grouped:
            weights = people.weights[:, block.part]
            total += np.stack([weights @ np.asarray(shares, np.float64) for shares in by_draw])
        else:
            yield np.stack([shares.astype(np.float32) for shares in by_draw])
    if people.grouped:
        yield total


def log_odds(fit: Fit) -> pd.DataFrame:
    """The posterior mean of the log odds of success, respondents by items.

    Past a million cells, it holds a random sample of the respondents.
    """
    scores = Scores(fit)
    places = scores.with_success()
    rows = sample(np.arange(len(fit.respondents)), max(50, _DENSITY_CELLS // len(fit.items)))
    means = np.zeros((len(places), len(rows)))
    for block in blocks(fit, rows, affordable_draws(means.size), predicting=True):
        for draw in block:
            share = scores.expected_share(*draw)[places].clip(_SURE, 1 - _SURE)
            means[:, block.part] += np.log(share / (1 - share)) / len(block.values)
    return pd.DataFrame(means.T, fit.respondents.index[rows], fit.items.index[places])
