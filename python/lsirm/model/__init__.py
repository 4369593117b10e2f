"""What is fitted: the user's `Model`, and the `Design` that it becomes for given items."""

from lsirm.model.definition import Model
from lsirm.model.design import Design
from lsirm.model.priors import Priors
from lsirm.model.simulation import simulate

__all__ = ["Design", "Model", "Priors", "simulate"]
