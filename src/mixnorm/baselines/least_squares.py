"""Least squares with no low-rank model: one fit per column, or one column for all."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from mixnorm.baselines.stacked import Stacked
from mixnorm.core.arrays import Array
from mixnorm.core.threads import own_threads
from mixnorm.measurements import ColumnSketch

BLOCK_ENTRIES = 2**20  # bounds the work space of the batched solves


@own_threads()
def column_least_squares(data: ColumnSketch) -> Array:
    """The d1 x d2 matrix whose column j is the shortest minimiser of ||y_j - A_j m||^2."""
    stacked = Stacked.of(data)
    projections = stacked.operator.dense()
    step = max(1, BLOCK_ENTRIES // projections[0].size)
    columns = np.empty(data.shape[::-1], data.dtype)
    for start in range(0, len(columns), step):
        block = slice(start, start + step)
        seen = projections[block] * stacked.mask[block, :, None]
        columns[block] = _shortest_solutions(seen, stacked.y[block, :, None])[..., 0]
    return columns.T


def _shortest_solutions(matrices: Array, y: Array) -> Array:
    """pinv(A_j) y_j, through the smaller Gram matrix where that is accurate: it is much faster."""
    wide = matrices.shape[1] < matrices.shape[2]
    adjoints = matrices.conj().mT
    gram = matrices @ adjoints if wide else adjoints @ matrices
    spectra = np.linalg.eigvalsh(gram)
    poor = spectra[:, 0] <= 1e-6 * spectra[:, -1]
    gram[poor] = np.eye(gram.shape[1])
    solutions = adjoints @ np.linalg.solve(gram, y) if wide else np.linalg.solve(gram, adjoints @ y)
    solutions[poor] = np.linalg.pinv(matrices[poor], rtol=1e-13) @ y[poor]
    return solutions


@own_threads()
def mean_column(data: ColumnSketch) -> Array:
    """The shortest m that minimises sum_j ||y_j - A_j m||^2."""
    return stacked_mean(Stacked.of(data))


def stacked_mean(stacked: Stacked) -> Array:
    """`mean_column` by LSQR: the stacked A is tall and well conditioned, so few passes do."""
    operator, mask, dtype = stacked.operator, stacked.mask, stacked.y.dtype
    # LSQR's stopping test adds machine epsilon to a product of norms, so give it unit data.
    gain, size = float(np.sqrt(operator.row_energies().sum())), float(np.linalg.norm(stacked.y))
    if gain == 0 or size == 0:
        return np.zeros(operator.shape[2], dtype)
    design = LinearOperator(
        (mask.size, operator.shape[2]),
        matvec=lambda column: stacked.project(column.reshape(-1, 1)).ravel() / gain,
        rmatvec=lambda z: operator.pull_back((mask * z.reshape(mask.shape))[..., None]) / gain,
        dtype=dtype,
    )
    return lsqr(design, stacked.y.ravel() / size, atol=1e-12, btol=1e-12)[0] * (size / gain)
