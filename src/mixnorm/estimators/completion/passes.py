"""The passes over the cells that the factor model is made of. Sums are taken by row."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from mixnorm.arrays import Array
from mixnorm.estimators.completion.cells import Cells, chunks
from mixnorm.kernels import choose, primitive

_COMPILED_FROM = 20_000  # cells; a whole search on fewer ends before Numba would have loaded
_LANES = 8  # compiled loops run twice as fast over whole vector registers


def residual_pass(
    cells: Cells, weights: Array, own: Array, other: Array, observed: float = 1.0
) -> tuple[Array, Array]:
    """sum_j w_j r_ij other_j and sum_j w_j r_ij^2, for r_ij = observed y_ij - <own_i, other_j>."""
    dtype, width = cells.values.dtype, own.shape[1]
    own, other = _padded(own, cells), _padded(other, cells)
    pulled, squares = np.zeros_like(own), np.zeros(len(own))
    data = cells.rows, cells.cols, cells.values, dtype.type(observed), weights.astype(dtype)
    _sized(_pull_residuals, cells)(*data, own, other, pulled, squares)
    return pulled[:, :width].astype(float), squares


def sum_pass(cells: Cells, other: Array) -> Array:
    """sum_j other_j over the cells (i, j) of each row i."""
    padded = _padded(other, cells)
    sums = np.zeros((cells.shape[0], padded.shape[1]), padded.dtype)
    _sized(_add_rows, cells)(cells.rows, cells.cols, padded, sums)
    return sums[:, : other.shape[1]].astype(float)


def cell_products(left: Array, right: Array, cells: Cells) -> Array:
    """(left @ right.T) at the cells, gathering a few thousand rows at a time."""
    pieces = (cells[chunk] for chunk in chunks(len(cells), 4096))
    return np.concatenate(
        [np.einsum("tf,tf->t", left[piece.rows], right[piece.cols]) for piece in pieces]
    )


def _sized(function: Callable[..., None], cells: Cells) -> Callable[..., None]:
    return function if len(cells) < _COMPILED_FROM else choose(function, len(cells))


def _padded(array: Array, cells: Cells) -> Array:
    width = array.shape[1]
    extra = -width % _LANES if len(cells) >= _COMPILED_FROM and width > 4 else 0
    padded = np.zeros((len(array), width + extra), cells.values.dtype)
    padded[:, :width] = array
    return padded


def _pull_residuals_loops(
    rows: Array,
    cols: Array,
    values: Array,
    observed: float,
    weights: Array,
    own: Array,
    other: Array,
    pulled: Array,
    squares: Array,
) -> None:
    for t in range(len(rows)):
        i, j = rows[t], cols[t]
        residual = observed * values[t]
        for f in range(own.shape[1]):
            residual -= own[i, f] * other[j, f]
        weighted = weights[j] * residual
        squares[i] += weighted * residual
        for f in range(own.shape[1]):
            pulled[i, f] += weighted * other[j, f]


@primitive(_pull_residuals_loops)
def _pull_residuals(
    rows: Array,
    cols: Array,
    values: Array,
    observed: float,
    weights: Array,
    own: Array,
    other: Array,
    pulled: Array,
    squares: Array,
) -> None:
    residuals = observed * values - np.einsum("tf,tf->t", own.take(rows, 0), other.take(cols, 0))
    weighted = weights.take(cols) * residuals
    squares += np.bincount(rows, weighted * residuals, len(own))
    pulled += _scatter(rows, cols, weighted, other, len(own))


def _add_rows_loops(rows: Array, cols: Array, other: Array, sums: Array) -> None:
    for t in range(len(rows)):
        i, j = rows[t], cols[t]
        for f in range(other.shape[1]):
            sums[i, f] += other[j, f]


@primitive(_add_rows_loops)
def _add_rows(rows: Array, cols: Array, other: Array, sums: Array) -> None:
    sums += _scatter(rows, cols, np.ones(len(rows)), other, len(sums))


def _scatter(rows: Array, cols: Array, values: Array, other: Array, height: int) -> Array:
    matrix = sparse.coo_array((values, (rows, cols)), shape=(height, len(other)))
    return np.reshape(matrix @ other, (height, -1))
