"""The entry points that turn data into fits: one, several to compare, or many."""

from lsirm.estimation.batches import fit_many
from lsirm.estimation.comparison import compare
from lsirm.estimation.fitting import fit
from lsirm.estimation.tasks import FitFailure

__all__ = ["FitFailure", "compare", "fit", "fit_many"]
