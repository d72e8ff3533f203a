"""Rows as draws from a Gaussian whose covariance is shrunk towards low rank plus diagonal.

EM alternates between filling each row with its conditional mean and setting

    covariance = (1 - shrinkage) S + shrinkage (W W' + diag(noise)),

where S is the expected scatter of the rows and W W' + diag(noise) a factor analysis of S. Unlike a
pure factor model it also learns relations that involve only a few columns.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixnorm.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.estimators.completion.holes import Holes, Posterior
from mixnorm.estimators.completion.model import Lines
from mixnorm.solvers.monitor import Monitor

SHRINKAGES = (1.0, 0.5, 0.2, 0.05, 0.01, 0.001)
LEAST_NOISE = 1e-9  # keeps the covariance invertible when columns are exactly dependent

_SETTLED = 3e-3  # mean squared move of the filled cells, in units of their variance
_MOST_ITERATIONS = 25
_OUTLYING = 2.5  # squared Mahalanobis distance per cell beyond which a row counts for less
_LEAST_WEIGHT = 0.3  # without it, a column that is nearly always 0 would lose all its variance
_ENOUGH_ROWS = 10  # on which to base a correlation
_SAVED = ("mean", "covariance", "noise", "limits")


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Array
    covariance: Array
    noise: Array  # the part of each column's variance that no other column explains
    limits: Array  # (2, columns): the lowest and the highest value to predict

    def condition(self, holes: Holes) -> Posterior:
        return holes.condition(self.mean, self.precision)

    @cached_property
    def precision(self) -> Array:
        """By eigenvalues: `inv` of a nearly singular matrix is not symmetric enough to factor."""
        variances, axes = self._spectrum
        root = axes / np.sqrt(np.maximum(variances, LEAST_NOISE))
        return root @ root.T

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        return np.linalg.eigh(self.covariance)

    @cached_property
    def axes(self) -> Array:
        """The principal axes, strongest first, without those in which the rows do not vary."""
        variances, axes = self._spectrum
        return axes[:, variances > 10 * LEAST_NOISE][:, ::-1]

    def lines(self, posterior: Posterior) -> Lines:
        """Holes at their conditional mean, and observed cells less their expected noise."""
        noise = np.minimum(self.noise, 1 / np.diag(self.precision))
        signal = posterior.deviations - noise * (posterior.deviations @ self.precision)
        signal = np.clip(signal, *(self.limits - self.mean))
        repeated = noise * (2 - noise * np.diag(self.precision))  # of a second measurement
        variance = np.where(posterior.variances > 0, posterior.variances, repeated)
        return Lines(np.zeros(len(signal)), signal @ self.axes, variance)

    def new_rows(self, cells: Cells) -> Lines:
        return self.lines(self.condition(Holes(cells)))

    def columns(self) -> Lines:
        return Lines(self.mean, self.axes, np.eye(len(self.mean)))

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Gaussian":
        return cls(*(arrays[name] for name in _SAVED))


@dataclass(frozen=True, eq=False)
class Covariance:
    """A Gaussian together with the table that it was fitted to."""

    gaussian: Gaussian
    holes: Holes
    shrinkage: float

    @classmethod
    def path(cls, cells: Cells, monitor: Monitor) -> Iterator["Covariance"]:
        """Ever less shrinkage, each fit starting from the one before."""
        holes, width = Holes(cells), cells.shape[1]
        overlap = holes.observed.T.astype(float) @ holes.observed
        # Pairwise correlations need not be positive definite, so their spectrum is floored.
        variances, axes = np.linalg.eigh(holes.table.T @ holes.table / (overlap + 2))
        start = (axes * np.maximum(variances, 0.1)) @ axes.T
        noise = 0.5 / np.diag(np.linalg.inv(start))
        model = cls(Gaussian(np.zeros(width), start, noise, _natural_limits(holes)), holes, 1.0)
        # With hundreds of rows per column, strong shrinkage has nothing to offer.
        for shrinkage in SHRINKAGES[3:] if cells.shape[0] > 200 * width else SHRINKAGES:
            model = model._settled(shrinkage, monitor)
            yield model

    @cached_property
    def posterior(self) -> Posterior:
        return self.gaussian.condition(self.holes)

    @property
    def point(self) -> tuple[str, str, float]:
        return "low-rank covariance", "shrinkage", self.shrinkage

    @property
    def description(self) -> str:
        return f"covariance of the columns, shrunk {100 * self.shrinkage:g}% towards low rank"

    def refit(self, cells: Cells, monitor: Monitor) -> "Covariance":
        holes = Holes(cells)
        start = replace(self.gaussian, limits=_natural_limits(holes))
        return Covariance(start, holes, self.shrinkage)._settled(self.shrinkage, monitor)

    def predict(self, cells: Cells) -> tuple[Array, Array]:
        gaussian, place = self.gaussian, (cells.rows, cells.cols)
        means = gaussian.mean[cells.cols] + self.posterior.deviations[place]
        return np.clip(means, *gaussian.limits[:, cells.cols]), self.posterior.variances[place]

    def rows(self) -> Lines:
        return self.gaussian.lines(self.posterior)

    def columns(self) -> Lines:
        return self.gaussian.columns()

    def new_rows(self, cells: Cells) -> Lines:
        return self.gaussian.new_rows(cells)

    def arrays(self) -> dict[str, Array]:
        return self.gaussian.arrays()

    def _settled(self, shrinkage: float, monitor: Monitor) -> "Covariance":
        model, missing = self, ~self.holes.observed
        for _ in range(_MOST_ITERATIONS):
            before, model = model, Covariance(model._maximised(shrinkage), self.holes, shrinkage)
            moves = (model.posterior.deviations - before.posterior.deviations)[missing]
            change = moves**2 / model.posterior.variances[missing]
            if change.sum() <= _SETTLED * len(change) or monitor.limit():
                break
        return model

    def _maximised(self, shrinkage: float) -> Gaussian:
        gaussian, posterior, counts = self.gaussian, self.posterior, self.holes.counts
        deviations, width = posterior.deviations, len(gaussian.mean)
        distances = np.einsum("ij,ij->i", deviations @ gaussian.precision, deviations)
        typical = _OUTLYING * (counts + 2)
        weights = np.maximum(typical / np.maximum(distances, typical), _LEAST_WEIGHT) * (counts > 0)
        shift = deviations.mean(0)
        centred = deviations - shift
        empty = np.count_nonzero(counts == 0) * gaussian.covariance  # rows that tell nothing
        scatter = ((centred.T * weights) @ centred + posterior.scatter - empty) / weights.sum()
        scatter = scatter * _trust(self.holes) + LEAST_NOISE * np.eye(width)

        # One step of factor analysis, keeping what stands above the Marchenko-Pastur edge.
        root = np.sqrt(gaussian.noise)
        variances, axes = np.linalg.eigh(scatter / np.outer(root, root))
        strong = variances > (1 + width / np.sqrt(counts.sum())) ** 2
        strong[: (width + 1) // 2] = False
        loadings = root[:, None] * axes[:, strong] * np.sqrt(variances[strong] - 1)
        target = loadings @ loadings.T
        noise = np.diag(scatter - target)
        # No column may look far more predictable than the rest on the strength of a few rows.
        noise = np.maximum(noise + shrinkage * noise.mean() * width / len(counts), LEAST_NOISE)
        covariance = (1 - shrinkage) * scatter + shrinkage * (target + np.diag(noise))
        return Gaussian(gaussian.mean + shift, covariance, noise, gaussian.limits)


def _natural_limits(holes: Holes) -> Array:
    """A column's extreme is a limit if many of its cells sit on it, as counts do on 0.

    If most of them do, its correlations rest on a few rows, and the other extreme is a limit too.
    """
    (extremes, crowds), counts = holes.extremes, holes.column_counts
    limited = (crowds > 0.05 * counts) | (crowds.max(0) > 0.5 * counts)
    return np.where(limited, extremes, [[-np.inf], [np.inf]])


def _trust(holes: Holes) -> Array:
    """Factors that damp the covariances of a column that is constant but for a few cells."""
    crowd = holes.extremes[1].max(0)
    per_column = np.where(crowd > 0, np.minimum((holes.column_counts - crowd) / _ENOUGH_ROWS, 1), 1)
    trust = np.outer(per_column, per_column)
    np.fill_diagonal(trust, 1.0)
    return trust
