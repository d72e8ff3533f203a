"""Sources that keep a seed in place of A, and rebuild any block from it."""

import hashlib
import threading
import weakref
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.operators.base import ColumnOperator, OperatorSource

DEFAULT_MEMORY = 1e9


def raw_words(seed: int, stream: int, start: int, stop: int, width: int) -> Array:
    """Rows `start` to `stop` of an endless table of random 64-bit words.

    NumPy promises a stable stream only for a bit generator's raw output.
    """
    bits = np.random.PCG64DXSM(np.random.SeedSequence(seed, spawn_key=(stream,)))
    bits.advance(int(start) * int(width))
    return np.asarray(bits.random_raw((stop - start, width)), dtype="<u8")


@dataclass(eq=False)
class _BlockCache:
    """Keeps blocks until the budget is full. Passes are cyclic, so evicting would gain nothing."""

    blocks: dict[Hashable, Array] = field(default_factory=dict)
    size: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def offer(self, key: Hashable, block: Array, memory: float) -> None:
        with self.lock:
            if key not in self.blocks and self.size + block.nbytes <= memory:
                self.blocks[key] = block
                self.size += block.nbytes


# Sketches with the same operators (a training part, a rescaled copy) share one cache, which goes
# when the last of them does.
_caches: weakref.WeakValueDictionary[Hashable, _BlockCache] = weakref.WeakValueDictionary()


class SeededSource(OperatorSource):
    """The operators of the columns at `places` in a sketched matrix of `total` columns."""

    generator: ClassVar[str]
    """Stored sketches depend on every bit that `draw` returns: it never changes under this name."""

    isotropic = True

    def __init__(
        self, seed: int, per_column: int, rows: int, places: range | Array, total: int = 0
    ) -> None:
        self.seed, self.per_column, self.rows, self.places = seed, per_column, rows, places
        self.total = total or len(places)
        self._cache = _caches.setdefault((self.generator, seed, per_column, rows), _BlockCache())

    @abstractmethod
    def draw(self, start: int, stop: int) -> Array:
        """What defines the operators of these columns of the whole matrix, one row for each."""

    @abstractmethod
    def operator(self, draws: Array) -> ColumnOperator: ...

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Only the seed travels to a worker, never the cache."""
        return type(self), (self.seed, self.per_column, self.rows, self.places, self.total)

    def block(self, start: int, stop: int, memory: float) -> ColumnOperator:
        places = self.places[start:stop]
        key = places if isinstance(places, range) else places.tobytes()
        draws = self._cache.blocks.get(key)
        if draws is None:
            if isinstance(places, range):
                draws = self.draw(places.start, places.stop)
            else:
                runs = np.split(places, np.flatnonzero(np.diff(places) != 1) + 1)
                draws = np.concatenate([self.draw(int(run[0]), int(run[-1]) + 1) for run in runs])
            self._cache.offer(key, draws, memory)
        return self.operator(draws)

    def at(self, places: range | Array) -> Self:
        return type(self)(self.seed, self.per_column, self.rows, places, self.total)

    def columns(self, start: int, stop: int) -> Self:
        return self.at(self.places[start:stop])

    def take(self, indices: Array) -> Self:
        return self.at(np.asarray(self.places)[indices])

    def checksum(self) -> str:
        """A digest of the first column's draws, to catch a generator that has drifted."""
        draws = self.draw(self.places[0], self.places[0] + 1)
        return hashlib.sha256(draws.astype(draws.dtype.newbyteorder("<")).tobytes()).hexdigest()
