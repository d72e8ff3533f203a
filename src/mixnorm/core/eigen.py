"""The leading eigenvectors of a sample's second moment."""

import numpy as np
from scipy.linalg import eigh

from mixnorm.core.arrays import Array, double

_LARGEST_EXACT = 300
_POWER_STEPS = 5
_OVERSAMPLING = 8


def top_eigenpairs(rows: Array, count: int) -> tuple[Array, Array]:
    """Of sum_j r_j r_j^H, largest first; the vectors have any length.

    Of a large sample, only the values that stand out from the rest are accurate.
    """
    adjoint, size = rows.conj(), rows.shape[1]
    if size <= min(_LARGEST_EXACT, len(rows)):
        basis, image = None, adjoint
    elif len(rows) <= _LARGEST_EXACT:
        basis, image = rows.T, rows.T
    else:
        basis = np.random.default_rng(0).standard_normal((size, count + _OVERSAMPLING), np.float32)
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(rows.T @ (adjoint @ basis))[0]
        image = adjoint @ basis
    gram = (image.conj().T @ image).astype(double(rows.dtype))
    values, vectors = eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    return values[::-1], vectors[:, ::-1] if basis is None else basis @ vectors[:, ::-1]
