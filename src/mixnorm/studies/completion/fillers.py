"""The rivals of `recover` on tables. Each sees the training entries only.

They get every help that a careful user would give them: standardised columns, and a strength chosen
on held-out entries where they have one.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401  (unlocks the import below)
from sklearn.impute import IterativeImputer, KNNImputer

import mixnorm as mn
from mixnorm.baselines.soft_impute import column_standards, tuned_soft_impute
from mixnorm.core.arrays import Array

_HELD_OUT = 0.15
_RADII = 0.7 * 1.4 ** np.arange(11)  # in units of a standardised entry or column
_SEARCH_TOL, _TOL = 3e-2, 1e-2


@dataclass(frozen=True)
class Filler:
    fill: Callable[[Array], Array]  # from standardised columns with NaN in the holes
    most_rows: float  # beyond these sizes it would take hours
    most_columns: float
    most_cells: float

    def suits(self, shape: tuple[int, int]) -> bool:
        rows, columns = shape
        sides_fit = rows <= self.most_rows and columns <= self.most_columns
        return sides_fit and rows * columns <= self.most_cells

    def __call__(self, table: Array) -> Array:
        means, spreads = column_standards(table)
        return means + spreads * self.fill((table - means) / spreads)


def entries_of(table: Array) -> mn.Entries:
    rows, cols = np.nonzero(~np.isnan(table))
    return mn.Entries(rows, cols, table[rows, cols], table.shape)


def _iterative(table: Array) -> Array:
    with warnings.catch_warnings():
        # It is run as shipped, and its ten rounds seldom meet its own tolerance.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return IterativeImputer(keep_empty_features=True, random_state=0).fit_transform(table)


def _neighbours(table: Array) -> Array:
    return KNNImputer(keep_empty_features=True).fit_transform(table)


def _norm_ball(norm: str, table: Array) -> Array:
    """Least squares in a ball of the norm, whose radius grows until the held-out error rises."""
    data = entries_of(table)
    train, held = data.split(_HELD_OUT)
    unit = np.sqrt(len(table)) if norm == "mixed" else 1.0
    fit, best_misfit, best_radius = None, np.inf, unit
    for radius in unit * _RADII:
        fit = mn.solve(train, norm, radius=radius, tol=_SEARCH_TOL, start=fit)
        misfit = float(np.linalg.norm(held.values - held.forward_factors(fit.left, fit.right)))
        if misfit >= best_misfit:
            break
        best_misfit, best_radius = misfit, radius
    return mn.solve(data, norm, radius=best_radius, tol=_TOL).matrix()


FILLERS = {
    "mixed norm": Filler(partial(_norm_ball, "mixed"), np.inf, np.inf, 2e5),
    "max norm": Filler(partial(_norm_ball, "max"), np.inf, np.inf, 2e5),
    "SoftImpute": Filler(tuned_soft_impute, np.inf, np.inf, 2e6),
    "IterativeImputer": Filler(_iterative, np.inf, 120, 1e6),
    "KNNImputer": Filler(_neighbours, 10_000, np.inf, 1e6),
}
