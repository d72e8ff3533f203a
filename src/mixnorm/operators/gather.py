"""Operators that pick entries of a column."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mixnorm.core.arrays import Array, double
from mixnorm.operators.base import ColumnOperator, OperatorSource, by_pairs, by_parts


def gather_cost(per_column: int, rows: int) -> int:
    """A pass gathers some 16 factors for each measurement, and now and then forms the column."""
    return 16 * per_column + rows // 4


class GatherOperator(ColumnOperator):
    """(A_j x)[l] = x[index[j, l]], for x of length `rows`. An index may repeat."""

    dtype = np.dtype(np.float64)

    def __init__(self, index: Array, rows: int) -> None:
        self.index, self.shape = index, (index.shape[0], index.shape[1], rows)

    def apply(self, columns: Array) -> Array:
        return np.take_along_axis(columns, self.index, axis=1).astype(double(columns.dtype))

    def adjoint(self, values: Array) -> Array:
        count, _, rows = self.shape
        cells = (self.index + rows * np.arange(count)[:, None]).ravel()
        sums = by_parts(lambda part: np.bincount(cells, part.ravel(), count * rows), values)
        return sums.reshape(count, rows)

    def project(self, left: Array) -> Array:
        return np.ascontiguousarray(left, double(left.dtype)).take(self.index, axis=0)

    def pull_back(self, weights: Array) -> Array:
        size = self.index.size
        picks = (np.ones(size), self.index.ravel(), np.arange(size + 1, dtype=self.index.dtype))
        scatter = sparse.csc_array(picks, shape=(self.shape[2], size))
        return by_pairs(scatter.dot, weights.reshape(size, weights.shape[2]))

    def row_energies(self) -> Array:
        return np.ones(self.index.shape)

    def diagonal(self, weights: Array) -> Array:
        return np.bincount(self.index.ravel(), np.ravel(weights), self.shape[2])


@dataclass(eq=False)
class GatherSource(OperatorSource):
    index: Array  # (d2, L)
    rows: int
    dtype = GatherOperator.dtype

    @property
    def column_cost(self) -> int:
        return gather_cost(self.index.shape[1], self.rows)

    def block(self, start: int, stop: int, memory: float) -> GatherOperator:
        return GatherOperator(self.index[start:stop], self.rows)

    def take(self, indices: Array) -> "GatherSource":
        return GatherSource(self.index[indices], self.rows)
