"""Limits, progress and the warning at a stop, shared by all solvers."""

import inspect
import math
import sys
import time
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np

from mixnorm.arrays import Array, positive, whole
from mixnorm.solvers.fit import ConvergenceWarning, Fit, Status

PROGRESS_DELAY_SECONDS = 2.0

_REMEDY = {
    Status.TIME_LIMIT: "raise max_time or tol",
    Status.ITERATION_LIMIT: "raise max_iterations or tol",
    Status.STALLED: "raise tol, or try another solver",
}


class Monitor:
    """Used as `with Monitor(...) as monitor`: count `iterations`, `record` gaps, `finish`."""

    def __init__(
        self,
        tol: float = 1e-3,
        max_time: float | None = None,
        max_iterations: int | None = None,
        label: str = "solve",
    ) -> None:
        self.tol = positive("tol", tol)
        self.max_time = math.inf if max_time is None else positive("max_time", max_time, True)
        self.max_iterations = (
            math.inf if max_iterations is None else whole("max_iterations", max_iterations, 0)
        )
        self.label = label
        self.iterations = 0
        self.passes = 0
        self.history: list[tuple[float, float]] = []
        self._started = time.perf_counter()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def limit(self) -> Status | None:
        """The limit that has been reached, if any."""
        if self.iterations >= self.max_iterations:
            return Status.ITERATION_LIMIT
        return Status.TIME_LIMIT if self.elapsed >= self.max_time else None

    def record(self, gap: float) -> None:
        self.history.append((self.elapsed, gap))
        # Gaps fall geometrically, so the share of the digits gained is an honest measure.
        digits = math.log(min(max(gap, self.tol), 1.0)) / math.log(min(self.tol, 0.5))
        self.show(digits, f"gap {gap:.1e}, goal {self.tol:g}")

    def show(self, fraction: float, text: str) -> None:
        """Update the progress bar, which appears on long runs in a terminal only."""
        if self._bar is None:
            if self.elapsed < PROGRESS_DELAY_SECONDS or not (sys.stderr and sys.stderr.isatty()):
                return
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(total=1.0, desc=self.label, bar_format=layout, leave=False)
        self._bar.n = min(max(fraction, 0.0), 1.0)
        self._bar.set_postfix_str(text)

    def finish(
        self,
        left: Array,
        right: Array,
        objective: float,
        lower_bound: float,
        gap: float,
        **details: Any,
    ) -> Fit:
        """The result. Its status follows from the gap alone, and a miss is warned of."""
        status = Status.CONVERGED if gap <= self.tol else self.limit() or Status.STALLED
        if status is not Status.CONVERGED:
            warnings.warn(
                f"{self.label} stopped ({status}) after {self.iterations} iterations and "
                f"{self.elapsed:.3g} s with gap {gap:.2e}, above tol={self.tol:g}; "
                f"{_REMEDY[status]}",
                ConvergenceWarning,
                stacklevel=_caller_level(),
            )
        history = np.array(self.history).reshape(-1, 2)
        numbers = float(objective), float(lower_bound), float(gap)
        return Fit(left, right, *numbers, status, self.iterations, self.passes, history, details)


def _caller_level() -> int:
    """The `stacklevel` of the first frame outside this package: the user's own line."""
    package, frame, level = str(Path(__file__).parents[1]), inspect.currentframe(), 0
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    return level
