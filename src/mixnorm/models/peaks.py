"""Rows that are far out and are the signal, as the narrow peaks of spectra are.

Column by column they look like totals, rows in another unit or rows of codes. But a peak is a run
of rows that rises and falls, and keeps its direction while it does. A total has the direction of
the typical row, and codes repeat exactly.

So three kinds of peak are not recognised, and are treated as any other far row: a peak of one row,
one whose top is the first or last row, and one that is a multiple of the typical row.

A row's size is its median distance from the columns' medians. Each column is measured in its own
length about its median, which its peaks dominate, so that peaks are of one size in every column.

| Constant | Reason |
| --- | --- |
| RAISED | A row of a peak is so many times the typical size. Its top is `FAR_APART` times it. |
| SHORT | So few rows cannot show a rise and fall, and so few columns cannot show a direction. |
| CHANCE | Unrelated rows of c cells lie within an angle t with a chance of about (sin t)^(c - 1). |
| SLIGHT | A row under this share of the largest holds none of the error that matters. |
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.models.contamination import Contamination
from mixnorm.models.expert import FREEDOM
from mixnorm.models.margins import FAR_APART, Margins, quantiles

RAISED, SHORT, CHANCE, SLIGHT = 4.0, 3, 0.01, 1e-3


class Peaks(NamedTuple):
    rows: float  # the table's effective height: so many equal rows would share its energy as evenly
    middle: Array  # each column's median
    reach: Array  # how far from it the column's raised rows go
    on_nothing: bool  # whether the typical row is under SLIGHT squared of the largest

    def admitted_by(self, law: Contamination) -> Contamination:
        """The law under which a cell is gross only if it is far beyond the peaks.

        It does not compare a cell with the rest of its row, since a peak may be in one column only.
        """
        margins = Margins.straight(self.middle, np.where(self.reach > 0, self.reach, 1.0))
        return replace(law, margins=margins, freedom=FREEDOM * (self.reach > 0), cellwise=())


def find_peaks(table: Array) -> Peaks | None:
    """If peaks hold most of the energy of the rows that are far out. No column may be empty."""
    middle = _medians(table)
    unit = np.hypot.reduce(np.nan_to_num(table - middle))
    if np.count_nonzero(unit) <= SHORT:
        return None
    varied, unit = unit > 0, unit[unit > 0]
    centred = (table - middle)[:, varied] / unit
    sizes = np.nan_to_num(_medians(np.abs(centred).T))
    typical = np.median(sizes[~np.isnan(centred).all(axis=1)])
    if not sizes.max() > FAR_APART * typical:
        return None
    raised = sizes > max(RAISED * typical, SLIGHT * sizes.max())
    from_typical = _squared_sines(table[:, varied] / unit, middle[varied] / unit)
    is_total = from_typical < np.median(from_typical[~raised]) / 4  # at half the usual angle
    rows = np.zeros(len(table), bool)
    for start, stop in np.flatnonzero(np.diff(raised, prepend=False, append=False)).reshape(-1, 2):
        top = start + sizes[start:stop].argmax()
        has_flanks = stop - start <= SHORT or 2 * sizes[[start, stop - 1]].max() < sizes[top]
        if has_flanks and 0 < top < len(table) - 1 and not is_total[top]:
            beside = [row for row in (top - 1, top + 1) if raised[row]]
            rows[start:stop] = _keeps_direction(centred[top], centred[beside])
    if 2 * np.sum(sizes[rows] ** 2) <= np.sum(sizes[raised] ** 2):
        return None
    reach = np.nan_to_num(np.fmax.reduce(np.abs(table[raised] - middle)))
    shares = sizes**2 / np.sum(sizes**2)
    return Peaks(1 / np.sum(shares**2), middle, reach, bool(typical < SLIGHT**2 * sizes.max()))


def _keeps_direction(top: Array, beside: Array) -> bool:
    """Whether one of these rows is more nearly parallel to the top than chance, and no copy."""
    shared = np.count_nonzero(~np.isnan(beside - top), axis=1)
    chances = _squared_sines(beside, top) ** (np.maximum(shared - 1, 0) / 2)
    return bool(np.any((chances < CHANCE) & (2 * np.sum(beside == top, axis=1) < shared)))


def _squared_sines(rows: Array, other: Array) -> Array:
    """Of the angle between each row and the other, on the cells that they share."""
    a, b = np.nan_to_num([rows + 0 * other, other + 0 * rows])  # 0 * NaN copies a hole across
    squares = np.vecdot(a, b) ** 2 / (np.vecdot(a, a) * np.vecdot(b, b) + 1e-300)
    return np.asarray(np.maximum(1 - squares, 0.0))


def _medians(table: Array) -> Array:
    counts = np.count_nonzero(~np.isnan(table), axis=0)
    return np.asarray(quantiles(np.sort(table, axis=0), counts, np.full((1, 1), 0.5))[0])
