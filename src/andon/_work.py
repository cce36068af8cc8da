"""Run a job's independent pieces on threads or a cluster, and tell the user how far it is."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from andon._arrays import LARGE_BLOCK, blocks
from andon._cluster import submitter
from andon._progress import Progress, silent

_AHEAD, _AHEAD_ON_A_CLUSTER = 4, 16
_is_worker = ContextVar("is_worker", default=False)
Result = TypeVar("Result")


class _OneThread:
    """Keeps BLAS to one thread, which is faster on small matrices and beside other threads.

    The limit is the whole process's, so it is lifted only when the last user has left.
    """

    def __init__(self) -> None:
        self._lock, self._n_users = threading.Lock(), 0
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._n_users:
                self._limit = _thread_pools(len(sys.modules)).limit(limits=1)
            self._n_users += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._limit.restore_original_limits()


one_thread = _OneThread()


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> Any:
    """The search takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController().select(user_api="blas")


def run_all(
    tasks: Sequence[Callable[[], Result]],
    step: str = "",
    progress: Progress = silent,
    most_threads: int | None = None,
    *,
    cluster: str | None = None,
) -> list[Result]:
    """Return the tasks' results in order. For a `cluster`, they must pickle and change nothing."""
    return list(run_each(tasks, step, progress, most_threads, cluster=cluster))


def run_blocks(work: Callable[[slice], Result], n_rows: int, n_columns: int) -> list[Result]:
    """Call `work` with each block of a table's rows, on threads if there are several."""
    parts = blocks(n_rows, n_columns, LARGE_BLOCK)
    return run_all([partial(work, part) for part in parts]) if parts[1:] else [*map(work, parts)]


def run_each(
    tasks: Sequence[Callable[[], Result]],
    step: str,
    progress: Progress = silent,
    most_threads: int | None = None,
    *,
    cluster: str | None = None,
    in_step: bool = False,
) -> Iterator[Result]:
    """Yield the results in order. `in_step` keeps only a few of them waiting, to bound memory."""
    progress(step, 0, len(tasks))
    n_threads = min(os.cpu_count() or 1, most_threads or len(tasks), len(tasks))
    if not cluster and (n_threads < 2 or _is_worker.get()):  # A worker's cores are all taken.
        with one_thread():
            for done, task in enumerate(tasks, 1):
                result = task()
                progress(step, done, len(tasks))
                yield result
        return
    ahead = (_AHEAD_ON_A_CLUSTER if cluster else min(n_threads, _AHEAD)) if in_step else len(tasks)
    with submitter(cluster, tasks) if cluster else _threads(tasks, n_threads) as submit:
        waiting = deque(map(submit, range(min(ahead, len(tasks)))))
        for done in range(len(tasks)):
            result = waiting.popleft().result()
            if done + ahead < len(tasks):
                waiting.append(submit(done + ahead))
            progress(step, done + 1, len(tasks))
            yield result


@contextmanager
def _threads(tasks: Sequence[Callable[[], Any]], n_threads: int) -> Iterator[Callable[[int], Any]]:
    pool = ThreadPoolExecutor(n_threads, initializer=partial(_is_worker.set, True))
    try:
        with one_thread():  # The cores are in use already.
            yield lambda number: pool.submit(tasks[number])
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
