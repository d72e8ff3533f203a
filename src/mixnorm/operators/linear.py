"""Operators known only by `matvec` and `rmatvec`: SciPy's LinearOperator, PyLops and the like."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, double
from mixnorm.operators.base import ColumnOperator, OperatorSource, by_parts
from mixnorm.operators.gather import gather_cost

DOT_TOLERANCE = 1e-3
"""Loose enough for an operator that computes in single precision."""

# Operators often share a part that has a work buffer, such as a planned FFT.
_one_at_a_time = threading.RLock()


def _call(operator: Any, method: str, vector: Array) -> Array:
    """Always on a fresh flat vector: users' functions overwrite theirs, and mistake (n, 1)."""
    with _one_at_a_time:
        return np.array(getattr(operator, method)(np.array(vector))).reshape(-1)


def dot_test(name: str, operator: Any, rng: np.random.Generator) -> bool:
    """Check that <A x, z> = <x, A^H z> for random x and z. Returns whether A is complex."""
    length, rows = operator.shape
    x, z = rng.standard_normal(rows), rng.standard_normal(length)
    is_complex = np.dtype(getattr(operator, "dtype", None)).kind == "c"
    try:
        if is_complex := is_complex or np.iscomplexobj(_call(operator, "matvec", x)):
            x, z = x + 1j * rng.standard_normal(rows), z + 1j * rng.standard_normal(length)
        image, back = _call(operator, "matvec", x), _call(operator, "rmatvec", z)
        forward, backward = np.vdot(z, image), np.vdot(back, x)
    except (NotImplementedError, AttributeError) as error:
        raise ValueError(f"{name} has no adjoint: give it an rmatvec ({error})") from error
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name}, of shape {operator.shape}, fails on a vector: {error}"
        ) from error
    if not np.isfinite([forward, backward]).all():
        raise ValueError(f"{name} returns NaN or infinity for a finite vector")
    if abs(forward - backward) > DOT_TOLERANCE * (np.linalg.norm(image) + np.linalg.norm(back)):
        raise ValueError(
            f"{name} has a wrong adjoint: for random x and z, <A x, z> is {forward:.4g} but "
            f"<x, A^H z> is {backward:.4g}. rmatvec must be the conjugate transpose of matvec: "
            "check its scale, its conjugation and the order of its steps"
        )
    return is_complex


@dataclass(eq=False)
class LinearOperators(ColumnOperator, OperatorSource):
    """One object for each column, padded with rows of zeros. It is its own source."""

    operators: Sequence[Any]
    are_complex: Array
    per_column: int
    rows: int
    dtype: np.dtype[Any]

    def __post_init__(self) -> None:
        self.shape = (len(self.operators), self.per_column, self.rows)

    def apply(self, columns: Array) -> Array:
        out = np.zeros(self.shape[:2], double(self.dtype, columns.dtype))
        for j, operator in enumerate(self.operators):
            if length := operator.shape[0]:
                out[j, :length] = self._product(j, "matvec", columns[j])
        return out

    def adjoint(self, values: Array) -> Array:
        out = np.zeros((self.shape[0], self.rows), double(self.dtype, values.dtype))
        for j, operator in enumerate(self.operators):
            if length := operator.shape[0]:
                out[j] = self._product(j, "rmatvec", values[j, :length])
        return out

    def _product(self, j: int, method: str, vector: Array) -> Array:
        """A real operator may drop an imaginary part, and a complex one may fail to make one."""
        product = partial(_call, self.operators[j], method)
        if self.are_complex[j]:
            return product(vector.astype(np.complex128, copy=False))
        return by_parts(product, vector.astype(double(vector.dtype), copy=False))

    @property
    def column_cost(self) -> int:
        return gather_cost(self.per_column, self.rows) + 4 * self.rows

    def block(self, start: int, stop: int, memory: float) -> "LinearOperators":
        return self.take(np.arange(start, stop))

    def take(self, indices: Array) -> "LinearOperators":
        operators, are_complex = [self.operators[j] for j in indices], self.are_complex[indices]
        return LinearOperators(operators, are_complex, self.per_column, self.rows, self.dtype)
