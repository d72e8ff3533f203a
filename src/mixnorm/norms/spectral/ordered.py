"""Weighted sums of the sorted singular values."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mixnorm.core.arrays import Array, real_array, whole
from mixnorm.norms.spectral.base import SpectralNorm


class OrderedNorm(SpectralNorm):
    """sum_i w_i s_i, for weights that do not increase.

    Its dual is max_k (s_1 + .. + s_k) / (w_1 + .. + w_k). Its prox is the positive part of the
    decreasing sequence nearest to s - step w.
    """

    @abstractmethod
    def weights_for(self, count: int) -> Array:
        """The weights of `count` singular values."""

    def gauge(self, values: Array) -> float:
        return float(self.weights_for(len(values)) @ values)

    def dual_gauge(self, values: Array) -> float:
        return float((values.cumsum() / self.weights_for(len(values)).cumsum()).max())

    def clip(self, values: Array, radius: float) -> Array:
        # scipy.optimize takes longer to import than most solves take.
        from scipy.optimize import isotonic_regression

        excess = values - radius * self.weights_for(len(values))
        return values - np.maximum(isotonic_regression(excess, increasing=False).x, 0.0)

    def subgradient(self, values: Array) -> Array:
        return self.weights_for(len(values))


class OWL(OrderedNorm):
    """The ordered weighted l1 norm of the singular values, sum_i weights[i] s_i.

    It needs a weight for each of the min(d1, d2) singular values; further ones multiply zeros.
    """

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = real_array("OWL weights", weights, 1).copy()
        self.weights.flags.writeable = False
        if (negative := np.flatnonzero(self.weights < 0)).size:
            raise ValueError(
                f"OWL weights must not be negative, but weights[{negative[0]}] is "
                f"{self.weights[negative[0]]:g}."
            )
        if (rises := np.flatnonzero(np.diff(self.weights) > 0)).size:
            raise ValueError(
                f"OWL weights must be non-increasing, but they increase from weights[{rises[0]}] "
                f"to weights[{rises[0] + 1}]. Sort them downwards: otherwise the sum is no norm."
            )
        if not self.weights.any():
            raise ValueError("OWL weights must start with a positive number; these have none.")

    def __repr__(self) -> str:
        return f"OWL({np.array2string(self.weights, separator=', ', threshold=8)})"

    def weights_for(self, count: int) -> Array:
        if count > len(self.weights):
            raise ValueError(
                f"OWL has {len(self.weights)} weights, but the matrix has {count} singular values. "
                "Give a weight for each; zeros at the end are allowed."
            )
        return self.weights[:count]


@dataclass(frozen=True)
class KyFan(OrderedNorm):
    """The sum of the k largest singular values. Its dual is max(s_1, sum_i s_i / k)."""

    k: int

    def __post_init__(self) -> None:
        whole("k", self.k, 1)

    def weights_for(self, count: int) -> Array:
        return (np.arange(count) < self.k).astype(float)
