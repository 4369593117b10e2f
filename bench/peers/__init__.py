"""Runs each timed program in a fresh process of its own interpreter.

A script `fit_*` gets a folder with `responses.csv` and `settings.json`, and leaves `result.json`
there, with the `cpu_seconds` of the fitting call alone.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

# Speed is counted in CPU time, to which idle workers of a thread pool would add.
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "RAYON")}


@dataclass(frozen=True)
class Program:
    package: str
    script: str
    interpreter_setting: str = ""

    @property
    def is_r(self) -> bool:
        return self.script.endswith(".R")

    @property
    def interpreter(self) -> str:
        return os.environ.get(self.interpreter_setting, "Rscript" if self.is_r else sys.executable)

    def version(self) -> str | None:
        """The installed version, or None where the package or its interpreter is absent."""
        if self.is_r:
            query = ["-e", f"cat(format(packageVersion('{self.package}')))"]
        else:
            query = ["-c", f"import importlib.metadata as m; print(m.version('{self.package}'))"]
        try:
            answer = subprocess.run([self.interpreter, *query], capture_output=True, check=True)
        except (FileNotFoundError, subprocess.CalledProcessError):
            return None
        return answer.stdout.decode().strip()

    def fit(
        self, responses: pd.DataFrame, settings: dict[str, Any], timeout: float | None = None
    ) -> dict[str, Any]:
        """Raises a `subprocess.SubprocessError` if the program fails or runs out of time."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            responses.to_csv(folder / "responses.csv", index=False, float_format="%g")
            (folder / "settings.json").write_text(json.dumps(settings))
            subprocess.run(
                [self.interpreter, Path(__file__).with_name(self.script), folder],
                env=os.environ | ONE_THREAD,
                stdout=subprocess.DEVNULL,
                timeout=timeout,
                check=True,
            )
            return dict(json.loads((folder / "result.json").read_text()))


LSIRM = Program("lsirm", "fit_lsirm.py")
PEERS = {
    "numpyro": Program("numpyro", "fit_numpyro.py"),
    "lsirm12pl": Program("lsirm12pl", "fit_lsirm12pl.R", "LSIRM_RSCRIPT"),
    "mirt-r": Program("mirt", "fit_mirt.R", "LSIRM_MIRT_RSCRIPT"),
    "mirt-python": Program("mirt", "fit_mirt.py"),
    "fast-mlsirm": Program("fast-mlsirm", "fit_mlsirm.py", "LSIRM_MLSIRM_PYTHON"),
}
