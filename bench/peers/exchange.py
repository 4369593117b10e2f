"""A Python script's side of the exchange of files. Needs only NumPy, as every peer has that."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def serve(fit: Callable[..., dict[str, Any]]) -> None:
    """Call `fit(responses, **settings)`, with NaN for a missing response, and save its result."""
    folder = Path(sys.argv[1])
    responses = np.genfromtxt(folder / "responses.csv", delimiter=",", skip_header=1)
    result = fit(responses, **json.loads((folder / "settings.json").read_text()))
    (folder / "result.json").write_text(json.dumps(result, default=lambda array: array.tolist()))
