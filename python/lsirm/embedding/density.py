"""The posterior as a function of one flat vector, for other samplers and optimisers."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from lsirm._arrays import Doubles
from lsirm.model import Design, Model
from lsirm.model.covariates import with_covariates
from lsirm.model.definition import model_or_default
from lsirm.model.markers import apply_markers
from lsirm.model.naming import Naming
from lsirm.model.population import respondent_features
from lsirm.model.simulation import respondent_dataset

_LEADING = {1: (), 2: ("draw",), 3: ("chain", "draw")}


class LogDensity:
    """The joint log posterior of items and respondents, up to a constant, with its gradient.

    A point is unconstrained, and Jacobians are included. It holds the free parameters of the items
    and the population, and then each respondent's standard normal scores. `parameters` names them.
    Calls release the GIL, and any number of threads may share one object.

    Args:
        data: As for `fit`.
        model: The default is the paper's.

    Attributes:
        size: The length of a point.
    """

    def __init__(self, data: Any, model: Model | None = None) -> None:
        self.model = model_or_default(model)
        self.responses = with_covariates(data, self.model.covariates)
        self._design, coded = Design.for_data(self.model, self.responses)
        self._problem = self._design.problem(self.responses, coded)
        self._start = self._problem.point(self._design.start(coded.counts))
        self._scores_shape = (len(self.responses), self._design.width)
        self.size = len(self._start) + int(np.prod(self._scores_shape))

    def __call__(self, point: ArrayLike) -> tuple[float, Doubles]:
        """The log density and its gradient. Where the density overflows, it is minus infinity."""
        log_likelihood, log_prior, by_parameter, by_score = self._problem.log_density(
            *self._split(point, most_axes=1), False
        )
        value = log_likelihood + log_prior
        gradient = np.concatenate([by_parameter, by_score.ravel()])
        return (value if np.isfinite(value) else -np.inf), gradient

    def initial_point(self, seed: int | None = None) -> Doubles:
        """A random point near the items' frequencies, with no two positions in one place."""
        point = np.random.default_rng(seed).normal(0, 0.3, self.size)
        point[: len(self._start)] += self._start
        return point

    def parameters(self, points: ArrayLike) -> xr.Dataset:
        """One point, or an array over (draw) or (chain, draw), under the names of `Fit`'s draws.

        Maps and signs of traits are as they lie in each point: nothing is aligned.
        """
        design, dims = self._design, self.model.dims
        free, scores = self._split(points, most_axes=3)
        values = np.apply_along_axis(self._problem.values, -1, free)
        features = respondent_features(design, values, self.responses, scores)
        values, origin, unit = apply_markers(design, values)
        features[..., dims:] = origin[..., None, :] + unit[..., None, :] * features[..., dims:]
        leading = _LEADING[free.ndim]
        respondents = respondent_dataset(design, self.responses.respondents, features, leading)
        return Naming(design).dataset(values, leading).merge(respondents)

    def _split(self, points: ArrayLike, most_axes: int) -> tuple[Doubles, Doubles]:
        array, count = np.asarray(points, np.float64), len(self._start)
        if not 1 <= array.ndim <= most_axes or array.shape[-1] != self.size:
            raise ValueError(f"A point has {self.size:,} entries, not the shape {array.shape}.")
        scores = array[..., count:].reshape(*array.shape[:-1], *self._scores_shape)
        return array[..., :count], scores

    def __reduce__(self) -> tuple[Any, ...]:
        return LogDensity, (self.responses, self.model)
