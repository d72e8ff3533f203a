"""What the search asks of a model. Everything here is in standardised units."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.solvers.monitor import Monitor


@dataclass(frozen=True, eq=False)
class Lines:
    """The rows' or the columns' part of an estimate.

    Cell (i, j) has mean rows.offset[i] + columns.offset[j] + <rows.factors[i], columns.factors[j]>
    and variance <rows.variance[i], columns.variance[j]>, noise included.
    """

    offset: Array
    factors: Array
    variance: Array

    def placed(self, flags: Array, blank: "Lines") -> "Lines":
        """These lines at the flagged positions, and the single line `blank` at all the others."""
        if flags.all():
            return self
        source = np.where(flags, np.cumsum(flags), 0)
        return Lines(
            np.concatenate([blank.offset, self.offset])[source],
            np.concatenate([blank.factors, self.factors])[source],
            np.concatenate([blank.variance, self.variance])[source],
        )

    def overwritten(self, flags: Array, lines: "Lines") -> "Lines":
        """These lines, with `lines` in place of the flagged ones."""
        arrays = [array.copy() for array in vars(self).values()]
        for array, new in zip(arrays, vars(lines).values(), strict=True):
            array[flags] = new
        return Lines(*arrays)


class Model(Protocol):
    """A fitted model. Fitting returns a new one, so the search can keep the best so far."""

    @property
    def point(self) -> tuple[str, str, float]:
        """Its place on the hold-out curve: estimator, name of the setting, value."""

    @property
    def description(self) -> str: ...

    def predict(self, cells: Cells) -> tuple[Array, Array]:
        """The mean and the variance at these positions, which were not in the training cells."""

    def refit(self, cells: Cells, monitor: Monitor) -> "Model":
        """The same estimator at the same strength, fitted to `cells` starting from this fit."""

    def rows(self) -> Lines: ...

    def columns(self) -> Lines: ...

    def new_rows(self, cells: Cells) -> Lines:
        """Rows that the fit never saw, each from its own cells alone."""

    def arrays(self) -> dict[str, Array]:
        """What must be saved for `new_rows` and the like to work later."""


def no_cells(shape: tuple[int, int]) -> Cells:
    nowhere = np.empty(0, np.uint32)
    return Cells(nowhere, nowhere, np.empty(0), shape)
