"""A Markov chain on the posterior of a small sketch.

    m_j = U v_j + r_j,   U_ic ~ N(0, 1),   v_j ~ N(0, s_j diag(a^2)),   r_j ~ N(0, s_j remainder I),
    y_j = A_j m_j + e_j,   e_j ~ N(0, (common + s_j own) I),   log s_j ~ N(centre, spread^2).

The amplitudes a and the roots of (common, own, remainder) have normal priors. Each r_j is
integrated out: along the eigenvectors of A_j A_j' it only adds to the variance of the noise.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mixnorm.core.arrays import Array, squared_norm
from mixnorm.measurements import ColumnSketch

# The prior means of (common, own, remainder). The data can hardly tell whether a large column is
# signal or noise, so noise that grows with its column has to earn its place.
LEVELS = np.array([1.0, 0.1, 0.3])
CENTRE = -1.0, 2.0  # prior mean and variance
SPREAD = 2.0  # prior standard deviation
LEAPS = 4
ACCEPTED = 0.75  # the share of Hamiltonian moves that the length of a leap is tuned to


@dataclass(frozen=True, eq=False)
class Rotated:
    """Q_j' A_j and Q_j' y_j for A_j A_j' = Q_j diag(gains[j]) Q_j', both of typical size 1."""

    A: Array  # (d2, L, d1)
    y: Array  # (d2, L)
    Q: Array  # (d2, L, L)
    gains: Array  # (d2, L)
    live: Array  # (d2, L), the directions that are measurements
    used: Array  # (d2, L), the same before the rotation
    unit: float  # of y
    row_norm: float  # of A

    @classmethod
    def of(cls, data: ColumnSketch) -> Self:
        used = data.mask & data.y.any(axis=1, keepdims=True)
        A = np.where(used[:, :, None], data.A, 0.0).astype(np.float64)
        row_norm = float(np.sqrt(squared_norm(A) / used.sum()))
        A /= row_norm
        unit = float(np.exp(np.log(np.abs(data.y).max(axis=1)[used.any(axis=1)] / 2).mean()))
        # The eigenvalue -1 keeps absent rows apart from any null space of the others.
        gains, Q = np.linalg.eigh(A @ A.mT - np.eye(used.shape[1]) * ~used[:, None, :])
        y = np.vecmat(data.y / unit, Q)
        return cls(Q.mT @ A, y, Q, np.maximum(gains, 0.0), gains > -0.5, used, unit, row_norm)

    def project(self, left: Array) -> Array:
        return (self.A.reshape(-1, len(left)) @ left).reshape(*self.y.shape, left.shape[1])


class Draw(NamedTuple):
    """What one state of the chain implies, with V and the remainder integrated out."""

    mean: Array  # (d2, d1), of M', in the units of `Rotated`
    variance: Array  # (d2, d1)
    surprise: Array  # (d2, L), each measurement less its prediction from the rest of its column
    precision: Array  # (d2, L), of that prediction


class Chain:
    """Gibbs steps where the conditional law is normal, and Metropolis steps elsewhere."""

    def __init__(self, data: Rotated, left: Array, rng: np.random.Generator) -> None:
        self.data, self.left, self.rng = data, left, rng
        self.rank = left.shape[1]
        self.projected = data.project(left)
        self.amplitudes = np.full(self.rank, max(self.rank, 1) ** -0.5)
        self.levels = np.array([0.3, 0.03, 0.3])
        energies = np.vecdot(data.y, data.y) / np.maximum(data.live.sum(axis=1), 1)
        self.logs = np.log(np.where(energies > 0, energies, 1.0) / 2)
        self.centre, self.spread = self.logs.mean(), self.logs.std() + 0.1
        self.leap = 0.3

    def sweep(self, tune: bool) -> None:
        weights = self._weights(self.logs, self.levels)
        mean, covariance = self._right_given_left(weights)
        right = mean + np.matvec(np.linalg.cholesky(covariance), self.rng.normal(size=mean.shape))
        if self.rank:
            self._move_left(right, weights, tune)
            right = self._move_amplitudes(right, weights)
        squares = (self.data.y - np.matvec(self.projected, right)) ** 2
        self._move_scales(squares, np.sum((right / self.amplitudes) ** 2, axis=1))
        self._move_levels(squares)

    def draw(self) -> Draw:
        data, weights = self.data, self._weights(self.logs, self.levels)
        right, covariance = self._right_given_left(weights)
        pull = weights * (data.y - np.matvec(self.projected, right))
        weighted = self.projected * weights[:, :, None]
        remainder = self.levels[2] * np.exp(self.logs)[:, None]
        response = self.left - remainder[:, :, None] * (data.A.mT @ weighted)
        variance = np.einsum("jic,jic->ji", response @ covariance, response) + remainder
        variance -= remainder**2 * np.vecmat(weights, data.A**2)
        turned = data.Q @ weighted
        precision = np.matvec(data.Q**2, weights) - np.vecdot(turned @ covariance, turned)
        precision = np.where(data.used, np.maximum(precision, 1e-300), 1.0)
        mean = right @ self.left.T + remainder * np.vecmat(pull, data.A)
        return Draw(mean, variance, np.matvec(data.Q, pull) / precision, precision)

    def _weights(self, logs: Array, levels: Array) -> Array:
        """One over the variance of what the factors leave of each measurement."""
        common, own, remainder = levels
        return self.data.live / (
            common + np.exp(logs)[:, None] * (own + remainder * self.data.gains)
        )

    def _likelihoods(self, squares: Array, logs: Array, levels: Array) -> Array:
        weights = self._weights(logs, levels)
        return np.sum(np.log(weights + ~self.data.live) - weights * squares, axis=1) / 2

    def _accepts(self, log_ratio: Array | float) -> Array:
        return np.asarray(log_ratio > -self.rng.exponential(size=np.shape(log_ratio)))

    def _right_given_left(self, weights: Array) -> tuple[Array, Array]:
        weighted = self.projected * weights[:, :, None]
        prior = np.exp(-self.logs)[:, None, None] * np.diag(self.amplitudes**-2.0)
        covariance = np.linalg.inv(weighted.mT @ self.projected + prior)
        return np.matvec(covariance, np.vecmat(self.data.y, weighted)), covariance

    def _move_left(self, right: Array, weights: Array, tune: bool) -> None:
        """Hamiltonian Monte Carlo, with the mean curvature of a row of U as the mass."""
        data, rows = self.data, len(self.left)
        mass = (right.T * np.vecdot(weights, data.gains)) @ right / rows + np.eye(self.rank)
        root = np.linalg.inv(np.linalg.cholesky(mass))

        def energy_and_force(left: Array) -> tuple[float, Array]:
            residual = data.y - np.matvec(data.A, right @ left.T)
            force = np.vecmat(weights * residual, data.A).T @ right - left
            return (np.vdot(weights, residual**2) + squared_norm(left)) / 2, force @ root.T

        left, speed = self.left, self.rng.normal(size=self.left.shape)
        leap = self.leap * self.rng.uniform(0.7, 1.3)
        energy, force = energy_and_force(left)
        before = energy + squared_norm(speed) / 2
        for _ in range(LEAPS):
            speed = speed + leap / 2 * force
            left = left + leap * speed @ root
            energy, force = energy_and_force(left)
            speed = speed + leap / 2 * force
        accepted = bool(self._accepts(before - energy - squared_norm(speed) / 2))
        if accepted:
            self.left, self.projected = left, data.project(left)
        if tune:
            self.leap *= np.exp(0.15 * (accepted - ACCEPTED))

    def _move_amplitudes(self, right: Array, weights: Array) -> Array:
        """With V / a held, the amplitudes are the coefficients of a regression. Returns V."""
        standard = right / self.amplitudes
        design = (self.projected * standard[:, None, :]).reshape(-1, self.rank)
        weighted = design.T * weights.ravel()
        precision = weighted @ design + self.rank * np.eye(self.rank)
        jitter = np.linalg.cholesky(precision) @ self.rng.normal(size=self.rank)
        self.amplitudes = np.linalg.solve(precision, weighted @ self.data.y.ravel() + jitter)
        return standard * self.amplitudes

    def _move_scales(self, squares: Array, lengths: Array) -> None:
        """`lengths` are ||v_j / a||^2."""
        rng, count = self.rng, len(self.logs)

        def fit(logs: Array) -> Array:
            prior = (self.rank * logs + lengths * np.exp(-logs)) / 2
            return self._likelihoods(squares, logs, self.levels) - prior

        now = fit(self.logs)
        proposed = self.logs + min(1.5 * self.spread, 0.8) * rng.normal(size=count)
        then = fit(proposed)
        pulled = (proposed - self.centre) ** 2 - (self.logs - self.centre) ** 2
        accepted = self._accepts(then - now - pulled / (2 * self.spread**2))
        self.logs, now = np.where(accepted, proposed, self.logs), np.where(accepted, then, now)

        precision = count / self.spread**2 + 1 / CENTRE[1]
        self.centre = (self.logs.sum() / self.spread**2 + CENTRE[0] / CENTRE[1]) / precision
        self.centre += rng.normal() / np.sqrt(precision)
        spread = np.sqrt(squared_norm(self.logs - self.centre) / rng.chisquare(count - 1))
        if self._accepts((self.spread**2 - spread**2) / (2 * SPREAD**2)):
            self.spread = spread
        # Near zero the spread is pinned by the scales, so it also moves with them in tow.
        spread = abs(self.spread + rng.normal() / np.sqrt(count))
        proposed = self.centre + (self.logs - self.centre) * spread / self.spread
        gain = np.sum(fit(proposed) - now) + (self.spread**2 - spread**2) / (2 * SPREAD**2)
        if self._accepts(gain):
            self.logs, self.spread = proposed, spread

    def _move_levels(self, squares: Array) -> None:
        """Rescales one level; then trades two, since the data fix little more than their sum."""

        def density(levels: Array) -> float:
            prior = np.sum(np.log(levels) + levels / LEVELS) / 2
            return float(self._likelihoods(squares, self.logs, levels).sum() - prior)

        rng, now = self.rng, density(self.levels)
        for trade in (False, True):
            first, second, _ = rng.permutation(3)
            levels, step = self.levels.copy(), rng.normal() * 10 ** rng.uniform(-1.3, 0)
            if trade:
                sizes = np.exp(self.centre * np.array([0, 1, 1]))[[first, second]]
                total = levels[[first, second]] @ sizes
                levels[[first, second]] += np.array([0.5, -0.5]) * step * total / sizes
            else:
                levels[first] *= np.exp(step)
            if levels.min() > 0:
                then = density(levels)
                if self._accepts(then - now + (0.0 if trade else step)):
                    self.levels, now = levels, then
