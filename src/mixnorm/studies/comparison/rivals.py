"""The compared estimators. Each takes its settings from the truth, so that tuning is no excuse."""

from collections.abc import Sequence

import numpy as np

import mixnorm as mn
from mixnorm.baselines import altgdmin
from mixnorm.core.arrays import Array
from mixnorm.studies.instances import largest_column, relative_error
from mixnorm.studies.tables import Row

LABELS = {
    "paper": "the paper's estimator",
    "mixed": "mixed norm",
    "nuclear": "nuclear norm",
    "AltGDmin": "AltGDmin",
}


def score(
    method: str, data: mn.ColumnSketch, truth: Array, rank: int, radius_fraction: float = 1.0
) -> Row:
    """One fit's error. The paper's radius is sqrt(rank) alpha; the others' is the truth's norm."""
    if method == "AltGDmin":
        estimate = altgdmin(data, rank)
        return {"error": relative_error(estimate.matrix(), truth), "converged": estimate.settled}
    if method == "nuclear":
        fit = mn.solve(data, "nuclear", radius=radius_fraction * np.linalg.norm(truth, "nuc"))
    else:
        alpha = largest_column(truth)
        radius = np.sqrt(rank) * alpha if method == "paper" else mn.mixed_norm(truth)
        fit = mn.solve(data, "mixed", radius=radius_fraction * radius, alpha=alpha)
    return {"error": relative_error(fit.matrix(), truth), "converged": fit.converged}


def best_scores(
    data: mn.ColumnSketch, truth: Array, rank: int, radius_fractions: Sequence[float]
) -> list[Row]:
    """Each method at its best: over radii (the paper's too), or over ranks up to `rank` + 2."""
    ranks = range(1, min(rank + 2, data.y.shape[1], *data.shape) + 1)
    scores = {
        method: [score(method, data, truth, rank, fraction) for fraction in radius_fractions]
        for method in ("mixed", "nuclear")
    }
    scores["mixed"].append(score("paper", data, truth, rank))
    scores["AltGDmin"] = [score("AltGDmin", data, truth, tried) for tried in ranks]
    return [
        {"method": LABELS[method], **min(rows, key=lambda row: row["error"])}
        for method, rows in scores.items()
    ]
