"""How often `auto` certifies programs drawn at random, awkward ones included."""

import time
import warnings

import numpy as np

import mixnorm as mn
from benchmarks.solve_cases import warm_up
from mixnorm.norms.factored import BY_NAME
from mixnorm.studies.instances import draw_entries, draw_sketch, low_rank

PROGRAMS_PER_PAIR = 40
MAX_SECONDS = 15


def draw_program(rng, kind, norm):
    """Sides 30 to 150, 0 dB to noiseless, and radii and alphas from tight to slack."""
    shape, rank = tuple(rng.choice([30, 60, 100, 150], 2)), rng.integers(1, 6)
    truth = low_rank(shape, rank, rng, equal_columns=rng.random() < 0.5)
    per_column, snr_db = rng.integers(4, 30), rng.choice([0, 10, 20, 40, np.inf])
    if kind == "sketches":
        data = draw_sketch(truth, per_column, snr_db, rng)
    else:
        data = draw_entries(truth, per_column * shape[1], snr_db, rng)
    radius = rng.choice([0.5, 0.8, 0.95, 1, 1.3]) * norm.value(truth)
    return data, norm.name, radius, rng.choice([0, 0, 0.6, 1]) * norm.companion(truth) or None


def run(bench):
    warm_up()
    for kind in ("sketches", "entries"):
        for norm in BY_NAME.values():
            rng, times, certified = bench.rng(kind + norm.name), [], 0
            for _ in range(PROGRAMS_PER_PAIR):
                program, started = draw_program(rng, kind, norm), time.perf_counter()
                with warnings.catch_warnings(action="ignore", category=mn.ConvergenceWarning):
                    certified += mn.solve(*program, max_time=MAX_SECONDS).converged
                times.append(time.perf_counter() - started)
            case = f"median of {PROGRAMS_PER_PAIR} random programs on {kind}"
            bench.record(f"solve, {norm.name} norm", case, "auto", float(np.median(times))).note(
                accuracy=f"{certified} certified; slowest {max(times):.1f} s"
            )
