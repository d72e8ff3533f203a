"""E = A*A / n - I, in the paper's units, for each model: how far a design is from an isometry.

Each class applies E, and bounds <M, sign E(M)> from above over the unit ball of the regulariser.
"""

from typing import Protocol

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.measurements import ColumnSketch, DenseMeasurements, Entries
from mixnorm.theory.arguments import check_room

SMOOTHING = np.geomspace(0.3, 0.003, 100)  # one value per iteration


class Deviation(Protocol):
    def apply(self, matrix: Array) -> Array: ...

    def ceiling(self, sign: int, rank: float) -> float: ...


class EntriesDeviation:
    """E multiplies entry (i, j) by w_ij = d1 d2 (times it was seen) / n - 1."""

    def __init__(self, data: Entries) -> None:
        counts = data.adjoint(np.ones(data.count)).toarray()
        self.weights: Array = counts * counts.size / data.count - 1

    def apply(self, matrix: Array) -> Array:
        return self.weights * matrix

    def ceiling(self, sign: int, rank: float) -> float:
        """The maximum under the entry bound alone; exact for rank >= min(d1, d2)."""
        return float(np.maximum(sign * self.weights, 0).sum())


class DenseDeviation:
    """E is the sample covariance of the A_k, less the identity."""

    def __init__(self, data: DenseMeasurements) -> None:
        check_room(data.shape, (data.shape[0] * data.shape[1]) ** 2)
        design = data.design_matrix()
        self.operator = design.T @ design / data.count - np.eye(design.shape[1])
        self.eigenvalues = np.linalg.eigvalsh(self.operator)

    def apply(self, matrix: Array) -> Array:
        return (self.operator @ matrix.ravel()).reshape(matrix.shape)

    def ceiling(self, sign: int, rank: float) -> float:
        """The maximum under the Frobenius bound alone; exact for rank >= min(d1, d2)."""
        return float((sign * self.eigenvalues).max(initial=0))


class SketchDeviation:
    """E multiplies column j by E_j = d2 A_j' A_j / n - I."""

    def __init__(self, data: ColumnSketch) -> None:
        d1, d2 = data.shape
        check_room(data.shape, d2 * d1 * max(d1, data.y.shape[1]))
        seen = data.A * data.mask[:, :, None]
        self.blocks = seen.mT @ seen * (d2 / data.count) - np.eye(d1)

    def apply(self, matrix: Array) -> Array:
        return (self.blocks @ matrix.T[:, :, None])[..., 0].T

    def ceiling(self, sign: int, rank: float) -> float:
        """The maximum of a semidefinite relaxation; exact for rank >= min(d1, d2)."""
        return _relaxation_bound(sign * self.blocks, rank)


def _relaxation_bound(blocks: Array, rank: float) -> float:
    """Bound max sum_j <E_j, X_j> over 0 <= X_j <= W, tr X_j <= 1, tr W <= r, from its dual.

    Any prices nu_j >= 0 and any S_j >= 0 with S_j >= E_j - nu_j I give the bound
    sum(nu) + r ||sum_j S_j||_op. For W = B B', the best S_j makes B' S_j B the positive part of
    B' (E_j - nu_j I) B. That part is smoothed upwards, which keeps every iterate's bound valid.
    W moves towards the top of sum_j S_j, and nu_j rises while tr X_j exceeds 1.
    """
    identity = np.eye(blocks.shape[1])
    tops = np.linalg.eigvalsh(blocks).max(axis=1, initial=0)
    best = float(tops.sum())  # from nu_j = the top eigenvalue and S_j = 0
    if best == 0 or rank >= min(blocks.shape[:2]):
        return best
    root, prices = identity, np.zeros_like(tops)
    for smoothing in SMOOTHING * tops.mean() / len(identity):
        root = root * np.sqrt(rank / np.sum(root**2))
        values, vectors = np.linalg.eigh(
            root.T @ (blocks - prices[:, None, None] * identity) @ root
        )
        sizes = np.hypot(values, smoothing)
        halves = np.linalg.inv(root).T @ vectors * np.sqrt((sizes + values) / 2)[:, None, :]
        cover = np.tensordot(halves, halves, axes=([0, 2], [0, 2]))
        top = np.linalg.eigvalsh(cover)[-1]
        best = min(best, float(prices.sum() + rank * top))
        traces = np.sum(np.sum((root @ vectors) ** 2, axis=1) * (1 + values / sizes) / 2, axis=1)
        stride = 2 * np.sqrt(smoothing * tops.mean() / rank)
        prices = np.clip(prices + stride * np.minimum(traces - 1, 1), 0, tops)
        root = root + cover @ root / top
    return best
