"""Lower bounds on the entropy sum of section 5, sum_k e_k / sqrt(k), from packings."""

import numpy as np

from mixnorm.core.arrays import Array, whole

__all__ = ["entropy_sum", "sparse_packings"]

_MOST_BITS = 1000  # so that the counts' logarithms are themselves finite doubles


def entropy_sum(log2_counts: Array, distances: Array) -> float:
    """A lower bound on the sum, given that 2^log2_counts[i] points lie distances[i] apart.

    The dyadic entropy number e_k is at least that distance while 2^(k - 1) is below that count.
    The sum of 1 / sqrt(k) over a < k <= b is at least 2 sqrt(b + 1) - 2 sqrt(a + 1).
    """
    order = np.argsort(-np.asarray(distances))
    reached = np.maximum.accumulate(np.ceil(np.maximum(log2_counts, 0))[order])
    return float(np.asarray(distances)[order] @ np.diff(2 * np.sqrt(np.append(0, reached) + 1)))


def sparse_packings(bits: int) -> tuple[Array, Array]:
    """(log2 counts, distances) of Euclidean packings of the l_1 ball in N = 2^bits dimensions.

    Take vectors with s = 2h - 1 entries of 1 / s. A support shares h places with at most
    C(s, h) C(N - h, s - h) of the C(N, s) supports. So a greedy choice (Gilbert-Varshamov) keeps
    C(N, h) / C(s, h)^2 >= (N / s)^h / 4^(h - 1) that share fewer, at distances of sqrt(2h) / s.
    """
    if whole("bits", bits, 1) > _MOST_BITS:
        raise ValueError(f"bits is {bits}; it may be {_MOST_BITS} at most.")
    half = np.unique(np.floor(2 ** np.arange(0, bits - 0.99, 1 / 16)))
    support = 2 * half - 1
    return half * (bits - np.log2(support)) - 2 * (half - 1), np.sqrt(2 * half) / support
