"""The part of a column outside the factors, which only that column's own residual reveals.

Its estimate is the ridge regression A' (A A' + ridge a I)^-1 r, with a the mean ||a_l||^2. It
matters once L is a sizeable share of d1, and recovers any matrix from L >= d1 exact measurements.
"""

import numpy as np

from mixnorm.arrays import Array
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.posterior import Posterior, solve_columns
from mixnorm.measurements import SketchBlock

RIDGES = np.concatenate([np.geomspace(8, 1 / 32, 9), np.geomspace(1e-2, 1e-10, 9)])


def held_out_errors(block: SketchBlock, model: Model, holdout: Holdout) -> Array:
    """The squared held-out error at each of `RIDGES`."""
    found = solve_columns(block, model, holdout, warm=False)
    values, directions, loads = _decompose(block, found)
    column = np.nonzero(found.held)[0]
    responses = (block.A @ directions)[found.held] * loads[column]
    predictions = [np.sum(responses / (values[column] + ridge), axis=1) for ridge in RIDGES]
    return np.sum((found.residual[found.held] - np.array(predictions)) ** 2, axis=1)


def estimate(block: SketchBlock, found: Posterior, ridge: float) -> tuple[Array, Array, Array]:
    """Per column: the remainder, the variance of its entries, and the share of it left unseen."""
    values, directions, loads = _decompose(block, found)
    remainder = (directions @ (loads / (values + ridge))[:, :, None])[:, :, 0]
    unseen = 1 - np.sum(values / (values + ridge), axis=1) / block.A.shape[2]
    residual = found.fitted_residual
    misfit = np.vecdot(residual, residual - (block.A @ remainder[:, :, None])[:, :, 0])
    noise = np.maximum(misfit, 0.0) / np.maximum(found.freedom[:, 1], 1e-3)
    return remainder, noise / (ridge * found.row_energy) * unseen, unseen


def _decompose(block: SketchBlock, found: Posterior) -> tuple[Array, Array, Array]:
    """(values, directions, loads): the estimate is directions @ (loads / (values + ridge))."""
    size = np.sqrt(found.row_energy)[:, None]
    A = block.A * (found.used / size)[:, :, None]
    residual = (found.fitted_residual / size)[:, None, :]
    if A.shape[1] <= A.shape[2]:
        values, vectors = np.linalg.eigh(A @ A.mT)
        directions, loads = A.mT @ vectors, residual @ vectors
    else:
        values, directions = np.linalg.eigh(A.mT @ A)
        loads = residual @ A @ directions
    return np.maximum(values, 0.0), directions, loads[:, 0]
