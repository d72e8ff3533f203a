"""The spectral norms and their two programs in CVXPY, to check and to time our solvers against.

Nothing here calls a norm's own functions: only its parameters are read.
"""

import math
from typing import Any

import cvxpy as cp
import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.measurements import Measurements
from mixnorm.norms.spectral import KSupport, Schatten, SpectralNorm
from mixnorm.norms.spectral.ordered import OrderedNorm

Expression = Any  # CVXPY's atoms are not annotated
Constraints = list[Any]


def norm_at_most(
    norm: SpectralNorm, matrix: Expression, bound: Expression, dual: bool = False
) -> Constraints:
    """Conic constraints that say R(matrix) <= bound, or R*(matrix) <= bound if `dual`."""
    if matrix.shape[0] > matrix.shape[1]:
        matrix = matrix.T
    side = matrix.shape[0]
    if isinstance(norm, Schatten):
        return _schatten(matrix, bound, norm.q if dual else norm.p)
    if isinstance(norm, KSupport):
        return (_top_k if dual else _support)(matrix, bound, min(norm.k, side))
    if isinstance(norm, OrderedNorm):
        drops = -np.diff(norm.weights_for(side), append=0.0)
        steps = {k: drop for k, drop in enumerate(drops, start=1) if drop > 0}
        return (_ordered_dual if dual else _ordered)(matrix, bound, steps)
    raise TypeError(f"There is no CVXPY form of {norm!r}.")


def selector_program(
    data: Measurements, norm: SpectralNorm, lam: float
) -> tuple[cp.Problem, cp.Variable]:
    """min R(M) subject to R*(A*(A(M) - y)) <= lam, and its variable M.

    Both sides are divided by the mean eigenvalue of A*A, which first-order back ends need.
    """
    design = data.design_matrix()
    scale = (design**2).sum() / min(design.shape)
    normal, target = design.T @ design / scale, design.T @ data.values / scale
    matrix, correlation, size = cp.Variable(data.shape), cp.Variable(data.shape), cp.Variable()
    constraints = [
        cp.vec(correlation, order="C") == normal @ cp.vec(matrix, order="C") - target,
        *norm_at_most(norm, matrix, size),
        *(norm_at_most(norm, correlation, lam / scale, dual=True) if lam else [correlation == 0]),
    ]
    return cp.Problem(cp.Minimize(size), constraints), matrix


def penalised_program(
    data: Measurements, norm: SpectralNorm, lam: float
) -> tuple[cp.Problem, cp.Variable]:
    """min ||y - A(M)||^2 / 2 + lam R(M), and its variable M."""
    matrix, size = cp.Variable(data.shape), cp.Variable()
    misfit = cp.sum_squares(data.design_matrix() @ cp.vec(matrix, order="C") - data.values)
    objective = cp.Minimize(misfit / 2 + lam * size)
    return cp.Problem(objective, norm_at_most(norm, matrix, size)), matrix


def reference_value(norm: SpectralNorm, matrix: Array, dual: bool = False) -> float:
    """R(matrix), or R*(matrix) if `dual`, by Clarabel."""
    size = cp.Variable()
    constraints = norm_at_most(norm, cp.Constant(matrix), size, dual)
    return float(cp.Problem(cp.Minimize(size), constraints).solve(cp.CLARABEL))


def reference_prox(norm: SpectralNorm, matrix: Array, step: float) -> Array:
    """argmin_Z step R(Z) + ||Z - matrix||_F^2 / 2, by Clarabel."""
    shrunk, size = cp.Variable(matrix.shape), cp.Variable()
    objective = cp.Minimize(step * size + cp.sum_squares(shrunk - matrix) / 2)
    cp.Problem(objective, norm_at_most(norm, shrunk, size)).solve(cp.CLARABEL)
    return np.asarray(shrunk.value)


def _dominates(left: Expression, matrix: Expression, right: Expression) -> Any:
    return cp.bmat([[left, matrix], [matrix.T, right]]) >> 0


def _square(matrix: Expression, bound: Expression) -> tuple[Expression, Constraints]:
    """A variable above M M' / bound."""
    square = cp.Variable((matrix.shape[0],) * 2, symmetric=True)
    return square, [_dominates(square, matrix, bound * np.eye(matrix.shape[1]))]


def _root(matrix: Expression, bound: Expression) -> tuple[Expression, Constraints]:
    """A variable W with tr(M' W^-1 M) <= bound."""
    left, right = (cp.Variable((side, side), symmetric=True) for side in matrix.shape)
    return left, [_dominates(left, matrix, right), cp.trace(right) <= bound]


def _eigenvalues_at_most(positive: Expression, bound: Expression, p: float) -> Constraints:
    """The l_p norm of the eigenvalues is that of the least sorted vector that majorises them."""
    if p == 2:
        return [cp.norm(positive, "fro") <= bound]
    side = positive.shape[0]
    above = cp.Variable(side, nonneg=True)
    return [
        cp.pnorm(above, p) <= bound,  # type: ignore[arg-type]
        cp.trace(positive) <= cp.sum(above),
        *(cp.lambda_sum_largest(positive, k) <= cp.sum(above[:k]) for k in range(1, side)),
    ]


def _schatten(matrix: Expression, bound: Expression, p: float) -> Constraints:
    if p == 1:
        return [cp.normNuc(matrix) <= bound]
    if p == 2:
        return [cp.norm(matrix, "fro") <= bound]
    if p == math.inf:
        return [cp.sigma_max(matrix) <= bound]
    positive, constraints = (_square if p > 2 else _root)(matrix, bound)
    exponent = p / 2 if p > 2 else p / (2 - p)
    return constraints + _eigenvalues_at_most(positive, bound, round(exponent, 12))


def _support(matrix: Expression, bound: Expression, k: int) -> Constraints:
    root, constraints = _root(matrix, bound)
    return [*constraints, root << bound * np.eye(root.shape[0]), cp.trace(root) <= k * bound]


def _top_k(matrix: Expression, bound: Expression, k: int) -> Constraints:
    square, constraints = _square(matrix, bound)
    return [*constraints, cp.lambda_sum_largest(square, k) <= bound]


def _ordered(matrix: Expression, bound: Expression, steps: dict[int, float]) -> Constraints:
    """A sum of Ky Fan norms, the k-th of which is the least ||N||_* + k ||M - N||_op."""
    terms = []
    for k, drop in steps.items():
        part = matrix if k == matrix.shape[0] else cp.Variable(matrix.shape)
        rest = 0 if part is matrix else k * cp.sigma_max(matrix - part)
        terms.append(drop * (cp.normNuc(part) + rest))
    return [sum(terms) <= bound]


def _ordered_dual(matrix: Expression, bound: Expression, steps: dict[int, float]) -> Constraints:
    """The dual ball of a sum of norms is the sum of their dual balls."""
    parts = {k: cp.Variable(matrix.shape) for k in steps}
    return [
        sum(steps[k] * part for k, part in parts.items()) == matrix,
        *(cp.sigma_max(part) <= bound for part in parts.values()),
        *(cp.normNuc(part) <= k * bound for k, part in parts.items() if k < matrix.shape[0]),
    ]
