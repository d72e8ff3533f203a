"""Making, loading and merging sketches that keep a seed in place of A."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, as_numbers, first_non_finite, positive, whole
from mixnorm.core.storage import PathLike
from mixnorm.measurements.column_sketch import ColumnSketch, SketchBlock
from mixnorm.measurements.stored import KINDS, Provenance, read_sketch, require_seed, seeded_source
from mixnorm.operators.gaussian import normal_rows
from mixnorm.operators.seeded import SeededSource

_NOISE_STREAM, _IMAGINARY_NOISE_STREAM = 1, 2
_READ_ELEMENTS = 1 << 23


def sketch(
    M: Any,
    per_column: int = 20,
    seed: int = 0,
    noise: float = 0.0,
    first_column: int = 0,
    *,
    kind: str = "gaussian",
    total_columns: int | None = None,
    row_grid: Sequence[int] | None = None,
    column_grid: Sequence[int] | None = None,
    origin: Mapping[str, Any] | None = None,
) -> ColumnSketch:
    """Measure each column of M by a few random projections, and keep only their seed.

    Args:
        M: a real or complex matrix. It is read by blocks of columns, so it may be a memory map or
            a Zarr array.
        per_column: the number of projections of each column.
        seed: of the projections and the noise; the same for all pieces of one matrix.
        noise: the standard deviation of the Gaussian noise added to each measurement.
        first_column: where M starts, if it is a piece of a wider matrix; see `merge`.
        kind: "gaussian" for N(0, 1) entries, or "hadamard" for entries +-1, which are applied in
            d1 log d1 and never written out.
        total_columns: the width of that wider matrix, so that `merge` notices a missing piece.
        row_grid: the shape of the image that each column is. It is stored, and `recover` uses it.
        column_grid: likewise, the shape of the image whose pixels are the wider matrix's columns.
        origin: anything else to store with the sketch, as JSON; it is then `data.origin`.
    """
    per_column, seed = whole("per_column", per_column), whole("seed", seed, 0)
    noise, first = positive("noise", noise, or_zero=True), whole("first_column", first_column, 0)
    if kind not in KINDS:
        raise ValueError(f"kind must be {' or '.join(map(repr, KINDS))}, not {kind!r}")
    if not hasattr(M, "shape") or hasattr(M, "iloc"):
        M = as_numbers("M", M, 2)
    if len(M.shape) != 2 or 0 in M.shape:
        raise ValueError(f"M must be a matrix with no empty axis, but its shape is {M.shape}")
    rows, columns = map(int, M.shape)
    source = seeded_source(KINDS[kind], seed, per_column, rows, range(first, first + columns))
    provenance = Provenance.checked(source, total_columns, row_grid, column_grid, origin)
    y = np.zeros((columns, per_column))
    width = _read_width(M)
    for start in range(0, columns, width):
        piece = as_numbers("M", M[:, start : start + width], 2)
        if (place := first_non_finite(piece)) is not None:
            raise ValueError(
                f"M[{place[0]}, {start + place[1]}] is "
                f"{'NaN' if np.isnan(piece[place]) else 'infinite'}; a sketch needs every value"
            )
        stop = start + piece.shape[1]
        y = y.astype(np.result_type(y, piece), copy=False)
        blank = ColumnSketch.from_source(source.columns(start, stop), y[start:stop])
        with blank.running(memory=0) as part:
            y[start:stop] = part.stack_blocks(_measure, piece)
        if noise:
            y[start:stop] += noise * _unit_noise(seed, first + start, first + stop, y)
    return _assembled(source, y, None, provenance)


def _measure(block: SketchBlock, piece: Array) -> Array:
    return block.operator.apply(piece[:, block.start : block.stop].T)


def _unit_noise(seed: int, start: int, stop: int, like: Array) -> Array:
    real = normal_rows(seed, _NOISE_STREAM, start, stop, like.shape[1]).astype(np.float64)
    if not np.iscomplexobj(like):
        return real
    imaginary = normal_rows(seed, _IMAGINARY_NOISE_STREAM, start, stop, like.shape[1])
    return (real + 1j * imaginary) / math.sqrt(2)


def _assembled(
    source: SeededSource, y: Array, mask: Array | None, provenance: Provenance
) -> ColumnSketch:
    data = ColumnSketch.from_source(source, y, mask)
    data.provenance, data.row_grid = provenance, provenance.row_grid
    data.column_grid = provenance.column_grid if len(y) == provenance.total_columns else None
    return data


def _read_width(M: Any) -> int:
    """Columns to read at once; whole chunks of a chunked array, unless they are huge."""
    width = max(1, _READ_ELEMENTS // M.shape[0])
    chunk = getattr(M, "chunks", None)
    if chunk and isinstance(chunk[1], int) and chunk[1] <= 8 * width:
        return max(1, width // chunk[1]) * chunk[1]
    return int(width)


def load_sketch(path: PathLike) -> ColumnSketch:
    """Read a sketch written by `ColumnSketch.save` or `mixnorm sketch`."""
    return _assembled(*read_sketch(path))


def merge(
    sketches: Sequence[ColumnSketch], names: Sequence[str] | None = None, partial: bool = False
) -> ColumnSketch:
    """Join sketches, in any order, of adjoining column ranges of one matrix.

    Args:
        sketches: the pieces. If they know the matrix's width, they must cover all of it.
        names: what error messages call them.
        partial: allow the result to be itself a piece.
    """
    if not sketches:
        raise ValueError("there is no sketch to merge")
    names = names or [f"sketch {number}" for number in range(len(sketches))]
    parts = sorted(
        (
            (require_seed(getattr(data, "source", None), name), data, name)
            for data, name in zip(sketches, names, strict=True)
        ),
        key=lambda part: int(part[0].places[0]),
    )
    provenance = parts[0][1].provenance
    for (before, _, name), (after, data, next_name) in pairwise(parts):
        for what, ours, theirs in (
            ("kinds", before.generator, after.generator),
            ("seeds", before.seed, after.seed),
            ("shapes (rows)", before.rows, after.rows),
            ("shapes (measurements per column)", before.per_column, after.per_column),
        ):
            if ours != theirs:
                raise ValueError(f"{name} and {next_name} have different {what}: {ours}, {theirs}")
        end, resumes = before.places[-1] + 1, after.places[0]
        if end != resumes:
            fault = "overlap" if end > resumes else "leave a gap"
            raise ValueError(
                f"the column ranges of {name} and {next_name} {fault}: the first covers "
                f"{before.places[0]}:{end} and the second starts at {resumes}"
            )
        provenance = provenance.joined(data.provenance, f"{name} and {next_name}")
    first = parts[0][0]
    start, stop, total = first.places[0], parts[-1][0].places[-1] + 1, provenance.total_columns
    if total is not None and (stop > total or (not partial and (start, stop) != (0, total))):
        fault = "they are not all of one matrix" if stop > total else "a piece is missing"
        raise ValueError(
            f"the pieces cover columns {start}:{stop} of a matrix that has {total}: {fault}"
        )
    source = seeded_source(
        type(first), first.seed, first.per_column, first.rows, range(start, stop)
    )
    y = np.concatenate([data.y for _, data, _ in parts])
    mask = np.concatenate([data.mask for _, data, _ in parts])
    return _assembled(source, y, mask, provenance)
