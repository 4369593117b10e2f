"""Arrays and frames to `Responses`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lsirm.data.limits import check_size
from lsirm.data.responses import Responses


def as_responses(data: Any) -> Responses:
    """Responses from a frame, an array, nested lists or a sparse array."""
    if isinstance(data, Responses):
        return data
    if hasattr(data, "tocoo"):
        from scipy.sparse import csr_array

        values = csr_array(data, dtype=np.float32, copy=True)
        values.sort_indices()
        if values.data.all():
            raise ValueError("The sparse array stores no zeros: is an absent entry missing or 0?")
        items = pd.Index([f"item{i + 1}" for i in range(values.shape[1])])
        return Responses(values, items, pd.RangeIndex(values.shape[0]))
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        data = pd.read_csv(data)
    if isinstance(data, pd.DataFrame):
        items, respondents = data.columns.astype(str), data.index
        array = data.to_numpy(np.float64, na_value=np.nan)
    else:
        array = data.astype(float).filled(np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
        items = pd.Index([f"item{i + 1}" for i in range(array.shape[1])])
        respondents = pd.RangeIndex(len(array))
    check_size(*array.shape, array.size)
    narrow = np.ascontiguousarray(array, np.float32)
    exact = np.array_equal(narrow, array, equal_nan=True)
    return Responses(narrow if exact else np.ascontiguousarray(array), items, respondents)
