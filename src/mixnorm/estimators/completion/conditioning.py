"""The Gaussian conditional of the holes in a batch of rows, for NumPy and for Numba.

With P the precision, holes h have covariance C = inv(P_hh) and mean -C (P x)_h, where x is 0 in the
holes. C is formed as W'W with W = inv(Cholesky factor), so it stays positive definite. The batch is
the last axis: every step is then one vector operation, which at these sizes is several times faster
than a LAPACK call per matrix.
"""

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.kernels import primitive

_LEAST_PIVOT = 1e-14  # of the diagonal entry
_LANES = 32  # rows whose matrices fit into the fastest cache together


def _condition_batch_loops(
    rows: Array, columns: Array, precision: Array, pulls: Array, out: tuple[Array, Array, Array]
) -> None:
    means, variances, scatter = out
    most, width = len(columns), pulls.shape[1]
    roots, row = np.zeros((most, most, _LANES)), np.zeros((most, _LANES))
    line, total = np.ones((most, _LANES)), np.zeros(_LANES)
    for start in range(0, len(rows), _LANES):
        lanes = min(_LANES, len(rows) - start)
        holes = np.count_nonzero(columns[:, start] < width)  # no later row has more
        here = columns[:holes, start : start + lanes].copy()
        for k in range(holes):
            for b in range(k + 1):
                for r in range(lanes):
                    line[b, r] = precision[here[k, r], here[b, r]]
            for r in range(lanes):
                total[r] = line[k, r]
            for a in range(k):
                for r in range(lanes):
                    row[a, r] = 0.0
                for b in range(a + 1):
                    for r in range(lanes):
                        row[a, r] += roots[a, b, r] * line[b, r]
                for r in range(lanes):
                    total[r] -= row[a, r] ** 2
            for r in range(lanes):
                roots[k, k, r] = 1 / np.sqrt(max(total[r], _LEAST_PIVOT * line[k, r]))
            for b in range(k):
                total[:] = 0.0
                for a in range(b, k):
                    for r in range(lanes):
                        total[r] -= row[a, r] * roots[a, b, r]
                for r in range(lanes):
                    roots[k, b, r] = total[r] * roots[k, k, r]
        for a in range(holes):
            for r in range(lanes):
                line[a, r] = pulls[rows[start + r], min(here[a, r], width - 1)]
                row[a, r] = 0.0
        for a in range(holes):
            for b in range(a + 1):
                total[:] = 0.0
                for k in range(a, holes):
                    for r in range(lanes):
                        total[r] += roots[k, a, r] * roots[k, b, r]
                share = 0.5 if a == b else 1.0
                for r in range(lanes):
                    row[a, r] -= share * total[r] * line[b, r]
                for r in range(lanes):
                    row[b, r] -= share * total[r] * line[a, r]
                for r in range(lanes):
                    scatter[here[a, r], here[b, r]] += 2 * share * total[r]
            for r in range(lanes):
                if here[a, r] < width:
                    variances[rows[start + r], here[a, r]] = total[r]
        for a in range(holes):
            for r in range(lanes):
                if here[a, r] < width:
                    means[rows[start + r], here[a, r]] = row[a, r]


@primitive(_condition_batch_loops)
def condition_batch(
    rows: Array, columns: Array, precision: Array, pulls: Array, out: tuple[Array, Array, Array]
) -> None:
    """Write the means and variances of the holes at (rows[r], columns[:, r]), and add up their C.

    Rows come in falling order of their number of holes. Columns past the table's width are padding,
    in which `precision` is the identity. Only the symmetric part of the sum of C is meaningful.
    """
    means, variances, scatter = out
    width = pulls.shape[1]
    wide = columns.astype(np.intp)
    pairs = (wide * len(precision))[:, None] + wide
    covariances = _inverses(precision.take(pairs))
    places, real = rows * width + np.minimum(wide, width - 1), wide < width
    means.put(places[real], -np.einsum("abr,br->ar", covariances, pulls.take(places))[real])
    variances.put(places[real], np.einsum("aar->ar", covariances)[real])
    np.add.at(scatter.ravel(), pairs.ravel(), covariances.ravel())


def _inverses(matrices: Array) -> Array:
    roots, inverses = np.zeros_like(matrices), np.empty_like(matrices)
    for k in range(len(matrices)):
        done = roots[:k, :k]
        row = np.einsum("abr,br->ar", done, matrices[k, :k])
        pivot = matrices[k, k] - np.einsum("ar,ar->r", row, row)
        roots[k, k] = np.maximum(pivot, _LEAST_PIVOT * matrices[k, k]) ** -0.5
        roots[k, :k] = np.einsum("ar,abr->br", row * -roots[k, k], done)
    for k in range(len(matrices)):
        row = np.einsum("ar,abr->br", roots[k:, k], roots[k:, : k + 1])
        inverses[k, : k + 1] = inverses[: k + 1, k] = row
    return inverses
