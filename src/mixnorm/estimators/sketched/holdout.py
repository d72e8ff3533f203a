"""Held-out measurements that any block can name by itself, so that no mask travels."""

from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array

ENOUGH_HELD_OUT = 4000
FOLDS = 10, 50  # fewest and most


@dataclass(frozen=True)
class Holdout:
    """Every `folds`-th measurement of each column, from a place that depends on the column."""

    seed: int
    folds: int
    fold: int = 0

    @classmethod
    def of(cls, count: int, seed: int) -> "Holdout":
        return cls(seed, int(np.clip(count // ENOUGH_HELD_OUT, *FOLDS)))

    def among(self, mask: Array, start: int) -> Array:
        """The held-out part of `mask`, whose first row is column `start` of the sketch."""
        bits = np.random.PCG64DXSM(self.seed)
        bits.advance(start)
        shifts = (bits.random_raw(len(mask)) % np.uint64(self.folds)).astype(np.intp)
        places = shifts[:, None] + np.arange(mask.shape[1])
        return mask & (places % self.folds == self.fold)
