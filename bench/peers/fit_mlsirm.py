"""The paper's model under fast-mlsirm's marginal estimator."""

import time
from typing import Any

import fast_mlsirm
import numpy as np
from exchange import serve


def fit(responses: Any) -> dict[str, Any]:
    respondents, items = responses.shape
    config = fast_mlsirm.FitConfig(
        model="MLSRM",
        estimator="mmle",
        q_theta=7,
        tolerance=2e-5 * respondents,  # it bounds the change in the summed log-likelihood
        rust_device="cpu",
    )
    start = time.process_time()
    result = fast_mlsirm.fit(responses, np.zeros(items, dtype=int), config)
    return {
        "cpu_seconds": time.process_time() - start,
        "converged": result.convergence_status == "converged",
        "iterations": result.n_iter,
        "estimates": {"easiness": result.params.b, "item_position": result.params.zeta},
    }


if __name__ == "__main__":
    serve(fit)
