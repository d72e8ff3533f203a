"""`solve` beside CVXPY + SCS, our other solvers and spgl1, at a gap of 1e-3."""

import warnings
from functools import partial
from itertools import product

import numpy as np

import mixnorm as mn
from benchmarks.solve_cases import SNR_DB, Case, certified_seconds, unit_rows, warm_up
from benchmarks.solve_peers import nuclear_spgl1, scs_as_printed
from mixnorm.studies.instances import (
    draw_dense,
    draw_entries,
    draw_sketch,
    low_rank,
    relative_error,
)

MAX_PEER_SECONDS = 130
CAPPED = "a lower bound: the peer was stopped before it got there"


def against_scs(case, ours, goals):
    cap = min(1.1 * max(goals) * ours.seconds, MAX_PEER_SECONDS)
    matrix, seconds, reached = scs_as_printed(case, ours.result.objective, cap)
    case.bench.record(case.feature, case.name, "CVXPY + SCS, as printed", seconds).note(
        error=relative_error(matrix, case.truth),
        accuracy="within 1e-3, no certificate" if reached else "stopped short",
    )
    for goal in goals:
        title = f"{case.feature}, {case.name}, against SCS as printed ({goal}x)"
        ratio = seconds / certified_seconds(ours)
        case.bench.target(title, ratio, at_least=goal, remark="" if reached else CAPPED)


def sketches(bench, side, per_column, even, alpha_share):
    name = f"{side}x{side} sketch, L={per_column}, {'even' if even else 'uneven'}"
    rng = bench.rng(name)
    truth = low_rank((side, side), 3, rng, equal_columns=even)
    data = draw_sketch(truth, per_column, SNR_DB, rng)
    case = Case(bench, name + ", alpha" * bool(alpha_share), truth, data, alpha_share=alpha_share)
    ours, stretch = case.time(), side == 200 and not alpha_share
    against_scs(case, ours, [100, 1000][: 1 + stretch])
    with warnings.catch_warnings(action="ignore", category=mn.ConvergenceWarning):
        cap = min(max(15, (110 if stretch else 22) * ours.seconds), MAX_PEER_SECONDS)
        sdp = case.time("sdp", repeats=1, backend="scs", max_time=cap)
        remark = "" if sdp.result.converged else CAPPED
        for goal in [20, 100][: 1 + stretch]:
            title = f"{case.feature}, {case.name}, against our sdp ({goal}x)"
            bench.target(title, sdp.seconds / certified_seconds(ours), at_least=goal, remark=remark)
        if side == 100 or even:
            admm = case.time("admm", repeats=1)
        if side == 100:
            ratio = sdp.seconds / certified_seconds(admm)
            bench.target(f"admm, {case.name}, against our sdp", ratio, at_least=4, remark=remark)


def completion(bench):
    for name, draw in (
        ("even rows", unit_rows),
        ("Gaussian factors", partial(low_rank, equal_columns=False)),
    ):
        rng = bench.rng(name)
        truth = draw((100, 100), 3, rng)
        truth /= np.sqrt(np.mean(truth**2))
        data = draw_entries(truth, 3_000, SNR_DB, rng)
        case = Case(bench, f"100x100, 3,000 entries, {name}", truth, data, "max")
        against_scs(case, case.time(), [100])


def dense(bench):
    rng = bench.rng("dense")
    truth = low_rank((40, 40), 3, rng, equal_columns=False)
    case = Case(bench, "40x40, 700 dense", truth, draw_dense(truth, 700, SNR_DB, rng), "nuclear")
    ours = case.time()
    # spgl1 is told in advance how many steps it will need, and proves nothing.
    objectives = nuclear_spgl1(case, 1_000)[1]
    for name, margin in (("our objective", 1e-9), ("within 1e-3 of it", 1e-3)):
        reached = objectives <= ours.result.objective * (1 + margin)
        steps = int(reached.argmax()) if reached.any() else len(objectives)
        peer = bench.measure(
            case.feature, case.name, f"spgl1, to {name}", partial(nuclear_spgl1, case, steps)
        )
        peer.note(steps, relative_error(peer.result[0], truth), "no certificate")
        if margin < 1e-3:
            ratio = peer.seconds / certified_seconds(ours)
            bench.target(f"{case.feature}, {case.name}, against spgl1", ratio, at_least=2)


def run(bench):
    warm_up()
    dense(bench)
    completion(bench)
    for (side, per_column), even, bounded in product(((100, 25), (200, 30)), (True, False), (0, 1)):
        sketches(bench, side, per_column, even, (0.9 if even else 0.5) if bounded else None)
