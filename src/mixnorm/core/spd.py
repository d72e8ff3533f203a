"""Many small positive definite systems at once."""

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.kernels import choose, primitive

_LANES = 32
_LARGEST_SWEPT = 48  # beyond it LAPACK's blocking wins


def solve_positive(matrices: Array, vectors: Array, compiled: bool) -> Array:
    """matrices[j]^-1 vectors[j] for each j."""
    if _is_swept(matrices, compiled):
        return choose(_solve, np.inf)(matrices, np.ascontiguousarray(vectors))
    return _solve(matrices, vectors)


def invert_positive(matrices: Array, compiled: bool, logs: Array) -> Array:
    """The inverses. Unless `logs` is empty, it receives the logarithms of the determinants."""
    return (choose(_invert, np.inf) if _is_swept(matrices, compiled) else _invert)(matrices, logs)


def _is_swept(matrices: Array, compiled: bool) -> bool:
    return compiled and matrices.dtype.kind == "f" and 0 < matrices.shape[1] <= _LARGEST_SWEPT


def _solve_in_lanes(matrices: Array, vectors: Array) -> Array:
    """Gaussian elimination, on many matrices side by side so that it vectorises."""
    count, size, _ = matrices.shape
    out = np.empty_like(vectors)
    work, scaled = np.empty((size + 1, size, _LANES)), np.empty(_LANES)
    for start in range(0, count, _LANES):
        lanes = min(_LANES, count - start)
        for lane in range(lanes):
            for a in range(size):
                work[size, a, lane] = vectors[start + lane, a]
                for b in range(a + 1):
                    work[a, b, lane] = matrices[start + lane, a, b]
        for p in range(size):
            for a in range(p + 1, size + 1):
                for lane in range(lanes):
                    scaled[lane] = work[a, p, lane] / work[p, p, lane]
                for b in range(p + 1, min(a + 1, size)):
                    for lane in range(lanes):
                        work[a, b, lane] -= scaled[lane] * work[b, p, lane]
        for p in range(size - 1, -1, -1):
            for a in range(p + 1, size):
                for lane in range(lanes):
                    work[size, p, lane] -= work[a, p, lane] * work[size, a, lane]
            for lane in range(lanes):
                work[size, p, lane] /= work[p, p, lane]
                out[start + lane, p] = work[size, p, lane]
    return out


@primitive(_solve_in_lanes)
def _solve(matrices: Array, vectors: Array) -> Array:
    return np.linalg.solve(matrices, vectors[:, :, None])[:, :, 0]


def _invert_by_sweeps(matrices: Array, logs: Array) -> Array:
    """The symmetric sweep operator, on many matrices side by side so that it vectorises."""
    count, size, _ = matrices.shape
    out = np.empty_like(matrices)
    logs[:] = 0.0
    work, pivots, scaled = (
        np.empty((size, size, _LANES)),
        np.empty((size, _LANES)),
        np.empty((size, _LANES)),
    )
    for start in range(0, count, _LANES):
        lanes = min(_LANES, count - start)
        for lane in range(lanes):
            for a in range(size):
                for b in range(a + 1):
                    work[a, b, lane] = matrices[start + lane, a, b]
        for p in range(size):
            for lane in range(lanes if len(logs) else 0):
                logs[start + lane] += np.log(abs(work[p, p, lane]))
            for a in range(size):
                for lane in range(lanes):
                    pivots[a, lane] = work[max(a, p), min(a, p), lane]
                    scaled[a, lane] = pivots[a, lane] / work[p, p, lane]
            for a in range(size):
                for b in range(a + 1):
                    for lane in range(lanes):
                        work[a, b, lane] -= pivots[a, lane] * scaled[b, lane]
            for a in range(size):
                for lane in range(lanes):
                    work[max(a, p), min(a, p), lane] = scaled[a, lane]
            for lane in range(lanes):
                work[p, p, lane] = -1 / pivots[p, lane]
        for lane in range(lanes):
            for a in range(size):
                for b in range(a + 1):
                    out[start + lane, a, b] = out[start + lane, b, a] = -work[a, b, lane]
    return out


@primitive(_invert_by_sweeps)
def _invert(matrices: Array, logs: Array) -> Array:
    if len(logs):
        logs[:] = np.linalg.slogdet(matrices)[1]
    return np.linalg.inv(matrices)
