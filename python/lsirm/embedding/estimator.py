"""The model as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm._arrays import Doubles
from lsirm.data import Responses, read
from lsirm.estimation import fit
from lsirm.model import Model

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("This needs scikit-learn: install lsirm with its 'sklearn' extra.") from error


class LatentSpaceTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each row of answers into the respondent's traits and position on the map.

    Args:
        model: The default is the paper's.
        method: As for `lsirm.fit`.
        chains: As for `lsirm.fit`.
        draws: As for `lsirm.fit`.
        random_state: The seed, or a `numpy.random.RandomState`.
        threads: The default is all cores, or those that joblib leaves to its worker.
        read_options: Passed to `lsirm.read`. Declare `categories` here if a fold may lack one.
        fit_options: Further options of `lsirm.fit`.

    Attributes:
        fit_: The `Fit`.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        method: str = "hmc",
        chains: int = 4,
        draws: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        threads: int | None = None,
        read_options: Mapping[str, Any] | None = None,
        fit_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.model, self.method, self.chains, self.draws = model, method, chains, draws
        self.random_state, self.threads = random_state, threads
        self.read_options, self.fit_options = read_options, fit_options

    def fit(self, X: Any, y: object = None) -> Self:
        """Fits the model to a table of respondents by items. `y` is not used."""
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        self.fit_ = fit(
            self._responses(X, reset=True),
            self.model,
            self.method,
            self.chains,
            self.draws,
            seed,
            self.threads,
            **{"progress": False, **(self.fit_options or {})},
        )
        return self

    def transform(self, X: Any) -> Doubles:
        """Posterior means, in the columns of `get_feature_names_out`."""
        names = self.get_feature_names_out()
        scores = self.fit_.score(self._responses(X), threads=self.threads)
        return np.asarray(scores[names], np.float64)

    def score_samples(self, X: Any) -> Doubles:
        """Each row's log likelihood, with its traits and position integrated out."""
        check_is_fitted(self, "fit_")
        return np.asarray(self.fit_.log_likelihood(self._responses(X), threads=self.threads))

    def score(self, X: Any, y: object = None) -> float:
        """The mean of `score_samples`. Higher is better."""
        return float(self.score_samples(X).mean())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The traits, and then the axes of the map."""
        check_is_fitted(self, "fit_")
        model = self.fit_.model
        return np.array([*model.traits, *model.axes], object)

    def _responses(self, X: Any, reset: bool = False) -> Responses:
        validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, Responses):
            return X
        if isinstance(X, pd.DataFrame):
            X = X.reset_index(drop=True)  # resampling repeats labels, which are no ids here
        covariates = self.model.covariates if isinstance(self.model, Model) else []
        options: dict[str, Any] = {"long": False, "covariates": covariates or None}
        return read(X, **options | dict(self.read_options or {}))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
