"""`mixnorm sketch`."""

from __future__ import annotations

import mmap
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np

from mixnorm.cli.console import Console
from mixnorm.io import read_observed
from mixnorm.io.destinations import check_destinations, require_npz
from mixnorm.io.formats import input_format
from mixnorm.io.matrices import is_sparse, open_matrix
from mixnorm.io.messages import counted, parsing
from mixnorm.measurements import ColumnSketch, sketch


class _ColumnRange:
    """matrix[:, start:stop] without reading it, which slicing a Zarr array would do."""

    def __init__(self, matrix: Any, start: int, stop: int, advance: Callable[[int], object]):
        self._matrix, self._start, self._stop, self._advance = matrix, start, stop, advance
        self.shape = (matrix.shape[0], stop - start)
        self.chunks = getattr(matrix, "chunks", None)

    def __getitem__(self, index: tuple[slice, slice]) -> Any:
        wanted = range(self._start, self._stop)[index[1]]
        with parsing("the array", "readable"):
            piece = self._matrix[:, wanted.start : wanted.stop]
        if isinstance(self._matrix, np.memmap) and hasattr(mmap, "MADV_DONTNEED"):
            # Pages once read stay with the process, which would soon look as large as the file.
            piece = np.array(piece)
            cast(mmap.mmap, self._matrix.base).madvise(mmap.MADV_DONTNEED)
        self._advance(len(wanted))
        return piece.toarray() if is_sparse(piece) else piece


def run(options: Namespace, console: Console) -> dict[str, Any]:
    check_sketch_destination(options.output, [options.input])
    matrix = _open(options.input, options.variable, console)
    start, stop = options.columns
    stop = matrix.shape[1] if stop is None else stop
    if not start < stop <= matrix.shape[1]:
        raise ValueError(f"--columns: {options.input} has only columns 0:{matrix.shape[1]}")
    with console.progress("sketching", stop - start) as advance:
        try:
            data = sketch(
                _ColumnRange(matrix, start, stop, advance),
                options.per_column,
                options.seed,
                options.noise,
                options.first_column + start,
            )
        except ValueError as error:
            part = f", with M its columns {start}:{stop}" if start else ""
            raise ValueError(f"{options.input}{part}: {error}") from error
    return {"input": str(options.input)} | save_sketch(data, options.output, console)


def _open(path: Path, variable: str | None, console: Console) -> Any:
    if not input_format(path).is_table:
        matrix, _ = open_matrix(path, variable)
        return matrix.tocsc() if is_sparse(matrix) else matrix
    observed = read_observed(path)
    if observed.holes:
        raise ValueError(
            f"{path} has {counted(observed.holes, 'hole')}, and a sketch needs every value. "
            "Fill them with `mixnorm complete`."
        )
    console.say(f"Read {path} as a {observed.layout} table", *observed.notes)
    return observed.dense()


def check_sketch_destination(path: Path, inputs: list[Path]) -> None:
    require_npz(path, "a sketch")
    check_destinations([path], inputs)


def covered_columns(data: ColumnSketch) -> tuple[int, int]:
    first = data.first_column
    return first, first + data.shape[1]


def save_sketch(data: ColumnSketch, path: Path, console: Console) -> dict[str, Any]:
    data.save(path)
    (start, stop), per_column = covered_columns(data), data.y.shape[1]
    console.say(
        f"Wrote {path}: columns {start}:{stop}, each of {counted(data.shape[0], 'row')} kept as "
        f"{counted(per_column, 'measurement')}"
    )
    return {
        "output": str(path),
        "shape": data.shape,
        "columns": (start, stop),
        "per_column": per_column,
        "bytes": path.stat().st_size,
    }
