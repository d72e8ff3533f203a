"""The l_p norms of the singular values."""

import math
import numbers
from dataclasses import dataclass, field

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.norms.spectral.base import SpectralNorm


@dataclass(frozen=True)
class Schatten(SpectralNorm):
    """(sum_i s_i^p)^(1/p) for 1 <= p <= inf. Its dual has the exponent q, with 1/p + 1/q = 1."""

    p: float

    def __post_init__(self) -> None:
        if isinstance(self.p, bool) or not isinstance(self.p, numbers.Real):
            raise TypeError(f"p must be a number, not {self.p!r}.")
        if not self.p >= 1:
            raise ValueError(f"p must be at least 1, but it is {self.p}. Below 1 this is no norm.")

    @property
    def q(self) -> float:
        """The exponent of the dual norm."""
        return math.inf if self.p == 1 else 1 + 1 / (self.p - 1)

    def gauge(self, values: Array) -> float:
        return float(np.linalg.norm(values, self.p))

    def dual_gauge(self, values: Array) -> float:
        return float(np.linalg.norm(values, self.q))

    def subgradient(self, values: Array) -> Array:
        powers = values ** (self.p - 1)
        return powers / self.dual_gauge(powers)

    def clip(self, values: Array, radius: float) -> Array:
        if self.q == math.inf:
            return np.minimum(values, radius)
        if self.q == 2:
            return values * (radius / self.dual_gauge(values))
        if self.q == 1:
            threshold = ((values.cumsum() - radius) / np.arange(1, len(values) + 1)).max()
            return np.maximum(values - threshold, 0.0)
        clipped = np.zeros_like(values)
        clipped[values > 0] = self._clip_positive(values[values > 0], radius)
        return clipped

    def _clip_positive(self, values: Array, radius: float) -> Array:
        """Solve values = radius u + size u^(q - 1) with ||u||_q = 1, and return radius u.

        The second term is the prox and `size` its l_p norm. Newton's method runs on logarithms,
        where no exponent overflows: for each u_i inside, and for `size`, in a bracket, outside.
        """
        power, targets, log_radius = self.q - 1, np.log(values), math.log(radius)
        outside = max(1 - radius / self.dual_gauge(values), 1e-17)
        low, high = math.log(outside / len(values)), math.log(self.gauge(values))
        log_size = high + math.log(outside)
        for _ in range(100):
            logs = np.minimum(targets - log_radius, (targets - log_size) / power)
            for _ in range(100):  # convex and started above the root, so it falls to it
                prox_logs = log_size + power * logs
                sums = np.logaddexp(log_radius + logs, prox_logs)
                share = np.exp(prox_logs - sums)
                slopes = 1 + (power - 1) * share
                logs -= (sums - targets) / slopes
                if (sums - targets).max() < 1e-12:
                    break
            weights = np.exp(self.q * (logs - logs[0]))
            excess = logs[0] + math.log(weights.sum()) / self.q  # log ||u||_q
            if abs(excess) < 1e-13 or high - low < 1e-13:
                break
            low, high = (log_size, high) if excess > 0 else (low, log_size)
            slope = max(float(weights @ (share / slopes) / weights.sum()), 1e-300)
            log_size += excess / slope
            if not low < log_size < high:
                log_size = (low + high) / 2
        return radius * np.exp(logs - excess)


@dataclass(frozen=True)
class Nuclear(Schatten):
    """The sum of the singular values. Its dual is the largest one."""

    p: float = field(default=1.0, init=False, repr=False)


@dataclass(frozen=True)
class Frobenius(Schatten):
    """The l2 norm of the singular values, and of the entries. It is its own dual."""

    p: float = field(default=2.0, init=False, repr=False)
