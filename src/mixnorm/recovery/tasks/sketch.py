"""Measurements by any operator. Dense measurements and entries on a grid take this form too."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mixnorm.measurements import ColumnSketch
from mixnorm.models.cells import dust, spans_working_precision
from mixnorm.selection.folds import Fold
from mixnorm.selection.race import Standings
from mixnorm.selection.search import Search
from mixnorm.selection.trial import Trial


class Grids(NamedTuple):
    rows: tuple[int, ...] | None
    columns: tuple[int, ...] | None


@dataclass(eq=False)
class Sketch:
    """The `model` of each of its trials has a `finish` that refits it to all measurements."""

    data: ColumnSketch
    search: Search
    grids: Grids
    noisy_cells: bool  # error bars are for a cell as it would be observed, noise included
    form = "it needs real entries with no grid"

    @cached_property
    def fold(self) -> Fold:
        return Fold.first(self.data.count, self.search.seed, self.data.bundle)

    def image_prior(self, _: Standings) -> list[Trial[Any]]:
        from mixnorm.models.local import contend  # slow to load, and only images need it

        assert self.grids.rows
        local = contend(self.data, self.search, self.fold, self.grids.rows, self.noisy_cells)
        return [local.trial.of(local)] if local else []

    def factors(self, _: Standings) -> list[Trial[Any]]:
        from mixnorm.models.factor.factors import Factors

        folds = [self.fold, *self.fold.others()]
        factors = Factors(self.data, self.search, folds, self.noisy_cells, self.grids.columns).fit()
        return [factors.trial.of(factors)]


def without_dust(data: ColumnSketch) -> ColumnSketch:
    """With zeros in the columns that are zero to working precision beside the large ones."""
    sizes = np.abs(data.y).max(axis=1, initial=0.0)
    if not spans_working_precision(sizes):
        return data
    return data.with_values((data.y * ~dust(sizes)[:, None])[data.mask])
