"""Other ways to solve the same programs."""

import multiprocessing
import signal
import time
import warnings

import cvxpy as cp
import numpy as np
from spgl1 import spgl1

import mixnorm as mn
from mixnorm.norms.factored import BY_NAME
from mixnorm.solvers.program import gap_scale
from mixnorm.solvers.spectral.reference import selector_program


class Budget:
    """Counts the CPU time of `with` blocks, and ends the process once `seconds` are used."""

    def __init__(self, seconds):
        self.seconds, self.spent = seconds, 0.0

    def __enter__(self):
        signal.setitimer(signal.ITIMER_PROF, max(self.seconds - self.spent, 1e-3))
        self.started = time.process_time()

    def __exit__(self, *exception):
        signal.setitimer(signal.ITIMER_PROF, 0)
        self.spent += time.process_time() - self.started


def capped(peer, seconds, *args):
    """(CPU seconds, whether it got there) for `peer(budget, *args)`, run in a forked process.

    A solver's own time limit is by the wall clock, and so would depend on the machine's load.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work():
        budget = Budget(seconds)
        with warnings.catch_warnings(action="ignore"):
            reached = peer(budget, *args)
        sender.send((budget.spent, bool(reached)))

    child = context.Process(target=work)
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"{peer.__name__} failed with exit code {child.exitcode}")
    return (seconds, False) if child.exitcode else receiver.recv()


def our_sdp(budget, case):
    with budget:
        return mn.solve(
            case.data, case.norm, case.radius, case.alpha, "sdp", backend="scs"
        ).converged


def scs_on_the_selector(budget, data, norm, lam):
    """With SCS's `scale` tuned, which makes it four times faster than its default."""
    with budget:
        problem = selector_program(data, norm, lam)[0]
        problem.solve(cp.SCS, eps=1e-4, scale=10.0)
    return problem.status == cp.OPTIMAL


def scs_as_printed(budget, case, optimum):
    """CVXPY + SCS on (24) or (28), tightened until it is within 1e-3 of the known `optimum`.

    SCS need not prove that, and the check is not timed.
    """
    data, norm = case.data, BY_NAME[case.norm]
    d1, d2 = data.shape
    lifted = cp.Variable((d1 + d2, d1 + d2), PSD=True)
    matrix, diagonal = lifted[:d1, d1:], cp.diag(lifted)
    limits = [diagonal[d1:] <= case.radius]
    limits += [(diagonal[:d1] if norm.left_rows else cp.sum(diagonal[:d1])) <= case.radius]
    if case.alpha:
        limits += [(cp.abs(matrix) if norm.left_rows else cp.norm(matrix, axis=0)) <= case.alpha]
    misfit = cp.sum_squares(data.design_matrix() @ cp.vec(matrix, order="C") - data.values)
    problem = cp.Problem(cp.Minimize(misfit), limits)
    energy = data.values @ data.values
    for accuracy in 10.0 ** -np.arange(3, 10):
        with budget:
            problem.solve(cp.SCS, eps=accuracy, warm_start=True)
        found = np.zeros(data.shape) if matrix.value is None else matrix.value
        excess = norm.bracket(found, 1e-5).lower / case.radius
        found = found / max(1, excess, norm.companion(found) / (case.alpha or np.inf))
        objective = np.sum((data.forward(found) - data.values) ** 2)
        if objective - optimum <= 1e-3 * energy * gap_scale(objective / energy):
            return True
    return False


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
