"""Gamma of (14): the Gaussian complexity of the regulariser's unit ball under a design."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from mixnorm.core.arrays import Array, positive, real_array, whole
from mixnorm.measurements import Measurements
from mixnorm.theory.arguments import check_room
from mixnorm.theory.models import MODELS, model_of
from mixnorm.theory.unit_ball import BallAscent, Bracket

__all__ = ["MonteCarlo", "dual_regulariser", "gamma"]

CHECK_EVERY = 10
MAX_ITERATIONS = 5000


@dataclass(frozen=True)
class MonteCarlo:
    """The mean of independent draws, each the upper end of a bracket no wider than `gap`."""

    mean: float
    stderr: float
    gap: float


def dual_regulariser(matrix: Array, norm: str, rank: float, *, tol: float = 1e-3) -> Bracket:
    """Bracket the largest <matrix, M> over companion(M) <= 1 and norm(M) <= sqrt(rank).

    `norm` is "mixed", "max" or "nuclear". The search ends once the bracket's gap is `tol`.
    """
    models = {model.norm: model for model in MODELS.values()}
    if norm not in models:
        raise ValueError(f"norm must be one of {', '.join(models)}, not {norm!r}.")
    matrix, model = real_array("matrix", matrix, 2), models[norm]
    rank, tol = positive("rank", rank), positive("tol", tol)
    check_room(matrix.shape, sum(matrix.shape) ** 2)
    largest = float(np.abs(matrix).max())
    if largest == 0:
        return Bracket(0.0, 0.0)
    unit = largest * float(np.linalg.norm(matrix / largest)) / model.gain(matrix.shape)
    push = matrix / unit
    lower, upper = 0.0, float(model.part_norms(push).sum())
    if rank >= min(matrix.shape):  # then the companion bound implies the other
        return Bracket(unit * upper, unit * upper)
    ascent = BallAscent(model, rank, np.zeros_like(push))
    for iteration in range(1, MAX_ITERATIONS + 1):
        ascent.step(push)
        if iteration % CHECK_EVERY == 0:
            lower = max(lower, float(np.vdot(push, ascent.feasible())))
            upper = min(upper, ascent.support_bound(push))
            if lower >= (1 - tol) * upper:
                break
    return Bracket(unit * lower, unit * upper)


def gamma(
    data: Measurements, rank: float, *, draws: int = 20, seed: int = 0, tol: float = 1e-3
) -> MonteCarlo:
    """Gamma = E N*(sum_k g_k A_k) over standard normal g, in the paper's units.

    N* is the dual of the regulariser that the paper pairs with this kind of `data`, whose
    values are not used.
    """
    model, rng = model_of(data), np.random.default_rng(seed)
    check_room(data.shape, sum(data.shape) ** 2)
    brackets = []
    for _ in range(whole("draws", draws, 2)):
        pulled = data.adjoint(rng.standard_normal(data.count))
        dense = pulled if isinstance(pulled, np.ndarray) else pulled.toarray()
        brackets.append(dual_regulariser(dense, model.norm, rank, tol=tol))
    values = model.gain(data.shape) * np.array([bracket.upper for bracket in brackets])
    stderr = float(values.std(ddof=1)) / sqrt(draws)
    return MonteCarlo(float(values.mean()), stderr, max(bracket.gap for bracket in brackets))
