"""One thread pool for work on blocks of columns.

It has as many threads as BLAS has, so `OMP_NUM_THREADS` and `threadpoolctl` govern both.
"""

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


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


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
                self.size = min((lib.num_threads for lib in _blas().lib_controllers), default=1)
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
    """Hand BLAS's threads to our pool: spinning BLAS workers would compete with it for cores."""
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
