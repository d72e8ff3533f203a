"""The top of the spectrum of N = T T^H, where T is the certificate's weighted residual matrix.

Its leading eigenvectors are the directions in which a factorisation grows, and estimates serve for
those. Its largest eigenvalue enters the certificate, and needs an upper bound. A number c is one if
c I - N is positive definite, which a Cholesky factorisation shows, or, where N is too large to
form, conjugate gradients.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from scipy import linalg, sparse

from mixnorm.core.arrays import Array, squared_norm
from mixnorm.core.conjugate_gradients import conjugate_gradients
from mixnorm.core.eigen import dense_eigenpairs, leading_eigenpairs

_EXACT_SIDE = 256  # up to here, a full eigendecomposition is the fastest way
_CHOLESKY_SIDE = 1_000  # up to here, N is formed even if T is sparse
_FEW_CELLS = 1 << 14  # in so small a sparse matrix, SciPy's checks would be most of the cost
_DENSE_GAIN = 16  # BLAS beats a sparse product if at least one entry in this many is stored
_ENTRIES_AT_ONCE = 1 << 16  # scaled in one step, which keeps temporary arrays small
_LANCZOS_VECTORS = 160  # enough to resolve the edge of a continuous spectrum
_LEAST_PRODUCTS = 4  # enough while many eigenvalues stand well above the rest
_VECTORS_PER_GUESS = 4  # ... or this many for each guess, since the edge crowds as the rank grows
_PROBES, _PROBE_RESIDUAL = 4, 1e-4  # P(chi-squared with 4 degrees of freedom < 1e-4) = 1.25e-9
_PROBE_STEPS = 5_000  # after which a larger c, with its better conditioning, is tried
_SLACK_GROWTH = 1.5  # after a failed test; below 2, the next bound can still close the gap


@dataclass(frozen=True, eq=False)
class Gram:
    """T T^H, already summed over the columns of T."""

    matrix: Array

    def rounded(self) -> tuple["Gram", float]:
        return self, 1.0

    def apply(self, vectors: Array) -> Array:
        return self.matrix @ vectors

    def gram(self) -> Array:
        return self.matrix.copy()

    def scale(self) -> float:
        return float(np.trace(self.matrix).real)


@dataclass(frozen=True, eq=False)
class Residual:
    """T = matrix - left @ right.T. The product is formed only if `matrix` is dense."""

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
            product = np.matmul(left, right.T, dtype=np.result_type(matrix, left, right))
            matrix = np.subtract(matrix, product, out=product)
        return Residual(matrix, np.empty((matrix.shape[0], 0)), np.empty((matrix.shape[1], 0)))

    @cached_property
    def H(self) -> "Residual":
        matrix = self.matrix.conj() if self.matrix.dtype.kind == "c" else self.matrix
        return Residual(matrix.T, self.right.conj(), self.left.conj())

    def __matmul__(self, vectors: Array) -> Array:
        product = self.matrix @ vectors
        return product - self.left @ (self.right.T @ vectors) if self.left.size else product

    def scaled(self, rows: Array, columns: Array) -> "Residual":
        """diag(rows) T diag(columns); a vector of length one is a constant."""
        if not sparse.issparse(self.matrix):
            matrix = rows[:, None] * self.matrix
            return Residual.of(np.multiply(matrix, columns, out=matrix))
        matrix = self.matrix.tocsc()
        row_scales, column_scales = map(np.broadcast_to, (rows, columns), matrix.shape)
        entries = np.repeat(column_scales.astype(matrix.dtype), np.diff(matrix.indptr))
        for start in range(0, len(entries), _ENTRIES_AT_ONCE):
            part = slice(start, start + _ENTRIES_AT_ONCE)
            entries[part] *= matrix.data[part] * row_scales[matrix.indices[part]]
        matrix = sparse.csc_array((entries, matrix.indices, matrix.indptr), matrix.shape)
        return Residual(matrix, self.left * rows[:, None], self.right * columns[:, None])

    def rounded(self) -> tuple["Residual", float]:
        """T / unit in single precision, which halves the time of a product, and unit^2."""
        unit, balance = self.scale() ** 0.5 or 1.0, abs(self.right).max(initial=1e-300)
        single = np.complex64 if self.matrix.dtype.kind == "c" else np.float32
        entries = _entries(self.matrix)
        matrix = np.divide(entries, unit, out=np.empty_like(entries, single))
        if sparse.issparse(self.matrix):
            parts = matrix, self.matrix.indices, self.matrix.indptr
            matrix = type(self.matrix)(parts, self.matrix.shape)
        left, right = self.left * (balance / unit), self.right / balance
        return Residual(matrix, left.astype(single), right.astype(single)), unit**2

    def apply(self, vectors: Array) -> Array:
        return self @ (self.H @ vectors)

    def gram(self) -> Array:
        if not sparse.issparse(self.matrix):
            return self.matrix @ self.H.matrix
        if _DENSE_GAIN * self.matrix.nnz >= math.prod(self.matrix.shape):
            return Residual.of(self.matrix.toarray(), self.left, self.right).gram()
        cross = (self.matrix @ self.right.conj() + self @ self.right.conj()) @ self.left.conj().T
        return (self.matrix @ self.H.matrix).toarray() - (cross + cross.conj().T) / 2

    def scale(self) -> float:
        """A scale for T T^H: its trace, if there is no low-rank part and no entry repeats."""
        return squared_norm(_entries(self.matrix).ravel("K"))


def _entries(matrix: Any) -> Array:
    return np.asarray(matrix.data if sparse.issparse(matrix) else matrix)


Operator: TypeAlias = Gram | Residual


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
    values: Array  # largest first
    vectors: Array
    upper_bound: float  # no eigenvalue is larger; infinite if that was not established


def top_spectrum(operator: Operator, guesses: Array, count: int, slack: float | None) -> Spectrum:
    """The leading `count` eigenpairs, given `guesses` at some of the vectors.

    With `slack=None` they are estimates. Otherwise `upper_bound` is established, within about that
    relative distance of the largest eigenvalue, from as many guesses as are wanted.
    """
    side, other_side = operator.matrix.shape
    if isinstance(operator, Residual) and side > 2 * other_side:
        found = top_spectrum(operator.H, operator.H @ guesses, count, slack)
        return Spectrum(found.values, np.linalg.qr(operator @ found.vectors)[0], found.upper_bound)
    if side <= max(_EXACT_SIDE, count) or slack == 0:
        return _exact(operator, count)
    if slack is None:
        return _estimate(operator, guesses, count)
    while True:
        values, vectors = leading_eigenpairs(operator.apply, guesses, _LEAST_PRODUCTS)
        found = Spectrum(values, vectors, float(values[0]) * (1 + slack))
        if not sparse.issparse(operator.matrix) or side <= _CHOLESKY_SIDE:
            return found if _holds_by_cholesky(operator, found) else _exact(operator, count)
        if not found.upper_bound > 0 or (missed := _probe(operator, found)) is None:
            return found
        guesses, slack = np.hstack([vectors, missed]), _SLACK_GROWTH * slack


def _exact(operator: Operator, count: int) -> Spectrum:
    values, vectors = dense_eigenpairs(operator.gram(), count)
    return Spectrum(values, vectors, float(values[0]))


def _gaussian(side: int, count: int, dtype: Any) -> Array:
    reals = count * (2 if dtype.kind == "c" else 1)
    return (
        np.random.default_rng(0).standard_normal((side, reals), np.finfo(dtype).dtype).view(dtype)
    )


def _estimate(operator: Operator, guesses: Array, count: int) -> Spectrum:
    """Lanczos's method looks only for what the guesses lack, which at the end is very little."""
    rounded, unit = operator.rounded()
    known = linalg.qr(guesses, mode="economic", check_finite=False)[0]
    basis = known.astype(rounded.matrix.dtype)

    def outside(block: Array) -> Array:
        return block - basis @ (basis.conj().T @ block)

    start = outside(_gaussian(len(basis), max(count - basis.shape[1], 1), basis.dtype))
    vectors = max(_LANCZOS_VECTORS, _VECTORS_PER_GUESS * basis.shape[1])
    products = max(_LEAST_PRODUCTS, vectors // (start.shape[1] + 2 * _LEAST_PRODUCTS))
    further = leading_eigenpairs(lambda block: outside(rounded.apply(block)), start, products)[1]
    values, vectors = leading_eigenpairs(rounded.apply, np.hstack([basis, further]), 1)
    return Spectrum(unit * values.astype(float), vectors.astype(operator.matrix.dtype), np.inf)


def _holds_by_cholesky(operator: Operator, found: Spectrum) -> bool:
    shifted = operator.gram()
    shifted *= -1
    shifted.flat[:: len(shifted) + 1] += found.upper_bound
    factorise = linalg.get_lapack_funcs("potrf", (shifted,))
    return not factorise(shifted.T, overwrite_a=True, clean=False)[1]


def _probe(operator: Operator, found: Spectrum) -> Array | None:
    """None if the bound c holds, and otherwise guesses at the eigenvectors that lie above it.

    It solves S (I - N / c) S X = B for Gaussian B, where S evens out the known eigenvalues.
    While conjugate gradients meet only positive curvature, their residual is p(matrix) B for a
    polynomial with p(0) = 1 and positive roots. So it keeps all of B's part along an eigenvector
    whose eigenvalue is not positive, and is below `_PROBE_RESIDUAL` only if that part was. A
    direction of negative curvature has a Rayleigh quotient above c, so it is the guess.
    """
    vectors, gains = found.vectors, (1 - found.values / found.upper_bound) ** -0.5 - 1
    direction = _gaussian(len(vectors), _PROBES, vectors.dtype)

    def even_out(block: Array) -> Array:
        return block + vectors @ (gains[:, None] * (vectors.conj().T @ block))

    def shifted(block: Array) -> Array:
        nonlocal direction
        direction = even_out(block)
        return even_out(direction - operator.apply(direction) / found.upper_bound)

    steps = conjugate_gradients(shifted, direction)
    for step in islice(steps, 1, _PROBE_STEPS):
        if not step.length > 0 or step.size <= _PROBE_RESIDUAL:
            return None if step.length > 0 else direction
    return direction
