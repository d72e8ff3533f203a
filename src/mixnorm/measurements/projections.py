"""Where a sketch's A comes from: the user's array, or a seed from which any block is rebuilt."""

import hashlib
import threading
import weakref
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.kernels import choose
from mixnorm.kernels.primitives import look_up

GENERATOR = "pcg64dxsm-quantiles16"
"""Stored sketches depend on every bit of `normal_rows`: it must never change under this name."""

DEFAULT_MEMORY = 1e9
PROJECTION_STREAM, NOISE_STREAM = 0, 1
_DRAWS_PER_COLUMN = 10_000  # NumPy looks this many up in the time of one interpreted column


@cache
def _quantiles() -> Array:
    """The normal quantiles at (i + 1/2) / 65536, shipped so that all platforms agree."""
    with (files("mixnorm.measurements") / "normal_quantiles.npy").open("rb") as file:
        upper = np.load(file)
    return np.concatenate([-upper[::-1], upper])


def normal_rows(seed: int, stream: int, start: int, stop: int, width: int) -> Array:
    """Rows `start` to `stop` of an endless float32 table of N(0, 1) draws.

    NumPy promises a stable stream only for a bit generator's raw output, so each 16 raw bits
    index the quantile table. Every row begins on a 64-bit word.
    """
    words = -(-width // 4)
    bits = np.random.PCG64DXSM(np.random.SeedSequence(seed, spawn_key=(stream,)))
    bits.advance(int(start * words))
    raw = bits.random_raw((stop - start, words)).astype("<u8", copy=False)
    out = np.empty((stop - start, width), dtype=np.float32)
    choose(look_up, out.size / _DRAWS_PER_COLUMN)(_quantiles(), raw.view("<u2"), out)
    return out


@dataclass(frozen=True, eq=False)
class GivenProjections:
    array: Array

    def block(self, start: int, stop: int, memory: float) -> Array:
        return self.array[start:stop]

    def columns(self, start: int, stop: int) -> Self:
        return replace(self, array=self.array[start:stop])


@dataclass(eq=False)
class _BlockCache:
    """Keeps blocks until the budget is full. Passes are cyclic, so evicting would gain nothing."""

    blocks: dict[tuple[int, int], Array] = field(default_factory=dict)
    size: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def offer(self, key: tuple[int, int], block: Array, memory: float) -> None:
        with self.lock:
            if key not in self.blocks and self.size + block.nbytes <= memory:
                self.blocks[key] = block
                self.size += block.nbytes


# Sketches with the same projections (a training part, a rescaled copy) share one cache, which
# goes when the last of them does.
_caches: weakref.WeakValueDictionary[tuple[int, ...], _BlockCache] = weakref.WeakValueDictionary()


class SeededProjections:
    """The projections of columns `first_column`, `first_column + 1`, ... of a sketched matrix."""

    def __init__(self, seed: int, per_column: int, rows: int, first_column: int) -> None:
        self.seed, self.per_column, self.rows = seed, per_column, rows
        self.first_column = first_column
        self._cache = _caches.setdefault((seed, per_column, rows), _BlockCache())

    def __reduce__(self) -> tuple[type, tuple[int, ...]]:
        """Only the seed travels to a worker, never the cache."""
        return type(self), (self.seed, self.per_column, self.rows, self.first_column)

    def block(self, start: int, stop: int, memory: float) -> Array:
        key = (self.first_column + start, self.first_column + stop)
        block = self._cache.blocks.get(key)
        if block is None:
            draws = normal_rows(self.seed, PROJECTION_STREAM, *key, self.per_column * self.rows)
            block = draws.reshape(stop - start, self.per_column, self.rows)
            self._cache.offer(key, block, memory)
        return block

    def columns(self, start: int, stop: int) -> Self:
        return type(self)(self.seed, self.per_column, self.rows, self.first_column + start)

    def checksum(self) -> str:
        """A digest of the first column's projections, to catch a generator that has drifted."""
        return hashlib.sha256(self.block(0, 1, memory=0).astype("<f4").tobytes()).hexdigest()
