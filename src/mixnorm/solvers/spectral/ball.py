"""Least squares over the nuclear ball, by projected steps on the whole matrix.

A pass over dense measurements costs more than factorising the matrix, so there the exact
projection is worth having: it finds the rank at once, where factors must grow to it. It slows down
near an exact fit, and breaks no ties. Such programs go on in Q's eigenbasis if that is cheap to
find, and are otherwise left to the factored solver.
"""

import math
from dataclasses import replace

import numpy as np

from mixnorm.core.arrays import Array, squared_norm
from mixnorm.norms.factored import NUCLEAR
from mixnorm.norms.spectral import Nuclear
from mixnorm.solvers.certificate import lower_bound
from mixnorm.solvers.monitor import Monitor
from mixnorm.solvers.program import Outcome, Program
from mixnorm.solvers.spectral.descent import FALL, Descent
from mixnorm.solvers.spectral.design import Design
from mixnorm.solvers.spectral.driver import minimise
from mixnorm.solvers.spectral.programs import Ball, Selector

PATIENCE = 12  # steps within which the distance to the bound must halve
EXACT_FIT = 1e-4  # of ||y||^2; single precision cannot resolve the gap of a smaller objective
TIE_SHARE = 0.99  # no matrix with this share of the radius may fit as well
NEARLY_OPTIMAL = 0.3
SLOW_PASSES = 1_000  # what the factored solver may take on a program that is slow here

Factors = tuple[Array, Array]


def suits_ball(program: Program) -> bool:
    data = program.data
    is_dense = not (data.columnwise or data.entrywise or data.is_complex)
    return is_dense and program.norm is NUCLEAR and program.alpha is None


def descend_on_ball(
    program: Program, monitor: Monitor, start: Factors | None
) -> tuple[Outcome | None, Factors | None]:
    """The answer, or else a start for the factored solver."""
    design = Design(program.data)
    if not design.target.any():
        return Outcome(*program.zero(), objective=1.0, lower_bound=1.0), None
    radius, energy = program.radius / design.matrix_unit, squared_norm(design.values)
    descent = Descent(design, Nuclear(), start and start[0] @ start[1].T / design.matrix_unit)
    size, shortfalls, found = descent.correlation_size(), [math.inf], None

    def project(matrix: Array, step: float) -> Array:
        return descent.shrink.project(matrix, radius, step * FALL * size)

    while not (found or monitor.limit()):
        descent.advance(project)
        monitor.iterations += 1
        size = descent.correlation_size()
        estimate, correlation = descent.estimate, descent.correlation
        objective = energy - np.vdot(design.target + correlation, estimate)
        if objective < EXACT_FIT * energy:
            break
        support = radius * size
        shortfall = 2 * (support - np.vdot(correlation, estimate))
        if shortfall <= min(monitor.tol * objective, 2 * (1 - TIE_SHARE) * support):
            candidate, is_tied = _certify(program, estimate * design.matrix_unit, monitor)
            found = candidate if candidate.gap <= monitor.tol and not is_tied else None
        shortfalls.append(min(shortfall, shortfalls[-1]))
        if len(shortfalls) > PATIENCE and not 0 < shortfalls[-1] < shortfalls[-1 - PATIENCE] / 2:
            break
    monitor.passes += design.passes // 2  # here a product with A and one with A* are one pass
    if found:
        return found, None
    last, is_tied = _certify(program, descent.estimate * design.matrix_unit, monitor)
    if design.worth_factorising(SLOW_PASSES) and not monitor.limit():
        passes, last = design.passes, _split(program, descent, is_tied, monitor)
        monitor.passes += (design.passes - passes) // 2
        monitor.record(last.gap)
        if last.gap <= monitor.tol:
            return last, None
    if monitor.limit():
        return last, None
    # Started from one of many matrices that fit equally well, the factored solver would stay there.
    is_trap = is_tied and (last.gap < NEARLY_OPTIMAL or not last.lower_bound)
    return None, start if is_trap or not last.left.any() else (last.left, last.right)


def _split(program: Program, descent: Descent, is_tied: bool, monitor: Monitor) -> Outcome:
    """Douglas-Rachford steps in Q's eigenbasis, which an uneven design hardly slows.

    If the least-squares solution of least norm lies in the ball, it is the answer.
    """
    design = descent.design
    _ = design.basis
    lam = descent.correlation_size() or 1e-7  # the rounding of single precision
    ball = Ball(design, program.radius / design.matrix_unit, lam)
    if is_tied:
        least = Selector(design, Nuclear(), 0.0)
        seconds = min(max(monitor.max_time - monitor.elapsed, 0.0), 1e9)
        steps = int(min(monitor.max_iterations - monitor.iterations, 1e9))
        with Monitor((1 - TIE_SHARE) / 3, seconds, steps, "least norm") as stage:
            minimise(least, stage)
        monitor.iterations += stage.iterations
        ball.offer(least.best)
        ball.lower_bound = design.least_misfit
    if ball.gap > monitor.tol:
        minimise(ball, monitor, descent.estimate)
    found = _certify(program, ball.best * design.matrix_unit, monitor)[0]
    return replace(found, lower_bound=max(found.lower_bound, ball.lower_bound * ball.unit))


def _certify(program: Program, matrix: Array, monitor: Monitor) -> tuple[Outcome, bool]:
    """Feasible factors with their bound, and whether a smaller matrix might fit as well."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    rank = max(1, np.count_nonzero(values > 1e-14 * values[0]))
    shares = np.sqrt(values[:rank] / max(values.sum(), program.radius))
    left, right = left[:, :rank] * (program.radius * shares), right[:rank].T * shares
    monitor.passes += 1
    residual = program.residual(left, right)
    alignment, objective = float(residual @ program.data.values), squared_norm(residual)
    support = program.radius * Nuclear().dual(program.data.adjoint(residual))
    bound, inner = (lower_bound(alignment, objective, share * support) for share in (1, TIE_SHARE))
    found = Outcome(left, right, objective, bound)
    monitor.record(found.gap)
    return found, inner < objective
