"""Latent space item response models: test takers and items on one map."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lsirm import analysis as analysis
    from lsirm import data as data
    from lsirm import plot as plot
    from lsirm._messages import ConvergenceWarning as ConvergenceWarning
    from lsirm._messages import DataWarning as DataWarning
    from lsirm._native import build_info as build_info
    from lsirm.data import Responses as Responses
    from lsirm.data import check as check
    from lsirm.data import read as read
    from lsirm.data import read_q as read_q
    from lsirm.embedding.density import LogDensity as LogDensity
    from lsirm.embedding.estimator import LatentSpaceTransformer as LatentSpaceTransformer
    from lsirm.estimation import FitFailure as FitFailure
    from lsirm.estimation import compare as compare
    from lsirm.estimation import fit as fit
    from lsirm.estimation import fit_many as fit_many
    from lsirm.model import Model as Model
    from lsirm.model import Priors as Priors
    from lsirm.model import simulate as simulate
    from lsirm.results import Fit as Fit
    from lsirm.results import load as load

__version__ = "0.1.0"

# Names load on first use, so that `import lsirm` and `lsirm --help` answer at once.
_HOMES = {
    "Responses": "data",
    "read": "data",
    "read_q": "data",
    "check": "data",
    "Model": "model",
    "Priors": "model",
    "simulate": "model",
    "fit": "estimation",
    "fit_many": "estimation",
    "FitFailure": "estimation",
    "compare": "estimation",
    "Fit": "results",
    "load": "results",
    "LogDensity": "embedding.density",
    "LatentSpaceTransformer": "embedding.estimator",
    "ConvergenceWarning": "_messages",
    "DataWarning": "_messages",
    "build_info": "_native",
}
_SUBPACKAGES = ("analysis", "data", "plot")
__all__ = [name for name in _HOMES if name != "LatentSpaceTransformer"]  # it needs an extra


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"lsirm.{name}")
    if name in _HOMES:
        return getattr(import_module(f"lsirm.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lsirm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
