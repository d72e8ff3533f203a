"""The packing of Lemma 7.1: many well-separated sign matrices inside the constraint set."""

import math

import numpy as np
from numpy.typing import NDArray

from mixnorm.core.arrays import Array, positive, whole

__all__ = ["packing", "packing_size"]

# Every pair is checked, which takes about a minute at the 98,716 members of B d = 184.
_MOST_SIGNS = 184
_MOST_BYTES = 2**32
_ROWS_AT_ONCE = 512


def packing_size(d1: int, d2: int, rank: float, gamma: float) -> int:
    """ceil(exp(B d / 16)), with B = rank / gamma^2 and d = max(d1, d2)."""
    return math.ceil(math.exp(_free_rows(d1, d2, rank, gamma) * max(d1, d2) / 16))


def packing(
    d1: int, d2: int, rank: float, alpha: float = 1.0, gamma: float = 1.0, seed: int = 0
) -> Array:
    """Lemma 7.1's matrices, as an array of shape (packing_size, d1, d2).

    Each has entries +-gamma alpha / sqrt(d1) and rank at most B = rank / gamma^2, hence columns of
    norm gamma alpha and mixed norm at most sqrt(rank) alpha. Any two satisfy
    ||M - M'||_F^2 > gamma^2 alpha^2 d2 / 2.

    B x max(d1, d2) signs are drawn for each and repeated along the shorter side. The whole set is
    drawn again until every two differ in over a quarter of their signs, which each draw achieves
    with probability at least about 1/2.
    """
    free_rows = _free_rows(d1, d2, rank, gamma)
    size = gamma * positive("alpha", alpha) / math.sqrt(d1)
    short, long = sorted((d1, d2))
    if free_rows * long > _MOST_SIGNS:
        raise ValueError(
            f"This packing has exp({free_rows * long}/16) members, too many to check every pair. "
            f"Keep max(d1, d2) * rank / gamma^2 at or below {_MOST_SIGNS}."
        )
    count = packing_size(d1, d2, rank, gamma)
    if 8 * count * d1 * d2 > _MOST_BYTES:
        raise ValueError(
            f"{count} matrices of {d1} x {d2} would take more than {_MOST_BYTES >> 30} GiB. "
            "Choose a smaller shape."
        )
    rng = np.random.default_rng(whole("seed", seed, 0))
    while True:
        signs = 2 * rng.integers(2, size=(count, free_rows, long), dtype=np.int8) - 1
        if _well_separated(signs.reshape(count, -1).astype(np.float32)):
            break
    wide = signs[:, np.arange(short) % free_rows]
    return np.multiply(wide.transpose(0, 2, 1) if d1 > d2 else wide, size, order="C", dtype=float)


def _free_rows(d1: int, d2: int, rank: float, gamma: float) -> int:
    short = min(whole("d1", d1, 1), whole("d2", d2, 1))
    if positive("gamma", gamma) > 1:
        raise ValueError(f"gamma is {gamma:g}, but above 1 the columns' norms would exceed alpha.")
    ratio = positive("rank", rank) / gamma / gamma
    if not 0.5 < ratio < short + 0.5 or abs(ratio - round(ratio)) > 1e-9:
        raise ValueError(
            f"rank / gamma^2 is {ratio:.12g}; it must be a whole number from 1 to "
            f"min(d1, d2) = {short}. For such a number B, take gamma = sqrt(rank / B)."
        )
    return round(ratio)


def _well_separated(signs: NDArray[np.float32]) -> bool:
    """Two rows of n signs differ in over n/4 places just when their inner product is below n/2."""
    for start in range(0, len(signs), _ROWS_AT_ONCE):
        products = signs[start : start + _ROWS_AT_ONCE] @ signs[start:].T
        np.fill_diagonal(products, -np.inf)
        if products.max() >= signs.shape[1] / 2:
            return False
    return True
