"""`recover` where neighbouring columns are alike: spectral cubes and a sensor array."""

from functools import partial

import numpy as np

import mixnorm as mn
from benchmarks.scorecard.families import stored
from benchmarks.suites.recover_sketches import coverage, measure, pines


def run(bench):
    cube = pines()
    case = "Indian Pines, 10% of the bands, no grid"
    plain = measure(
        bench, case, "recover", partial(mn.recover, mn.sketch(cube, 20, bench.seed)), cube, 1
    )
    for per_column, goal in ((4, 0.038), (10, 0.031)):
        case = f"Indian Pines with its grid, {per_column // 2}% of the bands"
        seconds = scored(bench, case, cube, per_column, np.inf, (145, 145), goal)
        bench.target(
            "time over that of 10% with no grid", seconds / plain.seconds, at_most=2, case=case
        )
    jasper, ecg = stored("jasper", "matrix"), stored("ecg", "matrix")
    scored(bench, "Jasper with its grid, L=10, 10 dB", jasper, 10, 10, (100, 100), 0.11)
    for start in (0, 10_000, 30_000):
        case = f"ECG, 8,000 samples from {start:,}, L=3, 40 dB"
        scored(bench, case, ecg[:, start : start + 8000], 3, 40, None, 0.09)


def scored(bench, case, truth, per_column, snr_db, grid, goal):
    noise = mn.sketch(truth, per_column, bench.seed).values.std() * 10 ** (-snr_db / 20)
    data = mn.sketch(truth, per_column, bench.seed, noise)
    timing = measure(bench, case, "recover", partial(mn.recover, data, column_grid=grid), truth, 1)
    bench.target("relative error", timing.row["error"], at_most=goal, case=case)
    bench.target("coverage", coverage(timing.result, truth), 0.85, 0.95, case=case)
    return timing.seconds
