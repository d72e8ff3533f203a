"""Limits, progress and the warning at a stop, shared by all solvers."""

import inspect
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, positive, whole
from mixnorm.core.clock import Clock
from mixnorm.core.lbfgs import Evaluate
from mixnorm.solvers.fit import ConvergenceWarning, Fit, Status

_REMEDY = {
    Status.TIME_LIMIT: "raise max_time or tol",
    Status.ITERATION_LIMIT: "raise max_iterations or tol",
    Status.STALLED: "raise tol, or try another solver",
}


class Monitor(Clock):
    """Used as `with Monitor(...) as monitor`: count `iterations`, `record` gaps, `finish`."""

    def __init__(
        self,
        tol: float = 1e-3,
        max_time: float | None = None,
        max_iterations: int | None = None,
        label: str = "solve",
    ) -> None:
        self.tol = positive("tol", tol)
        super().__init__(max_time, label)
        self.max_iterations = (
            math.inf if max_iterations is None else whole("max_iterations", max_iterations, 0)
        )
        self.iterations = 0
        self.passes = 0
        self.history: list[tuple[float, float]] = []

    def limit(self) -> Status | None:
        """The limit that has been reached, if any."""
        if self.iterations >= self.max_iterations:
            return Status.ITERATION_LIMIT
        return Status.TIME_LIMIT if self.expired else None

    def counting(self, evaluate: Evaluate) -> Evaluate:
        """`evaluate`, with each call counted as a pass."""

        def counted(point: Array) -> tuple[float, Array]:
            self.passes += 1
            return evaluate(point)

        return counted

    def record(self, gap: float) -> None:
        self.history.append((self.elapsed, gap))
        # Gaps fall geometrically, so the share of the digits gained is an honest measure.
        digits = math.log(min(max(gap, self.tol), 1.0)) / math.log(min(self.tol, 0.5))
        self.show(digits, f"gap {gap:.1e}, goal {self.tol:g}")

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
