"""Instances, and the papers' programs written directly in CVXPY; no code is shared with src."""

import cvxpy as cp
import numpy as np

import mixnorm as mn

KINDS = ("sketch", "entries", "dense")
NORMS = ("mixed", "max", "nuclear")


def draw(kind, shape, per_column, seed=0, rank=2, noise=0.2, even=False, field=float):
    """(truth, data, design), where design @ M.ravel() are the noiseless measurements."""
    rng = np.random.default_rng(seed)

    def normal(*size):
        real = rng.standard_normal(size)
        return real if field is float else real + 1j * rng.standard_normal(size)

    d1, d2 = shape
    count = per_column * d2
    truth = normal(d1, rank) @ normal(rank, d2)
    if even:
        truth /= np.linalg.norm(truth, axis=0)
    design = np.zeros((count, d1, d2), field)
    if kind == "sketch":
        A = normal(d2, per_column, d1)
        for j in range(d2):
            design[j * per_column : (j + 1) * per_column, :, j] = A[j]
    elif kind == "entries":
        rows, cols = rng.integers(d1, size=count), rng.integers(d2, size=count)
        design[np.arange(count), rows, cols] = 1
    else:
        design = normal(*design.shape)
    y = np.einsum("kij,ij->k", design, truth)
    y += noise * np.sqrt(np.mean(abs(y) ** 2)) * normal(count)
    if kind == "sketch":
        data = mn.ColumnSketch(A, y.reshape(d2, per_column))
    elif kind == "entries":
        data = mn.Entries(rows, cols, y, shape)
    else:
        data = mn.DenseMeasurements(design, y)
    return truth, data, design.reshape(count, -1)


def companion(matrix, norm):
    if norm == "mixed":
        return np.linalg.norm(matrix, axis=0).max()
    return abs(matrix).max() if norm == "max" else np.linalg.norm(matrix)


def lift(shape, norm, is_complex=False):
    """The lifted variable, its block M, and the sizes of its two diagonal blocks."""
    d1 = shape[0]
    side = sum(shape)
    if is_complex:  # X + iY is PSD exactly if [[X, -Y], [Y, X]] is
        real = cp.Variable((2 * side, 2 * side), PSD=True)
        a, b = slice(side), slice(side, None)
        lifted = real[a, a] + real[b, b] + 1j * (real[b, a] - real[a, b])
        diagonal = cp.diag(real[a, a] + real[b, b])
    else:
        lifted = cp.Variable((side, side), PSD=True)
        diagonal = cp.diag(lifted)
    top = cp.max(diagonal[:d1]) if norm == "max" else cp.sum(diagonal[:d1])
    bottom = cp.sum(diagonal[d1:]) if norm == "nuclear" else cp.max(diagonal[d1:])
    return lifted, lifted[:d1, d1:], top, bottom


def bounded(matrix, norm, alpha):
    if alpha is None:
        return []
    if norm == "mixed":
        return [cp.norm(matrix, axis=0) <= alpha]
    return [cp.abs(matrix) <= alpha] if norm == "max" else [cp.norm(matrix, "fro") <= alpha]


def norm_of(given, norm):
    _, matrix, top, bottom = lift(given.shape, norm, np.iscomplexobj(given))
    return cp.Problem(cp.Minimize(cp.maximum(top, bottom)), [matrix == given]).solve(cp.CLARABEL)


def optimum(design, y, shape, norm, radius, alpha=None):
    _, matrix, top, bottom = lift(shape, norm, np.iscomplexobj(y))
    misfit = cp.norm(design @ cp.vec(matrix, order="C") - y)
    limits = [top <= radius, bottom <= radius, *bounded(matrix, norm, alpha)]
    return cp.Problem(cp.Minimize(misfit), limits).solve(cp.CLARABEL) ** 2


def penalised_optimum(design, y, shape, lambda1, lambda2, alpha=None):
    _, matrix, top, bottom = lift(shape, "mixed")
    misfit = cp.sum_squares(design @ cp.vec(matrix, order="C") - y)
    objective = cp.Minimize(misfit + lambda1 * top + lambda2 * bottom)
    return cp.Problem(objective, bounded(matrix, "mixed", alpha)).solve(cp.CLARABEL)


def least_tie(design, y, shape, norm, radius):
    """The tie-break's value over exact fits, for U of size `radius` and V of size 1."""
    lifted, matrix, top, bottom = lift(shape, norm)
    tie = cp.trace(lifted[shape[0] :, shape[0] :] if norm == "mixed" else lifted) / radius
    limits = [top <= radius, bottom <= radius, design @ cp.vec(matrix, order="C") == y]
    return cp.Problem(cp.Minimize(tie), limits).solve(cp.CLARABEL)
