"""Gaussian widths, measured and as Chen and Banerjee bound them."""

from collections.abc import Callable
from math import pi, sqrt

import numpy as np
from numpy.typing import ArrayLike

from mixnorm.core.arrays import Array, whole
from mixnorm.norms.spectral import SpectralNorm
from mixnorm.theory.arguments import check_counts, check_room
from mixnorm.theory.complexity import MonteCarlo
from mixnorm.theory.cones import ErrorCone

__all__ = [
    "ball_width",
    "ball_width_bound",
    "cone_width",
    "cone_width_bound",
    "nuclear_statistical_dimension",
]


def ball_width(
    norm: SpectralNorm, shape: tuple[int, int], draws: int = 200, seed: int = 0
) -> MonteCarlo:
    """w(unit ball of R) = E R*(G), for a standard Gaussian matrix G."""
    return _average(norm.dual, shape, draws, seed)


def ball_width_bound(norm: SpectralNorm, shape: tuple[int, int]) -> float:
    """Theorem 8: (sqrt(d) + sqrt(p)) / nu. By symmetry the best nu is f(1, .., 1) / min(d, p)."""
    check_counts(rows=shape[0], columns=shape[1])
    return (sqrt(shape[0]) + sqrt(shape[1])) * min(shape) / norm.gauge(np.ones(min(shape)))


def cone_width(norm: SpectralNorm, truth: ArrayLike, draws: int = 200, seed: int = 0) -> MonteCarlo:
    """w(unit directions of the error cone): the mean length of G's projection on the cone."""
    cone = ErrorCone(norm, truth)
    return _average(lambda G: float(np.linalg.norm(cone.project(G))), cone.shape, draws, seed)


def cone_width_bound(norm: SpectralNorm, truth: ArrayLike) -> float:
    """Theorem 6: min(sqrt(d p), sqrt((2 rho^2 + 1) (d + p - r) r))."""
    cone = ErrorCone(norm, truth)
    (d, p), r = cone.shape, cone.rank
    return sqrt(min(d * p, (2 * cone.rho * cone.rho + 1) * (d + p - r) * r))


def nuclear_statistical_dimension(shape: tuple[int, int], rank: int) -> float:
    """The statistical dimension of the nuclear norm's error cone, as a fraction of d p.

    This is the limit for large matrices of Amelunxen, Lotz, McCoy and Tropp (2014): the least, over
    t, of the mean squared distance from G to t times the subdifferential. The singular values of
    G's block outside the truth's spaces follow the Marchenko-Pastur law.
    """
    from scipy.optimize import minimize_scalar

    check_counts(rows=shape[0], columns=shape[1], rank=rank)
    d, p = sorted(shape)
    if rank > d:
        raise ValueError(f"rank is {rank}, but a {shape[0]} x {shape[1]} matrix has at most {d}")
    if rank == d:
        return 1.0
    aspect = (d - rank) / (p - rank)
    angles = (np.arange(4000) + 0.5) * pi / 4000  # in the angle, the density is smooth
    squares = 1 + aspect + 2 * sqrt(aspect) * np.cos(angles)
    density = np.sin(angles) ** 2 / squares
    values = np.sqrt((p - rank) * squares)

    def distance(t: float) -> float:
        outside = np.average(np.maximum(values - t, 0) ** 2, weights=density)
        return float(rank * (d + p - rank + t**2) + (d - rank) * outside)

    return float(minimize_scalar(distance, bounds=(0, values[0])).fun) / (d * p)


def _average(
    function: Callable[[Array], float], shape: tuple[int, int], draws: int, seed: int
) -> MonteCarlo:
    check_counts(rows=shape[0], columns=shape[1])
    check_room(shape, 10 * shape[0] * shape[1])
    rng = np.random.default_rng(seed)
    values = [function(rng.standard_normal(shape)) for _ in range(whole("draws", draws, 2))]
    return MonteCarlo(float(np.mean(values)), float(np.std(values, ddof=1)) / sqrt(draws), 0.0)
