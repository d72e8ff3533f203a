"""Held-out measurements that any block of columns can name by itself, so that no mask travels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mixnorm.core.arrays import Array

FEWEST_FOLDS = 10
ENOUGH_HELD_OUT = 4000  # they measure a mean squared error to 2%
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Fold:
    """Part `index` of `count` equal parts, each spread evenly over every column."""

    seed: int
    count: int
    index: int = 0
    bundle: int = 1  # so many neighbours, such as the coils of one sample, stay together

    @classmethod
    def first(cls, measurements: int, seed: int, bundle: int = 1) -> Self:
        """A tenth of the measurements; of very many, a number that grows as their square root."""
        count = round(max(FEWEST_FOLDS, (FEWEST_FOLDS * measurements / ENOUGH_HELD_OUT) ** 0.5))
        return cls(seed, count, 0, bundle)

    def others(self) -> list[Self]:
        return [replace(self, index=index) for index in range(self.count) if index != self.index]

    def among(self, mask: Array, start: int = 0) -> Array:
        """The held-out part of `mask` (columns, L), whose first row is column `start`."""
        bits = np.random.PCG64DXSM(self.seed)
        bits.advance(start)
        # Steps of the golden ratio fill the circle evenly, yet follow no period of the design.
        numbers = (mask.cumsum(axis=1) + self.bundle - 1) // self.bundle
        places = (bits.random_raw(len(mask)) / 2.0**64)[:, None] + _GOLDEN * numbers
        return mask & ((places * self.count).astype(np.int64) % self.count == self.index)
