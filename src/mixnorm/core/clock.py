"""A time limit and a progress bar."""

import math
import sys
import time
from typing import Any, Self

from mixnorm.core.arrays import positive
from mixnorm.kernels import compile_seconds

PROGRESS_DELAY_SECONDS = 2.0


class Clock:
    """Used as `with Clock(max_time, label) as clock`: ask whether it has `expired`, and `show`."""

    def __init__(self, max_time: float | None = None, label: str = "") -> None:
        self.max_time = math.inf if max_time is None else positive("max_time", max_time, True)
        self.label = label
        self._started = time.perf_counter() - compile_seconds()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @property
    def elapsed(self) -> float:
        """Seconds of work: compiling is left out, or a first run could spend its limit on it."""
        return time.perf_counter() - compile_seconds() - self._started

    @property
    def expired(self) -> bool:
        return self.elapsed >= self.max_time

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
