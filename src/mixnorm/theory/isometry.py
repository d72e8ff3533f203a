"""theta of (13): how far a design distorts lengths on the unit ball of the regulariser."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, positive, whole
from mixnorm.measurements import Measurements
from mixnorm.theory.arguments import check_room
from mixnorm.theory.deviations import DenseDeviation, Deviation, EntriesDeviation, SketchDeviation
from mixnorm.theory.models import Model, model_of
from mixnorm.theory.unit_ball import BallAscent, Bracket

__all__ = ["theta"]

CHECK_EVERY = 10
MAX_ITERATIONS = 400
STEP = 0.2

DEVIATIONS: dict[str, Callable[[Any], Deviation]] = {
    "sketch": SketchDeviation,
    "entries": EntriesDeviation,
    "dense": DenseDeviation,
}


def theta(data: Measurements, rank: float, *, starts: int = 2, seed: int = 0) -> Bracket:
    """Bracket the largest | ||A(M)||^2 / n - ||M||_F^2 | over N(M) <= 1, in the paper's units.

    N is the regulariser that the paper pairs with this kind of `data`, whose values are not
    used. The lower end is attained by a matrix found by local search, from `starts` random points
    for each sign. The upper end is certified: for sketches by a semidefinite relaxation, and
    otherwise by the companion bound alone, which ignores `rank`.
    """
    model, rank, starts = model_of(data), positive("rank", rank), whole("starts", starts, 1)
    if data.count == 0:
        raise ValueError("data holds no measurements.")
    check_room(data.shape, sum(data.shape) ** 2)
    deviation, rng = DEVIATIONS[model.name](data), np.random.default_rng(seed)
    ceilings = {sign: deviation.ceiling(sign, rank) for sign in (1, -1)}
    lower = 0.0
    for sign, ceiling in ceilings.items():
        for _ in range(starts):
            if lower < (1 - 1e-3) * ceiling:
                start = rng.standard_normal(data.shape)
                lower = max(lower, _climb(model, rank, deviation, sign / ceiling, start) * ceiling)
    return Bracket(lower, max(ceilings.values()))


def _climb(model: Model, rank: float, deviation: Deviation, weight: float, start: Array) -> float:
    """The best weight * <M, E(M)> met on an ascent from `start`; `weight` keeps it below 1."""
    ascent = BallAscent(model, rank, start / model.part_norms(start).max())
    step = STEP * weight * model.gain(start.shape) ** 2
    values = [0.0]
    while len(values) * CHECK_EVERY <= MAX_ITERATIONS:
        for _ in range(CHECK_EVERY):
            ascent.step(step * deviation.apply(ascent.matrix()))
        matrix = ascent.feasible()
        values.append(weight * float(np.vdot(matrix, deviation.apply(matrix))))
        if np.ptp(values[-3:]) <= 1e-3 * values[-1]:
            break
    return max(values)
