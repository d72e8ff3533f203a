"""Measurements that each touch the whole matrix."""

import copy
from typing import Any, Self

import numpy as np

from mixnorm.core.arrays import Array, double, finite_array
from mixnorm.core.threads import parallel_map
from mixnorm.kernels import choose
from mixnorm.kernels.primitives import fit_and_pull_back
from mixnorm.measurements.base import Measurements
from mixnorm.measurements.blocks import add_up
from mixnorm.measurements.column_sketch import ColumnSketch
from mixnorm.operators.base import by_parts
from mixnorm.operators.joint import JointSource

_ELEMENTS_PER_JOB = 1 << 21
_ELEMENTS_PER_COLUMN = 10_000  # NumPy reads this many twice in the time of one interpreted column


class DenseMeasurements(Measurements):
    """y[k] = sum(A[k] * M) + noise, with A of shape (n, d1, d2). A and y may be complex."""

    def __init__(self, A: Any, y: Any) -> None:
        self.A = finite_array("A", A, 3)
        self.y = finite_array("y", y, 1)
        if len(self.A) != len(self.y) or not self.A.size:
            raise ValueError(
                f"A has shape {self.A.shape} and y has shape {self.y.shape}; "
                "they must be (n, d1, d2) and (n,), with no empty axis"
            )
        self.y = self.y.astype(double(self.A.dtype, self.y.dtype), copy=False)
        self.shape = (self.A.shape[1], self.A.shape[2])

    @property
    def values(self) -> Array:
        return self.y

    def forward(self, matrix: Array) -> Array:
        if np.iscomplexobj(self.A):
            return self.design_matrix() @ matrix.ravel()
        return by_parts(self.design_matrix().dot, matrix.ravel())

    def adjoint(self, weights: Array) -> Array:
        if np.iscomplexobj(self.A):
            return (weights.conj() @ self.design_matrix()).conj().reshape(self.shape)
        return by_parts(self.design_matrix().T.dot, weights).reshape(self.shape)

    def residual_and_adjoint(self, left: Array, right: Array) -> tuple[Array, Array]:
        if double(self.dtype, left.dtype, right.dtype).kind == "c":
            return super().residual_and_adjoint(left, right)
        design, matrix = self.design_matrix(), (left @ right.T).ravel()
        residual, height = np.empty(len(design)), max(8, _ELEMENTS_PER_JOB // len(matrix))
        run = choose(fit_and_pull_back, design.size / _ELEMENTS_PER_COLUMN)

        def pull_back(start: int) -> Array:
            part, pulled = slice(start, start + height), np.empty(len(matrix))
            run(design[part], matrix, self.y[part], residual[part], pulled)
            return pulled

        pulled = add_up(parallel_map(pull_back, range(0, len(design), height)))
        return residual, pulled.reshape(self.shape)

    def design_matrix(self) -> Array:
        return self.A.reshape(len(self.A), self.shape[0] * self.shape[1])

    def energies(self) -> tuple[Array, Array]:
        squares = np.einsum("kij,kij->ij", self.A.conj(), self.A).real
        return squares.sum(axis=1), squares.sum(axis=0)

    def as_sketch(self) -> ColumnSketch:
        """The same measurements as the sketch of one column, whose members are all of M's."""
        return ColumnSketch.from_source(JointSource(self.A[None]), self.y[None])

    def with_values(self, values: Array) -> Self:
        other = copy.copy(self)
        other.y = values.astype(double(self.A.dtype, values.dtype), copy=False)
        return other

    def subset(self, keep: Array) -> Self:
        other = self.with_values(self.y[keep])
        other.A = self.A[keep]
        return other
