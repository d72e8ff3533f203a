"""Operators that are written out as an array: BLAS, or compiled loops where they win."""

from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array, double, squared_moduli
from mixnorm.kernels import choose, kernel
from mixnorm.kernels.primitives import apply, combine, inner
from mixnorm.operators.base import ColumnOperator, OperatorSource, by_pairs, by_parts

COMPILED_ENTRIES = 2e7  # of A; on less, loading Numba would cost more than it saves
THIN = 12  # BLAS packs its operands, which pays only for more factors than this


class ExplicitOperator(ColumnOperator):
    """`array` (b, L, d1), a block of a sketch that has `total` columns.

    `project` and `pull_back` work in the precision of the array.
    """

    def __init__(self, array: Array, total: int = 0) -> None:
        self.array, self.dtype = array, array.dtype
        self.shape = (array.shape[0], array.shape[1], array.shape[2])
        self.explicit = array if array.dtype.kind == "f" else None
        self._rows = array.reshape(-1, array.shape[2])
        self._is_large = total * array.shape[1] * array.shape[2] >= COMPILED_ENTRIES

    def apply(self, columns: Array) -> Array:
        if self.dtype.kind == "c":
            return (self.array @ columns.astype(np.complex128, copy=False)[:, :, None])[:, :, 0]
        return by_parts(self._apply_real, columns)

    def adjoint(self, values: Array) -> Array:
        if self.dtype.kind == "c":
            return (values.astype(np.complex128).conj()[:, None, :] @ self.array)[:, 0].conj()
        return by_parts(self._adjoint_real, values)

    def project(self, left: Array) -> Array:
        flat = self._project(left) if self.dtype.kind == "c" else by_pairs(self._project, left)
        return flat.reshape(*self.shape[:2], left.shape[1])

    def pull_back(self, weights: Array) -> Array:
        flat = weights.reshape(len(self._rows), weights.shape[2])
        if self.dtype.kind == "c":
            return self._combine_rows(flat.conj()).conj()
        return by_pairs(self._combine_rows, flat)

    def row_energies(self) -> Array:
        parts = self.array.view(self.array.real.dtype)
        return np.asarray(np.einsum("jli,jli->jl", parts, parts, dtype=np.float64))

    def diagonal(self, weights: Array) -> Array:
        return np.ravel(weights) @ squared_moduli(self._rows.astype(double(self.dtype), copy=False))

    def dense(self) -> Array:
        return self.array

    def _apply_real(self, columns: Array) -> Array:
        columns = np.ascontiguousarray(columns, dtype=np.float64)
        if not self._is_large:
            return (self.array @ columns[:, :, None])[:, :, 0]
        out = np.empty(self.shape[:2])
        choose(_apply_each, np.inf)(self.array, columns, out)
        return out

    def _adjoint_real(self, values: Array) -> Array:
        values = np.ascontiguousarray(values, dtype=np.float64)
        if not self._is_large:
            return (values[:, None, :] @ self.array)[:, 0]
        out = np.empty((self.shape[0], self.shape[2]))
        choose(_combine_each, np.inf)(self.array, values, out)
        return out

    def _project(self, left: Array) -> Array:
        if self._is_large and self.dtype == np.float64 and left.size:
            flat = np.empty((len(self._rows), left.shape[1]))
            choose(inner, np.inf)(self._rows, np.ascontiguousarray(left.T, np.float64), flat)
            return flat
        product = left.T.astype(self.dtype) @ self._rows.T
        return np.ascontiguousarray(product.T, dtype=double(self.dtype))

    def _combine_rows(self, flat: Array) -> Array:
        if self._is_large and self.dtype == np.float64 and flat.shape[1] <= THIN:
            out = np.zeros((flat.shape[1], self.shape[2]))
            weights = np.ascontiguousarray(flat.T, np.float64)
            choose(_add_combinations, np.inf)(weights, self._rows, out)
            return out.T
        return (flat.T.astype(self.dtype, copy=False) @ self._rows).T.astype(double(self.dtype))


@dataclass(eq=False)
class ExplicitSource(OperatorSource):
    """The user's array (d2, L, d1), cut from one of `total` columns."""

    array: Array
    total: int = 0

    def __post_init__(self) -> None:
        self.rows, self.dtype = self.array.shape[2], self.array.dtype
        self.total = self.total or len(self.array)

    @property
    def column_cost(self) -> int:
        return int(self.array.shape[1] * self.rows)

    def block(self, start: int, stop: int, memory: float) -> ExplicitOperator:
        return ExplicitOperator(self.array[start:stop], self.total)

    def columns(self, start: int, stop: int) -> "ExplicitSource":
        return ExplicitSource(self.array[start:stop], self.total)

    def take(self, indices: Array) -> "ExplicitSource":
        return ExplicitSource(self.array[indices], self.total)


@kernel
def _apply_each(A: Array, columns: Array, out: Array) -> None:
    for j in range(len(A)):
        apply(A[j], columns[j], out[j])


@kernel
def _combine_each(A: Array, weights: Array, out: Array) -> None:
    for j in range(len(A)):
        combine(weights[j], A[j], out[j])


@kernel
def _add_combinations(weights: Array, rows: Array, out: Array) -> None:
    """out += weights @ rows, on as many rows at a time as stay in the nearest cache."""
    part = np.empty(rows.shape[1])
    for start in range(0, len(rows), 16):
        for factor in range(len(out)):
            combine(weights[factor, start : start + 16], rows[start : start + 16], part)
            for i in range(len(part)):
                out[factor, i] += part[i]
