"""The `lsirm` command. Only the standard library loads until the arguments have been parsed."""

from __future__ import annotations

import atexit
import gc
import warnings
from collections.abc import Sequence
from importlib import import_module

from lsirm.cli.console import Console, Status
from lsirm.cli.parser import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    if argv is None:
        # The process is ours. Searching the libraries for garbage, as they load and again at
        # exit, would take an eighth of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    arguments = build_parser().parse_args(argv)
    console = Console(arguments)
    module, function = arguments.run.split(":")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
            run = getattr(import_module(f"lsirm.cli.{module}"), function)
            return int(run(arguments, console))
    except (ValueError, OSError, MemoryError) as error:
        console.fail(str(error) or "There is not enough memory.")
        return Status.BAD_INPUT
    except KeyboardInterrupt:
        resumable = getattr(arguments, "checkpoint", None)
        console.fail("Stopped. Repeat the command to resume." if resumable else "Stopped.")
        return Status.INTERRUPTED
