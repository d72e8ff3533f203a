"""Maximising over the unit ball of a regulariser N = max(companion, norm / sqrt(r))."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.theory.models import Model

__all__ = ["Bracket"]

RELAXATION = 1.6


@dataclass(frozen=True)
class Bracket:
    """lower <= the true value <= upper, however early the search for them stopped."""

    lower: float
    upper: float

    @property
    def gap(self) -> float:
        return 1 - self.lower / self.upper if self.upper > 0 else 0.0


class BallAscent:
    """ADMM that climbs a gradient over the unit ball of N.

    The ball holds the M with companion norm <= 1 for which [[W1, M], [M', W2]] is positive
    semidefinite with both traces sqrt(r) * gain, spread evenly on a local axis. One half-step
    restores the bounds and the diagonal; the other projects on the semidefinite cone.
    """

    def __init__(self, model: Model, rank: float, start: Array) -> None:
        d1, d2 = start.shape
        self.model, self.rank = model, rank
        self.sides = (slice(0, d1), slice(d1, d1 + d2))
        self.trace = sqrt(rank) * model.gain(start.shape)
        self.cone = np.block([[np.zeros((d1, d1)), start], [start.T, np.zeros((d2, d2))]])
        self.multiplier = np.zeros_like(self.cone)
        self.factor = np.zeros((d1 + d2, 0))
        self.clipped = np.zeros_like(start)

    def matrix(self) -> Array:
        """The current M, which is only nearly feasible."""
        return self.cone[self.sides]

    def step(self, push: Array) -> None:
        """One iteration. `push` is the gradient times a step size that stays fixed."""
        bounded = self.cone - self.multiplier
        pushed = bounded[self.sides] + push
        matrix = pushed / np.maximum(self.model.part_norms(pushed), 1)
        self.clipped = pushed - matrix
        bounded[self.sides], bounded[self.sides[::-1]] = matrix, matrix.T
        for axis, side in enumerate(self.sides):
            block = bounded[side, side]
            diagonal = block.diagonal()
            np.fill_diagonal(block, diagonal - self._tie(diagonal, axis) + self.trace / len(block))
        target = RELAXATION * bounded + (1 - RELAXATION) * self.cone + self.multiplier
        values, vectors = np.linalg.eigh(target)
        self.factor = vectors[:, values > 0] * np.sqrt(values[values > 0])
        self.cone = self.factor @ self.factor.T
        self.multiplier = target - self.cone

    def feasible(self) -> Array:
        """A matrix near the current one that lies in the ball."""
        factors = []
        for axis, side in enumerate(self.sides):
            rows = self.factor[side]
            excess = self._tie(np.sum(rows**2, axis=1), axis) * len(rows) / self.trace
            factors.append(rows / np.sqrt(np.maximum(excess, 1))[:, None])
        matrix = factors[0] @ factors[1].T
        # Shrinking whole columns never raises these norms; shrinking single entries could.
        return matrix / np.maximum(self.model.part_norms(matrix).max(axis=0), 1)

    def support_bound(self, push: Array) -> float:
        """An upper bound on <push, M> over the ball, from the multipliers.

        For any H and any positive weights p, q, equal along an axis that is not local, it is
        sqrt(r) gain sqrt(mean(p) mean(q)) ||p^-1/2 (push - H) q^-1/2||_op + dual companion(H).
        """
        weights = np.maximum(-self.multiplier.diagonal(), 0)
        weights += 1e-6 * weights.max() or 1.0
        rows, cols = (self._tie(weights[side], axis) for axis, side in enumerate(self.sides))
        weighted = (push - self.clipped) / np.sqrt(np.outer(rows / rows.mean(), cols / cols.mean()))
        spectral = self.trace * np.linalg.norm(weighted, 2)
        return float(spectral + self.model.part_norms(self.clipped).sum())

    def _tie(self, values: Array, axis: int) -> Array:
        """`values` on a local axis, where each row has its own bound; else their mean."""
        return values if axis in self.model.local_axes else np.full_like(values, values.mean())
