"""One side (the rows or the columns) of the factor model, and its variational update."""

from dataclasses import dataclass, replace

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.estimators.completion.passes import residual_pass, sum_pass

OFFSETS = 2
"""Coordinate 0 holds the rows' offsets and 1 the columns'; the other side is fixed at 1 there."""

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Side:
    """Independent Gaussian beliefs about each coordinate of each line, and their prior.

    Coordinate f has prior N(0, prior[f]); with a prior of 0 it is fixed. The offset's prior mean is
    linear in the log of the line's number of cells: much-rated films are rated higher.
    """

    mean: Array  # (lines, OFFSETS + rank)
    variance: Array  # the same shape
    noise: Array  # (lines,); cell (i, j) has noise variance rows.noise[i] * columns.noise[j]
    prior: Array  # (OFFSETS + rank,)
    trend: Array  # the offset's prior mean (second row) at two log counts (first row)
    typical_noise: Array  # a scalar
    noise_prior: Array  # a scalar: each line's noise is shrunk as by this many typical cells
    axis: Array  # a scalar: 0 for the rows, 1 for the columns

    @classmethod
    def flat(
        cls, axis: int, lines: int, offset_variance: float = 0.0, noise_prior: float = np.inf
    ) -> "Side":
        """No factors, unit noise and offsets of 0."""
        prior, empty = offset_variance * np.eye(OFFSETS)[axis], np.empty(0)
        scalars = np.array(1.0), np.array(noise_prior), np.array(axis)
        return cls(empty, empty, empty, prior, np.zeros((2, 2)), *scalars).unseen(np.zeros(lines))

    def unseen(self, counts: Array) -> "Side":
        """New lines with these numbers of cells, before their values are looked at."""
        mean = np.zeros((len(counts), len(self.prior)))
        mean[:, self.axis], mean[:, 1 - self.axis] = self.expected_offset(counts), 1.0
        variance = np.tile(self.prior, (len(counts), 1))
        noise = np.full(len(counts), self.typical_noise)
        return replace(self, mean=mean, variance=variance, noise=noise)

    def expected_offset(self, counts: Array) -> Array:
        return np.asarray(np.interp(np.log1p(counts), self.trend[0], self.trend[1]))

    def updated(
        self, other: "Side", cells: Cells, steps: int, caution: float, learn_noise: bool = True
    ) -> tuple["Side", float]:
        """Better beliefs given the other side's, and the gain in twice the log-likelihood bound.

        Line i minimises sum_j E(y_ij - <x, other_j>)^2 / noise_ij + sum_f (x_f - m_f)^2 / prior_f
        by `steps` of conjugate gradients. Doubt about `other` acts as a further ridge penalty.
        A `caution` below 1 pretends that the noise is that much smaller.
        """
        free, counts, weights = self.prior > 0, cells.row_counts, 1.0 / other.noise
        moments = np.hstack([other.mean**2, other.variance]) * weights[:, None]
        energy, doubt = np.hsplit(sum_pass(cells, moments), 2)
        assumed = caution * self.noise[:, None]
        stiffness = assumed / np.where(free, self.prior, 1.0)
        ridge = stiffness + doubt
        inverse_diagonal = free / (energy + ridge)

        pulled, squares = residual_pass(cells, weights, self.mean, other.mean)
        descent = pulled - ridge * self.mean
        descent[:, self.axis] += stiffness[:, self.axis] * self.expected_offset(counts)
        move, direction = np.zeros_like(descent), np.zeros_like(descent)
        gain, previous = np.zeros(len(counts)), np.ones(len(counts))
        for _ in range(steps):
            scaled = descent * inverse_diagonal
            size = _dots(scaled, descent)
            direction = scaled + (size / previous)[:, None] * direction
            change, curvature = residual_pass(cells, weights, direction, other.mean, observed=0.0)
            penalty = ridge * direction
            length = size / (curvature + _dots(penalty, direction) + _TINY)
            squares += length * (length * curvature - 2 * _dots(direction, pulled))
            move += length[:, None] * direction
            pulled += length[:, None] * change
            descent += length[:, None] * (change - penalty)
            gain += length * size
            previous = size + _TINY

        mean, variance = self.mean + move, assumed * inverse_diagonal
        side = replace(self, mean=mean, variance=variance)
        misfit = np.maximum(squares, 0.0) + _dots(variance, energy + doubt) + _dots(mean**2, doubt)
        typical = np.array(misfit.sum() / len(cells)) if learn_noise else self.typical_noise
        # Residuals cannot be resolved below the precision of the values.
        floor = (10 * np.finfo(cells.values.dtype).eps) ** 1.5 * weights.mean()
        typical = np.maximum(typical, floor)
        noise = typical + (misfit - counts * typical) / (counts + self.noise_prior)
        return replace(side, noise=noise, typical_noise=typical), float(gain @ (1 / self.noise))

    def with_noise_times(self, factor: float) -> "Side":
        typical = np.array(factor * self.typical_noise)
        return replace(self, noise=factor * self.noise, typical_noise=typical)

    def with_learnt_offsets(self, counts: Array, follow_counts: bool) -> "Side":
        """The prior of the offsets moved towards its maximum marginal likelihood."""
        axis, spread = self.axis, self.prior[self.axis]
        if spread == 0:
            return self
        known = 1 - self.variance[:, axis] / spread  # the share of each offset that its cells set
        deviation = self.mean[:, axis] - self.expected_offset(counts)
        prior = self.prior.copy()
        prior[axis] = max(deviation @ deviation / (known.sum() + _TINY), 0.1 * spread, 1e-12)
        if not follow_counts:
            return replace(self, prior=prior)
        logs = np.log1p(counts)
        ends = np.array([logs[counts > 0].min(), logs.max()])
        design = np.column_stack([np.ones(len(logs)), np.clip(logs, *ends) - ends[0]])
        # The added identity keeps the slope tame where the counts hardly differ.
        shift = np.linalg.solve((design.T * known) @ design + np.eye(2), design.T @ deviation)
        heights = np.interp(ends, *self.trend) + shift[0] + shift[1] * (ends - ends[0])
        mean = self.mean.copy()
        mean[:, axis] += (1 - known) * (design @ shift)
        return replace(self, mean=mean, prior=prior, trend=np.array([ends, heights]))

    def second_moment(self) -> Array:
        """The mean over lines of E[x x'], for the factors x."""
        factors = self.mean[:, OFFSETS:]
        return (factors.T @ factors + np.diag(self.variance[:, OFFSETS:].sum(0))) / len(factors)

    def with_factors(self, mean: Array, variance: Array, prior: Array) -> "Side":
        return replace(
            self,
            mean=np.hstack([self.mean[:, :OFFSETS], mean]),
            variance=np.hstack([self.variance[:, :OFFSETS], variance]),
            prior=np.concatenate([self.prior[:OFFSETS], prior]),
        )

    def rotated(self, transform: Array) -> "Side":
        """In other coordinates, each with the prior that suits it best."""
        mean, variance = (
            self.mean[:, OFFSETS:] @ transform,
            self.variance[:, OFFSETS:] @ transform**2,
        )
        second_moments = np.einsum("if,if->f", mean, mean) + variance.sum(0)
        return self.with_factors(mean, variance, second_moments / len(mean))

    def extended(self, mean: Array, prior: float) -> "Side":
        """With further factors, of which it is for now certain."""
        return self.with_factors(
            np.hstack([self.mean[:, OFFSETS:], mean]),
            np.hstack([self.variance[:, OFFSETS:], np.zeros_like(mean)]),
            np.concatenate([self.prior[OFFSETS:], np.full(mean.shape[1], prior)]),
        )


def _dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("if,if->i", a, b))
