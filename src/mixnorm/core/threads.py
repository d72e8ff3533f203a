"""One thread pool for work on blocks of columns.

It has as many threads as BLAS has, so `OMP_NUM_THREADS` and `threadpoolctl` govern both.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before it can be limited)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_SERIAL = ("disabled", "sequential")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many threads as BLAS may use now.

    A BLAS built without threads, such as the one that SCS brings, says nothing about that. Apple's
    Accelerate cannot be asked at all, so the variables that it and the others obey are read.
    """
    libraries = _blas().info()
    counts = [lib["num_threads"] for lib in libraries if lib.get("threading_layer") not in _SERIAL]
    if counts:
        return int(min(counts))
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        if (setting := os.environ.get(name, "")).isdecimal() and int(setting):
            return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _SharedPool:
    """Counts its users, so that nested and concurrent solves restore BLAS exactly once."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.size = 1
        self.executor: ThreadPoolExecutor
        self.cleanup = ExitStack()

    def enter(self) -> None:
        with self.lock:
            if self.users == 0:
                self.size = thread_count()
                self.cleanup.enter_context(_blas().limit(limits=1))
                self.executor = self.cleanup.enter_context(ThreadPoolExecutor(self.size))
            self.users += 1

    def leave(self) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.cleanup.close()


_pool = _SharedPool()


@contextmanager
def own_threads() -> Iterator[None]:
    """Keep BLAS on one thread, and hand its threads to our pool.

    Spinning BLAS workers would compete with the pool for cores, and on a busy machine they make
    products of small matrices many times slower.
    """
    _pool.enter()
    try:
        yield
    finally:
        _pool.leave()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Results in order, so sums do not depend on the thread count; few are held at a time."""
    with own_threads():
        if _pool.size == 1 or len(items) == 1:
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(_pool.executor.submit(function, item))
            if len(pending) > 4 * _pool.size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
