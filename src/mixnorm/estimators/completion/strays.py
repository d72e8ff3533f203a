"""Cells so far from all others that they must be slips, such as a lost decimal point.

One of them would set its column's mean and spread, and so spoil every estimate in that column.
Where several cells of a row are far out, as in a row of totals, they vouch for each other. Such a
giant row is kept out of the fit for the same reason, but is then filled from all of its cells.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells, chunks
from mixnorm.estimators.completion.units import DENSE, Units

STRAYS_NOTE = "Cells far from all others were taken for slips and not used"

_BULK = 3.0  # standard deviations from the mean
_FAR = 5.0  # widths of the bulk, from its middle
_LOPSIDED = 0.1  # distance of the bulk's mean from an end, in widths
_LEAST_IN_ROW = 3  # cells; a shorter row cannot contradict one of them
_MOST_GIANTS = 0.1  # share of the rows
_ROUNDS = 3  # a large stray hides a smaller one
_NAMED_AT_MOST = 5


@dataclass(frozen=True, eq=False)
class Screened:
    kept: Cells
    strays: Cells
    giant: Array  # a flag per row
    bulk: Array  # (2, columns): the lowest and the highest of the values near the mean

    @classmethod
    def against(cls, cells: Cells, bulk: Array) -> "Screened":
        """A stray is far beyond its column's bulk, and far beyond the rest of its row too."""
        middle, width = bulk.mean(0), bulk[1] - bulk[0]
        width[width == 0] = np.inf  # the rare values of a nearly constant column are its content

        def distances(piece: Cells) -> Array:
            return np.asarray(np.abs(piece.values - middle[piece.cols]) / width[piece.cols])

        found = [c.start + np.flatnonzero(distances(cells[c]) > 1) for c in chunks(len(cells))]
        places = np.concatenate([np.empty(0, int), *found])
        unusual = cells[places]
        own = distances(unusual)
        others = np.bincount(unusual.rows, own)[unusual.rows] - own
        far = own > _FAR
        lone = far & (own > _FAR * others) & (cells.row_counts[unusual.rows] >= _LEAST_IN_ROW)
        strays, giant = places[lone], unusual[far & ~lone].row_counts > 0
        giant &= np.count_nonzero(giant) <= _MOST_GIANTS * len(giant)
        keep = np.ones(len(cells), dtype=bool)
        keep[strays] = False
        return cls(cells[keep] if len(strays) else cells, cells[strays], giant, bulk)

    @cached_property
    def fitted(self) -> Cells:
        """The cells that the model learns from."""
        return self.kept[~self.giant[self.kept.rows]] if self.giant.any() else self.kept

    @property
    def notes(self) -> tuple[str, ...]:
        if not len(self.strays):
            return ()
        first = self.strays[:_NAMED_AT_MOST]
        named = "; ".join(
            map("{:g} in row {}, column {}".format, first.values, first.rows, first.cols)
        )
        return (f"{STRAYS_NOTE}: {len(self.strays)}, such as {named} (counted from 0).",)


def screen(observed: Cells) -> tuple[Screened, Units]:
    """The strays of a table, and the units of the other cells."""
    units = Units.infer(observed)
    if units.shared or observed.density < DENSE:
        # A slip among ratings makes its column look as if it had units of its own.
        screened, common = _screen_on_scale(observed, Units.common(observed, units.overall))
        # Most of a column far from the common scale is no slip: it does have its own units.
        fitted = screened.fitted
        lost = observed.column_counts > np.maximum(
            2 * fitted.column_counts, fitted.column_counts + 1
        )
        if not lost.any() and (Units.infer(fitted) if fitted is not observed else units).shared:
            return screened, common
        units = Units.separate(observed, units.overall)
    return _screen_on_scale(observed, units)


def _screen_on_scale(observed: Cells, units: Units) -> tuple[Screened, Units]:
    kept = observed
    for _ in range(_ROUNDS):
        screened = Screened.against(observed, _bulk(kept, units))
        if len(screened.fitted) == len(kept):
            break
        kept = screened.fitted
        units = Units.infer(kept, shared=units.shared)
    return screened, units


def _bulk(cells: Cells, units: Units) -> Array:
    lowest, highest = np.full((2, cells.shape[1]), [[np.inf], [-np.inf]])
    sums, counts = np.zeros((2, cells.shape[1]))
    for chunk in chunks(len(cells)):
        cols, values = cells.cols[chunk], cells.values[chunk]
        near = np.abs(values - units.offset[cols]) <= _BULK * units.scale[cols]
        cols, values = cols[near], values[near]
        np.minimum.at(lowest, cols, values)
        np.maximum.at(highest, cols, values)
        np.add.at(sums, cols, values)
        np.add.at(counts, cols, 1.0)
    if units.shared:
        lowest[:], highest[:] = lowest.min(), highest.max()
        sums[:], counts[:] = sums.sum(), counts.sum()
    lowest, highest = np.where(counts > 0, [lowest, highest], 0.0)
    # Counts and incomes crowd at one end of their range, and a long tail is in their nature.
    width, means = highest - lowest, sums / np.maximum(counts, 1)
    lopsided = np.minimum(means - lowest, highest - means) < _LOPSIDED * width
    margin = lopsided * _FAR * width
    return np.array([lowest - margin, highest + margin])
