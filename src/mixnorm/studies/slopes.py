"""Power laws fitted to trials, with confidence intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


@dataclass(frozen=True)
class Slope:
    """y = constant * x^value, with the exponent's confidence interval [low, high]."""

    value: float
    low: float
    high: float
    constant: float

    def __str__(self) -> str:
        return f"{self.value:.2f} [{self.low:.2f}, {self.high:.2f}]"


def fit_slope(x: ArrayLike, y: ArrayLike, confidence: float = 0.95) -> Slope:
    """Least squares of log y on log x, one point per independent trial.

    The spread of trials changes with x, so the interval uses the HC3 sandwich variance
    sum_i (w_i e_i / (1 - h_i))^2, for slope weights w, residuals e and leverages h.
    """
    points = np.array([x, y], dtype=float)
    if not (np.isfinite(points) & (points > 0)).all():
        raise ValueError("A log-log slope needs positive, finite x and y.")
    log_x, log_y = np.log(points)
    if log_x.size < 3 or np.ptp(log_x) == 0:
        raise ValueError("A slope with an interval needs three points, at two or more values of x.")
    centred = log_x - log_x.mean()
    weights = centred / (centred @ centred)
    slope = float(weights @ log_y)
    residuals = log_y - log_y.mean() - slope * centred
    leverages = 1 / log_x.size + weights * centred
    error = np.linalg.norm(weights * residuals / (1 - leverages))
    margin = float(stdtrit(log_x.size - 2, (1 + confidence) / 2) * error)
    constant = float(np.exp(log_y.mean() - slope * log_x.mean()))
    return Slope(slope, slope - margin, slope + margin, constant)
