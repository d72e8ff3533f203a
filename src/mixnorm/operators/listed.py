"""From a list with one operator for each column to the fastest source that holds them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from mixnorm.core.arrays import Array, as_numbers, double, require_finite
from mixnorm.operators.base import OperatorSource
from mixnorm.operators.explicit import ExplicitSource
from mixnorm.operators.linear import LinearOperators, dot_test
from mixnorm.operators.sparse import SparseSource

CALL_COST = 1 << 16
"""A product with a matrix of this many numbers takes about as long as a call through Python."""
WRITTEN_OUT = 1 << 24
"""Operators below `CALL_COST` are written out, if together they take at most this many numbers."""


def listed_source(items: Sequence[Any]) -> tuple[OperatorSource, Array]:
    """The source, padded to the longest operator, and how many rows each operator has.

    Whether an explicit source is finite is left to the caller, who knows the mask.
    """
    items = [_checked(f"A[{j}]", item) for j, item in enumerate(items)]
    lengths = np.array([item.shape[0] for item in items], dtype=np.intp)
    if not lengths.any() or not items[0].shape[1]:
        raise ValueError("A is empty: it must list one (L, d1) operator for each column")
    longest, rows = int(lengths.max()), int(items[0].shape[1])
    for j, item in enumerate(items):
        if item.shape[1] != rows:
            raise ValueError(
                f"A[{j}] has shape {item.shape} but A[0] has shape {items[0].shape}; "
                "all must act on columns of one length"
            )
    if all(isinstance(item, np.ndarray) for item in items):
        array = np.zeros((len(items), longest, rows), np.result_type(*{a.dtype for a in items}))
        for j, item in enumerate(items):
            array[j, : len(item)] = item
        return ExplicitSource(array), lengths
    for j, item in enumerate(items):
        if isinstance(item, np.ndarray):
            require_finite(f"A[{j}]", item)
    if any(hasattr(item, "matvec") for item in items):
        free = _matrix_free(items, longest, rows)
        is_small = longest * rows <= min(CALL_COST, WRITTEN_OUT // len(items))
        return ExplicitSource(free.dense()) if is_small else free, lengths
    return _stacked(items, lengths, longest), lengths


def _checked(name: str, item: Any) -> Any:
    if sparse.issparse(item) or hasattr(item, "matvec"):
        if len(getattr(item, "shape", ())) != 2:
            raise ValueError(f"{name} must have a shape (L, d1)")
        if sparse.issparse(item):
            item = sparse.csr_array(item, dtype=double(item.dtype))
            if not np.isfinite(item.data).all():
                raise ValueError(f"{name} holds NaN or infinity; every value must be finite")
        return item
    if callable(item):
        raise TypeError(
            f"{name} is a {type(item).__name__}, which has no matvec and rmatvec; "
            "wrap it in a scipy.sparse.linalg.LinearOperator"
        )
    return as_numbers(name, item, 2, keep_single=True)


def _stacked(items: list[Any], lengths: Array, longest: int) -> SparseSource:
    tight = sparse.vstack([sparse.csr_array(item) for item in items], format="csr")
    stored = np.zeros((len(items), longest), dtype=np.int64)
    stored[np.arange(longest) < lengths[:, None]] = np.diff(tight.indptr)
    parts = (tight.data.astype(double(tight.dtype)), tight.indices, np.append(0, stored.cumsum()))
    stacked = sparse.csr_array(parts, shape=(stored.size, tight.shape[1]))
    stacked.sum_duplicates()
    return SparseSource(stacked, longest)


def _matrix_free(items: list[Any], longest: int, rows: int) -> LinearOperators:
    items = [item if hasattr(item, "matvec") else aslinearoperator(item) for item in items]
    rng = np.random.default_rng(0)
    are_complex = np.array(
        [item.shape[0] > 0 and dot_test(f"A[{j}]", item, rng) for j, item in enumerate(items)]
    )
    dtype = np.dtype(np.complex128 if are_complex.any() else np.float64)
    return LinearOperators(items, are_complex, longest, rows, dtype)
