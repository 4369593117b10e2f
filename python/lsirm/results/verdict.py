"""Whether a fit can be trusted, in plain words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lsirm._messages import listing
from lsirm.sampling.monitor import ESS_TARGET, RHAT, STRICT_RHAT

_CHAINS_DISAGREE = 1.1


def convergence_verdict(diagnostics: pd.DataFrame, sampler: Mapping[str, Any]) -> str:
    if sampler["method"] == "mml":
        if sampler["reached_mode"]:
            return (
                "Approximate: this is the marginal posterior mode, with draws from a normal "
                "approximation around it. The search for the mode converged."
            )
        return (
            "Not converged: the search for the marginal posterior mode stopped short, with "
            f"{sampler['promise']:.1f} log units still to gain. Use method='hmc'."
        )
    if diagnostics.empty:
        return "Converged: every item is fixed, so there was nothing to check."
    ess, rhat = diagnostics["ess_bulk"].fillna(0), diagnostics["rhat"]
    figures = f"the smallest bulk ESS is {ess.min():,.0f} and the largest R-hat {rhat.max():.3f}"
    if diagnostics["passed"].all():
        return f"Converged: over {len(diagnostics):,} quantities {figures}."
    failed = listing(ess[~diagnostics["passed"]].sort_values().index, 5)
    long_run = sampler["method"] == "hmc" and sampler["iterations"] >= 500  # a walk is just slow
    if long_run and rhat.max() > _CHAINS_DISAGREE:
        remedy = (
            "The chains disagree, so the data allow several solutions there. Try fewer dimensions "
            "or traits, slopes='positive' or stronger priors; fit.extend() samples on."
        )
    else:
        remedy = "Sample on with fit.extend(), or fit again with more draws or max_iterations."
    needed = f"an ESS of {ESS_TARGET} and an R-hat of {RHAT} ({STRICT_RHAT} for gamma and sigma)"
    return f"Not converged: {figures}; the checks ask for {needed}. Failing: {failed}. {remedy}"
