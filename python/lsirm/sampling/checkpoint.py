"""A run's state on disk, from which it goes on to the same draws."""

from __future__ import annotations

import hashlib
import json
import os
import time
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from lsirm._files import replacing
from lsirm._messages import listing
from lsirm.data import Responses
from lsirm.model import Design
from lsirm.model.coding import Coded
from lsirm.model.covariates import covariate_matrix
from lsirm.sampling.job import Job
from lsirm.sampling.run import Run, State

FORMAT = 2
_SHORTEST_PAUSE = 1.0  # seconds between writes
_WORK_PER_WRITE = 30  # so that writing takes a small share of the time


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.state: State = {}
        self._identity: dict[str, str] = {}
        self._due = 0.0
        if not self.path.exists():
            return
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                self.state = dict(archive)
            version = int(self.state.pop("lsirm_checkpoint"))
            self._identity = json.loads(str(self.state.pop("identity")))
        except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(
                f"{self.path} is not an lsirm checkpoint, or it is damaged. It was left as it is. "
                "Choose another path, or delete the file to start again."
            ) from error
        if version > FORMAT:
            raise ValueError(f"{self.path} was written by a newer lsirm. Upgrade to resume it.")

    @property
    def seed(self) -> int | None:
        """The seed of the run so far, for a caller who gave none."""
        return int(self._identity["seed"]) if self._identity else None

    def claim(self, job: Job) -> None:
        """Refuses another job's checkpoint, and starts this one's if there is none."""
        identity = job_identity(job)
        if not self._identity:
            self._identity = identity
            self._write({})
        elif differing := [name for name in identity if identity[name] != self._identity[name]]:
            raise ValueError(
                f"The checkpoint {self.path} is of a fit that differs in: {listing(differing)}. "
                "Repeat that fit exactly, or choose another path."
            )
        elif self.state and (job.settings.draws or np.inf) < self.state["record_values"].shape[1]:
            raise ValueError(
                f"The checkpoint {self.path} is of a longer run than draws={job.settings.draws}. "
                "Ask for at least as many draws as before, or choose another path."
            )

    def save_if_due(self, run: Run) -> None:
        if time.monotonic() >= self._due:
            self.save(run)

    def save(self, run: Run) -> None:
        began = time.monotonic()
        self._write(run.state())
        now = time.monotonic()
        self._due = now + max(_SHORTEST_PAUSE, _WORK_PER_WRITE * (now - began))

    def _write(self, state: State) -> None:
        header = {
            "lsirm_checkpoint": np.array(FORMAT),
            "identity": np.array(json.dumps(self._identity)),
        }
        with replacing(self.path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **header, **state)


def data_digest(design: Design, responses: Responses, coded: Coded) -> str:
    values, digest = responses.values, hashlib.sha256()
    if not isinstance(values, np.ndarray):
        digest.update(values.indptr.astype(np.int64).data)
        digest.update(values.indices.astype(np.int64).data)
    digest.update(np.nan_to_num(coded.values, nan=np.inf).data)  # NaN has many bit patterns
    digest.update(covariate_matrix(responses, design.columns).tobytes())
    return digest.hexdigest()


def job_identity(job: Job) -> dict[str, str]:
    """All that decides the draws, apart from how many there are."""
    design, settings = job.design.to_dict(), asdict(job.settings)
    del settings["draws"], settings["max_iterations"]
    parts = {
        "model": [design.pop("model"), design.pop("anchor")],
        "data": [design, data_digest(job.design, job.responses, job.coded)],
    }
    digests = {k: hashlib.sha256(json.dumps(v).encode()).hexdigest() for k, v in parts.items()}
    return digests | {name: json.dumps(value) for name, value in settings.items()}
