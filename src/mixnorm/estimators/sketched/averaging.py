"""The posterior mean by sampling, for small sketches that leave the factors in doubt.

Variational Bayes commits to one U and drops weak factors. An average over many plausible U keeps
what they share, and its spread is an honest error bar.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.recovery import Candidate, Recovery
from mixnorm.estimators.shrinkage.remainder import as_factors
from mixnorm.estimators.shrinkage.score import Score
from mixnorm.estimators.sketched.chain import Chain, Rotated
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.readout import Readout
from mixnorm.estimators.sketched.search import TOLERATED_LOSS, UNEVEN, Search
from mixnorm.measurements import ColumnSketch

MOST_ENTRIES, MOST_COLUMNS, MOST_FACTORS = 1e6, 1000, 16
FEWEST_COLUMNS = 10  # to learn the law of their scales from
SPARE_FACTORS = 5
WARM_UP, DRAWS, SWEEPS_PER_DRAW = 150, 150, 3
DOUBTFUL, SETTLED = 0.3, 0.025  # held-out squared errors, as shares of the zero matrix's
TAIL = 0.1  # the share of the residual that may be part of M
# In standard errors. Two measurements each help to predict the other, and the draws add noise, so
# without structure the statistic has a deviation near 1.6.
CONVINCING = 5.0
SUGGESTIVE = 2.0  # standard deviations, for a ridge regression, which claims no structure


@dataclass(frozen=True, eq=False)
class Average:
    """Of a chain's draws."""

    mean: Array  # (d1, d2)
    variance: Array  # (d1, d2)
    errors: (
        Array  # (d2, L), of each measurement's prediction from all the others, in `Rotated.unit`
    )
    model: Model  # the normal law of a new column that has the same second moments
    remainder_share: float


def worth_sampling(data: ColumnSketch, model: Model, score: Score, centred: bool) -> bool:
    """If it is cheap, and the signal is weak or has a tail. The chain knows no mean column."""
    rows, columns = data.shape
    small = data.y.size * rows <= MOST_ENTRIES and columns <= MOST_COLUMNS
    posed = (
        data.y.shape[1] < rows and np.sum(np.count_nonzero(data.y, axis=1) > 1) >= FEWEST_COLUMNS
    )
    doubtful = score.error > (SETTLED if score.remainder > TAIL else DOUBTFUL) * score.zero
    return bool(small and posed and doubtful and model.rank <= MOST_FACTORS and not centred)


def averaged(
    data: ColumnSketch, search: Search, found: Recovery, score: Score, held: Array, seed: int
) -> Recovery:
    """`found`, or the posterior mean if that predicts the measurements marked `held` as well."""
    rng, readout = np.random.default_rng(seed), Readout.from_arrays(found.model)
    rotated = Rotated.of(data)
    spare = rng.standard_normal((data.shape[0], SPARE_FACTORS))
    # Rounding decides the signs of singular vectors, and the chain's path would follow them.
    start = readout.model.left * np.where(readout.model.left.T @ spare[:, 0] < 0, -1.0, 1.0)
    best = _average(rotated, np.hstack([start, spare]), search, rng)
    if best is None:
        return replace(found, timed_out=True)
    y, used = data.y / rotated.unit, rotated.used
    balance = data.mask.sum(axis=1, keepdims=True) / np.maximum(np.vecdot(y, y), 1e-300)[:, None]

    def root_mean(errors: Array) -> float:
        return rotated.unit * float(np.sqrt(np.mean(errors[used] ** 2)))

    def certainty(before: Array, after: Array) -> float:
        """By how many standard errors a change of prediction correlates with the errors before."""
        agreement = (balance * before * (before - after))[used]
        return float(agreement.sum() / np.linalg.norm(agreement))

    fields: dict[str, Any] = {
        "chosen": f"shrinkage, averaged over {DRAWS} draws of the factors",
        "found_structure": True,
        "baseline_error": root_mean(y),
    }
    if found.found_structure:
        allowed = 1 + TOLERATED_LOSS * (score.error > DOUBTFUL * score.zero)
        if np.sum((balance * best.errors**2)[held & used]) > allowed * score.balanced:
            return found
    elif (ridge := _average(rotated, spare[:, :0], search, rng)) is None:
        return replace(found, timed_out=True)
    elif min(certainty(ridge.errors, best.errors), certainty(y, best.errors)) < CONVINCING:
        # Independent entries of one size are what users call noise, and that gives zero.
        if ridge.model.spreads[0] < UNEVEN or _signal_in_large_columns(rotated) < SUGGESTIVE:
            return _with_variance(found, best.variance + (best.mean - found.matrix()) ** 2)
        best, name = ridge, "ridge regression"
        fields = {"chosen": name, "baseline": name, "baseline_error": root_mean(best.errors)}

    best.mean[readout.unmeasured] = 0.0
    zeros = data.mask.any(axis=1) & ~used.any(axis=1)
    left, right = as_factors(best.mean)
    readout = replace(
        readout, model=best.model, varies=True, remainder_share=best.remainder_share, ridge=0.0
    )
    point = Candidate("averaged shrinkage", "rank", best.model.rank, root_mean(best.errors))
    return replace(
        _with_variance(found, best.variance * ~zeros),
        left=left,
        right=right,
        holdout_error=point.error,
        candidates=(*found.candidates, point),
        model=readout.arrays(),
        **fields,
    )


def _signal_in_large_columns(data: Rotated) -> float:
    """A score test, of mean 0 and variance 1 on normal noise of any size in each column.

    Such noise points anywhere, while A_j m_j leans towards the large eigenvalues of A_j A_j'.
    """
    counts = data.live.sum(axis=1)
    gains, live, squares = (part[counts > 1] for part in (data.gains, data.live, data.y**2))
    counts, energies = counts[counts > 1], squares.sum(axis=1)
    gains = (gains - (gains.sum(axis=1) / counts)[:, None]) * live
    shares = np.maximum(1 - np.median(energies / counts) * counts / energies, 0.0)
    variance = shares**2 @ (2 * np.vecdot(gains, gains) * counts / (counts + 2))
    lean = shares @ (np.vecdot(squares, gains) * counts / energies)
    return float(lean / np.sqrt(variance)) if variance > 1e-12 else 0.0


def _with_variance(found: Recovery, variance: Array) -> Recovery:
    left, right = as_factors(variance)
    return replace(found, variance_left=left, variance_right=right)


def _average(
    data: Rotated, left: Array, search: Search, rng: np.random.Generator
) -> Average | None:
    """None if time runs out. Weighting each draw by 1 / p(y_jl | the rest) leaves y_jl out."""
    chain = Chain(data, left, rng)
    mean, square = np.zeros((2, len(data.y), len(left)))
    surprises, precisions, factors, laws = [], [], [], []
    for sweep in range(-WARM_UP, DRAWS * SWEEPS_PER_DRAW):
        if search.out_of_time():
            return None
        chain.sweep(tune=sweep < 0)
        if sweep >= 0 and sweep % SWEEPS_PER_DRAW == 0:
            draw, size = chain.draw(), np.exp(chain.centre)
            mean += draw.mean / DRAWS
            square += (draw.mean**2 + draw.variance) / DRAWS
            surprises.append(draw.surprise)
            precisions.append(draw.precision)
            factors.append(chain.left * chain.amplitudes * np.sqrt(size))
            laws.append([*chain.levels * [1, size, size], chain.spread])
    surprise, precision = np.array(surprises), np.array(precisions)
    logs = (precision * surprise**2 - np.log(precision)) / 2
    errors = np.average(surprise, axis=0, weights=np.exp(logs - logs.max(axis=0)))
    scale = data.unit / data.row_norm
    variance = np.maximum(square - mean**2, 0.0)
    law = _law_of_a_column(data, factors[::5], *np.mean(laws, axis=0))
    return Average(scale * mean.T, scale**2 * variance.T, errors, *law)


def _law_of_a_column(
    data: Rotated, factors: list[Array], common: float, own: float, remainder: float, spread: float
) -> tuple[Model, float]:
    """A model with the main axes of the mean of U a^2 U', and the share of its noise that is M."""
    rows, rank = len(factors[0]), min(2 * factors[0].shape[1], len(factors[0]))
    axes, values, _ = np.linalg.svd(np.hstack(factors), full_matrices=False)
    variance = values**2 / (len(factors) * rows)
    remainder += variance[rank:].sum()
    noise = common + own + remainder
    model = Model.empty(rows, data.unit, noise, spread**2)
    model = model.widened(axes[:, :rank] * np.sqrt(rows), variance[:rank] / data.row_norm**2, 0.0)
    return model.with_spreads((spread * np.array([1, 1 - common / noise])) ** 2), remainder / noise
