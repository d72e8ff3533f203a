"""The lift from a norm on singular values to a norm on matrices."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mixnorm.core.arrays import Array, finite_array, positive
from mixnorm.core.threads import own_threads


class SpectralNorm(ABC):
    """R(X) = f(s(X)), for a symmetric gauge f and the singular values s(X).

    Its dual is f*(s(X)), and its prox keeps the singular vectors of X (Lewis, 1995). A subclass
    therefore writes only three functions of a vector. Each is given nonnegative values, sorted
    downwards, the first of which is 1, so it needs no care for signs, order, zero or overflow.
    """

    @abstractmethod
    def gauge(self, values: Array) -> float:
        """f(values)."""

    @abstractmethod
    def dual_gauge(self, values: Array) -> float:
        """f*(values) = max <x, values> over f(x) <= 1."""

    @abstractmethod
    def clip(self, values: Array, radius: float) -> Array:
        """The nearest z with f*(z) <= radius. Called only if 0 < radius < f*(values)."""

    def subgradient(self, values: Array) -> Array:
        """A sorted z with f*(z) = 1 and <z, values> = f(values).

        By default, the nearest point of a dual ball so small that only direction matters.
        """
        radius = 1e-8 * self.dual_gauge(values)
        return self.clip(values, radius) / radius

    @own_threads()
    def value(self, matrix: ArrayLike) -> float:
        """R(matrix)."""
        return self.value_of_spectrum(np.linalg.svdvals(finite_array("matrix", matrix, 2)))

    @own_threads()
    def dual(self, matrix: ArrayLike) -> float:
        """R*(matrix) = max <X, matrix> over R(X) <= 1."""
        return self.dual_of_spectrum(np.linalg.svdvals(finite_array("matrix", matrix, 2)))

    def prox(self, matrix: ArrayLike, step: float) -> Array:
        """argmin_Z step R(Z) + ||Z - matrix||_F^2 / 2."""
        step = positive("step", step, or_zero=True)
        return _lift(matrix, lambda values: values - self.clip_spectrum(values, step))

    def project_dual(self, matrix: ArrayLike, radius: float = 1.0) -> Array:
        """The nearest Z with R*(Z) <= radius."""
        radius = positive("radius", radius, or_zero=True)
        return _lift(matrix, lambda values: self.clip_spectrum(values, radius))

    def polar(self, matrix: ArrayLike) -> Array:
        """A subgradient of R at `matrix`: R*(Z) <= 1 and <Z, matrix> = R(matrix)."""
        return _lift(matrix, lambda s: self.subgradient(s / s[0]) if s.any() else s)

    def value_of_spectrum(self, values: Array) -> float:
        """f at sorted nonnegative values of any size."""
        return float(values[0] * self.gauge(values / values[0])) if values.any() else 0.0

    def dual_of_spectrum(self, values: Array) -> float:
        """f* at sorted nonnegative values of any size."""
        return float(values[0] * self.dual_gauge(values / values[0])) if values.any() else 0.0

    def clip_spectrum(self, values: Array, radius: float) -> Array:
        """The nearest z with f*(z) <= radius, for sorted nonnegative values of any size."""
        if self.dual_of_spectrum(values) <= radius:
            return values
        top = float(values[0])
        if radius / top == 0:
            return np.zeros_like(values)
        return top * self.clip(values / top, radius / top)


@own_threads()
def _lift(matrix: ArrayLike, function: Callable[[Array], Array]) -> Array:
    """U function(S) V', for matrix = U S V'."""
    left, values, right = np.linalg.svd(finite_array("matrix", matrix, 2), full_matrices=False)
    return (left * function(values)) @ right
