"""A column sketch with one operator for all of its columns, so that a pass is one product."""

from dataclasses import dataclass
from typing import Self

from mixnorm.core.arrays import Array
from mixnorm.measurements import ColumnSketch
from mixnorm.operators import ColumnOperator
from mixnorm.operators.explicit import ExplicitOperator


@dataclass(frozen=True, eq=False)
class Stacked:
    """Every A_j, and y as d2 x L, zero where masked."""

    operator: ColumnOperator
    y: Array
    mask: Array

    @classmethod
    def of(cls, data: ColumnSketch) -> Self:
        if not getattr(data, "columnwise", False):
            raise TypeError(f"data must be a ColumnSketch, not {type(data).__name__}.")
        operator = data.operator
        if operator.explicit is not None or operator.dtype == "complex64":
            # In single precision a noiseless fit would stop at an error of 1e-7.
            precise = "complex128" if operator.dtype.kind == "c" else "float64"
            operator = ExplicitOperator(operator.dense().astype(precise, copy=False))
        return cls(operator, data.y, data.mask)

    def project(self, basis: Array) -> Array:
        """A_j @ basis for every j, as d2 x L x r, with masked rows zeroed."""
        projected = self.operator.project(basis)
        projected[~self.mask] = 0.0
        return projected

    def pull_back(self, residual: Array, right: Array) -> Array:
        """sum_j A_j^H residual_j right_j^H, which is d1 x r."""
        return self.operator.pull_back(residual[:, :, None] * right.conj()[:, None, :])
