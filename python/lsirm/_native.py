"""Loads the build of the C++ core that suits this processor."""

from __future__ import annotations

import os
import platform
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from lsirm import __version__

__all__ = ["KERNEL", "KERNELS", "build_info", "core"]


def _usable_kernels() -> list[str]:
    built = [k for k in ("baseline", "neon", "avx2", "avx512") if find_spec(f"lsirm._core_{k}")]
    if not built:
        raise ImportError("lsirm's C++ core is not built. Install the package with pip.")
    # Only the most portable build is safe to load before the processor is known.
    runnable = import_module(f"lsirm._core_{built[0]}").runnable_kernels()
    return [kernel for kernel in built if kernel in runnable]


KERNELS = _usable_kernels()
KERNEL = os.environ.get("LSIRM_KERNEL") or KERNELS[-1]
if KERNEL not in KERNELS:
    raise ValueError(
        f"LSIRM_KERNEL is {KERNEL!r}, which this machine cannot run. "
        f"Unset it, or choose from {', '.join(KERNELS)}."
    )

if TYPE_CHECKING:
    from lsirm import _core as core
else:
    core = import_module(f"lsirm._core_{KERNEL}")


def build_info() -> dict[str, Any]:
    """The version, the kernel in use and the others that this machine can run."""
    return {
        "version": __version__,
        "kernel": KERNEL,
        "kernels": list(KERNELS),
        "instructions": core.instructions,
        "lanes": core.lanes,
        "openmp": core.openmp_threads() > 0,
        "compiler": core.compiler,
        "machine": platform.machine(),
    }
