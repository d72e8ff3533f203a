"""The compared estimators, each scored at the best of the settings that it is offered."""

from collections.abc import Iterator, Sequence

import numpy as np

import mixnorm as mn
from mixnorm.arrays import Array
from mixnorm.baselines import altgdmin
from mixnorm.studies.instances import largest_column, relative_error
from mixnorm.studies.tables import Row

METHODS = ("mixed", "nuclear", "AltGDmin")


def score(
    method: str,
    data: mn.ColumnSketch,
    truth: Array,
    ranks: Sequence[int],
    radius_fractions: Sequence[float] = (1.0,),
) -> Row:
    """The least error over `ranks` for AltGDmin, or else over fractions of the truth's norm."""
    if method == "AltGDmin":
        estimates = [altgdmin(data, rank) for rank in ranks]
        label, found = method, [(one.matrix(), one.settled) for one in estimates]
    else:
        fits = _convex_fits(method, data, truth, radius_fractions)
        label, found = f"{method} norm", [(fit.matrix(), fit.converged) for fit in fits]
    error, converged = min((relative_error(matrix, truth), done) for matrix, done in found)
    return {"method": label, "error": error, "converged": converged}


def _convex_fits(
    norm: str, data: mn.ColumnSketch, truth: Array, radius_fractions: Sequence[float]
) -> Iterator[mn.Fit]:
    if norm == "mixed":
        radius, alpha = mn.mixed_norm(truth), largest_column(truth)
    else:
        radius, alpha = float(np.linalg.norm(truth, "nuc")), None
    for fraction in radius_fractions:
        yield mn.solve(data, norm, radius=fraction * radius, alpha=alpha)
