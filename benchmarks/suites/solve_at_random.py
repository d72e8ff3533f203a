"""How often `auto` certifies programs drawn at random, awkward ones included; in CPU seconds."""

import warnings
from functools import partial
from itertools import product

import numpy as np

import mixnorm as mn
from benchmarks.solve_cases import cpu_seconds, warm_up
from mixnorm.norms.factored import BY_NAME
from mixnorm.studies.instances import draw_dense, draw_entries, draw_sketch, low_rank

PROGRAMS_PER_PAIR = 112
SIDES = {"sketches": [30, 60, 100, 150], "entries": [30, 60, 100, 150], "dense": [10, 20, 30, 55]}


def draw_program(rng, kind, norm):
    """0 dB to noiseless, and radii and alphas from tight to slack."""
    shape, rank = tuple(rng.choice(SIDES[kind], 2)), rng.integers(1, 6)
    truth = low_rank(shape, rank, rng, equal_columns=rng.random() < 0.5)
    per_column, snr_db = rng.integers(4, 30), rng.choice([0, 10, 20, 40, np.inf])
    if kind == "sketches":
        data = draw_sketch(truth, per_column, snr_db, rng)
    else:
        draw = draw_entries if kind == "entries" else draw_dense
        data = draw(truth, per_column * shape[1], snr_db, rng)
    radius = rng.choice([0.5, 0.8, 0.95, 1, 1.3]) * norm.value(truth)
    return data, norm.name, radius, rng.choice([0, 0, 0.6, 1]) * norm.companion(truth) or None


def run(bench):
    warm_up()
    uncertified, rescued, times = 0, 0, []
    for kind, norm in product(SIDES, BY_NAME.values()):
        for number in range(PROGRAMS_PER_PAIR):
            name = f"{kind} {norm.name} {number}"
            call = partial(mn.solve, *draw_program(bench.rng(name), kind, norm))
            with warnings.catch_warnings(action="ignore", category=mn.ConvergenceWarning):
                fit, seconds = cpu_seconds(call, repeats=1)
            if not fit.converged or fit.details:
                print(f"{name}: {fit}", flush=True)
            uncertified, rescued = uncertified + (not fit.converged), rescued + bool(fit.details)
            times.append(seconds)
        for which, pick in (("median", np.median), ("slowest", np.max)):
            case = f"{which} of {PROGRAMS_PER_PAIR} random programs, {kind}"
            seconds = float(pick(times[-PROGRAMS_PER_PAIR:]))
            bench.record(f"solve, {norm.name} norm", case, "auto", seconds)
    case, remark = f"{len(times):,} random programs", f"Clarabel finished {rescued}"
    bench.target("uncertified", uncertified, at_most=0, remark=remark, case=case)
