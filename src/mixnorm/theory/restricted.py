"""The two constants of Chen and Banerjee's Theorem 1, both extremes over the error cone.

A search reaches real directions of the cone, so it bounds a supremum from below and an infimum
from above. Only the other end of each bracket can confirm the theorem.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np
from numpy.typing import ArrayLike

from mixnorm.core.arrays import Array, squared_norm
from mixnorm.measurements import Measurements
from mixnorm.norms.spectral import KSupport, Schatten, SpectralNorm
from mixnorm.norms.spectral.ordered import OrderedNorm
from mixnorm.theory.arguments import check_counts, check_nonnegative, check_room
from mixnorm.theory.cones import ErrorCone
from mixnorm.theory.unit_ball import Bracket

__all__ = [
    "ExampleBounds",
    "compatibility",
    "compatibility_bound",
    "example_bounds",
    "restricted_curvature",
    "selector_error_bound",
    "sparse_compatibility",
]

SEARCH_STEPS = 150


def compatibility(norm: SpectralNorm, truth: ArrayLike, starts: int = 3, seed: int = 0) -> Bracket:
    """Psi = sup R(D) / ||D||_F over the error cone: searched from below, Theorem 3 from above."""
    cone = ErrorCone(norm, truth)
    found = max(map(norm.value, _climb(cone, norm.polar, starts, seed)))
    return Bracket(found, compatibility_bound(norm, truth))


def compatibility_bound(norm: SpectralNorm, truth: ArrayLike) -> float:
    """Theorem 3: 2 Phi(r) + max(eta2, eta1 (1 + rho) sqrt(r)), at the best pair known.

    A pair must give f <= max(eta1 ||.||_1, eta2 ||.||_2). Every gauge has (f(e_1), 0) and
    (0, Phi(d)); the k-support norm also has the pair of inequality (20).
    """
    cone = ErrorCone(norm, truth)
    side, factor = len(cone.spectrum), (1 + cone.rho) * sqrt(cone.rank)
    terms = [sparse_compatibility(norm, 1, side) * factor, sparse_compatibility(norm, side, side)]
    if isinstance(norm, KSupport):
        terms.append(max(sqrt(2), sqrt(2 / norm.k) * factor))
    return 2 * sparse_compatibility(norm, cone.rank, side) + min(terms)


def sparse_compatibility(norm: SpectralNorm, rank: int, side: int) -> float:
    """Phi(r) = sup f(x) / ||x||_2 over r-sparse x of length `side`.

    Exact for the built-in norms; for any other, the upper bound sqrt(r) f(e_1).
    """
    spike, flat = (np.less(np.arange(side), count).astype(float) for count in (1, rank))
    if isinstance(norm, OrderedNorm):
        return float(np.linalg.norm(norm.weights_for(side)[:rank]))
    if isinstance(norm, Schatten | KSupport):
        return max(1.0, norm.gauge(flat) / sqrt(rank))
    return sqrt(rank) * norm.gauge(spike)


def restricted_curvature(
    data: Measurements, norm: SpectralNorm, truth: ArrayLike, starts: int = 2, seed: int = 0
) -> Bracket:
    """alpha = inf ||A(D)||^2 / ||D||_F^2 over the error cone, with no division by n.

    The lower end is the least eigenvalue of A*A, so 0 for n < d p; the upper end is searched.
    """
    cone = ErrorCone(norm, truth)
    if cone.shape != data.shape:
        raise ValueError(f"truth has shape {cone.shape}, but the data measure {data.shape}")
    check_room(data.shape, 4 * cone.centre.size**2)
    design = data.design_matrix()
    normal = design.T @ design
    normal = normal.toarray() if hasattr(normal, "toarray") else normal
    eigenvalues = np.linalg.eigvalsh(normal)

    def descent(direction: Array) -> Array:
        return 1.01 * eigenvalues[-1] * direction - (normal @ direction.ravel()).reshape(cone.shape)

    found = min(squared_norm(data.forward(end)) for end in _climb(cone, descent, starts, seed))
    rounding = len(normal) * np.finfo(float).eps * eigenvalues[-1]
    return Bracket(max(float(eigenvalues[0] - rounding), 0.0), found)


def selector_error_bound(psi: float, lam: float, alpha: float) -> float:
    """Theorem 1: 2 Psi lam / alpha. Certain only for Psi's upper end and alpha's lower end."""
    check_nonnegative(psi=psi, lam=lam, alpha=alpha)
    return 2 * psi * lam / alpha if alpha else inf


@dataclass(frozen=True)
class ExampleBounds:
    """The bounds of section 5, as printed."""

    compatibility: float
    cone_width: float
    ball_width: float


def example_bounds(norm: SpectralNorm, truth: ArrayLike) -> ExampleBounds | None:
    """Example 5.1 for the nuclear norm, 5.2 for k-support with k the rank; else there is none."""
    cone = ErrorCone(norm, truth)
    (d, p), r = cone.shape, cone.rank
    if isinstance(norm, Schatten) and norm.p == 1:
        return ExampleBounds(4 * sqrt(r), sqrt(3 * r * (d + p - r)), sqrt(d) + sqrt(p))
    if isinstance(norm, KSupport) and norm.k == r:
        rho = float(cone.spectrum[0] / cone.spectrum[r - 1])
        width = sqrt(r * (d + p - r) * (2 * rho**2 + 1))
        return ExampleBounds(sqrt(2) * (3 + rho), width, sqrt(r) * (sqrt(d) + sqrt(p)))
    return None


def _climb(
    cone: ErrorCone, gradient: Callable[[Array], Array], starts: int, seed: int
) -> Iterator[Array]:
    """Unit directions at which a convex function of this gradient is locally largest on the cone.

    The projected gradient maximises the function's tangent plane, so a plain step never loses.
    Momentum shortens the climb, and is dropped whenever it points against the step.
    """
    check_counts(starts=starts)
    rng = np.random.default_rng(seed)
    for _ in range(starts):
        direction = previous = -cone.centre / np.linalg.norm(cone.centre)
        ahead, streak = rng.standard_normal(cone.shape), 0
        for _ in range(SEARCH_STEPS):
            pushed = gradient(ahead)
            projected = cone.project(pushed)
            size = np.linalg.norm(projected)
            if size <= 1e-4 * np.linalg.norm(pushed):  # lost in the projection's error
                ahead = direction
                continue
            previous, direction = direction, projected / size
            if np.linalg.norm(direction - ahead) < 1e-5:
                break
            streak = streak + 1 if np.vdot(direction - ahead, direction - previous) > 0 else 0
            ahead = direction + streak / (streak + 3) * (direction - previous)
        yield direction
