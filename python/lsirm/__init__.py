"""Latent space item response models: test takers and items on one map."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lsirm.data import Responses as Responses
    from lsirm.data import read as read

__version__ = "0.1.0"

# Names load on first use, so that `import lsirm` and `lsirm --help` answer at once.
_HOMES = {
    "Responses": "data",
    "read": "data",
}
_SUBPACKAGES = ("analysis", "plot")
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"lsirm.{name}")
    if name in _HOMES:
        return getattr(import_module(f"lsirm.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lsirm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
