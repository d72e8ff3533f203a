"""Cells so far from all others that they must be slips, such as a lost decimal point.

One of them would set its column's mean and spread, and so spoil every estimate in that column.
"""

from dataclasses import dataclass

import numpy as np

from mixnorm.arrays import Array
from mixnorm.estimators.completion.cells import Cells, chunks
from mixnorm.estimators.completion.units import Units

STRAYS_NOTE = "Cells far from all others were taken for slips and not used"

_BULK = 3.0  # standard deviations from the mean
_STRAY, _UNUSUAL = 5.0, 0.5  # distances beyond the bulk, in widths of the bulk
_LOPSIDED = 0.1  # distance of the bulk's mean from an end, in widths
_LEAST_IN_ROW = 3  # cells; a shorter row cannot contradict one of them
_ROUNDS = 3  # a large stray hides a smaller one
_NAMED_AT_MOST = 5


@dataclass(frozen=True, eq=False)
class Screened:
    kept: Cells
    strays: Cells
    bulk: Array  # (2, columns): the lowest and the highest of the values near the mean

    @classmethod
    def against(cls, cells: Cells, bulk: Array) -> "Screened":
        """A stray is far beyond its column's bulk, in a row where no other cell is even unusual."""
        middle, width = bulk.mean(0), bulk[1] - bulk[0]
        width[width == 0] = np.inf  # the rare values of a nearly constant column are its content

        def beyond(piece: Cells, widths: float) -> Array:
            limits = (0.5 + widths) * width
            return np.flatnonzero(np.abs(piece.values - middle[piece.cols]) > limits[piece.cols])

        found = [chunk.start + beyond(cells[chunk], _UNUSUAL) for chunk in chunks(len(cells))]
        places = np.concatenate([np.empty(0, int), *found])
        unusual = cells[places]
        alone = (unusual.row_counts == 1) & (cells.row_counts >= _LEAST_IN_ROW)
        far = places[beyond(unusual, _STRAY)]
        strays = far[alone[cells.rows[far]]]
        keep = np.ones(len(cells), dtype=bool)
        keep[strays] = False
        return cls(cells[keep] if len(strays) else cells, cells[strays], bulk)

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
    kept, units = observed, Units.infer(observed)
    for _ in range(_ROUNDS):
        screened = Screened.against(observed, _bulk(kept, units))
        if len(screened.kept) == len(kept):
            break
        kept = screened.kept
        if np.any(screened.strays.column_counts > np.maximum(kept.column_counts, 1)):
            # Most of a column far from the common scale is no slip: it has units of its own.
            units = Units.separate(observed, units.overall)
            return Screened(observed, observed[:0], _bulk(observed, units)), units
        units = Units.infer(kept)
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
    margin = lopsided * _STRAY * width
    return np.array([lowest - margin, highest + margin])
