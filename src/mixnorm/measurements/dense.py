"""Measurements that each touch the whole matrix."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from mixnorm.arrays import Array, real_array
from mixnorm.measurements.base import Measurements


class DenseMeasurements(Measurements):
    """y[k] = <A[k], M> + noise, with A of shape (n, d1, d2)."""

    def __init__(self, A: Any, y: Any) -> None:
        self.A = real_array("A", A, 3)
        self.y = real_array("y", y, 1)
        if len(self.A) != len(self.y) or not self.A.size:
            raise ValueError(
                f"A has shape {self.A.shape} and y has shape {self.y.shape}; "
                "they must be (n, d1, d2) and (n,), with no empty axis"
            )
        self.shape = (self.A.shape[1], self.A.shape[2])

    @property
    def values(self) -> Array:
        return self.y

    def forward(self, matrix: Array) -> Array:
        return self.design_matrix() @ matrix.ravel()

    def adjoint(self, weights: Array) -> Array:
        return (weights @ self.design_matrix()).reshape(self.shape)

    def design_matrix(self) -> Array:
        return self.A.reshape(len(self.A), self.shape[0] * self.shape[1])

    def energies(self) -> tuple[Array, Array]:
        squares = np.einsum("kij,kij->ij", self.A, self.A)
        return squares.sum(axis=1), squares.sum(axis=0)

    def with_values(self, values: Array) -> Self:
        other = copy.copy(self)
        other.y = values
        return other

    def subset(self, keep: Array) -> Self:
        other = self.with_values(self.y[keep])
        other.A = self.A[keep]
        return other

    @contextmanager
    def running(self, client: Any = None, memory: float | None = None) -> Iterator[Self]:
        with super().running(client, memory):
            pass
        yield self  # a pass is one large product, so BLAS keeps its threads
