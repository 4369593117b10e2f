"""A progress bar on terminals and in notebooks, and silence elsewhere."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import Any, Self


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        in_notebook = "ipykernel" in sys.modules
        if wanted is None:
            wanted = in_notebook or bool(sys.stderr and sys.stderr.isatty())
        self._bar: Any = None
        if wanted:
            from tqdm import notebook, std

            bar = notebook.tqdm if in_notebook and find_spec("ipywidgets") else std.tqdm
            layout = "{desc} {bar} {n_fmt}/{total_fmt} [{elapsed}{postfix}]"
            self._bar = bar(total=1, leave=False, bar_format=layout, desc="Preparing")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, stage: str, done: int, total: int, remark: str = "") -> None:
        if self._bar is not None:
            self._bar.total, self._bar.n = total, done
            self._bar.set_description_str(stage, refresh=False)
            self._bar.set_postfix_str(remark)
