"""Complex arrays as pairs of reals, which is how the descent and the column kernel see them.

Each function leaves real arrays as they are, so real data pays nothing.
"""

import numpy as np

from mixnorm.core.arrays import Array


def as_reals(array: Array) -> Array:
    """Real and imaginary parts side by side along the last axis; a view where possible."""
    return np.ascontiguousarray(array).view(np.float64)


def real_form(matrix: Array) -> Array:
    """The real matrix that maps `as_reals(v)` to `as_reals(matrix @ v)`."""
    if matrix.dtype.kind != "c":
        return np.ascontiguousarray(matrix)
    conjugate = matrix.conj()
    return as_reals(np.stack([conjugate, 1j * conjugate], axis=1)).reshape(-1, 2 * matrix.shape[1])


def per_real(values: Array, like: Array) -> Array:
    """`values`, one for each entry of `like` along the last axis, for each entry of its reals."""
    return np.repeat(values, 2, axis=-1) if like.dtype.kind == "c" else values


def inner(a: Array, b: Array) -> float:
    """Re <a, b>, the inner product under which every problem here is a real one."""
    return float(np.vdot(a, b).real)
