"""Places new respondents on a fit's scale and map, with the items' uncertainty."""

from __future__ import annotations

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from lsirm._arrays import Doubles, Floats
from lsirm.data import Responses
from lsirm.model import Design
from lsirm.model.covariates import covariate_matrix
from lsirm.sampling.marginal import (
    PLAUSIBLE_NODES,
    SCORING_NODES,
    Scores,
    Seeds,
    respondent_seeds,
    score_respondents,
)
from lsirm.sampling.workers import Workers, thread_limit

_ANSWERS_PER_CHUNK = 2_000_000
_PREDICTIONS_AT_ONCE = 1 << 18  # so that their sums stay in the cache


def score(
    design: Design, draws: Doubles, responses: Responses, threads: int | None, seed: int | None
) -> Scores:
    """With a `seed`, respondents who answered alike still get plausible values of their own."""
    seeds = None if seed is None else respondent_seeds(seed, len(responses))
    chunks = -(-int(responses.answered.sum()) // _ANSWERS_PER_CHUNK)
    if chunks <= 1:
        return _score_chunk(design, draws, responses, seeds, threads)
    design.encode(responses)  # here, so that an error names the row of the whole input
    covariate_matrix(responses, design.columns)
    rows = np.array_split(np.arange(len(responses)), min(chunks, len(responses)))
    parts = Parallel(n_jobs=thread_limit(threads), prefer="threads")(
        delayed(_score_chunk)(
            design, draws, responses.take(r), None if seeds is None else seeds[r], 1
        )
        for r in rows
    )
    return Scores(
        np.concatenate([part.moments for part in parts], axis=1),
        np.concatenate([part.plausible for part in parts], axis=1),
    )


def _score_chunk(
    design: Design, draws: Doubles, responses: Responses, seeds: Seeds | None, threads: int | None
) -> Scores:
    with Workers(threads) as workers:
        problem = workers.call(lambda: design.problem(responses))
        nodes = SCORING_NODES if seeds is None else PLAUSIBLE_NODES
        return score_respondents(problem, draws, seeds, nodes, workers)


def predicted_table(
    design: Design, draws: Doubles, scores: Scores, respondents: pd.Index
) -> pd.DataFrame:
    """The mean prediction for every item: one column for a binary or continuous item, and one
    for each category of the others."""
    width = 1 + max(group.shape.categories for group in design.slots.groups)
    total = np.empty((len(design.items), width, len(respondents)), np.float32)
    step = max(32, _PREDICTIONS_AT_ONCE // (len(design.items) * width))
    for first in range(0, len(respondents), step):
        run = slice(first, first + step)
        total[..., run] = _mean_prediction(design, draws, scores.plausible[:, run], width)
    columns = {}
    for item, coding, rows in zip(design.items, design.codings, total, strict=True):
        if not coding.categories:
            columns[item] = coding.centre + coding.scale * rows[0].astype(np.float64)
        elif len(coding.categories) == 2 and coding.family != "nominal":
            columns[item] = rows[2]
        else:
            columns |= {
                f"{item}={c}": row for c, row in zip(coding.categories, rows[1:], strict=False)
            }
    return pd.DataFrame(columns, respondents)


def _mean_prediction(design: Design, draws: Doubles, plausible: Floats, width: int) -> Floats:
    """Items x (a continuous item's score, then the categories) x respondents."""
    total = np.zeros((len(design.items), width, plausible.shape[1]), np.float32)
    continuous = [group for group in design.slots.groups if not group.shape.categories]
    for values, features in zip(draws, plausible, strict=True):
        eta, probabilities = design.predict(values, features)
        total[:, 1:] += probabilities
        for group in continuous:
            total[group.items, 0] += eta[group.items] + values[group.intercepts].astype(np.float32)
    return total / np.float32(len(draws))
