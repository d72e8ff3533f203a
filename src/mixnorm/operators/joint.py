"""Measurements that each touch several columns, which must then be solved for together."""

from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array, squared_moduli
from mixnorm.operators.base import ColumnOperator, OperatorSource
from mixnorm.operators.explicit import ExplicitOperator


class JointOperator(ColumnOperator):
    """`array` is (b, L, d1, members). The members share U, and each has k coefficients of its own.

    So `apply` and `adjoint` see vectors of length members * d1, and `project` and `pull_back`
    designs of width members * k.
    """

    def __init__(self, array: Array) -> None:
        count, length, rows, self.members = array.shape
        self.array, self.dtype, self.shape = array, array.dtype, (count, length, rows)
        self._flat = ExplicitOperator(array.reshape(count, length, -1))

    def apply(self, columns: Array) -> Array:
        count = len(columns)
        return self._flat.apply(columns.reshape(count, self.members, -1).mT.reshape(count, -1))

    def adjoint(self, values: Array) -> Array:
        count = len(values)
        return self._flat.adjoint(values).reshape(count, -1, self.members).mT.reshape(count, -1)

    def project(self, left: Array) -> Array:
        return (self.array.mT @ left).reshape(*self.shape[:2], self.members * left.shape[1])

    def pull_back(self, weights: Array) -> Array:
        weights = weights.reshape(*self.shape[:2], self.members, -1)
        return (self.array @ weights.conj()).sum(axis=(0, 1)).conj()

    def row_energies(self) -> Array:
        return self._flat.row_energies()

    def diagonal(self, weights: Array) -> Array:
        return np.einsum("jl,jlim->i", weights, squared_moduli(self.array))

    def dense(self) -> Array:
        """Each member's part of each measurement as a row: (b, L * members, d1)."""
        return self.array.mT.reshape(len(self.array), -1, self.shape[2])


@dataclass(eq=False)
class JointSource(OperatorSource):
    array: Array

    def __post_init__(self) -> None:
        self.dtype, (self.rows, self.members) = self.array.dtype, self.array.shape[2:]

    @property
    def column_cost(self) -> int:
        return int(self.array[0].size)

    def block(self, start: int, stop: int, memory: float) -> JointOperator:
        return JointOperator(self.array[start:stop])

    def take(self, indices: Array) -> "JointSource":
        return JointSource(self.array[indices])
