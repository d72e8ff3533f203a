"""Operators that are sparse matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mixnorm.core.arrays import Array
from mixnorm.operators.base import ColumnOperator, OperatorSource
from mixnorm.operators.gather import gather_cost


class SparseOperator(ColumnOperator):
    """`stacked` holds the A_j one below the other, each with `per_column` rows."""

    def __init__(self, stacked: csr_array, per_column: int) -> None:
        self.stacked, self.dtype = stacked, stacked.dtype
        self.shape = (stacked.shape[0] // per_column, per_column, stacked.shape[1])

    @cached_property
    def _block_diagonal(self) -> csr_array:
        count, length, rows = self.shape
        shifts = np.repeat(rows * np.arange(count), np.diff(self.stacked.indptr[::length]))
        parts = (self.stacked.data, self.stacked.indices + shifts, self.stacked.indptr)
        return csr_array(parts, shape=(count * length, count * rows))

    def apply(self, columns: Array) -> Array:
        return np.reshape(self._block_diagonal @ columns.ravel(), self.shape[:2])

    def adjoint(self, values: Array) -> Array:
        return np.reshape(self._block_diagonal.T @ values.ravel().conj(), (len(values), -1)).conj()

    def project(self, left: Array) -> Array:
        return np.reshape(self.stacked @ left, (*self.shape[:2], left.shape[1]))

    def pull_back(self, weights: Array) -> Array:
        flat = weights.reshape(self.stacked.shape[0], weights.shape[2])
        return np.asarray(self.stacked.T @ flat.conj()).conj()

    def row_energies(self) -> Array:
        return np.reshape(abs(self.stacked).power(2).sum(axis=1), self.shape[:2])

    def diagonal(self, weights: Array) -> Array:
        return np.asarray(abs(self.stacked).power(2).T @ np.ravel(weights))

    def dense(self) -> Array:
        return np.reshape(self.stacked.toarray(), self.shape)


@dataclass(eq=False)
class SparseSource(OperatorSource):
    stacked: csr_array
    per_column: int

    def __post_init__(self) -> None:
        self.rows, self.dtype = self.stacked.shape[1], self.stacked.dtype
        self._stored = self.stacked.nnz * self.per_column // max(self.stacked.shape[0], 1)

    @property
    def column_cost(self) -> int:
        return int(self._stored + gather_cost(self.per_column, self.rows))

    def block(self, start: int, stop: int, memory: float) -> SparseOperator:
        length = self.per_column
        return SparseOperator(self.stacked[start * length : stop * length], length)

    def take(self, indices: Array) -> "SparseSource":
        kept = indices[:, None] * self.per_column + np.arange(self.per_column)
        return SparseSource(self.stacked[kept.ravel()], self.per_column)
