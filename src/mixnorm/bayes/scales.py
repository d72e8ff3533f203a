"""Each column's own scales of signal and noise, and the laws that they follow."""

from typing import NamedTuple

import numpy as np
from scipy.special import wrightomega

from mixnorm.bayes.model import NOISE, SIGNAL, FactorModel
from mixnorm.bayes.tails import outlier_probability, robust_weights
from mixnorm.core.arrays import Array

UNLIKE = 0.01  # the prior probability that a column's scale lies in the heavy tail
SPREADS = 1e-3, 100.0  # least and most
TINY = 1e-300


class Scales(NamedTuple):
    """Each is (b, 2): signal, then noise."""

    logs: Array  # log s_j and log t_j
    surprise: Array  # the logs, less what their laws expect
    weight: Array  # 1 in the bulk of the law, and less in its tail
    score: Array  # the gradient of the column's evidence in the law's centre
    precision: Array  # with which the column measures that centre, in the bulk
    log_prior: Array  # (b,), with the volume of the posterior


def estimate_scales(
    squares: Array, freedom: Array, information: Array, model: FactorModel
) -> Scales:
    """The modes, from sums of `squares` at scale 1 that have these degrees of `freedom`."""
    squares, freedom, information = (model.order / 2 * a for a in (squares, freedom, information))
    own = np.log((squares + TINY) / (freedom + TINY))
    logs, surprise, weight, score, precision = np.empty((5, *squares.shape))
    log_prior, expected = np.zeros(len(squares)), model.centres[SIGNAL]
    for side in (SIGNAL, NOISE):
        known, spread = information[:, side] + TINY, model.spreads[side]
        precision[:, side] = known / (1 + spread * known)
        excess = np.maximum(own[:, side] - expected, 0.0) ** 2 * precision[:, side]
        weight[:, side] = robust_weights(excess, outlier_probability(excess, UNLIKE))
        spread = (spread + (1 - weight[:, side]) / known) / weight[:, side]
        # argmin_t  freedom t + squares exp(-t) + (t - expected)^2 / (2 spread), by Lambert's W.
        start = expected - spread * freedom[:, side]
        logs[:, side] = start + wrightomega(np.log(spread * squares[:, side] + TINY) - start)
        surprise[:, side] = logs[:, side] - expected
        score[:, side] = surprise[:, side] / spread
        log_prior -= (surprise[:, side] ** 2 / spread + np.log1p(spread * known)) / 2
        log_prior += np.log(UNLIKE) * (1 - weight[:, side])
        expected = model.centres[NOISE] + model.slope * surprise[:, SIGNAL]
    return Scales(logs, surprise, weight, score, precision, log_prior)


def scale_sums(scales: Scales, membership: Array) -> Array:
    """What `update_laws` needs of the columns of one class, for the signal and for the noise."""
    score, precision, weight = scales.score, scales.precision, scales.weight
    signal = scales.surprise[:, [SIGNAL]]
    terms = (
        np.ones_like(score), score, score**2 / weight - precision, precision**2,
        score * signal, weight * precision * signal**2,
    )  # fmt: skip
    return membership @ np.array(terms)


def update_laws(model: FactorModel, sums: Array) -> tuple[Array, Array, float]:
    """(centres, spreads, slope) by Fisher scoring, from the `scale_sums` of all columns."""
    count, score, spread_score, information, slope_score, leverage = sums
    drift = model.spreads * score / count
    spreads = model.spreads + (spread_score - score**2 / count) / (information + TINY)
    spreads = np.clip(spreads, model.spreads / 10, model.spreads * 10)
    # The prior N(0, 1) keeps the slope at rest while the columns are all of one size.
    pull = slope_score[NOISE] - score[NOISE] * drift[SIGNAL] - model.slope
    slope = model.slope + pull / (leverage[NOISE] + 1)
    drift[NOISE] += model.slope * drift[SIGNAL]
    return model.centres + drift, np.clip(spreads, *SPREADS), float(np.clip(slope, 0.0, 1.0))
