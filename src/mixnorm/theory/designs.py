"""Centred, isotropic, sub-Gaussian designs: independent entries of mean 0 and variance 1."""

from collections.abc import Callable

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.theory.arguments import check_counts, check_room

__all__ = ["DESIGNS", "random_design"]

DESIGNS: dict[str, Callable[[np.random.Generator, tuple[int, ...]], Array]] = {
    "gaussian": lambda rng, size: rng.standard_normal(size),
    "rademacher": lambda rng, size: 2.0 * rng.integers(2, size=size, dtype=np.int8) - 1.0,
    "uniform": lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
}


def random_design(
    kind: str, count: int, shape: tuple[int, int], seed: int | np.random.Generator = 0
) -> Array:
    """An array (count, d1, d2) for `DenseMeasurements`; `kind` is a key of `DESIGNS`."""
    if kind not in DESIGNS:
        raise ValueError(f"kind must be one of {', '.join(DESIGNS)}, not {kind!r}")
    rows, columns = shape
    check_counts(count=count, rows=rows, columns=columns)
    check_room(shape, count * rows * columns)
    return DESIGNS[kind](np.random.default_rng(seed), (count, rows, columns))
