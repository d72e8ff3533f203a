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
from scipy.linalg import lapack

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.estimators.completion.holes import Holes, Posterior
from mixnorm.estimators.completion.model import Lines
from mixnorm.solvers.monitor import Monitor

SHRINKAGES = (1.0, 0.5, 0.2, 0.05, 0.01, 0.001)
LEAST_NOISE = 1e-9  # keeps the covariance invertible when columns are exactly dependent

_SETTLED = 3e-3  # mean squared move of the filled cells, in units of their variance
_STEADY = 0.9  # mean ratio of their variances to those of the step before
_FROM_OVERFITTING = 0.75  # share, on a log scale, of what a refit takes off the variances
_MOST_ITERATIONS = 25
_OUTLYING = 2.5  # squared Mahalanobis distance per cell beyond which a row counts for less
_LEAST_WEIGHT = 0.3  # without it, a column that is nearly always 0 would lose all its variance
_SAVED = ("mean", "covariance", "noise", "limits", "widening")


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Array
    covariance: Array
    noise: Array  # the part of each column's variance that no other column explains
    limits: Array  # (2, columns): the lowest and the highest value to predict
    widening: Array | float = 1.0  # a factor on the variances that `lines` reports

    def condition(self, holes: Holes) -> Posterior:
        return holes.condition(self.mean, self.precision)

    @cached_property
    def precision(self) -> Array:
        """From a root: `inv` of a nearly singular matrix is not symmetric enough to factor."""
        factor, failed = lapack.dpotrf(self.covariance)
        if failed:
            variances, axes = self._spectrum
            root = axes / np.sqrt(np.maximum(variances, LEAST_NOISE))
        else:
            root = lapack.dtrtri(factor)[0]
        return np.asarray(root @ root.T)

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
        signal = posterior.deviations @ (np.eye(len(noise)) - self.precision * noise)
        factors = np.clip(signal, *(self.limits - self.mean), out=signal) @ self.axes
        del signal
        repeated = noise * (2 - noise * np.diag(self.precision))  # of a second measurement
        variance = np.where(posterior.variances > 0, posterior.variances, repeated)
        variance *= self.widening
        return Lines(np.zeros(len(factors)), factors, variance)

    def new_rows(self, cells: Cells) -> Lines:
        return self.lines(self.condition(Holes(cells)))

    def columns(self) -> Lines:
        return Lines(self.mean, self.axes, np.eye(len(self.mean)))

    def arrays(self) -> dict[str, Array]:
        return {name: np.asarray(getattr(self, name)) for name in _SAVED}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Gaussian":
        return cls(*(arrays[name] for name in _SAVED))


@dataclass(frozen=True, eq=False)
class Covariance:
    """A Gaussian together with the table that it was fitted to."""

    gaussian: Gaussian
    holes: Holes
    shrinkage: float
    posterior: Posterior

    @classmethod
    def path(cls, cells: Cells, monitor: Monitor) -> Iterator["Covariance"]:
        """Ever less shrinkage, each fit starting from the one before."""
        holes, width = Holes(cells), cells.shape[1]
        overlap = _gram(holes.observed.astype(float))
        # Pairwise correlations need not be positive definite, so their spectrum is floored.
        variances, axes = np.linalg.eigh(_gram(holes.table.astype(float)) / (overlap + 2))
        start = (axes * np.maximum(variances, 0.1)) @ axes.T
        noise = 0.5 / np.diag(np.linalg.inv(start))
        gaussian, known = Gaussian(np.zeros(width), start, noise, _natural_limits(holes)), None
        # When every pair of columns shares very many rows, strong shrinkage has nothing to offer.
        first = 3 if overlap.mean() > 100 * width else 0
        # When they share few, weak shrinkage lets EM fit its own fills.
        last = 3 if overlap.mean() < width else None
        for shrinkage in SHRINKAGES[first:last]:
            model, _ = _settled(gaussian, holes, shrinkage, monitor, known)
            gaussian, known = model.gaussian, model.posterior
            yield model

    @property
    def point(self) -> tuple[str, str, float]:
        return "low-rank covariance", "shrinkage", self.shrinkage

    @property
    def description(self) -> str:
        return f"covariance of the columns, shrunk {100 * self.shrinkage:g}% towards low rank"

    def refit(self, cells: Cells, monitor: Monitor) -> "Covariance":
        holes = Holes(cells)
        start = replace(self.gaussian, limits=_natural_limits(holes))
        if monitor.limit():
            return Covariance(start, holes, self.shrinkage, start.condition(holes))
        model, narrowing = _settled(start, holes, self.shrinkage, monitor)
        # The error bars were checked on the fit that this one started from. Further steps narrow
        # them partly by learning, but mostly by fitting their own fills.
        widened = replace(model.gaussian, widening=max(narrowing, 1.0) ** _FROM_OVERFITTING)
        return replace(model, gaussian=widened)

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

    def _in_holes(self) -> tuple[Array, Array]:
        posterior, places = self.posterior, self.holes.places
        return posterior.deviations.take(places), posterior.variances.take(places)

    def _maximised(self, shrinkage: float) -> Gaussian:
        gaussian, posterior, counts = self.gaussian, self.posterior, self.holes.counts
        deviations, width = posterior.deviations, len(gaussian.mean)
        typical = _OUTLYING * (counts + 2)
        weights = np.maximum(typical / np.maximum(posterior.distances, typical), _LEAST_WEIGHT)
        weights *= counts > 0
        shift = np.ones(len(counts)) @ deviations / len(counts)
        centred = deviations - shift
        centred *= np.sqrt(weights)[:, None]
        empty = np.count_nonzero(counts == 0) * gaussian.covariance  # rows that tell nothing
        scatter = (_gram(centred) + posterior.scatter - empty) / weights.sum()
        scatter = scatter * self.holes.trust + LEAST_NOISE * np.eye(width)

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


def _settled(
    start: Gaussian,
    holes: Holes,
    shrinkage: float,
    monitor: Monitor,
    known: Posterior | None = None,
) -> tuple[Covariance, float]:
    """EM from `start`, and the factor by which it has lowered a typical hole's variance."""
    model = Covariance(start, holes, shrinkage, known or start.condition(holes))
    fills, variances = model._in_holes()
    at_start = variances
    for _ in range(_MOST_ITERATIONS):
        gaussian = model._maximised(shrinkage)
        del model  # its posterior is twice as large as the table
        model = Covariance(gaussian, holes, shrinkage, gaussian.condition(holes))
        (old_fills, old_variances), (fills, variances) = (fills, variances), model._in_holes()
        still = np.sum((fills - old_fills) ** 2 / variances) <= _SETTLED * len(fills)
        # With little noise the fills come to rest long before their variances do.
        steady = np.sum(variances / old_variances) >= _STEADY * len(fills)
        if (still and steady) or monitor.limit():
            break
    return model, float(np.exp(np.sum(np.log(at_start / variances)) / max(len(fills), 1)))


def _gram(table: Array) -> Array:
    return table.T @ table


def _natural_limits(holes: Holes) -> Array:
    """A column's extreme is a limit if many of its cells sit on it, as counts do on 0.

    If most of them do, its correlations rest on a few rows, and the other extreme is a limit too.
    """
    (extremes, crowds), counts = holes.extremes, holes.column_counts
    limited = (crowds > 0.05 * counts) | (crowds.max(0) > 0.5 * counts)
    return np.where(limited, extremes, [[-np.inf], [np.inf]])
