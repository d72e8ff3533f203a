"""The observed cells in the compact form that the models work on, and their hold-out splits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixnorm.arrays import Array
from mixnorm.measurements import Entries

LARGE = 200_000
"""Beyond this many cells, values are kept in single precision and are left unsorted."""

_ENOUGH_HELD = 300  # folds are added until this many cells are scored
_MOST_HELD = 50_000
_CHUNK = 1 << 18


@dataclass(frozen=True, eq=False)
class Cells:
    """values[t] is at (rows[t], cols[t]), and no position is repeated."""

    rows: Array
    cols: Array
    values: Array
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, keep: slice | Array) -> "Cells":
        return Cells(self.rows[keep], self.cols[keep], self.values[keep], self.shape)

    @cached_property
    def transposed(self) -> "Cells":
        return Cells(self.cols, self.rows, self.values, (self.shape[1], self.shape[0]))

    @cached_property
    def row_counts(self) -> Array:
        counts = np.zeros(self.shape[0])
        for chunk in chunks(len(self)):
            np.add.at(counts, self.rows[chunk], 1.0)
        return counts

    @property
    def column_counts(self) -> Array:
        return self.transposed.row_counts

    @property
    def density(self) -> float:
        return len(self) / max(self.shape[0] * self.shape[1], 1)

    def table(self) -> Array:
        """The dense array, with NaN in the holes."""
        table = np.full(self.shape, np.nan)
        table[self.rows, self.cols] = self.values
        return table


def chunks(count: int) -> list[slice]:
    """Pieces of range(count) small enough for their temporaries not to matter."""
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


def distinct_cells(data: Entries) -> Cells:
    """The entries, with each repeated position replaced by the mean of its values."""
    if data.count > LARGE and not _has_repeats(data):
        return Cells(data.rows, data.cols, data.values, data.shape)
    # Sorting also makes the result independent of the order of the entries.
    positions, which, counts = np.unique(
        data.rows * data.shape[1] + data.cols, return_inverse=True, return_counts=True
    )
    rows, cols = np.divmod(positions, data.shape[1])
    return Cells(rows, cols, np.bincount(which, data.values, len(counts)) / counts, data.shape)


def _has_repeats(data: Entries) -> bool:
    positions = data.rows * data.shape[1]
    positions += data.cols
    positions.sort()
    return bool((positions[1:] == positions[:-1]).any())


@dataclass(frozen=True, eq=False)
class Fold:
    train: Cells
    held: Cells

    def centred(self) -> "Fold":
        """Both parts less the training part's column means.

        Centred on all its cells, a short column would betray a held-out cell: it is minus the sum
        of the others.
        """
        train = self.train
        sums = np.bincount(train.cols, train.values, train.shape[1])
        means = (sums / np.maximum(train.column_counts, 1)).astype(train.values.dtype)
        parts = (
            replace(part, values=part.values - means[part.cols]) for part in (train, self.held)
        )
        return Fold(*parts)


def draw_folds(cells: Cells, rng: np.random.Generator) -> list[Fold]:
    """Disjoint random hold-outs: up to six for a small table, one for a large one.

    Reorders `cells` in place, so that a single training part is a view and not a copy.
    """
    count = len(cells)
    size = min(max(count // 6, 1), max(count // 10, 1000), _MOST_HELD)
    number = min(-(-_ENOUGH_HELD // size), count // size)
    drawn = rng.choice(count, number * size, replace=False)
    front = np.arange(len(drawn))
    displaced, vacated = np.setdiff1d(front, drawn, assume_unique=True), drawn[drawn >= len(drawn)]
    for array in (cells.rows, cells.cols, cells.values):
        array[front], array[vacated] = array[drawn], array[displaced]
    folds = [Fold(cells[size:], cells[:size])]
    for start in range(size, number * size, size):
        folds.append(Fold(cells[np.r_[:start, start + size : count]], cells[start : start + size]))
    return folds
