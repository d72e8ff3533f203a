"""Timing, memory and targets for the suites.

    def run(bench):
        data = draw(bench.rng("small"))
        ours = bench.measure("solve", "100x100", "auto", lambda: mn.solve(data, radius=1))
        ours.note(passes=ours.result.passes, error=..., accuracy="gap 8e-4")
        bench.target("solve 100x100 against SCS", peer.seconds / ours.seconds, at_least=100)

`error` is a relative error or RMSE against the truth; `accuracy` is free text.
"""

import csv
import os
import statistics
import subprocess
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import psutil

REPEAT_SECONDS = 1.0
PUBLISHED = Path(__file__).parents[1] / "docs" / "timings"


@dataclass
class Measurement:
    row: dict[str, Any]
    result: Any

    @property
    def seconds(self) -> float:
        return self.row["seconds"]

    @property
    def peak_mb(self) -> float:
        return self.row["peak_mb"]

    def note(
        self, passes: int | None = None, error: float | None = None, accuracy: str = ""
    ) -> "Measurement":
        self.row.update(passes=passes, error=error, accuracy=accuracy)
        return self


class PeakMemory:
    """Samples the resident memory of a process and its children, above a baseline."""

    def __init__(self, process: psutil.Process, baseline: int = 0, children: bool = False) -> None:
        self.process, self.baseline, self.children = process, baseline, children
        self.megabytes = 0.0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def _sample(self) -> None:
        while not self._done.wait(0.02):
            try:
                family = self.process.children(recursive=True) if self.children else []
                used = sum(member.memory_info().rss for member in [self.process, *family])
            except psutil.Error:
                continue
            self.megabytes = max(self.megabytes, (used - self.baseline) / 1e6)

    def __enter__(self) -> "PeakMemory":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()


@dataclass
class Bench:
    """One run. Every method gets `threads` threads; pass that number to peers that ask."""

    seed: int
    threads: int
    rows: list[dict[str, Any]] = field(default_factory=list)
    targets: list[dict[str, Any]] = field(default_factory=list)
    quiet: bool = False  # print only the targets that are missed
    clock: Callable[[], float] = time.perf_counter  # or `cpu_clock`, which other work barely moves

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def measure(
        self,
        feature: str,
        case: str,
        method: str,
        call: Callable[[], Any],
        interface: str = "library",
        repeats: int = 5,
    ) -> Measurement:
        """Median time of up to `repeats` calls after an untimed one.

        With `repeats=1`, or if the first call takes over five seconds, that call is the
        measurement: warm compiled kernels up beforehand. Peak memory is the growth of this
        process during the first call.
        """
        process = psutil.Process()
        with PeakMemory(process, process.memory_info().rss) as peak:
            result, first = _timed(call, self.clock)
        times: list[float] = []
        while repeats > 1 and first < 5 and len(times) < repeats and sum(times) < REPEAT_SECONDS:
            result, seconds = _timed(call, self.clock)
            times.append(seconds)
        seconds = statistics.median(times or [first])
        return self.record(feature, case, method, seconds, peak.megabytes, interface, result)

    def command(
        self,
        feature: str,
        case: str,
        method: str,
        arguments: Sequence[Any],
        interface: str = "command line",
        repeats: int = 1,
    ) -> Measurement:
        """Median time of a whole command, start-up included; the result is what it printed."""
        times = []
        for _ in range(repeats):
            started = self.clock()
            process = psutil.Popen(
                list(map(str, arguments)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
            with PeakMemory(process, children=True) as peak:
                output, errors = process.communicate()
                times.append(self.clock() - started)
            if process.returncode:
                raise RuntimeError(f"{arguments} failed: {errors[-2000:]}")
        seconds = statistics.median(times)
        return self.record(feature, case, method, seconds, peak.megabytes, interface, output)

    def record(
        self,
        feature: str,
        case: str,
        method: str,
        seconds: float,
        peak_mb: float | None = None,
        interface: str = "library",
        result: Any = None,
    ) -> Measurement:
        """Add a row that the suite has timed itself."""
        row = {"feature": feature, "case": case, "method": method, "interface": interface}
        self.rows.append(row | {"seconds": seconds, "peak_mb": peak_mb})
        print(f"{seconds:9.4f} s  {feature} | {case} | {method}", flush=True)
        return Measurement(self.rows[-1], result).note()

    def target(
        self,
        name: str,
        measured: float,
        at_least: float | None = None,
        at_most: float | None = None,
        remark: str = "",
        case: str = "",
    ) -> None:
        met = (at_least is None or measured >= at_least) and (
            at_most is None or measured <= at_most
        )
        limits = {">=": at_least, "<=": at_most}
        goal = ", ".join(f"{sign} {limit:g}" for sign, limit in limits.items() if limit is not None)
        row = {"case": case, "target": name, "measured": measured, "goal": goal}
        self.targets.append(row | {"met": bool(met), "remark": remark})
        if not (met and self.quiet):
            title = f"{case}: {name}" if case else name
            print(f"{'met' if met else 'MISSED':>11}  {title}: {measured:.4g} ({goal})", flush=True)

    def publish(self, suite: str) -> None:
        """Write the targets, and then the timings, to the manual's file for this suite."""
        lines = []
        for row in self.targets:
            case, _, measure = row["target"].rpartition(": ")
            measure += f" ({row['remark']})" if row["remark"] else ""
            lines.append((row["case"] or case, measure, row["measured"], row["goal"], row["met"]))
        for row in self.rows:
            case = f"{row['feature']}, {row['case']}: {row['method']} ({row['interface']})"
            for measure in ("seconds", "peak_mb", "error"):
                if row.get(measure) is not None and (row[measure] or measure != "peak_mb"):
                    lines.append((case, measure, row[measure], "", ""))
        PUBLISHED.mkdir(exist_ok=True)
        with (PUBLISHED / f"{suite}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["suite", "case", "measure", "value", "target", "met"])
            for case, measure, value, goal, met in lines:
                writer.writerow([suite, case, measure, f"{value:.4g}", goal, met])


def cpu_clock() -> float:
    """CPU seconds of this thread, and of the commands that have ended."""
    spent = os.times()
    return time.thread_time() + spent.children_user + spent.children_system


def _timed(call: Callable[[], Any], clock: Callable[[], float]) -> tuple[Any, float]:
    started = clock()
    result = call()
    return result, clock() - started
