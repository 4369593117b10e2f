"""The entry points that turn data into fits: one, several to compare, or many."""

from lsirm.estimation.batches import FitFailure, fit_many
from lsirm.estimation.comparison import compare
from lsirm.estimation.fitting import fit

__all__ = ["FitFailure", "compare", "fit", "fit_many"]
