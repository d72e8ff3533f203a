"""Variational Bayes for the factor model: one pass over A per step, and only sums come back."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.shrinkage.basis import best_basis
from mixnorm.estimators.sketched.geometry import Geometry
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.posterior import solve_columns
from mixnorm.estimators.sketched.products import pull_back
from mixnorm.measurements import ColumnSketch, SketchBlock

MEMORY = 6  # secant pairs
LONGEST_STEP = 0.6  # as a fraction of a factor's length
_UNSEEN = 1e-4  # the least share of a factor's variance that the data are taken to determine


class Sums(NamedTuple):
    """Sums over columns; z_j is v_j - mean over the prior's standard deviations at s_j = 1."""

    descent: Array  # (d1, k), the likelihood's gradient in U
    moment: Array  # (k, k), ||A_j||^2 E[v v'] / noise_j: the precision of a row of U
    fisher: Array  # (k, k), the curvature that is left when v_j adapts to U
    weight: Array  # (k, k), the precision with which z_j measures the mean
    latent: Array  # (k,), z_j / s_j
    scatter: Array  # (k, k), z_j z_j' / s_j
    determined: Array  # (k, k), I - Cov(z_j) / s_j
    misfit: float  # expected squared residuals, over their variances
    blurred: float  # the part of the misfit that is due to the uncertainty of U
    freedom: Array  # (2,)
    logs: Array  # (2,), the log scales, less their centres
    log_squares: Array  # (2,)
    log_freedom: Array  # (2,), how far the data, not the prior, set the log scales
    columns: int


def train(
    data: ColumnSketch, geometry: Geometry, model: Model, holdout: Holdout | None
) -> Iterator[tuple[Model, float]]:
    """Ever better models, one per pass, for as long as the caller asks and a factor is left.

    Each comes with a guess of its squared distance from the limit, over its own squared error.
    """
    secants = _Secants()
    while model.rank:
        sums = Sums(*data.sum_blocks(_sum_columns, model, holdout))
        if not sums.columns:  # every measurement is held out
            return
        left = geometry.rotate(model.left)
        descent = geometry.rotate(sums.descent) - left
        inside = _within_span(descent, left, geometry.shares)
        # Turning the span of U meets only the Fisher curvature, since each v_j follows.
        fisher = RowCovariance.of(geometry.shares, sums.fisher)
        turn = secants.step(descent - inside, fisher, _typical_noise(model))
        move = turn + RowCovariance.of(geometry.shares, sums.moment).times(inside)
        gain = float(np.vdot(descent, move))

        updated, covariance = _update_priors(model, sums, gain)
        blur = RowCovariance.of(geometry.shares, sums.moment * model.noise / updated.noise)
        updated, change = _normalise(updated, covariance, left + move, blur, geometry)
        secants.change_basis(change)
        # While the noise estimate still falls, the error is not yet that of the statistics.
        settling = abs(np.log(_typical_noise(updated) / _typical_noise(model)))
        length = max(gain / (left.size + sums.freedom[0]), 0.1 * settling)
        # The closer U's parameters come to the measurements left for them, the slower the descent.
        length /= (1 - np.sqrt(min(updated.crowding, 0.8))) ** 2
        model = updated
        yield model, length


def _sum_columns(block: SketchBlock, model: Model, holdout: Holdout | None) -> Sums:
    found = solve_columns(block, model, holdout)
    right, covariance = found.right, found.covariance
    weights = found.residual[:, :, None] * right[:, None, :] - found.projected @ covariance
    weights *= (found.used / found.noise[:, None])[:, :, None]

    counts = found.used.sum(axis=1)
    live = counts > 0
    strength = found.energy / found.noise
    unspent = strength * found.freedom[:, 1] / np.maximum(counts, 1)
    deviations = np.sqrt(model.variance)
    latent = (right - model.mean) / deviations
    determined = np.eye(model.rank) - covariance / (
        found.signal[:, None, None] * np.outer(deviations, deviations)
    )
    # Uncapped, the smallest column would set the mean alone, and its scale would collapse.
    votes = 1 / np.maximum(found.signal, np.exp(model.centres[0] - 1))
    scaled = latent * np.exp(-found.logs[:, :1])
    logs = (found.logs - model.centres)[live]
    information = np.column_stack(
        [np.einsum("jab,jab->j", determined, determined), found.freedom[:, 1]]
    )
    information *= model.spreads / 2
    return Sums(
        descent=pull_back(block, weights),
        moment=(right.T * strength) @ right + np.tensordot(strength, covariance, 1),
        fisher=(right.T * unspent) @ right,
        weight=np.tensordot(votes, determined, 1),
        latent=votes @ latent,
        scatter=scaled.T @ latent,
        determined=determined.sum(axis=0),
        misfit=float(found.squares[:, 1] @ np.exp(-found.logs[:, 1])),
        blurred=strength @ np.vecdot(right @ model.blur, right),
        freedom=found.freedom.sum(axis=0),
        logs=logs.sum(axis=0),
        log_squares=np.sum(logs**2, axis=0),
        log_freedom=np.sum(information / (1 + information), axis=0),
        columns=int(live.sum()),
    )


def _typical_noise(model: Model) -> float:
    return float(model.noise * np.exp(model.centres[1]))


def _update_priors(model: Model, sums: Sums, gain: float) -> tuple[Model, Array]:
    """MacKay's fixed-point updates, which unlike EM are fast also for weak factors.

    Returns the model with its new mean, noise and scales, and the new covariance of v_j.
    """
    floor = _UNSEEN * np.eye(model.rank)
    deviations = np.sqrt(model.variance)
    shift = np.linalg.solve(sums.weight + floor * np.trace(sums.weight) + 1e-300, sums.latent)
    # Half a step, since the step on U moves the mean column too.
    shift *= model.has_mean / 2
    values, vectors = np.linalg.eigh(sums.determined + sums.columns * floor)
    root = deviations[:, None] * ((vectors / np.sqrt(values)) @ vectors.T)
    faintest = (sums.columns * _UNSEEN) ** 2 * 2 * (vectors / values) @ vectors.T
    covariance = root @ (sums.scatter + faintest) @ root.T

    # The blur is proportional to the noise, so solve for both; the step on U is taken as made.
    freedom = max(sums.freedom[1], 1e-300)
    # Columns that set their own noise would undo such a forecast, so it counts only for the rest.
    gain *= (1 - sums.log_freedom[1] / sums.columns) ** 2
    blurred = min(sums.blurred, freedom / 2, sums.misfit / 2)
    misfit = sums.misfit - blurred
    noise = model.noise * max(misfit - gain, 0.2 * misfit) / (freedom - blurred)

    drift = sums.logs / sums.columns
    spreads = (sums.log_squares - sums.columns * drift**2) / np.maximum(sums.log_freedom, 1e-300)
    updated = replace(
        model,
        mean=model.mean + deviations * shift,
        noise=noise,
        spent=np.array([sums.freedom[0], sums.blurred]) / sums.freedom.sum(),
        centres=model.centres + drift,
    )
    return updated.with_spreads(spreads), covariance


def _within_span(descent: Array, left: Array, shares: Array) -> Array:
    """The part of a gradient that would only mix the columns of U."""
    root = np.sqrt(np.maximum(shares, 1e-300))[:, None]
    span = np.linalg.qr(left * root)[0]
    return root * (span @ (span.T @ (descent / root)))


class RowCovariance(NamedTuple):
    """inv(shares[i] precision + I) = axes diag(variances[i]) axes', for each row i of U."""

    variances: Array
    axes: Array

    @classmethod
    def of(cls, shares: Array, precision: Array) -> "RowCovariance":
        values, axes = np.linalg.eigh(precision)
        return cls(1 / (1 + np.outer(shares, np.maximum(values, 0.0))), axes)

    def times(self, rows: Array) -> Array:
        return (rows @ self.axes * self.variances) @ self.axes.T

    def combined(self, weights: Array) -> Array:
        return (self.axes * (weights @ self.variances)) @ self.axes.T


class _Secants:
    """L-BFGS without a line search. Not SciPy's, because the objective drifts with the priors."""

    def __init__(self) -> None:
        self.pairs: list[tuple[Array, Array]] = []
        self.last: tuple[Array, Array] | None = None  # (move, descent)

    def step(self, descent: Array, metric: RowCovariance, scale: float) -> Array:
        """Gradients are stored times `scale`, the noise variance, which changes between steps."""
        descent = descent * scale
        if self.last is not None:
            move, before = self.last
            if np.vdot(move, before - descent) > 0.05 * np.vdot(move, before):
                self.pairs = [*self.pairs, (move, before - descent)][-MEMORY:]
            else:
                self.pairs = []
        rest, weights = descent, []
        for move, change in reversed(self.pairs):
            weights.append(np.vdot(move, rest) / np.vdot(move, change))
            rest = rest - weights[-1] * change
        step = metric.times(rest) / scale
        if self.pairs:
            move, change = self.pairs[-1]
            step *= np.clip(
                scale * np.vdot(move, change) / np.vdot(change, metric.times(change)), 0.05, 2.0
            )
        for (move, change), weight in zip(self.pairs, reversed(weights), strict=True):
            step += (weight - np.vdot(change, step) / np.vdot(move, change)) * move
        step /= max(1.0, np.sqrt(np.mean(step**2, axis=0).max()) / LONGEST_STEP)
        self.last = step, descent
        return step

    def change_basis(self, change: Array) -> None:
        """U has become U @ change."""
        if self.last is None or change.shape[0] != change.shape[1]:
            self.pairs, self.last = [], None
            return
        dual = np.linalg.inv(change).T
        self.pairs = [(move @ change, slope @ dual) for move, slope in self.pairs]
        self.last = self.last[0] @ change, self.last[1] @ dual


def _normalise(
    model: Model, covariance: Array, left: Array, blur: RowCovariance, geometry: Geometry
) -> tuple[Model, Array]:
    second = (left.T @ left + blur.combined(np.ones(len(left)))) / len(left)
    change, inverse, variance = best_basis(
        second, (left.T * geometry.shares) @ left, model.mean, covariance
    )
    normalised = replace(
        model,
        left=geometry.unrotate(left @ change),
        blur=change.T @ blur.combined(geometry.shares) @ change,
        mean=inverse @ model.mean,
        variance=variance,
    )
    return normalised, change
