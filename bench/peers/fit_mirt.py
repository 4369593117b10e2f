"""Point estimates, without standard errors, from the Python package mirt."""

import time
from typing import Any

import mirt
import numpy as np
from exchange import serve


def fit(responses: Any, family: str, **options: Any) -> dict[str, Any]:
    codes = np.nan_to_num(responses - np.nanmin(responses), nan=-1).astype(int)
    options |= {"model": {"binary": "2PL", "graded": "GRM"}[family]}
    options |= {"compute_standard_errors": False}
    mirt.fit_mirt(codes[:200], **options | {"max_iter": 1, "n_quadpts": 5})  # warms its imports
    start = time.process_time()
    result = mirt.fit_mirt(codes, **options)
    seconds = time.process_time() - start
    correlation = result.factor_correlation if "spec" in options else np.eye(1)
    return {
        "cpu_seconds": seconds,
        "converged": result.converged,
        "iterations": result.n_iterations,
        "log_likelihood": result.log_likelihood,
        "trait_correlations": correlation[np.triu_indices_from(correlation, 1)],
    }


if __name__ == "__main__":
    serve(fit)
