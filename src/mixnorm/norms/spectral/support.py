"""The spectral k-support norm."""

import math
from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array, whole
from mixnorm.norms.spectral.base import SpectralNorm


@dataclass(frozen=True)
class KSupport(SpectralNorm):
    """The norm whose unit ball is the hull of the matrices of rank k and Frobenius norm 1.

    Its dual is the l2 norm of the k largest singular values. k = 1 gives the nuclear norm, and
    k >= min(d1, d2) the Frobenius norm.
    """

    k: int

    def __post_init__(self) -> None:
        whole("k", self.k, 1)

    def gauge(self, values: Array) -> float:
        return float(np.linalg.norm(self._levelled(values)[: self.k]))

    def dual_gauge(self, values: Array) -> float:
        return float(np.linalg.norm(values[: self.k]))

    def subgradient(self, values: Array) -> Array:
        return self._levelled(values) / self.gauge(values)

    def _levelled(self, values: Array) -> Array:
        """Keep a head of h values; give the rest their sum over k - h, which tops them all."""
        k = min(self.k, len(values))
        levels = values[::-1].cumsum()[::-1][:k] / np.arange(k, 0, -1)
        return np.maximum(values, levels.min())

    def clip(self, values: Array, radius: float) -> Array:
        """For a multiplier mu, a head shrinks by 1 + mu, a middle is levelled, and a tail stays.

        With h values in the head and m in the middle, the level is their sum over m + mu (k - h).
        The middle only grows with mu, so walk its changes until the ball is reached.
        """
        k = min(self.k, len(values))
        sorted_values = [*values.tolist(), 0.0]
        squares = [0.0, *np.cumsum(values[:k] ** 2).tolist()]
        head, tail, total, mu = k - 1, k, sorted_values[k - 1], 0.0
        while True:
            slots, width = k - head, tail - head
            below, above = sorted_values[tail], sorted_values[head - 1] if head else math.inf
            takes_tail = (total / below - width) / slots if below > 0 else math.inf
            surplus = total - slots * above
            takes_head = (width * above - total) / surplus if surplus > 0 else math.inf
            change = max(mu, min(takes_tail, takes_head))
            # The dual norm at mu is hypot(first / (1 + mu), second / (offset + mu)).
            first, second = math.sqrt(squares[head]), total / math.sqrt(slots)
            offset = width / slots
            if math.hypot(first / (1 + change), second / (offset + change)) <= radius:
                break
            mu = change
            if takes_tail <= takes_head:
                tail, total = tail + 1, total + below
            else:
                head, total = head - 1, total + above
        for _ in range(50):  # Newton on 1 / norm, which is concave in mu, rises to the root
            upper, lower = first / (1 + mu), second / (offset + mu)
            size = math.hypot(upper, lower)
            if size <= radius * (1 + 1e-15):
                break
            slope = (upper / size) ** 2 / (1 + mu) + (lower / size) ** 2 / (offset + mu)
            mu += (size / radius - 1) / slope
        return np.minimum(values, np.maximum(values / (1 + mu), total / (width + mu * slots)))
