"""Rows of a scrambled Hadamard matrix: entries +-1, applied in d1 log d1.

A_j = S_j H P, where H is Sylvester's matrix of order n >= d1, P puts the d1 entries of a column at
random places with random signs, and S_j keeps L rows. All columns share H P, so a factor is
transformed once for all of them. Rows are dealt from shuffled decks, so that every row of H is
measured about equally often.
"""

import hashlib
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.linalg import hadamard

from mixnorm.core.arrays import Array
from mixnorm.operators.base import ColumnOperator, by_pairs, by_parts
from mixnorm.operators.gather import GatherOperator, gather_cost
from mixnorm.operators.seeded import SeededSource, raw_words

_ROW_STREAM, _PLACE_STREAM, _SIGN_STREAM = 3, 4, 5
_RADIX_BITS = 4  # BLAS does four levels of butterflies in about the time that NumPy does one
_CACHED_ELEMENTS = 1 << 15


@cache
def _sylvester(order: int, dtype: np.dtype[Any]) -> Array:
    return np.asarray(hadamard(order), dtype=dtype)


def walsh_hadamard(array: Array) -> Array:
    """H @ array[i] for each real (n, k) slice: H is a Kronecker product of small ones."""
    shape, rest = array.shape, array.shape[1]
    while rest > 1:
        radix = min(rest, 1 << _RADIX_BITS)
        rest //= radix
        small, stride = _sylvester(radix, array.dtype), rest * shape[2]
        if stride == 1:
            array = array.reshape(-1, radix) @ small
        else:
            array = small @ array.reshape(-1, radix, stride)
    return array.reshape(shape)


def _shuffles(seed: int, stream: int, start: int, stop: int, order: int) -> Array:
    """Permutations of range(order), by sorting random words whose low bits are their position."""
    low = np.uint64(order - 1)
    keys = raw_words(seed, stream, start, stop, order) & ~low | np.arange(order, dtype=np.uint64)
    return (np.sort(keys, axis=1) & low).astype(np.int32)


class _Scramble:
    """P: entry i goes to `places[i]`, times `signs[i]`."""

    def __init__(self, seed: int, rows: int, order: int) -> None:
        shuffle = _shuffles(seed, _PLACE_STREAM, 0, 1, order)[0].astype(np.intp)
        self.order, self.places = order, shuffle[:rows]
        self.signs = 1 - 2 * (raw_words(seed, _SIGN_STREAM, 0, 1, rows)[0] >> 63).astype(np.float32)
        # Gathering is faster than scattering; the padding gathers entry 0, times zero.
        self.origins, self.placed_signs = np.zeros(order, np.intp), np.zeros(order, np.float32)
        self.origins[self.places], self.placed_signs[self.places] = np.arange(rows), self.signs

    def forward(self, array: Array) -> Array:
        """H P along the middle of three axes."""
        return walsh_hadamard(array.take(self.origins, axis=1) * self.placed_signs[:, None])

    def backward(self, array: Array) -> Array:
        return walsh_hadamard(array).take(self.places, axis=1) * self.signs[:, None]


_scramble = lru_cache(maxsize=4)(_Scramble)


class HadamardOperator(ColumnOperator):
    """`apply` and `adjoint` keep a single-precision argument's precision, for speed."""

    dtype = np.dtype(np.float64)

    def __init__(self, scramble: _Scramble, index: Array) -> None:
        self._scramble, self._gather = scramble, GatherOperator(index, scramble.order)
        self.shape = (index.shape[0], index.shape[1], len(scramble.places))

    def apply(self, columns: Array) -> Array:
        return by_parts(self._apply_real, columns)

    def adjoint(self, values: Array) -> Array:
        return by_parts(self._adjoint_real, values)

    def project(self, left: Array) -> Array:
        if not left.shape[1]:
            return super().project(left)
        transformed = by_pairs(lambda U: self._scramble.forward(U[None].astype(float))[0], left)
        return self._gather.project(transformed)

    def pull_back(self, weights: Array) -> Array:
        if not weights.shape[2]:
            return super().pull_back(weights)
        sums = self._gather.pull_back(weights)
        return by_pairs(lambda W: self._scramble.backward(W[None])[0], sums)

    def row_energies(self) -> Array:
        return np.full(self.shape[:2], float(self.shape[2]))

    def diagonal(self, weights: Array) -> Array:
        return np.full(self.shape[2], float(np.sum(weights)))

    @cached_property
    def _parts(self) -> list[tuple[slice, Array]]:
        """Runs of columns that stay in cache, and where their measurements are in the run."""
        order, index = self._scramble.order, self._gather.index
        step = max(1, _CACHED_ELEMENTS // order)
        cells = index + order * (np.arange(len(index)) % step)[:, None]
        return [(slice(j, j + step), cells[j : j + step]) for j in range(0, len(index), step)]

    def _apply_real(self, columns: Array) -> Array:
        out: Array = np.empty(self.shape[:2], _precision(columns))
        for part, cells in self._parts:
            piece = columns[part, :, None].astype(out.dtype, copy=False)
            out[part] = self._scramble.forward(piece).take(cells)
        return out

    def _adjoint_real(self, values: Array) -> Array:
        out: Array = np.empty((self.shape[0], self.shape[2]), _precision(values))
        for part, cells in self._parts:
            spectrum = np.zeros((len(cells), self._scramble.order, 1), out.dtype)
            spectrum.reshape(-1)[cells] = values[part]  # a column's rows are distinct
            out[part] = self._scramble.backward(spectrum)[:, :, 0]
        return out


def _precision(array: Array) -> type:
    return np.float32 if array.dtype == np.float32 else np.float64


class HadamardSource(SeededSource):
    generator = "pcg64dxsm-hadamard"
    dtype = HadamardOperator.dtype

    @property
    def order(self) -> int:
        return 1 << (max(self.rows, self.per_column) - 1).bit_length()

    @property
    def column_cost(self) -> int:
        return gather_cost(self.per_column, self.order)

    def draw(self, start: int, stop: int) -> Array:
        hands = self.order // self.per_column
        first = start // hands
        decks = _shuffles(self.seed, _ROW_STREAM, first, -(-stop // hands), self.order)
        dealt = decks[:, : hands * self.per_column].reshape(-1, self.per_column)
        return dealt[start - first * hands : stop - first * hands].copy()

    def operator(self, draws: Array) -> HadamardOperator:
        return HadamardOperator(_scramble(self.seed, self.rows, self.order), draws)

    def checksum(self) -> str:
        scramble = _scramble(self.seed, self.rows, self.order)
        signed = ((scramble.places + 1) * scramble.signs.astype(np.int64)).astype("<i8")
        return hashlib.sha256(super().checksum().encode() + signed.tobytes()).hexdigest()
