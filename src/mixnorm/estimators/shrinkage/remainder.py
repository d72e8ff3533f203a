"""The part of M outside the factors, which only the residual of its own measurements reveals.

Its estimate is the ridge regression A' (A A' + ridge a I)^-1 r, with a the mean ||a_l||^2. It
matters once measurements are a sizeable share of the unknowns, and it recovers any matrix, of any
rank, from as many exact measurements as there are unknowns.
"""

import numpy as np

from mixnorm.core.arrays import Array

RIDGES = np.concatenate([np.geomspace(8, 1 / 32, 9), np.geomspace(1e-2, 1e-10, 9)])


class Remainder:
    """A batch of such regressions: `A` is (b, L, d), and `residual` and `used` are (b, L)."""

    def __init__(self, A: Array, residual: Array, used: Array, row_energy: Array) -> None:
        self.A, self.residual, self.used, self.row_energy = A, residual, used, row_energy
        size = np.sqrt(row_energy)[:, None]
        rows = A * (used / size)[:, :, None]
        target = (residual * used / size)[:, None, :]
        if A.shape[1] <= A.shape[2]:
            values, vectors = np.linalg.eigh(rows @ rows.mT)
            self.directions, loads = rows.mT @ vectors, target @ vectors
        else:
            values, self.directions = np.linalg.eigh(rows.mT @ rows)
            loads = target @ rows @ self.directions
        self.values, self.loads = np.maximum(values, 0.0), loads[:, 0]

    def held_out_errors(self, held: Array, ridges: Array) -> Array:
        """The squared error on the rows `held`, for each row of `ridges` (any number x b)."""
        member = np.nonzero(held)[0]
        responses = (self.A @ self.directions)[held] * self.loads[member]
        predictions = [
            np.sum(responses / (self.values + ridge[:, None])[member], axis=1) for ridge in ridges
        ]
        return np.sum((self.residual[held] - np.array(predictions)) ** 2, axis=1)

    def estimate(self, ridge: Array, freedom: Array) -> tuple[Array, Array, Array]:
        """The remainders, the variance of their entries, and the share of each left unseen.

        `freedom` is the degrees of freedom that the factors left in each residual.
        """
        damped = self.values + ridge[:, None]
        remainder = (self.directions @ (self.loads / damped)[:, :, None])[:, :, 0]
        unseen = 1 - np.sum(self.values / damped, axis=1) / self.A.shape[2]
        left_over = self.residual - (self.A @ remainder[:, :, None])[:, :, 0]
        misfit = np.vecdot(self.residual * self.used, left_over)
        noise = np.maximum(misfit, 0.0) / np.maximum(freedom, 1e-3)
        return remainder, noise / (ridge * self.row_energy) * unseen, unseen


def as_factors(matrix: Array) -> tuple[Array, Array]:
    """(left, right) for a matrix of full rank."""
    rows, columns = matrix.shape
    return (np.eye(rows), matrix.T) if rows <= columns else (matrix, np.eye(columns))
