"""From the user's table to standardised cells without empty rows or columns."""

from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import LARGE, Cells, chunks, column_moments

DENSE = 0.2
"""In a table at least this full, every column is taken to have units of its own."""

MOST_VARIABLES = 256
"""Up to this many well-filled columns are taken for variables, however sparse the table is."""

_MANY_CELLS = 50
_WELL_OBSERVED = 10  # cells from which a column's mean and spread say something about its units
_FAR_APART = 15.0  # a ratio that the columns of one rating scale do not reach
_MINUTE = 0.01  # of the typical spread; even a nearly unanimous column of ratings has more
_VAST = 1000.0
_NEVER = 1e-10  # a probability
_MOST_LEVELS = 32  # distinct values in what looks like a rating scale


@dataclass(frozen=True, eq=False)
class Units:
    """Cell (i, j) is offset[j] + scale[j] z, and the models see z.

    With `shared` units (ratings) all columns have one offset and one scale. Otherwise each is
    standardised by itself, and constant columns are not modelled.
    """

    shared: bool
    offset: Array
    scale: Array
    modelled: Array  # a flag per column
    overall: tuple[float, float]  # the mean and the spread of all values

    @classmethod
    def infer(cls, cells: Cells, shared: bool | None = None) -> "Units":
        counts = cells.column_counts
        means, spreads = column_moments(cells)
        mean = float((counts / len(cells)) @ means)
        within_and_between = np.hypot(spreads, means - mean) * np.sqrt(counts / len(cells))
        overall = mean, float(np.hypot.reduce(within_and_between))
        if overall[1] > 0 and (_look_alike(cells, means, spreads) if shared is None else shared):
            return cls.common(cells, overall)
        return cls.separate(cells, overall, (means, spreads))

    @classmethod
    def common(cls, cells: Cells, overall: tuple[float, float]) -> "Units":
        offset, scale = (np.full(cells.shape[1], value) for value in overall)
        return cls(True, offset, scale, cells.column_counts > 0, overall)

    @classmethod
    def separate(
        cls, cells: Cells, overall: tuple[float, float], moments: tuple[Array, Array] | None = None
    ) -> "Units":
        counts = cells.column_counts
        means, spreads = moments or column_moments(cells)
        # One cell says nothing of its column's spread, so the whole table's stands in.
        offset = np.where(counts > 0, means, overall[0])
        return cls(False, offset, np.where(counts > 1, spreads, overall[1]), spreads > 0, overall)

    def standardise(self, cells: Cells, kept_rows: Array) -> Cells:
        """A copy of the cells in the flagged rows and the modelled columns, renumbered."""
        if not (kept_rows[cells.row_counts > 0].all() and self._covers(cells)):
            cells = cells[kept_rows[cells.rows] & self.modelled[cells.cols]]
        row_number, column_number = (
            (np.cumsum(kept) - 1).astype(np.uint32) for kept in (kept_rows, self.modelled)
        )
        values = np.empty(len(cells), np.float32 if len(cells) > LARGE else np.float64)
        for chunk in chunks(len(cells)):
            cols = cells.cols[chunk]
            values[chunk] = (cells.values[chunk] - self.offset[cols]) / self.scale[cols]
        shape = int(kept_rows.sum()), int(self.modelled.sum())
        return Cells(row_number[cells.rows], column_number[cells.cols], values, shape)

    def informative_rows(self, cells: Cells) -> Array:
        """A flag per row: whether it has a cell in a modelled column."""
        if self._covers(cells):
            return cells.row_counts > 0
        return cells[self.modelled[cells.cols]].row_counts > 0

    def _covers(self, cells: Cells) -> bool:
        return bool(self.modelled[cells.column_counts > 0].all())


def rating_scale(values: Array) -> tuple[float, float] | None:
    """The range of the values, if they repeat a few levels as ratings do."""
    sample = values[:: max(len(values) // 5000, 1)]
    if len(np.unique(sample)) > min(_MOST_LEVELS, len(sample) / 10):
        return None
    return float(values.min()), float(values.max())


def _look_alike(cells: Cells, means: Array, spreads: Array) -> bool:
    """Whether this is a sparse table in which no column is evidently in other units."""
    counts = cells.column_counts
    rows, cols = np.count_nonzero(cells.row_counts), np.count_nonzero(counts)
    if len(cells) >= DENSE * rows * cols:
        return False
    if cols <= MOST_VARIABLES and np.median(counts[counts > 0]) >= _MANY_CELLS:
        return False
    varying = spreads > 0
    if varying.any() and _has_odd_spread(spreads[varying], counts[varying]):
        return False
    telling = varying & (counts >= _WELL_OBSERVED)
    if not telling.any():
        # No single column can be judged, but together they can show that their levels differ.
        if np.count_nonzero(varying) < _WELL_OBSERVED:
            return True
        return bool(_median_distance(means[varying]) < _FAR_APART * np.median(spreads[varying]))
    means, spreads = means[telling], spreads[telling]
    typical = np.median(spreads)
    reach = max(spreads.max(), np.abs(means - np.median(means)).max())
    # Among many columns of ratings, a few are nearly unanimous by chance.
    narrow = np.quantile(spreads, 0.005, method="lower")
    return bool(reach < _FAR_APART * typical and typical < _FAR_APART * narrow)


def _has_odd_spread(spreads: Array, counts: Array) -> bool:
    """Whether a column's spread is beyond chance. n cells give a ratio t < 1 odds of t^(n - 1)."""
    ratios, by_chance = spreads / np.median(spreads), _NEVER ** (1 / (counts - 1))
    return bool(np.any(ratios < np.minimum(by_chance, _MINUTE)) or ratios.max() > _VAST)


def _median_distance(values: Array) -> float:
    return float(np.median(np.abs(values - np.median(values))))
