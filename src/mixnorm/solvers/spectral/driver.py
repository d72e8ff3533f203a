"""Run a method in rounds, with fresh step sizes for each, until the certificate closes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, squared_norm
from mixnorm.solvers.fit import Fit
from mixnorm.solvers.monitor import Monitor
from mixnorm.solvers.spectral import methods
from mixnorm.solvers.spectral.anderson import Anderson
from mixnorm.solvers.spectral.methods import Method, Point
from mixnorm.solvers.spectral.programs import Penalised, Program, Selector

FIRST_ROUND = 15
CHECK_EVERY = 5
SINGLE_PRECISION_TOL = 1e-5
PATIENCE = 4_000
BOLD_ITERATIONS = 60  # rounds that start sooner take longer steps than is provably safe


def minimise(
    program: Program, monitor: Monitor, start: Point | Array | None = None
) -> Point | None:
    """Improve `program`'s bounds until its gap meets the tolerance, a limit is hit or it stalls.

    Returns a warm start for a neighbouring lam.
    """
    design = program.design
    if program.lam >= program.zero_lam * (1 - 1e-13):
        program.accept_zero()
        return None
    if isinstance(program, Penalised) and not program.lam:
        program.accept_least_squares()
        return None
    point = start if isinstance(start, Point) else _first_point(program, start)
    first, progress = monitor.iterations, (0, 1.0)
    while program.gap > monitor.tol and not monitor.limit():
        done = monitor.iterations - first
        if program.gap < 0.8 * progress[1]:
            progress = (done, program.gap)
        elif done > 2 * progress[0] + PATIENCE:
            break
        method = _choose(program, point, monitor.tol, done)
        _run(method, program, monitor, max(FIRST_ROUND, 3 * done // 4))
        point = _rebalanced(method.point, point)
    if program.objective == math.inf:
        if isinstance(program, Selector):
            _ = design.basis  # only with it can an infeasible matrix be repaired
        program.offer(point.estimate)
    return point


def as_fit(program: Program, monitor: Monitor, **details: Any) -> Fit:
    """The best matrix so far, in the user's units."""
    left, values, right = np.linalg.svd(program.best, full_matrices=False)
    rank = max(1, np.count_nonzero(values > 1e-15 * values[0]))
    left = left[:, :rank] * (values[:rank] * program.design.matrix_unit)
    objective, lower_bound = program.objective, min(program.lower_bound, program.objective)
    monitor.passes = program.design.passes
    bounds = objective * program.unit, lower_bound * program.unit
    return monitor.finish(left, right[:rank].T.copy(), *bounds, program.gap, **details)


def _first_point(program: Program, estimate: Array | None) -> Point:
    """Guess the missing parts as if Q were a multiple of the identity."""
    design, norm = program.design, program.norm
    shrunk = norm.prox(design.target, program.lam)
    shrunk = shrunk if shrunk.any() else 1e-13 * design.target
    curvature = squared_norm(design.forward(shrunk)) / squared_norm(shrunk)
    guess, correlation = shrunk / curvature, design.target - shrunk
    if estimate is not None and estimate.any():
        guess, correlation = estimate, design.adjoint(design.values - design.forward(estimate))
    direction = norm.polar(guess)
    size = norm.dual(correlation)
    subgradient = correlation / size if size > 1e-10 * program.zero_lam else direction
    step = 0.8 * float(np.linalg.norm(guess) / np.linalg.norm(direction))
    return Point(guess, subgradient, subgradient / curvature, step)


def _choose(program: Program, point: Point, tol: float, done: int) -> Method:
    exact = not program.lam or tol < SINGLE_PRECISION_TOL or program.design.worth_factorising()
    if not (isinstance(program, Selector) and program.lam):
        return (methods.Splitting if exact else methods.ProximalGradient)(program, point)
    # Aiming at a slightly smaller lam makes the iterates feasible as they stand, so they keep
    # their low rank. The optimum rises by R(Z) per unit of lam: spend half of `tol` on that.
    price = program.norm.value(point.multiplier)
    margin = min(tol * program.norm.value(point.estimate) / price, program.lam) / 2
    lam = program.lam - margin if done or not exact else program.lam
    if exact:
        return methods.SelectorSplitting(program, point, lam)
    return methods.PrimalDual(program, point, lam, is_bold=done < BOLD_ITERATIONS)


def _run(method: Method, program: Program, monitor: Monitor, count: int) -> None:
    state, mixer = method.state, Anderson(method.state.size)
    spacing = CHECK_EVERY * (1 + min(count // 100, 4))
    for step in range(1, count + 1):
        image = method.advance(state)
        monitor.iterations += 1
        is_cut = monitor.limit() is not None
        last = is_cut or step == count
        is_due = last or step % spacing == 0
        is_long = last and count > 2 * FIRST_ROUND  # the test for a stall needs a gap
        if is_cut or is_long or (is_due and _worth_checking(program, state, image, monitor.tol)):
            method.certify()
            monitor.record(program.gap)
        if last or program.gap <= monitor.tol:
            return
        state = mixer.next(state, image)


def _worth_checking(program: Program, state: Array, image: Array, tol: float) -> bool:
    """Without the eigenbasis a check costs two steps, and is futile while the steps are long."""
    if program.design.factorised:
        return True
    return squared_norm(image - state) <= (3 * tol) ** 2 * squared_norm(state)


def _rebalanced(point: Point, previous: Point) -> Point:
    """Set the step from how large the estimate and the subgradient are, and how far they went."""
    if not point.multiplier.any():
        point = replace(point, multiplier=previous.multiplier)
    if not point.subgradient.any():
        point = replace(point, subgradient=previous.subgradient)
    primal = _extent(point.estimate, previous.estimate)
    dual = _extent(point.subgradient, previous.subgradient)
    wanted = 0.4 * primal / dual if dual else point.step
    return replace(point, step=min(max(wanted, point.step / 10), 10 * point.step))


def _extent(now: Array, before: Array) -> float:
    return float(np.linalg.norm(now) ** 0.3 * np.linalg.norm(now - before) ** 0.7)
