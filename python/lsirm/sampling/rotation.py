"""Rotations to simple structure, for loadings and for maps."""

from __future__ import annotations

import numpy as np

from lsirm._arrays import Doubles
from lsirm._messages import require_choice

ROTATIONS = ("oblimin", "varimax")
_STARTS = 8


def rotation_matrix(points: Doubles, method: str) -> Doubles:
    """The matrix R for which points @ R is simplest. Under oblimin it is not orthogonal, and
    inv(R.T @ R) holds the correlations of the new axes."""
    require_choice("The rotation", method, ROTATIONS)
    axes = points.shape[1]
    if axes == 1:
        return np.eye(1)
    from statsmodels.multivariate.factor_rotation import rotate_factors

    scaled = points / (np.abs(points).max() or 1)
    random, candidates = np.random.default_rng(0), []
    for _ in range(_STARTS):  # both criteria have local optima
        start = np.linalg.qr(random.normal(size=(axes, axes))).Q
        name = "varimax" if method == "varimax" else "quartimin"
        turn = rotate_factors(scaled @ start, name)[1]
        candidates.append(start @ (turn if method == "varimax" else np.linalg.inv(turn).T))

    def complexity(matrix: Doubles) -> float:
        squares = np.square(scaled @ matrix)
        if method == "varimax":
            return float(-squares.var(axis=0).sum())
        return float(np.square(squares.sum(axis=1)).sum() - np.square(squares).sum())

    best: Doubles = min(candidates, key=complexity)
    return best
