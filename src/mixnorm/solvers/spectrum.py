"""The top of the spectrum of T T^H, where T is a weighted residual matrix.

Its largest eigenvalue enters the certificate, so an estimate from below is not enough there; the
eigenvectors are the directions in which a factorisation grows.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse

from mixnorm.core.arrays import Array
from mixnorm.solvers.reals import inner

_DIRECT_SIDE = 256  # up to here a full eigendecomposition is the fastest way
_GUARDS = 6  # random vectors beside the wanted ones; a missed eigenvalue would capture them
_AMPLIFICATION = 1e3  # times sqrt(side): how far a missed eigenvector must have been magnified
_MAX_DEGREE = 20_000
_DENSE_GAIN = 16  # BLAS beats a sparse product if at least one entry in this many is stored
_FEW_CELLS = 1 << 14  # ... or if there are so few that SciPy's checks would be most of the cost
_ENTRIES_AT_ONCE = 1 << 16


class Operator(Protocol):
    """T T^H."""

    @property
    def side(self) -> int: ...

    @property
    def is_sparse(self) -> bool: ...

    @property
    def dtype(self) -> Any: ...

    def apply(self, vectors: Array) -> Array: ...

    def gram(self) -> Array: ...

    def trace(self) -> float: ...


@dataclass(frozen=True, eq=False)
class Gram:
    """T T^H, already summed over the columns of T."""

    matrix: Array
    is_sparse = False

    @property
    def side(self) -> int:
        return len(self.matrix)

    @property
    def dtype(self) -> Any:
        return self.matrix.dtype

    def apply(self, vectors: Array) -> Array:
        return self.matrix @ vectors

    def gram(self) -> Array:
        return self.matrix

    def trace(self) -> float:
        return float(np.trace(self.matrix).real)


@dataclass(frozen=True, eq=False)
class Residual:
    """T = matrix - left @ right.T, for a dense or sparse `matrix`; the product is never formed."""

    matrix: Any
    left: Array
    right: Array

    @staticmethod
    def of(matrix: Any, left: Array | None = None, right: Array | None = None) -> "Residual":
        if sparse.issparse(matrix) and math.prod(matrix.shape) <= _FEW_CELLS:
            matrix = matrix.toarray()
        if left is not None and right is not None:
            if sparse.issparse(matrix):
                return Residual(matrix, left, right)
            matrix = matrix - left @ right.T
        return Residual(matrix, np.empty((matrix.shape[0], 0)), np.empty((matrix.shape[1], 0)))

    @property
    def side(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.matrix))

    @property
    def dtype(self) -> Any:
        return self.matrix.dtype

    @cached_property
    def H(self) -> "Residual":
        matrix = self.matrix.conj() if self.dtype.kind == "c" else self.matrix
        return Residual(matrix.T, self.right.conj(), self.left.conj())

    def __matmul__(self, vectors: Array) -> Array:
        product = self.matrix @ vectors
        return product - self.left @ (self.right.T @ vectors) if self.left.size else product

    def scaled(self, rows: Array, columns: Array) -> "Residual":
        """diag(rows) T diag(columns); a vector of length one is a constant."""
        if not self.is_sparse:
            return Residual.of(rows[:, None] * self.matrix * columns)
        matrix = self.matrix.tocsc()
        row_scales, column_scales = map(np.broadcast_to, (rows, columns), matrix.shape)
        entries = np.repeat(column_scales.astype(self.dtype), np.diff(matrix.indptr))
        for start in range(0, len(entries), _ENTRIES_AT_ONCE):
            part = slice(start, start + _ENTRIES_AT_ONCE)
            entries[part] *= matrix.data[part] * row_scales[matrix.indices[part]]
        matrix = sparse.csc_array((entries, matrix.indices, matrix.indptr), matrix.shape)
        return Residual(matrix, self.left * rows[:, None], self.right * columns[:, None])

    def apply(self, vectors: Array) -> Array:
        return self @ (self.H @ vectors)

    def gram(self) -> Array:
        if not self.is_sparse:
            return self.matrix @ self.H.matrix
        if _DENSE_GAIN * self.matrix.nnz >= math.prod(self.matrix.shape):
            return Residual.of(self.matrix.toarray(), self.left, self.right).gram()
        gram = self.matrix @ self.H.matrix
        cross = self._half_cross() @ self.left.conj().T
        return gram.toarray() - cross - cross.conj().T

    def trace(self) -> float:
        whole = (self.matrix * self.H.matrix.T).sum().real
        return float(whole - 2 * inner(self._half_cross(), self.left))

    def _half_cross(self) -> Array:
        """C such that T T^H = matrix matrix^H - C left^H - left C^H."""
        return (self.matrix @ self.right.conj() + self @ self.right.conj()) / 2


class GramSum:
    """Adds up T T^H over blocks of T's columns, keeping the columns while they are the smaller."""

    def __init__(self, blocks: list[Array], gram: Array | None = None) -> None:
        self.blocks, self.gram = blocks, gram
        if blocks and sum(block.shape[1] for block in blocks) > len(blocks[0]):
            self._multiply_out()

    def _multiply_out(self) -> None:
        if self.blocks:
            columns = np.hstack(self.blocks)
            self.blocks, self.gram = [], _add(self.gram, columns @ columns.conj().T)

    def __add__(self, other: "GramSum") -> "GramSum":
        return GramSum(self.blocks + other.blocks, _add(self.gram, other.gram))

    def operator(self) -> Operator:
        if self.gram is None:
            return Residual.of(np.hstack(self.blocks))
        self._multiply_out()
        return Gram(self.gram)


def _add(a: Array | None, b: Array | None) -> Any:
    return b if a is None else a if b is None else a + b


@dataclass(frozen=True, eq=False)
class Spectrum:
    values: Array  # descending
    vectors: Array
    ceiling: float  # no eigenvalue is larger; infinite if that was not established


def top_spectrum(operator: Operator, start: Array, count: int, slack: float | None) -> Spectrum:
    """The leading `count` eigenpairs; `start` holds guesses.

    With `slack=None` the work is only enough to steer by. Otherwise `ceiling` is within that
    relative distance of the largest eigenvalue.
    """
    if isinstance(operator, Residual) and operator.side > 2 * operator.H.side:
        found = top_spectrum(operator.H, operator.H @ start, count, slack)
        return Spectrum(found.values, _orthonormal(operator @ found.vectors), found.ceiling)
    count = min(count, operator.side)
    is_wide = operator.side <= 6 * (count + _GUARDS)
    if operator.side <= _DIRECT_SIDE or (slack is not None and (is_wide or not operator.is_sparse)):
        return _direct(operator.gram(), count)
    if is_wide:
        return _rough(operator.gram(), count)
    return _filtered(operator, start, count, slack)


def _direct(gram: Array, count: int) -> Spectrum:
    side = len(gram)
    values, vectors = np.empty(0), np.empty(0)
    if 5 * count < side:
        wanted = (side - count, side - 1)
        values, vectors = linalg.eigh(gram, subset_by_index=wanted, check_finite=False)
    if len(values) < count:  # LAPACK's partial solver can also come back short on a tight cluster
        values, vectors = np.linalg.eigh(gram)
    values = np.maximum(values[::-1][:count], 0)
    return Spectrum(values, vectors[:, ::-1][:, :count], float(values[0]))


def _rough(gram: Array, count: int) -> Spectrum:
    """In single precision, which takes half the time and proves no ceiling."""
    unit, single = (
        gram.diagonal().real.max() or 1.0,
        "complex64" if np.iscomplexobj(gram) else "float32",
    )
    values, vectors = linalg.eigh((gram / unit).astype(single), driver="evd", check_finite=False)
    values = unit * np.maximum(values[::-1][:count], 0, dtype=float)
    return Spectrum(values, vectors[:, ::-1][:, :count].astype(gram.dtype), np.inf)


def _orthonormal(vectors: Array) -> Array:
    return linalg.qr(vectors, mode="economic", check_finite=False)[0]


def _filtered(operator: Operator, start: Array, count: int, slack: float | None) -> Spectrum:
    """Subspace iteration with Chebyshev filters that damp all below the block's least Ritz value.

    A ceiling is claimed once the residuals leave no room above it and the filters have magnified
    any eigenvector above it so much that the random vectors could not have missed it.
    """
    reals = (count + _GUARDS) * operator.dtype.itemsize // 8
    basis = np.random.default_rng(0).standard_normal((operator.side, reals)).view(operator.dtype)
    basis[:, : min(count, start.shape[1])] = start[:, :count]
    needed = np.log(_AMPLIFICATION * np.sqrt(operator.side))
    filters: list[tuple[int, float]] = []
    while True:
        basis = _orthonormal(basis)
        image = operator.apply(basis)
        values, rotation = np.linalg.eigh(basis.conj().T @ image)
        values, rotation = np.maximum(values[::-1], 0), rotation[:, ::-1]
        basis, image = basis @ rotation, image @ rotation
        ceiling = float(values[0]) * (1 + (slack or 0.0))
        if ceiling == 0:
            return Spectrum(values[:count], basis[:, :count], 0.0)
        reach = (values + np.linalg.norm(image - basis * values, axis=0)).max()
        gained = sum(degree * _growth(ceiling, edge) - np.log(2) for degree, edge in filters)
        spent = sum(degree for degree, _ in filters)
        proven = slack is not None and reach <= ceiling and gained >= needed
        if proven or spent >= (_MAX_DEGREE if slack is not None else 8):
            return Spectrum(values[:count], basis[:, :count], ceiling if proven else np.inf)
        edge = max(values[-1], 1e-3 * values[0])
        # Past a magnification of e^16 the block's weaker vectors would drown in rounding.
        degree = max(1, int(min(max(4, spent), 16 / max(_growth(1.001 * reach, edge), 1e-9))))
        previous, basis = basis, 2 / edge * image - basis
        for _ in range(degree - 1):
            previous, basis = basis, 4 / edge * operator.apply(basis) - 2 * basis - previous
        filters.append((degree, edge))


def _growth(value: float, edge: float) -> float:
    """Log of the magnification per degree, at `value`, of a filter that damps [0, edge]."""
    return float(np.arccosh(max(2 * value / edge - 1, 1.0)))
