"""Cells beyond anything that their column's margin allows.

If most of the row is out of the ordinary too, the row is of another size, as a row of totals is.
Otherwise the cell is a gross error, such as a lost decimal point, and is treated as a hole. Nearer
outliers need no rule: the experts' heavy tails widen the intervals of their rows.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mixnorm.bayes.mean_field.cells import Cells
from mixnorm.core.arrays import Array
from mixnorm.tables.margins import FEWEST_TO_TRIM, Margins, central_quantiles
from mixnorm.tables.notes import GIANT, GROSS, Note

_FAR = 2.0  # widths of the central range, beyond it: ten standard deviations of a Gaussian


@dataclass(frozen=True, eq=False)
class Screen:
    fences: Array  # (5, columns): far below, the central range's ends around its median, far above

    @classmethod
    def fit(cls, table: Array) -> Self:
        # A repeated extreme may be a code such as -99, so it cannot vouch for itself.
        for end in (np.fmin.reduce(table), np.fmax.reduce(table)):
            pile, seen = table == end, np.sum(~np.isnan(table), axis=0)
            size = pile.sum(0)
            doubted = (size > 1) & (end != 0) & (seen - size >= np.maximum(size, FEWEST_TO_TRIM))
            table = np.where(pile & doubted, np.nan, table)
        margins = Margins.fit(table)
        low, middle, high = central_quantiles(table)[[0, 12, -1]]
        ends = margins.latent(np.array([low, high]))
        counts = np.sum(~np.isnan(table), axis=0)
        # The central range of a few cells is narrow by chance.
        reach = _FAR * (ends[1] - ends[0]) * (1 + (2 * FEWEST_TO_TRIM / np.maximum(counts, 1)) ** 2)
        unbounded = replace(margins, low=low - np.inf, high=high + np.inf)
        far = unbounded.values(ends + np.outer([-1, 1], reach))
        with np.errstate(all="ignore"):  # amounts may be skewed, though too few to show it
            far[1] = np.where(low > 0, np.fmax(far[1], high * (high / low) ** _FAR), far[1])
        # The rare values of a nearly constant column are its content.
        judged = (high > low) & (counts >= FEWEST_TO_TRIM)
        far = np.where(judged, far, [[-np.inf], [np.inf]])
        return cls(np.array([far[0], low, middle, high, far[1]]))

    def judge(self, cells: Cells) -> tuple[Cells, Array]:
        """The gross errors, and each row's size: 0 for an ordinary row."""
        far = self.beyond(cells, 0)
        sizes, suspect = np.zeros(cells.shape[0]), cells[far].row_counts > 0
        if suspect.any():
            rest = cells[suspect[cells.rows]]
            giant = 2 * rest[self.beyond(rest, 1)].row_counts > np.maximum(rest.row_counts, 2)
            giant |= suspect & (rest.row_counts < 3)  # too short to contradict one of its cells
            typical = self.fences[2, rest.cols]
            with np.errstate(all="ignore"):
                logs = np.log(rest.values / typical)
                size = np.exp(np.bincount(rest.rows, logs, len(sizes)) / rest.row_counts)
            # Cells of the wrong sign, such as codes of -999, make no multiple of an ordinary row.
            signed = (self.fences[1] < 0) & (self.fences[3] > 0)
            giant &= rest[np.isnan(logs) & ~signed[rest.cols]].row_counts == 0
            sizes[giant] = np.where(np.isfinite(size) & (size > 0), size, 1.0)[giant]
        return cells[far & (sizes == 0)[cells.rows]], sizes

    def judge_table(self, table: Array) -> tuple[Cells, Array]:
        suspects = np.flatnonzero(((table < self.fences[0]) | (table > self.fences[4])).any(axis=1))
        rows, cols = np.nonzero(~np.isnan(table[suspects]))
        rows = suspects[rows]
        return self.judge(Cells(rows, cols, table[rows, cols], (len(table), table.shape[1])))

    def beyond(self, cells: Cells, fence: int) -> Array:
        low, high = self.fences[fence], self.fences[-1 - fence]
        if (low == low[0]).all() and (high == high[0]).all():
            return np.asarray((cells.values < low[0]) | (cells.values > high[0]))
        return np.asarray((cells.values < low[cells.cols]) | (cells.values > high[cells.cols]))


def remarks(gross: Cells, sizes: Array) -> tuple[Note, ...]:
    slips = Note.about(GROSS, zip(gross.rows, gross.cols, strict=True), gross.values)
    giants = Note.about(GIANT, rows=np.flatnonzero(sizes))
    return tuple(note for note in (slips, giants) if note.cells or note.rows)
