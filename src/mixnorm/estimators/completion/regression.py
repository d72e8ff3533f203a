"""New columns as ridge regressions on the factors of the fitted rows."""

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.estimators.completion.model import Lines

_PENALTIES = np.geomspace(1e-9, 1e4, 40)  # relative to the mean squared norm of a row's factors


def regress_columns(factors: Array, cells: Cells) -> tuple[Lines, Lines]:
    """The rows and the columns of the estimate. Each column has a penalty of its own."""
    centre = factors.mean(0)
    rank = factors.shape[1]
    penalties = _PENALTIES * (np.sum(factors.var(0)) or 1.0)
    offsets, slopes = np.empty(cells.shape[1]), np.empty((cells.shape[1], rank))
    variances = np.empty((cells.shape[1], rank + 1))
    order, stops = np.argsort(cells.cols, kind="stable"), np.cumsum(cells.column_counts, dtype=int)
    for j, which in enumerate(np.split(order, stops)[:-1]):
        design, values = factors[cells.rows[which]], cells.values[which]
        offsets[j], slopes[j], variances[j] = _ridge(design, values, penalties)
    terms = np.column_stack([np.ones(len(factors)), (factors - centre) ** 2])
    return Lines(np.zeros(len(factors)), factors, terms), Lines(offsets, slopes, variances)


def _ridge(design: Array, values: Array, penalties: Array) -> tuple[float, Array, Array]:
    """Offset, slopes, and the variances of noise and slopes, at the best marginal likelihood.

    The values have mean 0. Along the design's singular vectors their variance is
    noise (1 + s^2 / penalty).
    """
    centre, freedom = design.mean(0), len(values) - 1
    left, singular, right = np.linalg.svd(design - centre, full_matrices=False)
    along = left.T @ values
    inflation = 1 + singular**2 / penalties[:, None]
    noises = (np.sum((values - left @ along) ** 2) + (along**2 / inflation).sum(1)) / freedom
    best = np.argmin(freedom * np.log(noises) + np.log(inflation).sum(1))
    penalty, noise = penalties[best], noises[best]
    slopes = right.T @ (along * singular / (singular**2 + penalty))
    doubt = np.maximum(1 - (1 - 1 / inflation[best]) @ right**2, 0.0) / penalty
    return -float(centre @ slopes), slopes, noise * np.append(1 + 1 / len(values), doubt)
