"""`recover` on a single-pixel camera's video: 5% Hadamard, 40 dB. Needs MIXNORM_DATA."""

import time

import numpy as np
import psutil

import mixnorm as mn
from benchmarks.harness import Bench, PeakMemory
from benchmarks.imaging_cases import street
from mixnorm.studies.instances import relative_error
from mixnorm.studies.instruments.phantoms import passers_by

MOVING = 0.1  # of the grey scale, from the pixel's median over time


def run(bench: Bench) -> None:
    clip = "street 64x64x160"
    error, coverage, small = score(bench, clip, street(64, slice(160)))
    bench.target("error", error, at_most=0.038, case=clip)
    bench.target("coverage of moving objects", coverage, at_least=0.8, case=clip)
    for case, video in {
        "fresh: street 64x64, frames 160 to 300": street(64, slice(160, 300)),
        "fresh: generated 60x60x100": passers_by(60, 100, bench.rng("walkers")),
    }.items():
        bench.target("coverage of moving objects", score(bench, case, video)[1], 0.8, case=case)

    case, video = "street 256x256x300", street(256, slice(300))
    with PeakMemory(psutil.Process()) as peak:
        large = score(bench, case, video)[2]
    bench.target("time per cell over the small clip's", large / small, at_most=1.3, case=case)
    bench.target("peak GB of the process", peak.megabytes / 1000, at_most=3, case=case)


def film(bench: Bench, video: np.ndarray) -> mn.ColumnSketch:
    matrix = video.reshape(len(video), -1).T
    data = mn.sketch(
        matrix, round(len(matrix) / 20), bench.seed, kind="hadamard", row_grid=video.shape[1:]
    )
    noise = 0.01 * np.sqrt(np.mean(data.values**2)) * bench.rng("noise").standard_normal(data.count)
    return data.with_values(data.values + noise)


def score(bench: Bench, case: str, video: np.ndarray) -> tuple[float, float, float]:
    """The error, the coverage of moving objects by 90% intervals, and CPU seconds per cell."""
    data, truth = film(bench, video), video.reshape(len(video), -1).T
    started = time.process_time()
    found = mn.recover(data, seed=bench.seed)
    seconds, error = time.process_time() - started, relative_error(found.matrix(), truth)
    bench.record("video", case, "recover, CPU time", seconds).note(error=error)
    cells = np.nonzero(np.abs(truth - np.median(truth, axis=1, keepdims=True)) > MOVING)
    low, high = found.interval(*cells)
    return error, np.mean((low <= truth[cells]) & (truth[cells] <= high)), seconds / truth.size
