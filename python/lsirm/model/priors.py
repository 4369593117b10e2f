"""The priors, and the core's names for their kinds."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import TypeAlias

Pair: TypeAlias = tuple[float, float]


class Kind(IntEnum):
    """In the order of `Prior` in cpp/model/model.hpp, which explains them."""

    NORMAL = 0
    ABOVE = 1
    BELOW = 2
    LOG_NORMAL = 3
    DEVIATION = 4
    PROBABILITY = 5
    CORRELATION = 6
    GAMMA = 7


@dataclass(frozen=True)
class Priors:
    """Every prior of the model. The defaults are the paper's, where it has one.

    Priors of continuous items and of covariates apply after these are standardised.

    Attributes:
        easiness: Mean and standard deviation of each intercept.
        log_gamma: Mean and standard deviation of log gamma; also the slab.
        spike: Mean and standard deviation of log gamma in the spike.
        slab_weight: The two shapes of the beta prior on the slab's weight.
        sigma_squared: Shape and scale of the inverse gamma prior on a trait's variance.
        respondent_position: Standard deviation on each axis of the map.
        item_position: Standard deviation on each axis of the map.
        slope: Mean and standard deviation of a free slope.
        log_slope: Mean and standard deviation of the logarithm of a positive slope.
        guessing: The two shapes of a beta prior.
        upper: The two shapes of a beta prior on the upper asymptote.
        residual_variance: Shape and scale of an inverse gamma prior, for continuous items.
        correlation: The LKJ shape for the traits' correlation matrix; 1 is uniform.
        regression: Mean and standard deviation of paths and of covariates' effects.
    """

    easiness: Pair = (0.0, 2.0)
    log_gamma: Pair = (0.5, 1.0)
    spike: Pair = (-3.0, 1.0)
    slab_weight: Pair = (1.0, 1.0)
    sigma_squared: Pair = (1.0, 1.0)
    respondent_position: float = 1.0
    item_position: float = 1.0
    slope: Pair = (0.0, 2.0)
    log_slope: Pair = (0.5, 1.0)
    guessing: Pair = (2.0, 10.0)
    upper: Pair = (20.0, 2.0)
    residual_variance: Pair = (1.0, 0.1)
    correlation: float = 1.0
    regression: Pair = (0.0, 2.0)

    def __post_init__(self) -> None:
        for field in fields(self):
            given, is_pair = getattr(self, field.name), isinstance(field.default, tuple)
            try:
                numbers = tuple(map(float, given if is_pair else [given]))
            except (TypeError, ValueError):
                numbers = ()
            positive = numbers[1:] if field.name in _HAVE_A_MEAN else numbers
            valid = len(numbers) == 1 + is_pair and all(map(math.isfinite, numbers))
            if not valid or min(positive) <= 0:
                wanted = "two positive numbers" if is_pair else "a positive number"
                if field.name in _HAVE_A_MEAN:
                    wanted = "a mean and a positive standard deviation"
                raise ValueError(
                    f"The prior {field.name} is {given!r}. Give {wanted}, such as {field.default}."
                )
            object.__setattr__(self, field.name, numbers if is_pair else numbers[0])

    @property
    def slab_probability(self) -> float:
        """The prior probability that there is a map."""
        return self.slab_weight[0] / sum(self.slab_weight)


_HAVE_A_MEAN = {"easiness", "log_gamma", "spike", "slope", "log_slope", "regression"}
