"""The interface through which solvers see any kind of measurement."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.core.threads import own_threads


class Measurements(ABC):
    """n numbers `values` = A(M) + noise, where M has this `shape` and A is linear.

    If A is complex, `values` are too.
    """

    shape: tuple[int, int]

    row_grid: tuple[int, ...] | None = None
    """The shape of the image that each column is, row-major, where the measurements know it."""
    column_grid: tuple[int, ...] | None = None
    """The shape of the image whose pixels the columns are."""

    columnwise = False
    """Whether this has `y` and `mask` of shape (d2, L), and is visited by blocks of columns."""
    entrywise = False
    """Whether this has `rows` and `cols`, the position of each value."""

    y: Array

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the values and of M: float64 or complex128."""
        return self.y.dtype

    @property
    def is_complex(self) -> bool:
        return self.dtype.kind == "c"

    @property
    @abstractmethod
    def values(self) -> Array:
        """The n measurements, flat, in the order that `forward` and `adjoint` use."""

    @property
    def count(self) -> int:
        return len(self.values)

    @abstractmethod
    def forward(self, matrix: Array) -> Array:
        """A(M)"""

    def forward_factors(self, left: Array, right: Array) -> Array:
        """A(left @ right.T)"""
        return self.forward(left @ right.T)

    @abstractmethod
    def adjoint(self, weights: Array) -> Any:
        """A*(z) = sum_k z_k conj(A_k), as a d1 x d2 array; a SciPy sparse one for `Entries`."""

    def residual_and_adjoint(self, left: Array, right: Array) -> tuple[Array, Any]:
        """r = y - A(left @ right.T) and A*(r), reading A only once where that saves time."""
        residual = self.values - self.forward_factors(left, right)
        return residual, self.adjoint(residual)

    @property
    def design_size(self) -> int:
        """How many numbers `design_matrix` would store."""
        return self.count * self.shape[0] * self.shape[1]

    @abstractmethod
    def design_matrix(self) -> Any:
        """The n x (d1 d2) matrix, dense or sparse, that maps `M.ravel()` to A(M)."""

    @abstractmethod
    def energies(self) -> tuple[Array, Array]:
        """Row sums and column sums of sum_k |A_k|^2 (entrywise): how strongly each is measured."""

    @abstractmethod
    def with_values(self, values: Array) -> Self:
        """The same A with other measurements."""

    @abstractmethod
    def subset(self, keep: Array) -> Self:
        """The measurements at which the boolean vector `keep` is true."""

    def compacted(self, divisor: float) -> tuple["Measurements", Array | slice, Array | slice]:
        """A solver's copy with y / divisor, and the rows and columns of M that it keeps."""
        return self.with_values(self.values / divisor), slice(None), slice(None)

    @abstractmethod
    def as_sketch(self) -> Any:
        """The same measurements as a `ColumnSketch`."""

    def fingerprint(self) -> str:
        """A digest of y, not of A: reading A would cost a pass, and y changes whenever A does."""
        digest = hashlib.sha256(repr((type(self).__name__, self.shape)).encode())
        digest.update(np.ascontiguousarray(self.values).data)
        return digest.hexdigest()

    def split(self, fraction: float, seed: int = 0) -> tuple[Self, Self]:
        """(training, held out), with about `fraction` of the measurements held out at random."""
        held = np.zeros(self.count, dtype=bool)
        size = max(1, round(fraction * self.count))
        held[np.random.default_rng(seed).choice(self.count, size, replace=False)] = True
        return self.subset(~held), self.subset(held)

    @contextmanager
    def running(self, client: Any = None, memory: float | None = None) -> Iterator[Self]:
        """These measurements, set up for many passes."""
        if client is not None or memory is not None:
            raise ValueError(
                f"client and memory apply to a ColumnSketch, not to {type(self).__name__}"
            )
        with own_threads():
            yield self

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.count} measurements of a {self.shape} matrix>"
