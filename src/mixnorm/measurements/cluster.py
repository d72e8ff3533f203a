"""Running a function over a sketch's blocks on `dask.distributed`.

Each worker is sent its share of the columns once. After that only the function's arguments go
out, and one reduced result per worker comes back.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from mixnorm import __version__

WORKER_WAIT_SECONDS = 30
MAX_LOSSES = 5
"""Times in a row that one pass may lose a worker before we conclude that the pass kills it."""

_POLL_SECONDS = 1.0


class WrongInstallation(OSError):
    """A process of the cluster lacks this version of mixnorm."""


class Cluster:
    """The placement of one sketch on a client's workers."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "scatter"):
            raise TypeError(f"client must be a dask.distributed.Client, not {client!r}")
        self.client = client
        self._workers: list[str] = []
        self._shares: list[Any] = []

    def map(self, make_shares: Callable[[int], list[Any]], *task: Any) -> list[Any]:
        """`share.reduce_blocks(*task)` for each share; dealt again when workers come or go."""
        from distributed import KilledWorker

        for _ in range(MAX_LOSSES):
            workers = self._live_workers()
            try:
                if workers != self._workers:
                    self._check_versions()
                    self._deal(make_shares(len(workers)), workers)
                return self._run(task)
            except WrongInstallation:
                raise
            except Exception as error:
                # Dask reports a worker that left in many ways, a KeyError among them.
                is_loss = isinstance(error, CancelledError | KilledWorker | OSError)
                if not is_loss and set(workers) <= set(self._live_workers()):
                    raise
                self._workers, loss = [], error
        raise ConnectionError(
            f"the Dask cluster failed {MAX_LOSSES} times in one pass ({loss!r}); "
            "see the workers' logs, and lower `memory` if they run out of it"
        )

    def _live_workers(self) -> list[str]:
        if self.client.status != "running":
            raise OSError(f"the Dask client is {self.client.status}: its scheduler is unreachable")
        if workers := sorted(self.client.nthreads()):
            return workers
        try:
            self.client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise OSError(
                f"the Dask scheduler has had no worker for {WORKER_WAIT_SECONDS} s; start one"
            ) from None
        return sorted(self.client.nthreads())

    def _check_versions(self) -> None:
        def installed() -> str:  # nested, so that it travels by value and needs no mixnorm there
            try:
                import mixnorm
            except ImportError:
                return "no mixnorm"
            return f"mixnorm {getattr(mixnorm, '__version__', 'of unknown version')}"

        found = {"scheduler": self.client.run_on_scheduler(installed)}
        found |= {f"worker {name}": has for name, has in self.client.run(installed).items()}
        for process, has in found.items():
            if has != f"mixnorm {__version__}":
                raise WrongInstallation(
                    f"the Dask {process} has {has}; install mixnorm {__version__} for the "
                    "scheduler and every worker, and restart them"
                )

    def _deal(self, shares: list[Any], workers: list[str]) -> None:
        self._shares = [
            self.client.scatter([share], workers=[worker], hash=False, timeout=5)[0]
            for share, worker in zip(shares, workers, strict=False)
        ]
        self._workers = workers

    def _run(self, task: tuple[Any, ...]) -> list[Any]:
        from distributed import wait

        futures = [
            self.client.submit(_reduce_share, share, _Task(task), workers=[worker], pure=False)
            for share, worker in zip(self._shares, self._workers, strict=False)
        ]
        while True:
            try:
                wait(futures, timeout=_POLL_SECONDS)
                return self.client.gather(futures)  # type: ignore[no-any-return]
            except TimeoutError:
                # A task pinned to a dead worker would wait for ever.
                if not set(self._workers) <= set(self._live_workers()):
                    raise ConnectionError("a worker left") from None


class _Task:
    """Hides the arguments from Dask, which would run a tuple that starts with a function."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments


def _reduce_share(share: Any, task: _Task) -> Any:
    return share.reduce_blocks(*task.arguments)
