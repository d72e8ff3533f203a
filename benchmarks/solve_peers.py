"""Other ways to solve the same programs."""

import time
import warnings

import cvxpy as cp
import numpy as np
from spgl1 import spgl1

from mixnorm.norms.factored import BY_NAME
from mixnorm.solvers.program import gap_scale


def scs_as_printed(case, optimum, seconds):
    """CVXPY + SCS on (24) or (28), tightened until it is within 1e-3 of the known `optimum`.

    SCS need not prove that, and the check is not timed. Returns (matrix, seconds, reached).
    """
    data, norm, started = case.data, BY_NAME[case.norm], time.perf_counter()
    d1, d2 = data.shape
    lifted = cp.Variable((d1 + d2, d1 + d2), PSD=True)
    matrix, diagonal = lifted[:d1, d1:], cp.diag(lifted)
    limits = [diagonal[d1:] <= case.radius]
    limits += [(diagonal[:d1] if norm.left_rows else cp.sum(diagonal[:d1])) <= case.radius]
    if case.alpha:
        limits += [(cp.abs(matrix) if norm.left_rows else cp.norm(matrix, axis=0)) <= case.alpha]
    misfit = cp.sum_squares(data.design_matrix() @ cp.vec(matrix, order="C") - data.values)
    problem = cp.Problem(cp.Minimize(misfit), limits)
    energy, spent = data.values @ data.values, 0.0
    for accuracy in 10.0 ** -np.arange(3, 10):
        with warnings.catch_warnings(action="ignore"):  # a capped run is "inaccurate"
            problem.solve(cp.SCS, eps=accuracy, time_limit_secs=seconds - spent, warm_start=True)
        spent += time.perf_counter() - started
        found = np.zeros(data.shape) if matrix.value is None else matrix.value
        excess = norm.bracket(found, 1e-5).lower / case.radius
        found = found / max(1, excess, norm.companion(found) / (case.alpha or np.inf))
        objective = np.sum((data.forward(found) - data.values) ** 2)
        reached = objective - optimum <= 1e-3 * energy * gap_scale(objective / energy)
        if reached or spent >= seconds:
            break
        started = time.perf_counter()
    return found, spent, reached


def nuclear_spgl1(case, iterations, tolerance=1e-7):
    """`spgl1` with the nuclear ball's projection; returns (matrix, objective at each step)."""
    shape = case.data.shape

    def singular_values(vector):
        return np.linalg.svd(vector.reshape(shape), compute_uv=False)

    def project(vector, weights, radius):
        u, values, vt = np.linalg.svd(vector.reshape(shape), full_matrices=False)
        level = ((np.cumsum(values) - radius) / np.arange(1, len(values) + 1)).max()
        return ((u * np.maximum(values - max(level, 0), 0)) @ vt).ravel()

    solution, _, _, info = spgl1(
        case.data.design_matrix(),
        case.data.values,
        tau=case.radius,
        iter_lim=iterations,
        opt_tol=tolerance,
        project=project,
        primal_norm=lambda vector, weights: singular_values(vector).sum(),
        dual_norm=lambda vector, weights: singular_values(vector)[0],
    )
    return solution.reshape(shape), info["rnorm2"] ** 2
