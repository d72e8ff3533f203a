"""Recovery from dense measurements, by variational Bayes on M = U V'.

The entries of U are N(0, 1) and the rows of V are N(0, diag(variance)); the variances and the noise
are learnt. Each factor in turn is a ridge regression, with the other's uncertainty as extra noise.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import norm

from mixnorm.core.arrays import Array, squared_norm
from mixnorm.estimators.recovery import Candidate, Recovery, Unobserved
from mixnorm.estimators.shrinkage.basis import best_basis
from mixnorm.estimators.shrinkage.remainder import RIDGES, Remainder, as_factors
from mixnorm.estimators.shrinkage.score import Score
from mixnorm.estimators.shrinkage.verdict import decide
from mixnorm.measurements import DenseMeasurements
from mixnorm.solvers.monitor import Monitor

FOLDS = 10
FOLDED_ENTRIES = 5e6  # of A; on more, one fold holds out enough
LARGEST_REMAINDER = 2500  # the side of the Gram matrix that it decomposes
FIRST_FACTORS = 4
MAX_SWEEPS = 400
NOISE_FLOOR = 1e-13


class _Factor(NamedTuple):
    mean: Array  # (d, k)
    covariance: Array  # (d, k, k), of each row

    def second_moment(self) -> Array:
        return (self.mean.T @ self.mean + self.covariance.sum(axis=0)) / len(self.mean)

    def times(self, change: Array) -> "_Factor":
        return _Factor(self.mean @ change, change.T @ self.covariance @ change)

    def widened(self, extra: Array) -> "_Factor":
        more = (0, extra.shape[1])
        return _Factor(np.hstack([self.mean, extra]), np.pad(self.covariance, ((0, 0), more, more)))


@dataclass(frozen=True, eq=False)
class _Fit:
    left: _Factor
    right: _Factor
    variance: Array
    noise: float
    spent: float = 0.0  # degrees of freedom per measurement

    @property
    def rank(self) -> int:
        return len(self.variance)

    @property
    def outside(self) -> float:
        """The share of all directions that neither factor can move along."""
        return (1 - self.rank / len(self.left.mean)) * (1 - self.rank / len(self.right.mean))

    def matrix(self) -> Array:
        return self.left.mean @ self.right.mean.T


class _Trainer:
    """Fits the measurements marked `used`; y has root mean square 1. A is never copied."""

    def __init__(self, data: DenseMeasurements, used: Array, monitor: Monitor) -> None:
        self.data, self.used, self.monitor = data, used, monitor
        self.count = int(used.sum())
        self.energies = [side * self.count / data.count for side in data.energies()]
        self.row_energy = float(self.energies[0].sum() / self.count)

    def residual(self, fit: _Fit) -> Array:
        return self.data.y - self.data.forward(fit.matrix())

    def grown(self, fit: _Fit, tolerance: float) -> list[_Fit]:
        """Fits of rising rank from `fit`, until the new factors fade away."""
        fits = [self._settled(fit, tolerance)]
        (d1, d2), most = self.data.shape, min(self.data.shape)
        while fits[-1].noise > 100 * NOISE_FLOOR and not self.monitor.limit():
            fit = fits[-1]
            affordable = self.count // (d1 + d2 - most // 2) + 1
            count = min(max(FIRST_FACTORS, fit.rank), min(most, affordable) - fit.rank)
            if count < 1:
                break
            pulled = self.data.adjoint(self.residual(fit) * self.used)
            left, values, right = np.linalg.svd(pulled, full_matrices=False)
            right = right[:count].T * values[:count] * d2 * d1**0.5 / (self.row_energy * self.count)
            if not right.any(axis=0).all():
                break
            wider = replace(
                fit,
                left=fit.left.widened(left[:, :count] * d1**0.5),
                right=fit.right.widened(right),
                variance=np.concatenate([fit.variance, np.mean(right**2, axis=0)]),
                noise=fit.noise / 10,  # trusting the new factors at first keeps weak ones alive
            )
            wider = self._settled(wider, tolerance)
            if wider.rank <= fit.rank:
                break
            fits.append(wider)
        return fits

    def _settled(self, fit: _Fit, tolerance: float) -> _Fit:
        for _ in range(MAX_SWEEPS):
            if not fit.rank:
                noise = squared_norm(self.data.y[self.used]) / self.count
                return replace(fit, noise=max(noise, NOISE_FLOOR), spent=0.0)
            if self.monitor.limit():
                break
            before, fit = fit, self._sweep(fit)
            self.monitor.show(0.5, f"rank {fit.rank}")
            moved = squared_norm(fit.matrix() - before.matrix()) / np.prod(self.data.shape)
            still = moved * self.row_energy <= tolerance * fit.noise * fit.spent
            if still and abs(np.log(fit.noise / before.noise)) < 0.01:
                break
        return fit

    def _sweep(self, fit: _Fit) -> _Fit:
        A = self.data.A
        right, _, spent = self._regress((fit.left.mean.T @ A).mT, fit.left, fit.variance, fit, 1)
        design = (A.reshape(-1, A.shape[2]) @ right.mean).reshape(*A.shape[:2], -1)
        left, misfit, more = self._regress(design, right, np.ones(fit.rank), fit, 0)
        clear = left.mean.T @ left.mean / len(left.mean)
        change, inverse, variance = best_basis(
            left.second_moment(), clear, np.zeros(fit.rank), right.second_moment()
        )
        noise = (misfit + fit.noise * more) / self.count
        return _Fit(
            left.times(change),
            right.times(inverse.T),
            variance,
            max(noise, NOISE_FLOOR),
            (spent + more) / self.count,
        )

    def _regress(
        self, design: Array, other: _Factor, prior: Array, fit: _Fit, side: int
    ) -> tuple[_Factor, float, float]:
        """The posterior of one factor, the expected misfit of its mean, its degrees of freedom."""
        _, size, rank = design.shape
        rows, y = design[self.used].reshape(self.count, -1), self.data.y[self.used]
        own, weights = self.energies[side], self.energies[1 - side]
        blur = own[:, None, None] * np.tensordot(weights / weights.sum(), other.covariance, 1)
        precision, each = (rows.T @ rows).reshape(size, rank, size, rank), np.arange(size)
        precision[each, :, each] += blur + np.diag(fit.noise / prior)
        inverse = np.linalg.inv(precision.reshape(size * rank, -1))
        mean = (inverse @ (y @ rows)).reshape(size, rank)
        covariance = fit.noise * inverse.reshape(precision.shape)[each, :, each]
        misfit = squared_norm(y - rows @ mean.ravel()) + np.einsum("ia,iab,ib", mean, blur, mean)
        spent = size * rank - np.einsum("iaa,a->", covariance, 1 / prior)
        return _Factor(mean, covariance), misfit, spent

    def score(self, fit: _Fit) -> Score:
        held, residual = ~self.used, self.residual(fit)
        echo = self.data.forward(self.data.adjoint(residual * self.used))[held]
        (d1, d2), y = self.data.shape, self.data.y[held]
        visible = max(1 - fit.spent, 0.1) * max(fit.outside, 1 / (d1 * d2)) / (d1 * d2)
        return Score.of(
            y,
            y,
            residual[held],
            balance=np.ones(len(y)),
            reach=fit.spent * self.count / (d1 * d2),
            echo=echo / (self.row_energy * np.sqrt(fit.noise)),
            noise=fit.noise,
            expected_echo=len(y) * self.count * visible,
        )

    def remainder(self, fit: _Fit) -> Remainder:
        A, residual = self.data.design_matrix(), self.residual(fit)
        return Remainder(A[None], residual[None], self.used[None], np.array([self.row_energy]))


def recover_dense(data: DenseMeasurements, *, seed: int, max_time: float | None) -> Recovery:
    if not data.A.any():
        raise ValueError("A is all zeros, so y says nothing of the matrix")
    unit = float(norm(data.y) / np.sqrt(data.count)) or 1.0
    data = data.with_values(data.y / unit)
    left, right = (_Factor(np.zeros((side, 0)), np.zeros((side, 0, 0))) for side in data.shape)
    start = _Fit(left, right, np.zeros(0), 1.0)
    folds = np.random.default_rng(seed).permutation(data.count) % FOLDS
    with Monitor(max_time=max_time, label="recover") as monitor:
        whole = _Trainer(data, folds >= 0, monitor)
        first = _Trainer(data, (folds != 0) | (data.count == 1), monitor)
        fits = first.grown(start, 1e-3)
        scores = [first.score(fit) for fit in fits]
        curve = [
            Candidate("shrinkage", "rank", fit.rank, score.root_mean(score.error, unit))
            for fit, score in zip(fits, scores, strict=True)
        ]
        # The largest rank that the hold-out does not speak against.
        least = min(score.error for score in scores)
        choice = max(n for n, score in enumerate(scores) if n < 2 or score.error <= 1.1 * least)
        trials, score = [(first, fits[choice])], scores[choice]
        fit = whole.grown(fits[choice], 1e-4)[-1 if choice == len(fits) - 1 else 0]

        for fold in range(1, min(FOLDS, data.count) if data.A.size <= FOLDED_ENTRIES else 1):
            if not score.wants_fold(fold, fit.rank) or monitor.limit():
                break
            trainer = _Trainer(data, folds != fold, monitor)
            trials.append((trainer, trainer.grown(start, 1e-3)[-1]))
            score = score.plus(trainer.score(trials[-1][1]))

        errors = None
        cells = data.A[0].size
        promising = data.count >= cells or data.count / cells * score.remainder**2 >= 0.06
        affordable = min(data.count, cells) <= LARGEST_REMAINDER
        timed_out = monitor.limit() is not None
        if promising and affordable and not timed_out:
            each = [
                trainer.remainder(trial).held_out_errors(~trainer.used[None], RIDGES[:, None])
                for trainer, trial in trials
            ]
            errors = np.sum(each, axis=0)
        found = _conclude(whole, fit, score, errors, unit)
    return replace(found, timed_out=timed_out, candidates=(*curve, *found.candidates))


def _conclude(
    whole: _Trainer, fit: _Fit, score: Score, errors: Array | None, unit: float
) -> Recovery:
    verdict = decide(score, fit.rank, errors, unit, whole.count >= whole.data.A[0].size)
    left, right = fit.left.mean, fit.right.mean
    kept = 1.0  # the share of the factors' error that the remainder does not mend
    outside = score.remainder * fit.outside * fit.noise / whole.row_energy
    spreads = [np.einsum("iaa->ia", factor.covariance) for factor in (fit.left, fit.right)]
    if verdict.setting is not None:
        ridge, freedom = RIDGES[[verdict.setting]], np.array([whole.count * (1 - fit.spent)])
        rest, variance, unseen = whole.remainder(fit).estimate(ridge, freedom)
        kept, outside = unseen[0], variance[0]
        estimate = as_factors(fit.matrix() + rest.reshape(whole.data.shape))
    elif verdict.fields["found_structure"]:
        estimate = left, right
    else:
        outside += np.mean(fit.matrix() ** 2)
        estimate = left[:, :0], right[:, :0]
    rows, columns = (tuple(np.flatnonzero(side == 0).tolist()) for side in whole.energies)
    ones = [np.ones(side) for side in whole.data.shape]
    return Recovery(
        left=estimate[0] * unit,
        right=estimate[1],
        variance_left=unit**2 * np.column_stack([left**2 + spreads[0], spreads[0], ones[0]]),
        variance_right=np.column_stack([kept * spreads[1], kept * right**2, outside * ones[1]]),
        unobserved=Unobserved(rows, columns),
        **verdict.fields,
    )
