"""The distribution of a table's holes given its observed cells, when the rows are Gaussian."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.estimators.completion.conditioning import condition_batch
from mixnorm.kernels import choose

_BATCH_NUMBERS = 1 << 17  # in one batch of small matrices, which then stays in the cache
_PAIRS_PER_COLUMN = 10_000  # pairs of holes that count as one column when `choose` weighs the work
_CROWD = 20  # equal cells; fewer could be chance
_ENOUGH_ROWS = 10  # on which to base a correlation
_BATCH_ROWS = 200  # a batch this long is worth ending where the number of holes changes


@dataclass(frozen=True, eq=False)
class Posterior:
    deviations: Array  # the filled table less the Gaussian's mean
    variances: Array  # of each cell; 0 where it is observed
    distances: Array  # per row: the squared Mahalanobis distance of its observed cells
    scatter: Array  # the sum over rows of the covariance of their holes


class Holes:
    """A dense table whose rows are batched by their number of holes."""

    def __init__(self, cells: Cells) -> None:
        self.table = cells.table()
        self.observed = ~np.isnan(self.table)
        self.places = np.flatnonzero(~self.observed)  # of the holes, in the flattened table
        self.table.put(self.places, 0.0)
        self.counts, self.column_counts = cells.row_counts, cells.column_counts
        width = cells.shape[1]
        missing = width - self.counts.astype(int)
        order = np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
        descending = -missing[order]
        self._batches: list[tuple[Array, Array]] = []
        self._padded_width = width + int(missing.max(initial=0))
        self._work = float(np.sum(missing**2)) / _PAIRS_PER_COLUMN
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
            self._batches.append((rows, np.ascontiguousarray(columns.T, np.uint16)))
            start += length

    @cached_property
    def extremes(self) -> tuple[Array, Array]:
        """Each column's lowest and highest value, and how many cells sit there if a crowd does."""
        table = self.table.copy()
        table.put(self.places, np.nan)
        ends = np.array([np.fmin.reduce(table), np.fmax.reduce(table)])
        crowds = np.count_nonzero(table == ends[:, None], axis=1)
        return ends, crowds * (crowds >= _CROWD)

    @cached_property
    def trust(self) -> Array:
        """Factors that damp the covariances of a column that is constant but for a few cells."""
        crowd = self.extremes[1].max(0)
        others = np.minimum((self.column_counts - crowd) / _ENOUGH_ROWS, 1)
        per_column = np.where(crowd > 0, others, 1)
        trust = np.outer(per_column, per_column)
        np.fill_diagonal(trust, 1.0)
        return trust

    def condition(self, mean: Array, precision: Array) -> Posterior:
        width = len(mean)
        padded = np.eye(self._padded_width)
        padded[:width, :width] = precision
        deviations = self.table - mean
        deviations *= self.observed
        pulls, variances = deviations @ precision, np.zeros_like(self.table)
        scatter = np.zeros_like(padded)
        run = choose(condition_batch, self._work)
        for rows, columns in self._batches:
            run(rows, columns, padded, pulls, (deviations, variances, scatter))
        distances = np.einsum("ij,ij->i", deviations, pulls)  # x'Px, as (Px)_h = 0 once filled
        square = (scatter + scatter.T)[:width, :width] / 2
        return Posterior(deviations, variances, distances, square)
