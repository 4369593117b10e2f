"""lsirm itself, through its public interface, on one thread."""

import time
import warnings
from typing import Any

import lsirm
import pandas as pd
from exchange import serve


def fit(
    responses: Any,
    items: list[str],
    model: dict[str, Any],
    returns: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """`model["q"]` is {trait: {item: 0 or 1}}. `returns` asks for "draws" or "estimates"."""
    frame = pd.DataFrame(responses, columns=items)
    if "q" in model:
        model = model | {"q": pd.DataFrame(model["q"])}
    options |= {"model": lsirm.Model(**model), "threads": 1, "progress": False}
    warnings.simplefilter("ignore", lsirm.ConvergenceWarning)  # it is among the results
    with warnings.catch_warnings(action="ignore"):  # a fit this short only warms the imports
        lsirm.fit(frame.sample(200, random_state=0), **options | {"draws": 20})

    start = time.process_time()
    fitted = lsirm.fit(frame, **options)
    result: dict[str, Any] = {
        "cpu_seconds": time.process_time() - start,
        "converged": fitted.converged,
        "kept_draws": fitted.draws.sizes["chain"] * fitted.draws.sizes["draw"],
        "build": str(lsirm.build_info()),
    }
    if returns == "draws":
        names = ["gamma", "sigma", "easiness", "item_position"]
        result["draws"] = {name: fitted.draws[name].to_numpy() for name in names}
    elif returns == "estimates":
        result["estimates"] = {
            "easiness": fitted.items["easiness"].to_numpy(),
            "item_position": fitted.items[["x1", "x2"]].to_numpy(),
        }
    return result


if __name__ == "__main__":
    serve(fit)
