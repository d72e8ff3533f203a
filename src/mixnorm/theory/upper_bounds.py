"""The upper bounds of Lee, Srinivasa, Junge and Romberg, on ||estimate - M0||_F^2 and its parts.

M0 is d1 x d2 with regulariser N(M0) <= alpha, D = d1 + d2, and n counts all measurements. `sigma`
is in the paper's units: the noise level of the library's measurements times `Model.gain`.

A function named `..._rate` omits an absolute constant that the paper does not give. With
`logs=False` it also omits the logarithmic factors, which no feasible experiment resolves.
"""

from math import log, pi, sqrt

from mixnorm.core.arrays import whole
from mixnorm.theory.arguments import (
    check_counts,
    check_nonnegative,
    check_positive,
    check_probability,
)
from mixnorm.theory.models import Model

__all__ = [
    "completion_rate",
    "dense_rate",
    "error_bound",
    "gamma_rate",
    "least_squares_risk",
    "relative_sketch_rate",
    "sketch_rate",
    "theta_rate",
]


def error_bound(
    *, theta: float, gamma: float, radius: float, n: int, alpha: float, sigma: float, zeta: float
) -> float:
    """Proposition 1.1, which holds with probability 1 - zeta over the noise:

        4 alpha^2 theta + 4 alpha sigma Gamma / n
            + 2 pi alpha sigma sqrt(2 ln(2 / zeta) (theta + radius^2) / n).

    `theta` and `gamma` must be upper bounds. `radius` is `Model.gain`, not the solver's radius.
    """
    check_counts(n=n)
    check_positive(radius=radius, alpha=alpha)
    check_nonnegative(theta=theta, gamma=gamma, sigma=sigma)
    check_probability(zeta)
    tail = 2 * pi * sqrt(2 * log(2 / zeta) * (theta + radius**2) / n)
    return 4 * alpha**2 * theta + alpha * sigma * (4 * gamma / n + tail)


def sketch_rate(
    d1: int, d2: int, per_column: int, rank: float, alpha: float, sigma: float, *, logs: bool = True
) -> float:
    """Theorem 1.2, (16) times d1 d2, with n = per_column * d2:

    alpha^2 d2 max(1, sigma sqrt(ln n) / (alpha sqrt(d2))) sqrt(r D ln^4(D) / n).
    """
    check_counts(d1=d1, d2=d2, per_column=per_column)
    n = per_column * d2
    noise_log, size_log = (log(n), log(d1 + d2) ** 4) if logs else (1, 1)
    return _rate(rank, alpha, sigma, d2, noise_log, (d1 + d2) * size_log / n)


def relative_sketch_rate(
    d1: int, d2: int, per_column: int, rank: float, spikiness: float, snr: float
) -> float:
    """(17) corrected: the rate of Theorem 1.2 divided by ||M0||_F^2,

        mu^2 max(1, sqrt(ln(n) / SNR) / mu) sqrt(r D ln^4(D) / n),

    for the spikiness mu = sqrt(d2) alpha / ||M0||_F and SNR = ||M0||_F^2 / sigma^2 (not in dB).
    """
    check_counts(d1=d1, d2=d2, per_column=per_column)
    check_positive(rank=rank, spikiness=spikiness, snr=snr)
    n = per_column * d2
    noise = max(1, sqrt(log(n) / snr) / spikiness)
    return spikiness**2 * noise * sqrt(rank * (d1 + d2) * log(d1 + d2) ** 4 / n)


def dense_rate(
    d1: int, d2: int, n: int, rank: float, alpha: float, sigma: float, *, logs: bool = True
) -> float:
    """(12): alpha^2 max(1, sigma sqrt(ln D) / alpha) sqrt(r D ln^6(d1 d2) / n).

    The paper claims it for n >= r D ln^6(d1 d2); this evaluates it at any n.
    """
    check_counts(d1=d1, d2=d2, n=n)
    noise_log, size_log = (log(d1 + d2), log(d1 * d2) ** 6) if logs else (1, 1)
    return _rate(rank, alpha, sigma, 1, noise_log, (d1 + d2) * size_log / n)


def completion_rate(
    d1: int, d2: int, n: int, rank: float, alpha: float, sigma: float, *, logs: bool = True
) -> float:
    """alpha^2 d1 d2 max(1, sigma / (alpha sqrt(d1 d2))) sqrt(r D ln^3(D) / n), for entries.

    The paper prints no formula. This is Proposition 1.1 with theta from (42) corrected, and
    Gamma of order sqrt(d1 d2 n r D), the Gaussian complexity of the max-norm ball.
    """
    check_counts(d1=d1, d2=d2, n=n)
    size_log = log(d1 + d2) ** 3 if logs else 1
    return _rate(rank, alpha, sigma, d1 * d2, 1, (d1 + d2) * size_log / n)


def theta_rate(model: Model, d1: int, d2: int, n: int, rank: float, *, logs: bool = True) -> float:
    """Lemmas 6.1 and 6.5, and (54): gain^2 max(x, sqrt(x)), without the terms in zeta.

    x = r D ln^3(D) / n, or r D ln^6(d1 d2) / n for dense measurements.
    """
    x = _dimension(model, d1, d2, rank, logs) / whole("n", n)
    return model.gain((d1, d2)) ** 2 * max(x, sqrt(x))


def gamma_rate(model: Model, d1: int, d2: int, n: int, rank: float, *, logs: bool = True) -> float:
    """Lemma 6.3 corrected, and (58): gain n sqrt(x) for the x of `theta_rate`, without zeta.

    Sketches carry a further sqrt(ln(n + 1)). For entries the paper cites a bound of this order.
    """
    further = log(whole("n", n) + 1) if logs and model.name == "sketch" else 1
    return model.gain((d1, d2)) * sqrt(n * _dimension(model, d1, d2, rank, logs) * further)


def least_squares_risk(d1: int, per_column: int, sigma: float) -> float:
    """The exact risk of least squares on each column of a Gaussian sketch, for any M0 and d2.

    It is sigma^2 d1 / (L - d1 - 1), the mean of an inverse Wishart; infinite for L <= d1 + 1.
    """
    check_counts(d1=d1, per_column=per_column)
    check_nonnegative(sigma=sigma)
    spare = per_column - d1 - 1
    return sigma**2 * d1 / spare if spare > 0 else float("inf")


def _dimension(model: Model, d1: int, d2: int, rank: float, logs: bool) -> float:
    """r D times the logarithms of the paper's entropy estimate for this model."""
    check_counts(d1=d1, d2=d2)
    check_positive(rank=rank)
    size_log = log(d1 * d2) ** 6 if model.name == "dense" else log(d1 + d2) ** 3
    return rank * (d1 + d2) * (size_log if logs else 1)


def _rate(
    rank: float, alpha: float, sigma: float, parts: int, noise_log: float, size_over_n: float
) -> float:
    """The form that the three models share; `parts` is the square of `Model.gain`."""
    check_positive(rank=rank, alpha=alpha)
    check_nonnegative(sigma=sigma)
    noise = max(1, sigma * sqrt(noise_log / parts) / alpha)
    return alpha**2 * parts * noise * sqrt(rank * size_over_n)
