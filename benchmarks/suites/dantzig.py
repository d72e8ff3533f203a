"""The Dantzig selector and penalised least squares, for each spectral norm; the nuclear ball.

Times are CPU seconds. The two races on the nuclear norm take five draws each.
"""

import warnings
from functools import partial

import cvxpy as cp
import numpy as np

import mixnorm as mn
from benchmarks import solve_cases
from benchmarks.harness import cpu_clock
from benchmarks.solve_cases import cpu_seconds
from benchmarks.solve_peers import capped, nuclear_spgl1, scs_on_the_selector
from benchmarks.suites import solve_hard
from benchmarks.suites.solve_hard import cap, draws, judge
from mixnorm.solvers.spectral.reference import selector_program
from mixnorm.studies.instances import (
    draw_dense,
    draw_entries,
    draw_sketch,
    low_rank,
    relative_error,
)
from mixnorm.theory.regularisation import noise_correlation

RANK, SNR_DB, TOL = 3, 20, 1e-3
SPEED_UP = 300
MAX_PEER_SECONDS = 45

# SCS's own initial scale of 0.1 costs it many more iterations, most of all on the nuclear norm.
PEERS = {"CVXPY + SCS, tuned": {"scale": 10.0}, "CVXPY + SCS, default scale": {}}


def norms(side):
    return {
        "nuclear": mn.Nuclear(),
        "k-support": mn.KSupport(RANK),
        # Three levels: the peer needs four semidefinite cones for each.
        "OWL": mn.OWL([3] * RANK + [2] * 7 + [1] * (side - RANK - 7)),
        "Ky Fan": mn.KyFan(10),
        # Of the exponents that need an SDP, 4 and its dual 4/3 have the smallest.
        "Schatten 4": mn.Schatten(4),
        "Frobenius": mn.Frobenius(),
    }


class Case:
    def __init__(self, bench, draw, side, size, description):
        self.bench, self.name = bench, f"{side}x{side}, {description}"
        rng = bench.rng(self.name)
        self.truth = low_rank((side, side), RANK, rng, equal_columns=False)
        self.truth /= np.linalg.norm(self.truth)  # the peer's tolerances are partly absolute
        self.data = draw(self.truth, size, SNR_DB, rng)

    def lam(self, norm):
        """The smallest lam at which the truth is feasible."""
        return noise_correlation(self.data, norm, self.data.values - self.data.forward(self.truth))

    def ours(self, estimator, name, norm, lam, repeats=5):
        call = partial(estimator, self.data, norm, lam, tol=TOL)
        timed = self.bench.measure(
            estimator.__name__, f"{self.name}, {name}", "mixnorm", call, repeats=repeats
        )
        fit = timed.result
        return timed.note(
            fit.passes, relative_error(fit.matrix(), self.truth), f"gap {fit.gap:.0e}"
        )

    def compare(self, name, norm, ours, peer):
        """Time the peer, which may stop once it has lost by the largest target."""
        lam, cap = self.lam(norm), min(1.05 * SPEED_UP * ours.seconds, MAX_PEER_SECONDS)

        def solve():
            problem, matrix = selector_program(self.data, norm, lam)
            with warnings.catch_warnings(action="ignore"):  # a capped run is "inaccurate"
                problem.solve(cp.SCS, eps=1e-4, time_limit_secs=cap, **PEERS[peer])
            return matrix.value

        timed = self.bench.measure("dantzig", f"{self.name}, {name}", peer, solve, repeats=1)
        matrix = np.zeros(self.data.shape) if timed.result is None else timed.result
        excess = norm.value(matrix) / ours.result.objective - 1
        residual = self.data.values - self.data.forward(matrix)
        violation = noise_correlation(self.data, norm, residual) / lam - 1
        accuracy = f"objective {excess:+.0e}, constraint {violation:+.0e}"
        timed.note(error=relative_error(matrix, self.truth), accuracy=accuracy)
        short = max(excess, violation) > TOL
        remark = "a lower bound: SCS stopped short of this accuracy" if short else ""
        return (timed.seconds / ours.seconds if ours.result.converged else 0.0), remark


def against_spgl1(bench):
    name, races = "nuclear norm, 40x40, 700 dense", []
    for rng in draws(bench, name):
        truth = low_rank((40, 40), RANK, rng, equal_columns=False)
        case = solve_cases.Case(bench, name, truth, draw_dense(truth, 700, SNR_DB, rng), "nuclear")
        fit, seconds = solve_hard.ours(case)
        # spgl1 is told in advance how many steps reach our objective, and proves nothing.
        objectives = nuclear_spgl1(case, 300)[1]
        reached = objectives <= fit.objective * (1 + 1e-9)
        steps = int(reached.argmax()) if reached.any() else len(objectives)
        races.append((seconds, cpu_seconds(partial(nuclear_spgl1, case, steps))[1], reached.any()))
    judge(bench, name, "spgl1", 2, races)


def against_scs(bench):
    name, norm, races = "dantzig, nuclear norm, 40x40, 700 dense", mn.Nuclear(), []
    for rng in draws(bench, name):
        truth = low_rank((40, 40), RANK, rng, equal_columns=False)
        truth /= np.linalg.norm(truth)  # the peer's tolerances are partly absolute
        data = draw_dense(truth, 700, SNR_DB, rng)
        lam = noise_correlation(data, norm, data.values - data.forward(truth))
        fit, seconds = cpu_seconds(partial(mn.dantzig, data, norm, lam))
        peer = capped(scs_on_the_selector, cap(SPEED_UP, seconds), data, norm, lam)
        races.append((seconds if fit.converged else np.inf, *peer))
    judge(bench, name, "tuned SCS", SPEED_UP, races)


def run(bench):
    bench.clock = cpu_clock
    solve_cases.warm_up()
    against_spgl1(bench)
    against_scs(bench)

    small = Case(bench, draw_dense, 40, 700, "700 dense")
    for name, norm in norms(40).items():
        ours = small.ours(mn.dantzig, name, norm, small.lam(norm))
        small.ours(mn.penalised, name, norm, small.lam(norm))
        for peer in list(PEERS)[: 2 if name == "nuclear" else 1]:
            ratio, remark = small.compare(name, norm, ours, peer)
            goals = [100] * (name in ("nuclear", "k-support", "OWL"))
            goals += [SPEED_UP] * (name != "Frobenius")
            for goal in goals:
                title = f"dantzig 40x40, {name}, against {peer} ({goal}x)"
                bench.target(title, ratio, at_least=goal, remark=remark)
    small.ours(mn.dantzig, "nuclear, lam by hold-out", mn.Nuclear(), None)

    large = Case(bench, draw_dense, 100, 3000, "3,000 dense")
    for name, norm in norms(100).items():
        ours = large.ours(mn.dantzig, name, norm, large.lam(norm), repeats=1)
        seconds = ours.seconds if ours.result.converged else np.inf
        bench.target(f"dantzig 100x100, {name}, seconds to a certificate", seconds, at_most=30)
    large.ours(mn.penalised, "nuclear", mn.Nuclear(), large.lam(mn.Nuclear()), repeats=1)

    for case in (
        Case(bench, draw_entries, 300, 18_000, "18,000 entries"),
        Case(bench, draw_sketch, 300, 40, "sketch with L=40"),
    ):
        for estimator in (mn.dantzig, mn.penalised):
            case.ours(estimator, "nuclear", mn.Nuclear(), case.lam(mn.Nuclear()), repeats=1)
