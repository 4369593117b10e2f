"""Runs calls into the core on worker threads, where Ctrl-C can stop them.

The calling thread never enters OpenMP: libgomp hangs in a child forked from a thread that has.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Self, TypeVar

from joblib import cpu_count

from lsirm._messages import require_count
from lsirm._native import core

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_limit(threads: int | None) -> int:
    """`threads`, or else the cores that this process may use, within OpenMP's limit."""
    if threads is None:
        return int(min(cpu_count(), core.openmp_threads() or cpu_count()))
    require_count("threads", threads, 1, 4096)
    return int(threads)


class Workers:
    def __init__(self, threads: int | None) -> None:
        self.threads = thread_limit(threads)
        self._team = core.Team()
        self._pool = ThreadPoolExecutor(self.threads, "lsirm")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._team.stop()
        self._pool.shutdown(cancel_futures=True)

    def team(self, jobs: int = 1) -> core.Team:
        """The threads for one of `jobs` that run side by side."""
        return self._team.with_threads(self.threads // jobs)

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        futures = [self._pool.submit(work, task) for task in tasks]
        while True:  # short waits, because a signal may reach another thread and not wake this one
            done, pending = wait(futures, 0.1, FIRST_EXCEPTION)
            for future in done:
                future.result()
            if not pending:
                return [future.result() for future in futures]

    def call(self, work: Callable[[], Result]) -> Result:
        return self.map(lambda _: work(), [None])[0]
