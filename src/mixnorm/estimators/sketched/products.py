"""The products and inverses that take a pass's time: BLAS, or compiled loops where they win."""

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.kernels import choose, kernel, primitive
from mixnorm.kernels.primitives import combine, inner
from mixnorm.measurements import SketchBlock

COMPILED_ENTRIES = 2e7  # of A; on less, loading Numba would cost more than it saves
THIN = 12  # BLAS packs its operands, which pays only for more factors than this
_LANES = 32


def project(block: SketchBlock, left: Array) -> Array:
    """A_j @ left for every j, in the precision of A."""
    rows = block.A.reshape(-1, len(left))
    if _is_large(block) and rows.dtype == np.float64 and left.size:
        flat = np.empty((len(rows), left.shape[1]))
        choose(inner, np.inf)(rows, np.ascontiguousarray(left.T), flat)
    else:
        flat = np.ascontiguousarray((left.T.astype(rows.dtype) @ rows.T).T, dtype=np.float64)
    return flat.reshape(*block.y.shape, left.shape[1])


def pull_back(block: SketchBlock, weights: Array) -> Array:
    """sum_j A_j' weights_j, which is d1 x k."""
    rows, flat = block.A.reshape(-1, block.A.shape[2]), weights.reshape(-1, weights.shape[2]).T
    if _is_large(block) and rows.dtype == np.float64 and len(flat) <= THIN:
        out = np.zeros((len(flat), rows.shape[1]))
        choose(_add_combinations, np.inf)(np.ascontiguousarray(flat), rows, out)
        return out.T
    return (flat.astype(rows.dtype, copy=False) @ rows).T.astype(np.float64)


def pull_back_each(block: SketchBlock, residual: Array) -> Array:
    """A_j' residual_j for every j, as rows."""
    pulled = residual.astype(block.A.dtype)[:, None, :] @ block.A
    return pulled[:, 0].astype(np.float64, copy=False)


def inverses(block: SketchBlock, matrices: Array) -> Array:
    """The inverse of each column's positive definite matrix."""
    return (choose(_invert, np.inf) if _is_large(block) else _invert)(matrices)


def _is_large(block: SketchBlock) -> bool:
    return block.total * block.A[0].size >= COMPILED_ENTRIES


@kernel
def _add_combinations(weights: Array, rows: Array, out: Array) -> None:
    """out += weights @ rows, on as many rows at a time as stay in the nearest cache."""
    part = np.empty(rows.shape[1])
    for start in range(0, len(rows), 16):
        for factor in range(len(out)):
            combine(weights[factor, start : start + 16], rows[start : start + 16], part)
            for i in range(len(part)):
                out[factor, i] += part[i]


def _invert_by_sweeps(matrices: Array) -> Array:
    """The symmetric sweep operator, on many matrices side by side so that it vectorises."""
    count, size, _ = matrices.shape
    out = np.empty_like(matrices)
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
def _invert(matrices: Array) -> Array:
    return np.linalg.inv(matrices)
