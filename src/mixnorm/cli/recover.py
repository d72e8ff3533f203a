"""`mixnorm recover`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.cli.conclusion import conclude
from mixnorm.cli.console import Console
from mixnorm.cli.scheduler import connected
from mixnorm.cli.sketch import covered_columns
from mixnorm.core.arrays import Array
from mixnorm.io.blockwise import Columns, require_room, write_matrix
from mixnorm.io.destinations import check_destinations, require_npz
from mixnorm.io.measured import read_measurements
from mixnorm.measurements import ColumnSketch, Measurements
from mixnorm.recovery.recover import recover
from mixnorm.reports.summary import NAMED_AT_MOST, Summary


def run(options: Namespace, console: Console) -> dict[str, Any]:
    if not (options.output or options.save):
        raise ValueError("say where the result goes: -o for the matrix, or --save for its factors")
    matrices = [path for path in (options.output, options.stderr) if path]
    others = [options.save, options.report, options.checkpoint]
    check_destinations([*matrices, *others], [options.input])
    require_npz(options.save, "the result of --save")

    console.stage(f"reading {options.input}")
    data = read_measurements(options.input, options.axes)
    for path in matrices:
        require_room(path, data.shape)
    with connected(options.scheduler) as client:
        summary = _described(options.input, data)
        console.say(f"Read {options.input}: {summary.reading[0]}")
        console.stage("choosing an estimator and fitting")
        summary.found = found = recover(
            data,
            seed=options.seed,
            max_time=options.max_time,
            client=client,
            memory=options.memory,
            checkpoint=options.checkpoint,
        )
    for side, indices in zip(("row", "column"), found.unobserved, strict=True):
        summary.without_data[side] = len(indices), list(map(int, indices[:NAMED_AT_MOST]))

    def standard_errors(start: int, stop: int) -> Array:
        return found.stderr(np.arange(found.shape[0])[:, np.newaxis], np.arange(start, stop))

    if options.save:
        found.save(options.save)  # first: it is small, and keeps the fit if the disk then fills
    for path, columns in ((options.output, found.matrix), (options.stderr, standard_errors)):
        if path:
            _write(path, found.shape, columns, console)
    return conclude(summary, options, console)


def _described(path: Path, data: Measurements) -> Summary:
    matrix = f"a {data.shape[0]:,} x {data.shape[1]:,} matrix"
    if isinstance(data, ColumnSketch):
        layout = "sketch"
        holds = f"{data.y.shape[1]:,} measurements of each column of {matrix}"
        if (covered := covered_columns(data))[0]:
            holds += " (columns {}:{} of a larger one)".format(*covered)
    else:
        layout, holds = "dense", f"{data.count:,} dense measurements of {matrix}"
    fate = "counted from 0 and given the baseline"
    return Summary(path, layout, data.shape, data.count, [holds], without_data_fate=fate)


def _write(path: Path, shape: tuple[int, int], columns: Columns, console: Console) -> None:
    with console.progress(f"writing {path}", shape[1]) as advance:

        def counted_columns(start: int, stop: int) -> Array:
            advance(stop - start)
            return columns(start, stop)

        write_matrix(path, shape, counted_columns)
