"""The error cone of a spectral norm: the directions from the truth in which R does not grow."""

import numpy as np
from numpy.typing import ArrayLike

from mixnorm.core.arrays import Array, real_array
from mixnorm.norms.spectral import SpectralNorm

__all__ = ["ErrorCone"]


class ErrorCone:
    """cone{D: R(truth + D) <= R(truth)}, for a truth that is not zero.

    Close to the truth the cone is R's ball, so the prox alone projects on it, whatever the norm.
    """

    def __init__(self, norm: SpectralNorm, truth: ArrayLike) -> None:
        matrix = real_array("truth", truth, 2)
        if not matrix.any():
            raise ValueError("truth is zero, and so is its error cone")
        self.norm, self.shape = norm, (matrix.shape[0], matrix.shape[1])
        self.left, values, self.right = np.linalg.svd(matrix, full_matrices=False)
        self.rank = int(np.count_nonzero(values > 1e-12 * values[0]))
        self.spectrum = np.where(np.arange(len(values)) < self.rank, values / values[0], 0.0)
        self.centre = (self.left * self.spectrum) @ self.right
        self.subgradient = norm.subgradient(self.spectrum)

    @property
    def rho(self) -> float:
        """The largest entry of the subgradient over its smallest, which may be infinite."""
        smallest = self.subgradient[-1]
        return float(self.subgradient[0] / smallest) if smallest > 0 else np.inf

    def project(self, direction: Array) -> Array:
        """The nearest point of the cone, to about 1e-6 of the direction's size."""
        from scipy.optimize import brentq  # slow to import, and most users never get here

        if not direction.any():
            return direction
        # Short enough to hide the ball's curvature, long enough to stay clear of rounding.
        length = 1e-6 * max(self.spectrum[self.rank - 1], 1e-4) / np.linalg.norm(direction)
        left, values, right = np.linalg.svd(self.centre + length * direction, full_matrices=False)
        level = self.norm.gauge(self.spectrum)

        def shrunk(step: float) -> Array:
            return values - self.norm.clip_spectrum(values, step * length)

        def excess(step: float) -> float:
            return self.norm.value_of_spectrum(shrunk(step)) - level

        if excess(0.0) <= 0:
            return direction
        high = float(np.linalg.norm(direction)) / self.norm.gauge(np.eye(1, len(values))[0])
        while excess(high) > 0:
            high *= 2
        step = brentq(excess, 0.0, high, xtol=1e-9 * high)
        return ((left * shrunk(step)) @ right - self.centre) / length

    def seminorm(self, matrix: Array) -> float:
        """Definition 1, with the weights of Lemma 2: the subgradient's first r, and its others.

        They weigh the singular values of the block on the truth's row and column spaces, and of
        the block on both complements.
        """
        left, right = self.left[:, : self.rank], self.right[: self.rank]
        outside = matrix - left @ (left.T @ matrix)
        outside -= (outside @ right.T) @ right
        blocks = [
            np.linalg.svdvals(left.T @ matrix @ right.T),
            np.linalg.svdvals(outside)[: len(self.spectrum) - self.rank],
        ]
        return float(self.subgradient @ np.concatenate(blocks))
