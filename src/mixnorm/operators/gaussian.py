"""Operators of independent N(0, 1) entries, rebuilt from a seed."""

from functools import cache
from importlib.resources import files

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.kernels import choose
from mixnorm.kernels.primitives import look_up
from mixnorm.operators.explicit import ExplicitOperator
from mixnorm.operators.seeded import SeededSource, raw_words

_DRAWS_PER_COLUMN = 10_000  # NumPy looks this many up in the time of one interpreted column


@cache
def _quantiles() -> Array:
    """The normal quantiles at (i + 1/2) / 65536, shipped so that all platforms agree."""
    with (files("mixnorm.operators") / "normal_quantiles.npy").open("rb") as file:
        upper = np.load(file)
    return np.concatenate([-upper[::-1], upper])


def normal_rows(seed: int, stream: int, start: int, stop: int, width: int) -> Array:
    """Rows `start` to `stop` of an endless float32 table of N(0, 1) draws.

    Each 16 raw bits index the quantile table. Every row begins on a 64-bit word.
    """
    raw = raw_words(seed, stream, start, stop, -(-width // 4))
    out = np.empty((stop - start, width), dtype=np.float32)
    choose(look_up, out.size / _DRAWS_PER_COLUMN)(_quantiles(), raw.view("<u2"), out)
    return out


class GaussianSource(SeededSource):
    generator = "pcg64dxsm-quantiles16"
    dtype = np.dtype(np.float32)

    @property
    def column_cost(self) -> int:
        return self.per_column * self.rows

    def draw(self, start: int, stop: int) -> Array:
        draws = normal_rows(self.seed, 0, start, stop, self.per_column * self.rows)
        return draws.reshape(stop - start, self.per_column, self.rows)

    def operator(self, draws: Array) -> ExplicitOperator:
        return ExplicitOperator(draws, self.total)
