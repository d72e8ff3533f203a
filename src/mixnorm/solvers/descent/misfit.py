"""The misfit in the joint solver, by an augmented Lagrangian.

Where the data can be fitted almost exactly, ||e||^2 for the error e = y - A(M) is far stiffer
than the tie-break, and a descent crawls. With a weight w <= 1 and an anchor for each measurement,

    z = anchor + w (e - anchor) = w (e + shift),    value = sum |z|^2 / w

is as soft as we like. Its gradient is the misfit's with z in place of e, and moving the anchor
to z is the method of multipliers, which ends at z = e.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, squared_moduli, squared_norm
from mixnorm.kernels import choose, prefers_compiled
from mixnorm.measurements import DenseMeasurements, SketchBlock
from mixnorm.measurements.blocks import stack_up
from mixnorm.solvers.descent.compliance import Compliance, Parts
from mixnorm.solvers.descent.constants import SINGLE_BYTES
from mixnorm.solvers.descent.precision import single_copy
from mixnorm.solvers.descent.pull_kernel import pull_entries, pull_sketch
from mixnorm.solvers.reals import inner


class Misfit(ABC):
    """Each kind of measurements has its own pass over A, and its own parts that share a weight."""

    error: Array  # y - A(M), from the last pass

    def __init__(self, data: Any, energy: float) -> None:
        """`energy` is the mean squared norm of a measurement's A_k."""
        self.data, self.y, self.energy = data, data.values, energy
        self.offset = 0.0  # the part of ||e||^2 that no matrix changes, and that `y` leaves out
        self.harden()

    def harden(self) -> None:
        """Set every weight to 1, which is stored as no weights."""
        self.weights = self.shift = self.part_weights = np.empty(0)

    def measure(self, left: Array, right: Array, is_single: bool) -> tuple[float, Array, Array]:
        """The value, G conj(right) and G^H left, for G = A*(z). Sets `error` and `residual` (z)."""
        on_left, on_right = self._pull(left, right, np.float32 if is_single else left.dtype)
        shifted = self.error + self.shift if self.weights.size else self.error
        self.residual = self.weights * shifted if self.weights.size else shifted
        pulls = (pull.astype(left.dtype, copy=False) for pull in (on_left, on_right))
        return inner(self.residual, shifted), next(pulls), next(pulls)

    @abstractmethod
    def _pull(self, left: Array, right: Array, dtype: Any) -> tuple[Array, Array]:
        """Set `error`, and return the two products, which may be found in the precision `dtype`."""

    def adapt(self, compliance: Compliance, firmness: float) -> None:
        """Anchor at the last z, with weights that are `firmness` over the compliances."""
        self.harden()
        if self.energy * compliance.largest <= firmness:
            return
        anchor = self._anchor()
        parts, counts, pulls = self._parts(squared_moduli(anchor))
        compliances, shrink = compliance.of(parts, self.energy * pulls)
        weights = firmness / np.maximum(self.energy * compliances, firmness)
        if weights.min() < 1:
            self.part_weights, self.weights = weights, np.repeat(weights, counts)
            self.shift = anchor * np.repeat(shrink * (1 / weights - 1), counts)

    def _anchor(self) -> Array:
        return self.residual

    @abstractmethod
    def _parts(self, squares: Array) -> tuple[Parts, Any, Array]:
        """The parts that share a weight, their numbers of measurements and sums of `squares`."""


class DenseMisfit(Misfit):
    """All measurements share one weight.

    A step is one read of A, so a copy in single precision halves its time. Only the compiled loop
    gains: NumPy would convert the copy back at every step.
    """

    def _parts(self, squares: Array) -> tuple[Parts, Any, Array]:
        return Parts(by_columns=False), len(squares), squares.sum(keepdims=True)

    @cached_property
    def _single(self) -> DenseMeasurements:
        single: DenseMeasurements = self.data.with_values(self.y)
        single.A = single.A.astype(np.float32)
        return single

    def _pull(self, left: Array, right: Array, dtype: Any) -> tuple[Array, Array]:
        is_single = dtype == np.float32 and 4 * self.data.A.size <= SINGLE_BYTES
        data = self._single if is_single and prefers_compiled() else self.data
        weight, shift = (self.weights[0], self.shift) if self.weights.size else (1.0, 0.0)
        shifted, pulled = data.with_values(self.y + shift).residual_and_adjoint(left, right)
        self.error = shifted - shift
        return weight * pulled @ right.conj(), weight * (pulled.T @ left.conj()).conj()


class SketchMisfit(Misfit):
    """Each column has its own weight."""

    def _parts(self, squares: Array) -> tuple[Parts, Any, Array]:
        counts = self.data.mask.sum(axis=1)
        columns = np.repeat(np.arange(len(counts)), counts)
        return Parts(by_columns=True), counts, np.bincount(columns, squares, len(counts))

    def _pull(self, left: Array, right: Array, dtype: Any) -> tuple[Array, Array]:
        mask, is_soft = self.data.mask, self.weights.size
        weights, shift = np.zeros(mask.shape), np.zeros_like(self.data.y)
        weights[mask], shift[mask] = (self.weights, self.shift) if is_soft else (1.0, 0.0)
        arguments = left.astype(dtype, copy=False), right.astype(dtype, copy=False), weights, shift
        on_left, on_right, self.error = self.data.reduce_blocks(_gather, _pull_block, arguments)
        return on_left, on_right


def _pull_block(
    block: SketchBlock, left: Array, right: Array, weights: Array, shift: Array
) -> tuple[Array, Array, Array]:
    """A block of M becomes one of G while it is in the cache, so neither is ever held whole."""
    part, A = slice(block.start, block.stop), block.operator.explicit
    columns, weights, shift = right[part] @ left.T, weights[part], shift[part]
    if A is None or columns.dtype.kind == "c" or not prefers_compiled():
        error = block.y - block.operator.apply(columns.astype(block.y.dtype, copy=False))
        columns = block.operator.adjoint(weights * (error + shift))
    else:
        error, A = np.empty(block.y.shape), single_copy(block, A) if left.itemsize == 4 else A
        choose(pull_sketch, np.inf)(A, block.y, weights, shift, columns, error)
    return columns.T @ right[part].conj(), (columns @ left.conj()).conj(), error[block.mask]


def _gather(parts: Iterable[tuple[Array, Array, Array]]) -> tuple[Array, Array, Array]:
    """Add up the blocks' first results, and join the others."""
    total: Any = 0.0
    others = []
    for first, *rest in parts:
        total += first
        others.append(tuple(rest))
    return total, *stack_up(others)


class EntryMisfit(Misfit):
    """Each entry has its own weight. The entries are sorted by column."""

    is_merged = False

    def _pull(self, left: Array, right: Array, dtype: Any) -> tuple[Array, Array]:
        if self.data.is_complex or not prefers_compiled():
            return self._pull_by_products(left, right)
        self.error = np.empty_like(self.y)
        on_left, on_right = np.zeros(left.shape, dtype), np.zeros(right.shape, dtype)
        choose(pull_entries, np.inf)(
            self.data.starts, self.data.rows, self.y, self.weights, self.shift,
            np.ascontiguousarray(left, dtype), np.ascontiguousarray(right, dtype),
            self.error, on_left, on_right,
        )  # fmt: skip
        return on_left, on_right

    def _pull_by_products(self, left: Array, right: Array) -> tuple[Array, Array]:
        if self.weights.size or self.offset:
            self.error = self.y - self.data.forward_factors(left, right)
            z = self.weights * (self.error + self.shift) if self.weights.size else self.error
            pulled = self.data.adjoint(z)
        else:
            self.error, pulled = self.data.residual_and_adjoint(left, right)
        return pulled @ right.conj(), (pulled.T @ left.conj()).conj()

    def _parts(self, squares: Array) -> tuple[Parts, Any, Array]:
        return Parts(True, self.data.rows, self.data.cols), 1, squares

    def _anchor(self) -> Array:
        """The first time, repeated entries are replaced by their mean.

        No step changes how they disagree, so z would approach that part only at the rate w.
        """
        if self.is_merged:
            return self.residual
        cells = self.data.cols.astype(np.int64) * self.data.shape[0] + self.data.rows
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        sums = np.zeros(len(counts), self.y.dtype)
        np.add.at(sums, cell, self.y)
        spread = self.y - (sums / counts)[cell]
        self.y, self.offset, self.is_merged = self.y - spread, squared_norm(spread), True
        return self.residual - spread


def misfit_for(data: Any, energy: float) -> Misfit:
    kind = EntryMisfit if data.entrywise else SketchMisfit if data.columnwise else DenseMisfit
    return kind(data, energy)
