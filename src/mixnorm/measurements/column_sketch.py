"""A few projections of each column, visited block by block."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from mixnorm.core.arrays import Array, as_real, first_non_finite, positive, require_finite
from mixnorm.core.storage import PathLike
from mixnorm.core.threads import own_threads, parallel_map
from mixnorm.kernels import choose, kernel
from mixnorm.kernels.primitives import apply, combine
from mixnorm.measurements.base import Measurements
from mixnorm.measurements.blocks import add_up, stack_up
from mixnorm.measurements.cluster import Cluster
from mixnorm.measurements.projections import DEFAULT_MEMORY, GivenProjections, SeededProjections

BLOCK_ELEMENTS = 1 << 21
"""Entries of A in a block: enough to hide Python's cost per block, few enough to stay in cache."""


@dataclass(frozen=True, eq=False)
class SketchBlock:
    """Columns `start` to `stop` of a sketch that has `total` columns."""

    A: Array  # (columns, L, d1), float32 or float64; masked rows are finite but not zero
    y: Array  # (columns, L), zero where masked
    mask: Array  # (columns, L)
    start: int
    stop: int
    total: int
    scratch: dict[str, Any]  # warm starts; lost when a worker dies, so never more than a hint


class ColumnSketch(Measurements):
    """y[j] = A[j] @ M[:, j] + noise, with A of shape (d2, L, d1) and y of shape (d2, L).

    `mask` (d2, L) marks the measurements that exist; A and y may hold anything elsewhere.
    """

    def __init__(self, A: Any, y: Any, mask: Any = None) -> None:
        A, y = as_real("A", A, 3, keep_float32=True), as_real("y", y, 2)
        if A.shape[:2] != y.shape or not A.size:
            raise ValueError(
                f"A has shape {A.shape} and y has shape {y.shape}; they must be (d2, L, d1) and "
                "(d2, L), with no empty axis, for L measurements of each of d2 columns of length d1"
            )
        if mask is not None:
            mask = _checked_mask(mask, y.shape)
            y = np.where(mask, y, 0.0)
            if first_non_finite(A) is not None:
                A = np.where(mask[:, :, None], A, 0)
        require_finite("A", A)
        require_finite("y", y)
        self._set_up(GivenProjections(A), A.shape[2], y, mask)

    @classmethod
    def seeded(cls, projections: SeededProjections, y: Array, mask: Array | None = None) -> Self:
        self = cls.__new__(cls)
        self._set_up(projections, projections.rows, y, mask)
        return self

    def _set_up(
        self,
        projections: GivenProjections | SeededProjections,
        rows: int,
        y: Array,
        mask: Array | None,
    ) -> None:
        self.projections, self.y = projections, y
        self.mask = np.ones(y.shape, dtype=bool) if mask is None else mask
        self.shape = (rows, len(y))
        self.memory = DEFAULT_MEMORY
        self._offset, self._total = 0, len(y)  # a worker's share knows its place in the whole
        self._scratch: dict[int, dict[str, Any]] = {}
        self._cluster: Cluster | None = None

    def _changed(self, **fields: Any) -> Self:
        other = copy.copy(self)
        vars(other).update(fields, _scratch={})
        other.shape = (self.shape[0], len(other.y))
        if other._cluster is not None:
            other._cluster = Cluster(other._cluster.client)
        return other

    @property
    def A(self) -> Array:
        """All projections at once. A seeded sketch builds them anew: 8 d2 L d1 bytes."""
        return np.asarray(self.projections.block(0, self.shape[1], memory=0), dtype=np.float64)

    @property
    def values(self) -> Array:
        return self.y.ravel() if self.mask.all() else self.y[self.mask]

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.mask))

    def forward(self, matrix: Array) -> Array:
        return self.stack_blocks(_forward, matrix)

    def forward_factors(self, left: Array, right: Array) -> Array:
        return self.stack_blocks(_forward_factors, left, right)

    def adjoint(self, weights: Array) -> Array:
        return self.stack_blocks(_adjoint, self._padded(weights)).T

    def residual_and_adjoint(self, left: Array, right: Array) -> tuple[Array, Array]:
        residual, pulled = self.stack_blocks(_residual_and_adjoint, left, right)
        return residual, pulled.T

    def design_matrix(self) -> sparse.csr_array:
        d1, d2 = self.shape
        cells = np.nonzero(self.mask)[0][:, None] + d2 * np.arange(d1)
        return sparse.csr_array(
            (self.A[self.mask].ravel(), cells.ravel(), d1 * np.arange(self.count + 1)),
            shape=(self.count, d1 * d2),
        )

    def energies(self) -> tuple[Array, Array]:
        per_block, columns = self.stack_blocks(_energies)
        return per_block.sum(axis=0), columns

    def with_values(self, values: Array) -> Self:
        return self._changed(y=self._padded(values))

    def subset(self, keep: Array) -> Self:
        mask = self._padded(keep)
        return self._changed(y=self.y * mask, mask=mask)

    def fingerprint(self) -> str:
        return super().fingerprint() + hashlib.sha256(self.mask.data).hexdigest()

    def columns(self, start: int, stop: int) -> Self:
        """The sketch of M[:, start:stop]."""
        y, mask = self.y[start:stop], self.mask[start:stop]
        projections = self.projections.columns(start, stop)
        return self._changed(projections=projections, y=y, mask=mask, _offset=0, _total=len(y))

    def take_columns(self, indices: Array) -> Self:
        """The sketch of M[:, indices], with its projections in local memory."""
        A = np.concatenate([self.projections.block(j, j + 1, memory=0) for j in indices.tolist()])
        y, mask = self.y[indices], self.mask[indices]
        return self._changed(
            projections=GivenProjections(A), y=y, mask=mask, _offset=0, _total=len(y), _cluster=None
        )

    def save(self, path: PathLike) -> None:
        """Write y and the seed, not A; `load_sketch` reads it back."""
        from mixnorm.measurements.sketching import save_sketch

        save_sketch(self, path)

    def _padded(self, flat: Array) -> Array:
        if flat.size == self.mask.size:
            return flat.reshape(self.mask.shape)
        padded = np.zeros(self.mask.shape, dtype=flat.dtype)
        padded[self.mask] = flat
        return padded

    @contextmanager
    def running(self, client: Any = None, memory: float | None = None) -> Iterator[Self]:
        """This sketch with fresh scratch space, on local threads or on a Dask `client`.

        Each process keeps at most `memory` bytes of rebuilt projections between passes.
        """
        budget = self.memory if memory is None else positive("memory", memory, or_zero=True)
        other = self._changed(memory=budget)
        if client is not None:
            other._cluster = Cluster(client)
        try:
            with own_threads():
                yield other
        finally:
            other._cluster = None  # releases the workers' shares

    def sum_blocks(self, function: Callable[..., Any], *args: Any) -> Any:
        """The sum over blocks of `function(block, *args)`: numbers, arrays or tuples of them."""
        return self.reduce_blocks(add_up, function, args)

    def stack_blocks(self, function: Callable[..., Any], *args: Any) -> Any:
        """`function(block, *args)` for every block, joined along the first axis."""
        return self.reduce_blocks(stack_up, function, args)

    def reduce_blocks(
        self,
        reduce: Callable[[Iterable[Any]], Any],
        function: Callable[..., Any],
        args: tuple[Any, ...],
    ) -> Any:
        if self._cluster is not None:
            return reduce(self._cluster.map(self.shares, reduce, function, args))
        return reduce(parallel_map(lambda start: function(self._block(start), *args), self._starts))

    def shares(self, count: int) -> list[Self]:
        """At most `count` runs of whole blocks, one for each worker."""
        parts = []
        for starts in np.array_split(self._starts, min(count, len(self._starts))):
            part = self.columns(int(starts[0]), int(starts[-1]) + self._width)
            part._offset, part._total, part._cluster = int(starts[0]), self._total, None
            parts.append(part)
        return parts

    @property
    def _width(self) -> int:
        """Columns per block: an even number of equal blocks keeps two threads equally busy."""
        elements = self._total * self.y.shape[1] * self.shape[0]
        count = 1 if elements < BLOCK_ELEMENTS // 4 else 2 * -(-elements // (2 * BLOCK_ELEMENTS))
        return -(-self._total // count)

    @property
    def _starts(self) -> range:
        return range(0, self.shape[1], self._width)

    def _block(self, start: int) -> SketchBlock:
        stop = min(start + self._width, self.shape[1])
        return SketchBlock(
            A=self.projections.block(start, stop, self.memory),
            y=self.y[start:stop],
            mask=self.mask[start:stop],
            start=self._offset + start,
            stop=self._offset + stop,
            total=self._total,
            scratch=self._scratch.setdefault(start, {}),
        )


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> Array:
    mask = np.asarray(mask)
    if mask.shape != shape:
        raise ValueError(f"mask has shape {mask.shape}, but y has shape {shape}")
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise ValueError("mask must hold only True and False (or 1 and 0)")
    return np.ascontiguousarray(mask, dtype=bool)


@kernel
def _project_columns(A: Array, columns: Array, out: Array) -> None:
    for j in range(len(A)):
        apply(A[j], columns[j], out[j])


@kernel
def _pull_back_columns(A: Array, weights: Array, out: Array) -> None:
    for j in range(len(A)):
        combine(weights[j], A[j], out[j])


def _work(block: SketchBlock) -> float:
    """One product per column is far cheaper to interpret than one solve per column."""
    return block.total / 20


def project_block(block: SketchBlock, columns: Array) -> Array:
    """A_j m_j for each row m_j of `columns`, masked or not."""
    out = np.empty(block.y.shape)
    columns = np.ascontiguousarray(columns, dtype=np.float64)
    choose(_project_columns, _work(block))(block.A, columns, out)
    return out


def _forward(block: SketchBlock, matrix: Array) -> Array:
    return project_block(block, matrix[:, block.start : block.stop].T)[block.mask]


def _forward_factors(block: SketchBlock, left: Array, right: Array) -> Array:
    return project_block(block, right[block.start : block.stop] @ left.T)[block.mask]


def _pull_back(block: SketchBlock, weights: Array) -> Array:
    out = np.empty((len(block.A), block.A.shape[2]))
    choose(_pull_back_columns, _work(block))(block.A, weights, out)
    return out


def _adjoint(block: SketchBlock, weights: Array) -> Array:
    return _pull_back(block, weights[block.start : block.stop])


def _residual_and_adjoint(block: SketchBlock, left: Array, right: Array) -> tuple[Array, Array]:
    residual = (
        block.y - project_block(block, right[block.start : block.stop] @ left.T)
    ) * block.mask
    return residual[block.mask], _pull_back(block, residual)


def _energies(block: SketchBlock) -> tuple[Array, Array]:
    A = block.A if block.mask.all() else block.A * block.mask[:, :, None]
    squares = np.einsum("jli,jli->ji", A, A, dtype=np.float64)
    return squares.sum(axis=0, keepdims=True), squares.sum(axis=1)
