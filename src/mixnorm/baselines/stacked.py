"""A column sketch laid out so that a pass over A is one matrix product."""

from dataclasses import dataclass
from typing import Self

from mixnorm.core.arrays import Array
from mixnorm.measurements import ColumnSketch


@dataclass(frozen=True, eq=False)
class Stacked:
    """Every projection as a row of one (d2 L) x d1 matrix, and y as d2 x L, zero where masked."""

    projections: Array
    y: Array
    mask: Array

    @classmethod
    def of(cls, data: ColumnSketch) -> Self:
        if not isinstance(data, ColumnSketch):
            raise TypeError(f"data must be a ColumnSketch, not {type(data).__name__}.")
        return cls(data.A.reshape(-1, data.shape[0]), data.y, data.mask)

    def project(self, basis: Array) -> Array:
        """A_j @ basis for every j, as d2 x L x r, with masked rows zeroed."""
        projected = (self.projections @ basis).reshape(*self.y.shape, -1)
        projected[~self.mask] = 0.0
        return projected

    def pull_back(self, residual: Array, right: Array) -> Array:
        """sum_j A_j' residual_j right_j', which is d1 x r."""
        weights = residual[:, :, None] * right[:, None, :]
        return (weights.reshape(-1, right.shape[1]).T @ self.projections).T

    def per_column(self) -> Array:
        """The A_j, as d2 x L x d1; masked rows are not zeroed."""
        return self.projections.reshape(*self.y.shape, -1)
