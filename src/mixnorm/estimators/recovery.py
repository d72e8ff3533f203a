"""What `recover` returns: a matrix in factored form, its error bars and the evidence for it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixnorm.core.arrays import Array, index_array

if TYPE_CHECKING:
    pass

ARCHIVE_KIND = "recovery"
FORMAT_VERSION = 1
_GATHERED_NUMBERS = 1 << 20  # per chunk of cells, so that memory does not grow with the rank
_MODEL_PREFIX = "model_"

Indices = NDArray[np.intp]


class Candidate(NamedTuple):
    """One point of the hold-out curve."""

    estimator: str  # the points of one estimator form one line
    setting: str  # what varies along that line, such as "rank"
    value: float
    error: float  # root mean square over the held-out measurements, in the data's units


class Unobserved(NamedTuple):
    """The rows and columns that no measurement touched. They hold the baseline."""

    rows: tuple[int, ...] = ()
    cols: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.rows or self.cols)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Recovery:
    """An estimate of a d1 x d2 matrix, chosen on held-out measurements. It claims no certificate.

    With s_ij = row_scale[i] column_scale[j], and clipped to `bounds`,

        M_ij   = row_offset[i] + column_offset[j] + s_ij <left[i], right[j]>
        Var_ij = s_ij^2 (<variance_left[i], variance_right[j]>
                         + left[i]' right_covariance[j] left[i]
                         + right[j]' left_covariance[i] right[j])

    An absent offset or covariance counts as 0 and an absent scale as 1.
    """

    left: Array  # (d1, k); k may be 0
    right: Array  # (d2, k)
    variance_left: Array  # (d1, m)
    variance_right: Array  # (d2, m)
    chosen: str  # the winning estimator and its strength, in words
    holdout_error: float  # root mean square, in the data's units; NaN if nothing could be held out
    baseline_error: float  # the same for the trivial estimate that `baseline` names
    baseline: str
    found_structure: bool  # False: nothing beat the baseline, and this is the baseline

    row_offset: Array | None = None  # (d1,)
    column_offset: Array | None = None  # (d2,)
    row_scale: Array | None = None  # (d1,)
    column_scale: Array | None = None  # (d2,)
    left_covariance: Array | None = None  # (d1, k, k)
    right_covariance: Array | None = None  # (d2, k, k)
    bounds: tuple[float, float] | None = None

    timed_out: bool = False  # `max_time` cut the search or the final fit short
    unobserved: Unobserved = field(default_factory=Unobserved)
    candidates: tuple[Candidate, ...] = ()
    notes: tuple[str, ...] = ()  # sentences on what else could not be inferred
    source: str = ""  # the class of measurements it came from, which `fill` expects again
    model: Mapping[str, Array] = field(default_factory=dict)  # what `fill` needs, by name

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    @property
    def rank(self) -> int:
        """The number of factors, offsets aside."""
        return int(self.left.shape[1])

    @property
    def spectrum(self) -> Array:
        """The singular values of left @ right.T, largest first: offsets and scales removed."""
        left, right = (np.asarray(np.linalg.qr(side, mode="r")) for side in (self.left, self.right))
        return np.linalg.svdvals(left @ right.T)

    def matrix(self, start: int = 0, stop: int | None = None) -> Array:
        """The dense estimate, or only its columns `start:stop`."""
        columns = slice(start, stop)
        return self._in_data_units(
            self.left @ self.right[columns].T, (slice(None), np.newaxis), columns
        )

    def predict(self, rows: ArrayLike, cols: ArrayLike) -> Array:
        """The estimate at the cells (rows[t], cols[t]); the two are broadcast together."""
        i, j = self._cells(rows, cols)
        return self._in_data_units(_paired("tk,tk->t", (self.left, i), (self.right, j)), i, j)

    def stderr(self, rows: ArrayLike, cols: ArrayLike) -> Array:
        """Standard errors: predict +- 1.645 stderr is a 90% interval for each cell."""
        i, j = self._cells(rows, cols)
        variance = _paired("tk,tk->t", (self.variance_left, i), (self.variance_right, j))
        for factor, covariance in (
            ((self.left, i), (self.right_covariance, j)),
            ((self.right, j), (self.left_covariance, i)),
        ):
            if covariance[0] is not None:
                variance += _paired("tk,tkl,tl->t", factor, (covariance[0], covariance[1]), factor)
        return np.abs(self._scaled(np.sqrt(np.maximum(variance, 0.0)), i, j))

    def __post_init__(self) -> None:
        (d1, d2), k, m = self.shape, self.rank, self.variance_left.shape[1]
        expected = {
            "right": (d2, k),
            "variance_left": (d1, m),
            "variance_right": (d2, m),
            "row_offset": (d1,),
            "row_scale": (d1,),
            "column_offset": (d2,),
            "column_scale": (d2,),
            "left_covariance": (d1, k, k),
            "right_covariance": (d2, k, k),
        }
        for name, shape in expected.items():
            array = getattr(self, name)
            if array is not None and array.shape != shape:
                raise ValueError(f"{name} has shape {array.shape}, expected {shape}")

    def __repr__(self) -> str:
        remarks = "" if self.found_structure else ", no structure found"
        remarks += ", cut short by max_time" if self.timed_out else ""
        return (
            f"<Recovery {self.shape[0]} x {self.shape[1]}: {self.chosen}; held-out error "
            f"{self.holdout_error:.4g} against {self.baseline_error:.4g} for {self.baseline}"
            f"{remarks}>"
        )

    def _cells(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Indices, Indices]:
        i, j = np.broadcast_arrays(
            index_array("rows", rows, self.shape[0]), index_array("cols", cols, self.shape[1])
        )
        return i, j

    def _scaled(self, values: Array, rows: Any, cols: Any) -> Array:
        for scale, index in ((self.row_scale, rows), (self.column_scale, cols)):
            if scale is not None:
                values *= scale[index]
        return values

    def _in_data_units(self, products: Array, rows: Any, cols: Any) -> Array:
        """Scale, shift and clip in place: a second array could be as large as the matrix."""
        values = self._scaled(products, rows, cols)
        for offset, index in ((self.row_offset, rows), (self.column_offset, cols)):
            if offset is not None:
                values += offset[index]
        return values if self.bounds is None else np.clip(values, *self.bounds, out=values)


def _paired(subscripts: str, *operands: tuple[Array, Indices]) -> Array:
    """einsum over rows gathered from each array, a chunk of cells at a time."""
    shape = operands[0][1].shape
    flat = [(array, index.ravel()) for array, index in operands]
    result = np.empty(flat[0][1].size)
    step = max(1, _GATHERED_NUMBERS // max(1, *(array[:1].size for array, _ in flat)))
    for start in range(0, result.size, step):
        chunk = slice(start, start + step)
        result[chunk] = np.einsum(subscripts, *(array[index[chunk]] for array, index in flat))
    return result.reshape(shape)


def _plain(value: Any) -> Any:
    """Lists and Python scalars in place of tuples and NumPy scalars, for JSON."""
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
