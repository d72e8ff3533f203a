"""Measurements of single entries: matrix completion."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mixnorm.core.arrays import Array, double, finite_array, index_array, whole
from mixnorm.kernels import choose
from mixnorm.kernels.primitives import paired_dots
from mixnorm.measurements.base import Measurements
from mixnorm.measurements.column_sketch import ColumnSketch
from mixnorm.operators.gather import GatherSource

MAX_SIDE = 100_000_000
_PRODUCTS_PER_COLUMN = 2_000  # NumPy gathers this many in the time of one interpreted column


def product_entries(left: Array, right: Array, rows: Any, cols: Any) -> Array:
    """(left @ right.T)[rows, cols], without forming the product; the indices broadcast."""
    rows, cols = index_array("rows", rows, len(left)), index_array("cols", cols, len(right))
    if rows.ndim == cols.ndim == 1 and 1 not in (len(rows), len(cols)) and len(rows) != len(cols):
        raise ValueError(f"rows has {len(rows)} positions but cols has {len(cols)}")
    rows, cols = np.broadcast_arrays(rows, cols)
    return _gather(left, right, rows.flatten(), cols.flatten()).reshape(rows.shape)


def _gather(left: Array, right: Array, rows: Array, cols: Array) -> Array:
    out = np.empty(len(rows), double(left.dtype, right.dtype))
    run = choose(paired_dots, len(rows) * left.shape[1] / _PRODUCTS_PER_COLUMN)
    left, right = np.ascontiguousarray(left, out.dtype), np.ascontiguousarray(right, out.dtype)
    run(left, right, rows, cols, out)
    return out


class Entries(Measurements):
    """values[k] = M[rows[k], cols[k]] + noise. A repeated position is a repeated measurement."""

    entrywise = True

    def __init__(self, rows: Any, cols: Any, values: Any, shape: tuple[int, int]) -> None:
        if np.shape(shape) != (2,):
            raise ValueError(f"shape must be (rows, columns), not {shape!r}")
        self.shape = (whole("shape[0]", shape[0]), whole("shape[1]", shape[1]))
        if max(self.shape) > MAX_SIDE:
            raise ValueError(f"shape {self.shape} is past the limit of {MAX_SIDE:,} a side")
        self.rows = index_array("rows", rows, self.shape[0])
        self.cols = index_array("cols", cols, self.shape[1])
        self.y = finite_array("values", values, 1)
        if not self.rows.shape == self.cols.shape == self.y.shape:
            raise ValueError(
                "rows, cols and values must be vectors of one length, but their shapes are "
                f"{self.rows.shape}, {self.cols.shape} and {self.y.shape}"
            )

    @property
    def values(self) -> Array:
        return self.y

    @cached_property
    def by_column(self) -> tuple[Array, Array, Array]:
        """(order, starts, rows[order]): column j is `order[starts[j] : starts[j + 1]]`."""
        order, starts = _group(self.cols, self.shape[1])
        return order, starts, self.rows[order].astype(starts.dtype)

    def as_sketch(self) -> ColumnSketch:
        """The same measurements, as a sketch whose operators pick rows.

        Its `values` are `self.values[order]` for `order = self.by_column[0]`: column by column, and
        within a column as given. Every column is padded to the length of the fullest.
        """
        order, starts, rows = self.by_column
        counts = np.diff(starts)
        mask = np.arange(max(1, counts.max())) < counts[:, None]
        index, y = np.zeros(mask.shape, rows.dtype), np.zeros(mask.shape, self.dtype)
        index[mask], y[mask] = rows, self.y[order]
        return ColumnSketch.from_source(GatherSource(index, self.shape[0]), y, mask)

    def forward(self, matrix: Array) -> Array:
        return matrix[self.rows, self.cols]

    def forward_factors(self, left: Array, right: Array) -> Array:
        return _gather(left, right, self.rows, self.cols)

    def adjoint(self, weights: Array) -> sparse.csc_array:
        order, starts, rows = self.by_column
        # The copy protects the cached pattern: SciPy merges repeats in place on some operations.
        return sparse.csc_array((weights[order], rows, starts), shape=self.shape, copy=True)

    @property
    def design_size(self) -> int:
        return self.count

    def design_matrix(self) -> sparse.csr_array:
        cells = self.rows * self.shape[1] + self.cols
        return sparse.csr_array(
            (np.ones(self.count), (np.arange(self.count), cells)),
            shape=(self.count, self.shape[0] * self.shape[1]),
        )

    def energies(self) -> tuple[Array, Array]:
        return (
            np.bincount(self.rows, minlength=self.shape[0]).astype(float),
            np.bincount(self.cols, minlength=self.shape[1]).astype(float),
        )

    def with_values(self, values: Array) -> "Entries":
        return Entries(self.rows, self.cols, values, self.shape)

    def subset(self, keep: Array) -> "Entries":
        return Entries(self.rows[keep], self.cols[keep], self.y[keep], self.shape)

    def compacted(self, divisor: float) -> tuple["CompactEntries", Array, Array]:
        compact = CompactEntries(self, divisor)
        return compact, compact.kept_rows, compact.kept_cols


class CompactEntries(Entries):
    """A solver's copy: sorted by column, with small indices and no empty row or column.

    Its adjoint then shares memory with its argument, and a pass moves no index around.
    """

    def __init__(self, data: Entries, divisor: float) -> None:
        order, starts = _group(data.cols, data.shape[1])
        self.y = data.values[order]
        self.y /= divisor
        used = np.zeros(data.shape[0], dtype=bool)
        used[data.rows] = True
        self.kept_rows, self.kept_cols = np.flatnonzero(used), np.flatnonzero(np.diff(starts))
        self.shape = (len(self.kept_rows), len(self.kept_cols))
        self.rows = (np.cumsum(used, dtype=starts.dtype) - 1)[data.rows][order]
        self.starts = np.append(starts[self.kept_cols], starts[-1:])
        self.cols = np.repeat(np.arange(self.shape[1], dtype=starts.dtype), np.diff(self.starts))

    def adjoint(self, weights: Array) -> sparse.csc_array:
        return sparse.csc_array((weights, self.rows, self.starts), shape=self.shape)

    def residual_and_adjoint(self, left: Array, right: Array) -> tuple[Array, sparse.csc_array]:
        residual = self.forward_factors(left, right)
        return np.subtract(self.y, residual, out=residual), self.adjoint(residual)


def _group(cols: Array, columns: int) -> tuple[Array, Array]:
    """(order, starts), by SciPy's counting sort, which is linear in the number of entries."""
    index = np.int32 if len(cols) < 2**31 else np.int64
    places = cols.astype(index), np.arange(len(cols), dtype=index)
    grouped = sparse.csr_array((np.ones(len(cols), dtype=bool), places), (columns, len(cols)))
    return grouped.indices, grouped.indptr
