"""Operators that are never written out: the cost of a product, and `recover` on long columns."""

import time
import tracemalloc
from functools import partial

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import LinearOperator

import mixnorm as mn
from mixnorm.studies.instances import low_rank, relative_error

LONG = 100_000


def run(bench):
    hadamard_products(bench)
    kinds(bench)
    long_columns(bench)


def cpu_seconds(call, repeats=5):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = call()
        times.append(time.process_time() - started)
    return min(times), result


def hadamard_products(bench):
    for rows in (4096, 65_536):
        frames = bench.rng("frames").standard_normal((64, rows))
        operator = mn.sketch(frames.T, rows // 20, kind="hadamard").operator
        for columns in (frames, frames.astype(np.float32)):
            case = f"64 columns of {rows} in {columns.dtype}, L = 5%, CPU time"
            for method, call in (
                ("Hadamard apply", partial(operator.apply, columns)),
                ("Hadamard adjoint", partial(operator.adjoint, operator.apply(columns))),
                ("SciPy's DCT, for scale", partial(fft.dct, columns)),
            ):
                bench.record("operator", case, method, cpu_seconds(call)[0])


def sampled_cosines(signs, kept):
    def adjoint(values):
        spectrum = np.zeros(len(signs))
        spectrum[kept] = values
        return signs * fft.idct(spectrum, norm="ortho")

    shape = (len(kept), len(signs))
    return LinearOperator(shape, lambda x: fft.dct(signs * x, norm="ortho")[kept], adjoint)


def measured(kind, truth, per_column, rng):
    """A sketch at 20 dB."""
    rows, columns = truth.shape
    if kind in ("gaussian", "hadamard"):
        data = mn.sketch(truth, per_column, int(rng.integers(10**6)), kind=kind)
    else:
        if kind == "sparse":
            options = {"density": 10 / rows, "rng": rng, "data_sampler": rng.standard_normal}
            listed = [sparse.random_array((per_column, rows), **options) for _ in range(columns)]
        else:
            signs = rng.choice((-1.0, 1.0), rows)
            listed = [sampled_cosines(signs, rng.permutation(rows)[:per_column]) for _ in truth.T]
        data = mn.ColumnSketch(listed, [A @ x for A, x in zip(listed, truth.T, strict=True)])
    return data.with_values(data.values + rng.normal(0, 0.1 * data.values.std(), data.count))


def kinds(bench):
    rng = bench.rng("kinds")
    truth = low_rank((256, 500), 3, rng)
    for kind in ("gaussian", "hadamard", "sparse", "LinearOperator"):
        seconds, found = cpu_seconds(partial(mn.recover, measured(kind, truth, 24, rng)), 2)
        timing = bench.record("recover", "256x500, rank 3, L=24, 20 dB, CPU time", kind, seconds)
        timing.note(error=relative_error(found.matrix(), truth))


def long_columns(bench):
    rng, per_column = bench.rng("long"), LONG // 5
    truth = low_rank((LONG, 40), 1, rng)
    for kind in ("hadamard", "LinearOperator"):
        data, case = measured(kind, truth, per_column, rng), f"{LONG}x40, rank 1, L={per_column}"
        tracemalloc.start()
        seconds, found = cpu_seconds(partial(mn.recover, data), 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        timing = bench.record("recover", f"{case}, 20 dB, CPU time", kind, seconds, peak / 1e6)
        timing.note(error=relative_error(found.matrix(), truth))
        share = peak / (8 * per_column * LONG)
        bench.target(
            f"recover, {case}, {kind}: peak memory over one L x d1 array", share, None, 0.1
        )
