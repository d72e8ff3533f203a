"""The distribution of a table's holes given its observed cells, when the rows are Gaussian."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixnorm.arrays import Array
from mixnorm.estimators.completion.cells import Cells

_BATCH_NUMBERS = 1 << 17  # in one batch of small matrices, which then stays in the cache
_CROWD = 20  # equal cells; fewer could be chance
_BATCH_ROWS = 200  # a batch this long is worth ending where the number of holes changes


@dataclass(frozen=True, eq=False)
class Posterior:
    deviations: Array  # the filled table less the Gaussian's mean
    variances: Array  # of each cell; 0 where it is observed
    scatter: Array  # the sum over rows of the covariance of their holes


class Holes:
    """A dense table whose rows are batched by their number of holes."""

    def __init__(self, cells: Cells) -> None:
        table = cells.table()
        self.observed = ~np.isnan(table)
        self.table = np.where(self.observed, table, 0.0)
        self.counts, self.column_counts = cells.row_counts, cells.column_counts
        width = cells.shape[1]
        missing = width - self.counts.astype(int)
        order = np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
        descending = -missing[order]
        self._batches: list[tuple[Array, Array]] = []
        self._padded_width = size = width + int(missing.max(initial=0))
        start = 0
        while start < len(order):
            most = missing[order[start]]
            alike = int(np.searchsorted(descending, -most, side="right")) - start
            length = min(max(alike, _BATCH_ROWS), max(_BATCH_NUMBERS // most**2, 64))
            rows = order[start : start + length]
            columns = np.argsort(self.observed[rows], axis=1, kind="stable")[:, :most]
            # Rows with fewer holes are padded with spare columns, independent of all others.
            slots = np.arange(most)
            columns = np.where(slots < missing[rows, None], columns, width + slots)
            self._batches.append((rows * size + columns.T, np.ascontiguousarray(columns.T)))
            start += length

    @cached_property
    def extremes(self) -> tuple[Array, Array]:
        """Each column's lowest and highest value, and how many cells sit there if a crowd does."""
        lowest = np.where(self.observed, self.table, np.inf).min(0)
        highest = np.where(self.observed, self.table, -np.inf).max(0)
        crowds = np.array(
            [((self.table == end) & self.observed).sum(0) for end in (lowest, highest)]
        )
        return np.array([lowest, highest]), crowds * (crowds >= _CROWD)

    def condition(self, mean: Array, precision: Array) -> Posterior:
        """With P the precision, holes h have covariance C = inv(P_hh) and mean -C P_ho x_o."""
        (height, width), size = self.table.shape, self._padded_width
        padded = np.eye(size)
        padded[:width, :width] = precision
        deviations, variances = np.zeros((height, size)), np.zeros((height, size))
        np.subtract(self.table, mean, out=deviations[:, :width], where=self.observed)
        pulls = deviations[:, :width] @ padded[:width]
        scatter = np.zeros(size * size)
        for places, columns in self._batches:
            pairs = (columns * size)[:, None] + columns
            covariances = _inverses(padded.take(pairs))
            deviations.put(places, -np.einsum("abr,br->ar", covariances, pulls.take(places)))
            variances.put(places, np.einsum("aar->ar", covariances))
            np.add.at(scatter, pairs.ravel(), covariances.ravel())
        square = scatter.reshape(size, size)[:width, :width]
        return Posterior(deviations[:, :width], variances[:, :width], square)


def _inverses(matrices: Array) -> Array:
    """Inverses of the positive definite matrices[:, :, r], as W'W with W = inv(Cholesky factor).

    With the batch on the last axis every step is one vector operation, which at these sizes is
    several times faster than a LAPACK call per matrix.
    """
    roots, inverses = np.zeros_like(matrices), np.empty_like(matrices)
    for k in range(len(matrices)):
        done = roots[:k, :k]
        row = np.einsum("abr,br->ar", done, matrices[k, :k])
        pivot = matrices[k, k] - np.einsum("ar,ar->r", row, row)
        roots[k, k] = np.maximum(pivot, 1e-14 * matrices[k, k]) ** -0.5
        roots[k, :k] = np.einsum("ar,abr->br", row * -roots[k, k], done)
    for k in range(len(matrices)):
        row = np.einsum("ar,abr->br", roots[k:, k], roots[k:, : k + 1])
        inverses[k, : k + 1] = inverses[: k + 1, k] = row
    return inverses
