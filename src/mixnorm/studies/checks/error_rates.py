"""Bounds on an estimator's error, judged where only low rank can explain success.

A trial draws one design and recovers one matrix of each family from it. Its rows hold the error of
the estimator and of the controls, and the `rate` and `power` of `bounds`. No family is scaled with
the rate, so an estimator that ignores the data has an error that does not fall.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, lsqr

from mixnorm.core.arrays import Array
from mixnorm.measurements import Measurements
from mixnorm.studies.checks.bounds import check_bound
from mixnorm.studies.ledger import Outcome, Verdict
from mixnorm.studies.tables import Row

LARGEST_FRACTION = 0.5  # of d1 d2 measured; from 1 on, least squares needs no structure
LEAST_OVERSAMPLING = 3  # n over r (d1 + d2); below it, the papers may be asking for more
LARGEST_SHARE = 0.5  # of the zero estimate's error; above it, the constraint may explain all
CONTROLS = {"zero": "the zero estimate", "least_squares": "least squares"}
SHAPE_SWEEPS = ("n (tall)", "n (square)", "n (wide)")


@dataclass(frozen=True)
class Point:
    """One setting, with n = per_column * d2 measurements."""

    sweep: str
    x: float | None
    shape: tuple[int, int]
    per_column: int
    rank: int
    noise: float

    @property
    def count(self) -> int:
        return self.per_column * self.shape[1]

    def as_row(self) -> Row:
        place = {"sweep": self.sweep, "x": self.x, "d1": self.shape[0], "d2": self.shape[1]}
        return place | {"n": self.count, "rank": self.rank, "noise": self.noise}


def rate_points(
    *,
    side: int,
    rank: int,
    noise: float,
    fractions: list[float],
    sides: list[int],
    per_column: int,
    noises: list[float],
    ranks: list[int],
) -> Iterator[Point]:
    """n as `fractions` of d1 d2 on three shapes; `sides` at `per_column`; other noises and ranks.

    A larger rank leads to no limit, only to the zero estimate's error, so it has no x.
    """
    long, short = round(side * 3**0.5), round(side / 3**0.5)
    shapes = [(long, short), (side, side), (short, long)]
    for sweep, (d1, d2) in zip(SHAPE_SWEEPS, shapes, strict=True):
        for count in (max(1, int(fraction * d1)) for fraction in fractions):
            yield Point(sweep, count * d2, (d1, d2), count, rank, noise)
    for other in sides:
        yield Point("the size", other, (other, other), per_column, rank, noise)
    most = max(1, int(max(fractions) * side))
    for level in noises:
        yield Point("1 / noise", 1 / level, (side, side), most, rank, level)
    for other in ranks:
        yield Point("the rank", None, (side, side), most, other, noise)


def least_squares(data: Measurements) -> Array:
    """The least-squares solution of least Frobenius norm, to about three digits."""

    def pull_back(values: Array) -> Array:
        pulled = data.adjoint(values)
        return (pulled if isinstance(pulled, np.ndarray) else pulled.toarray()).ravel()

    design = LinearOperator(
        (data.count, data.shape[0] * data.shape[1]),
        matvec=lambda flat: data.forward(flat.reshape(data.shape)),
        rmatvec=pull_back,
        dtype=float,
    )
    return np.reshape(lsqr(design, data.values, atol=1e-4, btol=1e-4)[0], data.shape)


def worst_family(trials: pd.DataFrame) -> pd.DataFrame:
    """One row per design, with each estimator's largest error: the bounds are on the worst case."""
    keys = ["sweep", "x", "d1", "d2", "n", "rank", "noise", "trial"]
    designs = trials.groupby(keys, sort=False, dropna=False)
    return designs[["error", *CONTROLS, "rate", "power"]].max(skipna=False).reset_index()


def check_error_rate(trials: pd.DataFrame) -> Outcome:
    worst = worst_family(trials)
    outcome = _check(worst, "error")
    oversampling = (worst["n"] / (worst["rank"] * (worst["d1"] + worst["d2"]))).min()
    if outcome.verdict == Verdict.FAILS and oversampling < LEAST_OVERSAMPLING:
        evidence = (
            f"{outcome.evidence}, but from as few as {oversampling:.1f} measurements per unknown"
        )
        outcome = Outcome(Verdict.INCONCLUSIVE, evidence)
    return outcome.if_certified(trials["converged"])


def rate_controls(trials: pd.DataFrame) -> dict[str, Outcome]:
    worst = worst_family(trials)
    return {name: _check(worst, column) for column, name in CONTROLS.items()}


def _check(worst: pd.DataFrame, estimator: str) -> Outcome:
    outcome = check_bound(worst.assign(lower=worst[estimator], upper=worst[estimator]))
    fraction = (worst["n"] / (worst["d1"] * worst["d2"])).max()
    share = (worst[estimator] / worst["zero"]).max()
    if outcome.verdict == Verdict.HOLDS and fraction > LARGEST_FRACTION:
        evidence = f"n reaches {fraction:.2f} of the entries, where low rank is hardly needed"
        return Outcome(Verdict.INCONCLUSIVE, evidence)
    if outcome.verdict != Verdict.FAILS and share > LARGEST_SHARE:
        evidence = f"the error reaches {share:.3g} times the zero estimate's"
        return Outcome(Verdict.INCONCLUSIVE, evidence)
    return outcome
