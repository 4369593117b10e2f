"""Which items are on one scale, because respondents connect them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lsirm.data.responses import BLOCK_CELLS, Responses


def linked_groups(responses: Responses) -> NDArray[np.int64]:
    """Number the groups of items that shared respondents connect, in order of first item.

    An item that nobody answered gets -1.
    """
    values = responses.values
    respondents, items = responses.shape
    group = np.arange(items)
    seen = np.zeros(items, bool)
    width = items if isinstance(values, np.ndarray) else values.nnz // max(1, respondents)
    # A block at least as large as the item list keeps the relabelling linear in the answers.
    step = max(BLOCK_CELLS, items) // max(1, width) + 1
    if isinstance(values, np.ndarray) and not np.isnan(values[:8]).any(axis=1).all():
        return np.zeros(items, np.int64)
    for start in range(0, respondents, step):
        block = values[start : start + step]
        answered: NDArray[np.integer]
        if isinstance(block, np.ndarray):
            given = ~np.isnan(block)
            counts, answered = given.sum(axis=1), np.nonzero(given)[1]
        else:
            counts, answered = np.diff(block.indptr), block.indices
        if (counts == items).any():
            return np.zeros(items, np.int64)
        seen[answered] = True
        counts = counts[counts > 0]
        first = np.repeat(answered[np.cumsum(counts) - counts], counts)
        group = _merge(group, group[first], group[answered])
        if (group == group[0]).all():
            break
    numbers = np.full(items, -1, np.int64)
    _, first_item, inverse = np.unique(group[seen], return_index=True, return_inverse=True)
    numbers[seen] = np.argsort(np.argsort(first_item))[inverse]
    return numbers


def _merge(
    group: NDArray[np.int64], left: NDArray[np.int64], right: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Join each group in `left` to its partner in `right`."""
    apart = left != right
    if not apart.any():
        return group
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = np.ones(apart.sum(), bool), (left[apart], right[apart])
    _, joined = connected_components(coo_array(edges, (len(group),) * 2), directed=False)
    return joined[group].astype(np.int64)
