"""The compared estimators. Those with settings take them from the truth, so tuning is no excuse."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

import mixnorm as mn
from mixnorm.baselines import altgdmin
from mixnorm.baselines.least_squares import column_least_squares
from mixnorm.core.arrays import Array
from mixnorm.studies.instances import largest_column, relative_error
from mixnorm.studies.own_estimators import own_estimates
from mixnorm.studies.tables import Row


def papers_estimator(data: mn.ColumnSketch, truth: Array, rank: int) -> Row:
    fit = mn.solve(data, "mixed", rank=rank, alpha=largest_column(truth))
    return _score(fit.matrix(), truth, fit.converged)


def mixed_norm(data: mn.ColumnSketch, truth: Array, rank: int, fraction: float = 1) -> Row:
    radius = fraction * mn.mixed_norm(truth)
    fit = mn.solve(data, "mixed", radius=radius, alpha=largest_column(truth))
    return _score(fit.matrix(), truth, fit.converged)


def nuclear_norm(data: mn.ColumnSketch, truth: Array, rank: int, fraction: float = 1) -> Row:
    fit = mn.solve(data, "nuclear", radius=fraction * np.linalg.norm(truth, "nuc"))
    return _score(fit.matrix(), truth, fit.converged)


def fixed_rank(data: mn.ColumnSketch, truth: Array, rank: int) -> Row:
    estimate = altgdmin(data, rank)
    return _score(estimate.matrix(), truth, estimate.settled)


TOLD: dict[str, Callable[[mn.ColumnSketch, Array, int], Row]] = {
    "the paper's estimator": papers_estimator,
    "mixed norm": mixed_norm,
    "nuclear norm": nuclear_norm,
    "AltGDmin": fixed_rank,
}


def best_scores(
    data: mn.ColumnSketch, truth: Array, rank: int, radius_fractions: Sequence[float]
) -> Iterator[Row]:
    """Each method at its best: over radii (the paper's too), or over ranks up to `rank` + 2."""
    ranks = range(1, min(rank + 2, data.count // data.shape[1], *data.shape) + 1)
    mixed = [mixed_norm(data, truth, rank, fraction) for fraction in radius_fractions]
    scores = {
        "mixed norm": [*mixed, papers_estimator(data, truth, rank)],
        "nuclear norm": [nuclear_norm(data, truth, rank, part) for part in radius_fractions],
        "AltGDmin": [fixed_rank(data, truth, tried) for tried in ranks],
        "least squares": [_score(column_least_squares(data), truth)],
    }
    for method, rows in scores.items():
        yield {"method": method, **min(rows, key=lambda row: row["error"])}


def untold_scores(data: mn.ColumnSketch, truth: Array, estimators: Sequence[str]) -> Iterator[Row]:
    """`recover` and the reader's own estimators, which see nothing but the data."""
    yield {"method": "recover", **_score(mn.recover(data).matrix(), truth)}
    for name, matrix in own_estimates(estimators, data):
        yield {"method": name, **_score(matrix, truth)}


def _score(estimate: Array, truth: Array, converged: bool = True) -> Row:
    return {"error": relative_error(estimate, truth), "converged": converged}
