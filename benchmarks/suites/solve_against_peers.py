"""`solve` beside CVXPY + SCS and our other solvers at a gap of 1e-3, where the rank is low."""

from itertools import product

import numpy as np

from benchmarks.harness import cpu_clock
from benchmarks.solve_cases import SNR_DB, Case, certified_seconds, unit_rows, warm_up
from benchmarks.solve_peers import capped, our_sdp, scs_as_printed
from mixnorm.studies.instances import draw_entries, draw_sketch, low_rank

MAX_PEER_SECONDS = 130
CAPPED = "a lower bound: the peer was stopped before it got there"


def against(case, ours, name, goal, peer, *args):
    cap = min(1.1 * goal * ours.seconds, MAX_PEER_SECONDS)
    seconds, reached = capped(peer, cap, case, *args)
    case.bench.record(case.feature, case.name, name, seconds)
    title = f"{case.feature}, {case.name}: {ours.row['method']} against {name}"
    ratio = seconds / certified_seconds(ours)
    case.bench.target(title, ratio, at_least=goal, remark="" if reached else CAPPED)


def sketches(bench, side, per_column, alpha_share):
    name = f"{side}x{side} sketch, L={per_column}, even"
    rng = bench.rng(name)
    truth = low_rank((side, side), 3, rng)
    data = draw_sketch(truth, per_column, SNR_DB, rng)
    case = Case(bench, name + ", alpha" * bool(alpha_share), truth, data, alpha_share=alpha_share)
    ours, stretch = case.time(), side == 200 and not alpha_share
    optimum = ours.result.objective
    against(case, ours, "SCS as printed", 1000 if stretch else 100, scs_as_printed, optimum)
    against(case, ours, "our sdp", 100 if stretch else 20, our_sdp)
    if side == 100:
        against(case, case.time("admm", repeats=1), "our sdp", 4, our_sdp)


def completion(bench):
    rng = bench.rng("even rows")
    truth = unit_rows((100, 100), 3, rng)
    truth /= np.sqrt(np.mean(truth**2))
    data = draw_entries(truth, 3_000, SNR_DB, rng)
    case = Case(bench, "100x100, 3,000 entries, even rows", truth, data, "max")
    ours = case.time()
    against(case, ours, "SCS as printed", 100, scs_as_printed, ours.result.objective)


def run(bench):
    bench.clock = cpu_clock
    warm_up()
    completion(bench)
    for (side, per_column), alpha_share in product(((100, 25), (200, 30)), (None, 0.9)):
        sketches(bench, side, per_column, alpha_share)
