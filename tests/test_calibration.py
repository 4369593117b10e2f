"""A short run of bench/calibration.py, and proof that it notices a wrong density."""

from dataclasses import replace

import numpy as np
import pytest
from calibration import DRAWS, THIN, calibrate
from calibration_cases import CASES, PRIORS, Case
from calibration_ranks import Ranks, pooled
from lsirm import Model

# These have every family and most kinds of parameter. The other cases count in the pooled ranks.
REPLICATIONS = dict.fromkeys(["mixed", "spike_slab", "structural", "q_fixed"], 50)
REPLICATIONS["graded"] = 15  # Metropolis proposes vast gaps, which probe the far tails of the link
OUTCOMES = len(THIN) * (len(CASES) + 1)


@pytest.mark.parametrize("method", THIN)
def test_the_truth_ranks_uniformly_among_the_draws(method):
    outcomes = [
        calibrate(name, case, method, REPLICATIONS.get(name, 3), seed=1)
        for name, case in CASES.items()
    ]
    outcomes.append(pooled(outcomes, method, seed=1))
    assert [str(outcome) for outcome in outcomes if not outcome.passes(OUTCOMES)] == []


def faulty(prior, right, wrong, **settings):
    model = Model(priors=replace(PRIORS, **{prior: right}), **settings)
    return Case(model, answered=(1, 3), sampler_priors={prior: wrong})


# Each wrong prior is exactly the right one without a term. Leaving the Jacobian 1 / x out of a
# log-normal adds the variance to its mean. Leaving p (1 - p) out of a beta on the logit scale
# takes 1 from both shapes. A normal without its term is flat.
FAULTS = {
    "Jacobian of gamma": (
        faulty("log_gamma", (-3, 1.4), (-3 + 1.4**2, 1.4)),
        *("metropolis", 100, "gamma 1", -1),
    ),
    "Jacobian of positive slopes": (
        faulty("log_slope", (-0.5, 0.7), (-0.5 + 0.7**2, 0.7), dims=0, slopes="positive"),
        *("hmc", 80, "mean slope", -1),
    ),
    "Jacobian of guessing": (
        faulty("guessing", (2, 8), (1, 7), dims=0, family="3pl"),
        *("hmc", 90, "mean guessing", 1),
    ),
    "prior of item positions": (
        faulty("item_position", 0.5, 100),
        *("hmc", 40, "mean item_radius", -1),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_missing_term_is_noticed(fault):
    case, method, replications, quantity, direction = FAULTS[fault]
    outcome = calibrate(fault, case, method, replications, seed=1)
    print(outcome, outcome.ranks[quantity])
    assert not outcome.passes(OUTCOMES)
    assert direction * outcome.ranks[quantity].shift > 5


def test_uniform_ranks_raise_no_more_alarms_than_stated():
    random = np.random.default_rng(1)
    samples = random.multinomial(50, np.full(DRAWS + 1, 1 / (DRAWS + 1)), 600)
    alarms = np.mean([Ranks.tested(counts, random).p < 0.1 for counts in samples])
    assert 0.03 < alarms < 0.13


@pytest.mark.parametrize(("outer", "inner", "sign"), [(45, 5, 1), (5, 45, -1)])
def test_draws_of_the_wrong_width_are_noticed(outer, inner, sign):
    ranks = Ranks.tested(
        [outer, outer, inner, inner, inner, inner, outer, outer], np.random.default_rng(1)
    )
    assert ranks.p < 1e-8
    assert sign * ranks.spread > 5
