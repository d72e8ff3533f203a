"""The compared estimators, each told the true value of the one quantity that it constrains."""

import numpy as np

import mixnorm as mn
from mixnorm.arrays import Array
from mixnorm.baselines import altgdmin
from mixnorm.studies.instances import largest_column, relative_error
from mixnorm.studies.tables import Row

METHODS = ("mixed", "nuclear", "AltGDmin")


def score(method: str, data: mn.ColumnSketch, truth: Array, ranks: list[int]) -> Row:
    """One method's error. AltGDmin is given whichever of `ranks` serves it best."""
    if method == "AltGDmin":
        estimates = [altgdmin(data, rank) for rank in ranks]
        error, converged = min((relative_error(e.matrix(), truth), e.settled) for e in estimates)
        return {"method": method, "error": error, "converged": converged}
    if method == "mixed":
        fit = mn.solve(data, method, radius=mn.mixed_norm(truth), alpha=largest_column(truth))
    else:
        fit = mn.solve(data, method, radius=float(np.linalg.norm(truth, "nuc")))
    error = relative_error(fit.matrix(), truth)
    return {"method": f"{method} norm", "error": error, "converged": fit.converged}
