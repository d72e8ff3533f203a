"""What an operator must supply, and what follows from `apply` and `adjoint` alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, double, squared_moduli

PROBES = 32
"""Products spent on an operator's energies: exact for at most this many measurements a column."""


class ColumnOperator(ABC):
    """The L x d1 matrices A_j of a run of b columns.

    Arguments may be real or complex, whatever the operator is. Results are float64 or complex128.
    Rows that a sketch masks are finite but need not be zero.
    """

    shape: tuple[int, int, int]  # (b, L, d1)
    dtype: np.dtype[Any]

    members = 1
    """Columns of M that each A_j measures at once, laid end to end: see `JointOperator`."""

    explicit: Array | None = None
    """The C-contiguous real (b, L, d1) array, if it is held anyway: compiled loops can read it."""

    @abstractmethod
    def apply(self, columns: Array) -> Array:
        """A_j x_j for each row x_j of `columns`: (b, d1) -> (b, L)."""

    @abstractmethod
    def adjoint(self, values: Array) -> Array:
        """A_j^H z_j for each row z_j of `values`: (b, L) -> (b, d1)."""

    def project(self, left: Array) -> Array:
        """A_j U for every j: (d1, k) -> (b, L, k)."""
        count, length, rows = self.shape
        out = np.empty((count, length, left.shape[1]), double(self.dtype, left.dtype))
        for k, factor in enumerate(left.T):
            out[:, :, k] = self.apply(np.broadcast_to(factor, (count, rows)))
        return out

    def pull_back(self, weights: Array) -> Array:
        """sum_j A_j^H W_j: (b, L, k) -> (d1, k)."""
        out = np.empty((self.shape[2], weights.shape[2]), double(self.dtype, weights.dtype))
        for k in range(weights.shape[2]):
            out[:, k] = self.adjoint(weights[:, :, k]).sum(axis=0)
        return out

    def row_energies(self) -> Array:
        """||a_jl||^2 for each row of each A_j, (b, L); for long A_j, an unbiased estimate."""
        count, length, rows = self.shape
        if length <= PROBES:
            return np.stack([squared_moduli(self._row(n)).sum(axis=1) for n in range(length)], 1)
        rng, total = np.random.default_rng(0), np.zeros((count, length))
        for _ in range(PROBES):
            total += squared_moduli(self.apply(rng.choice((-1.0, 1.0), (count, rows))))
        return total / PROBES

    def diagonal(self, weights: Array) -> Array:
        """diag(sum_j A_j^H diag(w_j) A_j) for w >= 0; for long A_j, an unbiased estimate."""
        count, length, rows = self.shape
        total = np.zeros(rows)
        if length <= PROBES:
            for n in range(length):
                total += weights[:, n] @ squared_moduli(self._row(n))
            return total
        rng, roots = np.random.default_rng(0), np.sqrt(weights, dtype=np.float64)
        for _ in range(PROBES):
            signs = rng.choice((-1.0, 1.0), (count, length))
            total += squared_moduli(self.adjoint(roots * signs)).sum(axis=0)
        return total / PROBES

    def dense(self) -> Array:
        """Every A_j written out, (b, L, d1). Do not write to it: it may be the operator's own."""
        out = np.empty(self.shape, double(self.dtype))
        for n in range(self.shape[1]):
            out[:, n] = self._row(n)
        return out

    def _row(self, number: int) -> Array:
        unit = np.zeros(self.shape[:2])
        unit[:, number] = 1.0
        return self.adjoint(unit).conj()


class OperatorSource(ABC):
    """The operators of all columns of a sketch. It is pickled to reach a Dask worker."""

    rows: int  # d1
    dtype: np.dtype[Any]

    members = 1  # as for its operators

    isotropic = False
    """Whether E[a a^H] is known to be a multiple of I, for a the rows of the A_j."""

    @property
    @abstractmethod
    def column_cost(self) -> int:
        """About how many numbers a pass touches for each column. It sets the width of blocks."""

    @abstractmethod
    def block(self, start: int, stop: int, memory: float) -> ColumnOperator:
        """The operator of these columns. The source may keep `memory` bytes for later passes."""

    @abstractmethod
    def take(self, indices: Array) -> "OperatorSource":
        """The source of these columns, in this order."""

    def columns(self, start: int, stop: int) -> "OperatorSource":
        return self.take(np.arange(start, stop))


def by_parts(function: Callable[[Array], Array], argument: Array) -> Array:
    """A real linear map of an argument that may be complex."""
    if np.iscomplexobj(argument):
        return function(argument.real) + 1j * function(argument.imag)
    return function(argument)


def by_pairs(function: Callable[[Array], Array], argument: Array) -> Array:
    """The same in one call, for a map that treats each place along the last axis alike."""
    if not np.iscomplexobj(argument):
        return function(argument)
    pairs = np.ascontiguousarray(argument, dtype=np.complex128).view(np.float64)
    return np.ascontiguousarray(function(pairs)).view(np.complex128)
