"""Making, storing and merging sketches that keep a seed in place of A."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, as_real, first_non_finite, positive, whole
from mixnorm.core.storage import PathLike, read_archive, write_archive
from mixnorm.measurements.column_sketch import ColumnSketch, SketchBlock, project_block
from mixnorm.measurements.projections import GENERATOR, NOISE_STREAM, SeededProjections, normal_rows

FORMAT_VERSION = 1
MAX_COLUMN_PROJECTIONS = 250_000_000
"""Limit on L * d1: one column's projections (1 GB at this size) must fit in memory."""
MAX_MEASUREMENTS = 2_000_000_000
"""Limit on L * d2: y (16 GB at this size) is held in memory."""

_READ_ELEMENTS = 1 << 23


def sketch(
    M: Any, per_column: int = 20, seed: int = 0, noise: float = 0.0, first_column: int = 0
) -> ColumnSketch:
    """Measure each column of M by `per_column` N(0, 1) projections, plus N(0, noise^2).

    M is read by blocks of columns, so it may be a memory map or a Zarr array. If it holds only
    the columns from `first_column` on of a larger matrix, the result can be merged with the rest.
    """
    per_column, seed = whole("per_column", per_column), whole("seed", seed, 0)
    noise, first = positive("noise", noise, or_zero=True), whole("first_column", first_column, 0)
    if not hasattr(M, "shape") or hasattr(M, "iloc"):
        M = as_real("M", M, 2)
    if len(M.shape) != 2 or 0 in M.shape:
        raise ValueError(f"M must be a matrix with no empty axis, but its shape is {M.shape}")
    rows, columns = map(int, M.shape)
    _check_size(rows, columns, per_column)
    y = np.zeros((columns, per_column))
    result = ColumnSketch.seeded(SeededProjections(seed, per_column, rows, first), y)
    width = _read_width(M)
    for start in range(0, columns, width):
        piece = as_real("M", M[:, start : start + width], 2)
        if (place := first_non_finite(piece)) is not None:
            raise ValueError(
                f"M[{place[0]}, {start + place[1]}] is "
                f"{'NaN' if np.isnan(piece[place]) else 'infinite'}; a sketch needs every value"
            )
        stop = start + piece.shape[1]
        with result.columns(start, stop).running(memory=0) as part:
            y[start:stop] = part.stack_blocks(_measure, piece)
        if noise:
            draws = normal_rows(seed, NOISE_STREAM, first + start, first + stop, per_column)
            y[start:stop] += noise * draws.astype(np.float64)
    return result


def _measure(block: SketchBlock, piece: Array) -> Array:
    return project_block(block, piece[:, block.start : block.stop].T)


def _read_width(M: Any) -> int:
    """Columns to read at once; whole chunks of a chunked array, unless they are huge."""
    width = max(1, _READ_ELEMENTS // M.shape[0])
    chunk = getattr(M, "chunks", None)
    if chunk and isinstance(chunk[1], int) and chunk[1] <= 8 * width:
        return max(1, width // chunk[1]) * chunk[1]
    return int(width)


def _check_size(rows: int, columns: int, per_column: int) -> None:
    if rows * per_column > MAX_COLUMN_PROJECTIONS or columns * per_column > MAX_MEASUREMENTS:
        raise ValueError(
            f"{per_column:,} measurements per column of a {rows:,} x {columns:,} matrix is past "
            f"the limits: per_column * rows <= {MAX_COLUMN_PROJECTIONS:,} and "
            f"per_column * columns <= {MAX_MEASUREMENTS:,}"
        )


def _seeded(data: ColumnSketch, name: str) -> SeededProjections:
    if not isinstance(getattr(data, "projections", None), SeededProjections):
        raise ValueError(f"{name} has no seed: only sketches made by `sketch` are saved and merged")
    return data.projections  # type: ignore[return-value]


def save_sketch(data: ColumnSketch, path: PathLike) -> None:
    source = _seeded(data, "this sketch")
    meta = {
        "generator": GENERATOR,
        "seed": source.seed,
        "shape": data.shape,
        "columns": (source.first_column, source.first_column + data.shape[1]),
        "checksum": source.checksum(),
    }
    arrays = {"y": data.y} if data.mask.all() else {"y": data.y, "mask": data.mask}
    write_archive(path, "sketch", FORMAT_VERSION, meta, arrays)


def load_sketch(path: PathLike) -> ColumnSketch:
    """Read a sketch written by `ColumnSketch.save` or `mixnorm sketch`."""
    meta, arrays = read_archive(path, "sketch", FORMAT_VERSION)
    if meta["generator"] != GENERATOR:
        raise ValueError(f"{path} was made by the unknown generator {meta['generator']!r}")
    seed, shape, covered, y = meta["seed"], meta["shape"], meta["columns"], arrays["y"]
    mask = arrays.get("mask")
    try:
        y = as_real("y", y, 2)
        rows, first = whole("rows", shape[0]), whole("first column", covered[0], 0)
        source = SeededProjections(whole("seed", seed, 0), whole("L", y.shape[1]), rows, first)
        _check_size(rows, len(y), y.shape[1])
        if not len(y) == shape[1] == covered[1] - first or first_non_finite(y) is not None:
            raise ValueError("y does not fit the stored shape, or is not finite")
        if mask is not None and (mask.shape != y.shape or mask.dtype != bool):
            raise ValueError("the mask does not fit y")
    except (TypeError, IndexError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if source.checksum() != meta["checksum"]:
        raise ValueError(f"{path} is damaged: its seed does not rebuild the projections it used")
    return ColumnSketch.seeded(source, y, mask)


def merge(sketches: Sequence[ColumnSketch], names: Sequence[str] | None = None) -> ColumnSketch:
    """Join sketches, in any order, of adjoining column ranges of one matrix.

    `names` are what error messages call them.
    """
    if not sketches:
        raise ValueError("there is no sketch to merge")
    names = names or [f"sketch {number}" for number in range(len(sketches))]
    parts = sorted(
        ((_seeded(data, name), data, name) for data, name in zip(sketches, names, strict=True)),
        key=lambda part: part[0].first_column,
    )
    for (before, data, name), (after, _, next_name) in pairwise(parts):
        for what, ours, theirs in (
            ("seeds", before.seed, after.seed),
            ("shapes (rows)", before.rows, after.rows),
            ("shapes (measurements per column)", before.per_column, after.per_column),
        ):
            if ours != theirs:
                raise ValueError(f"{name} and {next_name} have different {what}: {ours}, {theirs}")
        end = before.first_column + data.shape[1]
        if end != after.first_column:
            fault = "overlap" if end > after.first_column else "leave a gap"
            raise ValueError(
                f"the column ranges of {name} and {next_name} {fault}: the first covers "
                f"{before.first_column}:{end} and the second starts at {after.first_column}"
            )
    y = np.concatenate([data.y for _, data, _ in parts])
    mask = np.concatenate([data.mask for _, data, _ in parts])
    return ColumnSketch.seeded(parts[0][0], y, mask)
