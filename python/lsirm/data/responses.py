"""The one in-memory form of response data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Category: TypeAlias = int | float | str
Values: TypeAlias = "NDArray[np.floating] | csr_array[np.floating]"


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Answers of respondents (rows) to items (columns), and what came with them.

    Attributes:
        values: A C-ordered array with NaN for a missing answer, or a CSR array with sorted
            indices that stores exactly the answers given. float32 unless that would round.
        items: Unique item names, as text.
        respondents: One label per row.
        categories: The ordered categories of items that are declared or are text. For these
            items `values` holds the position in that tuple; for all others, the answer itself.
        key: The keyed category of items whose raw choices were kept.
        q: A Q-matrix that came with the data, items by traits.
        covariates: Facts about the respondents, one row each.
    """

    values: Values
    items: pd.Index
    respondents: pd.Index
    categories: Mapping[str, tuple[Category, ...]] = field(default_factory=dict)
    key: Mapping[str, Category] = field(default_factory=dict)
    q: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Respondents and items."""
        return len(self.respondents), len(self.items)
