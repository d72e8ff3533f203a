"""Algorithm 1 of Lee, Srinivasa, Junge and Romberg as printed, faults included. It diverges.

It exists to be measured; `mixnorm.solve(..., solver="admm")` is the corrected iteration.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.measurements import ColumnSketch

_BISECTIONS = 60


@dataclass(frozen=True, eq=False)
class PrintedIterate:
    """The positive semidefinite copy [[W1, M], [M', W2]] and the multiplier Z after one step."""

    W1: Array
    M: Array
    W2: Array
    Z: Array

    def objective(self, data: ColumnSketch, lambda1: float, lambda2: float) -> float:
        """(30): ||y - A(M)||^2 + lambda1 tr W1 + lambda2 max diag W2."""
        misfit = np.sum((data.values - data.forward(self.M)) ** 2)
        return float(misfit + lambda1 * np.trace(self.W1) + lambda2 * self.W2.diagonal().max())


def printed_admm(
    data: ColumnSketch, lambda1: float, lambda2: float, alpha: float | None = None, rho: float = 1.0
) -> Iterator[PrintedIterate]:
    """The iterates for the penalised program (30), from zero, until they are about to overflow.

    One line cannot be run as printed: the projection defines the new copy in terms of itself. The
    block matrix just computed stands in for it there. Each other step is the printed formula.
    """
    d1, d2 = data.shape
    top, bottom = slice(0, d1), slice(d1, d1 + d2)
    projections = data.A * data.mask[:, :, None]
    gram_values, gram_vectors = np.linalg.eigh(projections.mT @ projections)
    correlations = data.adjoint(data.values)
    trace_weights = np.diag(np.repeat([lambda1, 0.0], [d1, d2]))
    copy, Z = np.zeros((2, d1 + d2, d1 + d2))
    while np.abs(Z).max() < 1e100:
        block = copy - Z / rho  # W1, and W2 off its diagonal
        b = correlations - Z[top, bottom] / 2 - rho * copy[top, bottom] / 2  # (35)
        block[top, bottom] = _least_squares_in_ball(gram_values + rho / 2, gram_vectors, b, alpha)
        block[bottom, top] = block[top, bottom].T
        diagonal = (copy + Z / rho).diagonal()[bottom]  # (36)
        np.fill_diagonal(block[bottom, bottom], _prox_of_largest(diagonal, lambda2 / rho))
        values, vectors = np.linalg.eigh(block - (Z + trace_weights) / rho)
        copy = (vectors * np.maximum(values, 0)) @ vectors.T
        Z = Z + rho * (copy - block)
        yield PrintedIterate(copy[top, top], copy[top, bottom], copy[bottom, bottom], Z)


def _least_squares_in_ball(values: Array, vectors: Array, b: Array, alpha: float | None) -> Array:
    """Column by column, argmin ||b - Q w|| over ||w|| <= alpha, given Q's eigendecomposition.

    As in Appendix E, w = (Q^2 + t I)^-1 Q b, with t found by bisection.
    """
    target = values * np.einsum("jik,ij->jk", vectors, b)
    high = np.zeros((len(values), 1))
    if alpha is not None:
        low, high = high, np.linalg.norm(target, axis=1, keepdims=True) / alpha
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            outside = np.linalg.norm(target / (values**2 + middle), axis=1, keepdims=True) > alpha
            low, high = np.where(outside, middle, low), np.where(outside, high, middle)
    return np.asarray(np.einsum("jik,jk->ij", vectors, target / (values**2 + high)))


def _prox_of_largest(point: Array, weight: float) -> Array:
    """argmin_u weight ||u||_inf + ||u - point||^2 / 2, by clipping off `weight` in all."""
    sizes = np.sort(np.abs(point))[::-1]
    level = max(np.max((np.cumsum(sizes) - weight) / np.arange(1, len(sizes) + 1)), 0.0)
    return np.asarray(np.clip(point, -level, level))
