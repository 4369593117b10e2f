"""What a command says: its result on standard output, and all else on standard error."""

from __future__ import annotations

import io
import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

# The library's messages name Python's arguments. These differ by more than a hyphen.
_SPELLINGS = {"score": "--raw-choices", "long": "--long A,B,C or --wide"}


class Status(IntEnum):
    """Exit statuses. Python itself exits with 1 on an unexpected error."""

    DONE = 0
    BAD_INPUT = 2  # as argparse has it
    NOT_CONVERGED = 3
    INTERRUPTED = 130


class Console:
    def __init__(self, arguments: Namespace) -> None:
        self._json, self._quiet = arguments.json, arguments.quiet
        self._options = {name: "--" + name.replace("_", "-") for name in vars(arguments)}
        self._options |= {name: text for name, text in _SPELLINGS.items() if name in self._options}
        self.progress: bool | None = False if arguments.quiet else arguments.progress
        if isinstance(sys.stdout, io.TextIOWrapper):  # an item's name must not end a finished run
            sys.stdout.reconfigure(errors="backslashreplace")

    def note(self, text: str) -> None:
        if not self._quiet:
            print(text, file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        print(f"Warning: {self.with_spellings(text)}", file=sys.stderr, flush=True)

    def fail(self, text: str) -> None:
        print(f"lsirm: {self.with_spellings(text)}", file=sys.stderr)
        if self._json:
            print(json.dumps({"error": text}))

    def result(self, text: str, facts: Mapping[str, Any]) -> None:
        try:
            print(json.dumps(facts, indent=1, allow_nan=False) if self._json else text, flush=True)
        except BrokenPipeError:  # `head` has seen enough; Python would flush again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def with_spellings(self, text: str) -> str:
        """The message, and how the arguments that it names are written as options."""
        named = dict.fromkeys(n for n in re.findall(r"\b([a-z_]+)=", text) if n in self._options)
        spellings = ", ".join(f"{name}= is {self._options[name]}" for name in named)
        return f"{text}\nOn the command line, {spellings}." if named else text
