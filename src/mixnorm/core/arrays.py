"""Array types, and the checks that every public function applies to its arguments."""

import math
import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_SCAN_ELEMENTS = 1 << 22


def double(*dtypes: Any) -> np.dtype[Any]:
    """complex128 if any of these types is complex, and otherwise float64."""
    is_complex = any(np.dtype(dtype).kind == "c" for dtype in dtypes)
    return np.dtype(np.complex128 if is_complex else np.float64)


def as_numbers(name: str, value: Any, ndim: int, keep_single: bool = False) -> Array:
    """`value` as a contiguous float64 or complex128 array with `ndim` axes; it may hold NaN."""
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if np.ma.is_masked(value):
        value = np.ma.where(np.ma.getmaskarray(value), np.nan, value)
    try:
        array = np.asarray(value)
        if not (keep_single and array.dtype in (np.float32, np.complex64)):
            array = array.astype(double(array.dtype), copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} axes, but its shape is {array.shape}")
    return np.ascontiguousarray(array)


def as_real(name: str, value: Any, ndim: int, keep_float32: bool = False) -> Array:
    """The same, for where complex numbers have no meaning."""
    array = as_numbers(name, value, ndim, keep_float32)
    if np.iscomplexobj(array):
        raise ValueError(f"{name} is complex; it must be real")
    return array


def first_non_finite(array: Array) -> tuple[int, ...] | None:
    """Index of the first NaN or infinity, found in pieces so that no large mask is made."""
    flat = array.reshape(-1)
    for start in range(0, flat.size, _SCAN_ELEMENTS):
        finite = np.isfinite(flat[start : start + _SCAN_ELEMENTS])
        if not finite.all():
            return tuple(map(int, np.unravel_index(start + int(finite.argmin()), array.shape)))
    return None


def require_finite(name: str, array: Array) -> None:
    place = first_non_finite(array)
    if place is not None:
        found = "NaN" if np.isnan(array[place]) else "infinite"
        raise ValueError(f"{name}{list(place)} is {found}; every value must be finite")


def real_array(name: str, value: Any, ndim: int) -> Array:
    """`value` as a finite float64 array with `ndim` axes."""
    array = as_real(name, value, ndim)
    require_finite(name, array)
    return array


def finite_array(name: str, value: Any, ndim: int) -> Array:
    """`value` as a finite float64 or complex128 array with `ndim` axes."""
    array = as_numbers(name, value, ndim)
    require_finite(name, array)
    return array


def grid_shape(name: str, value: Any, size: int) -> tuple[int, ...]:
    """`value` as the axes of a grid that has `size` points."""
    if np.ndim(value) != 1 or not len(value):
        raise ValueError(f"{name} must be the lengths of its axes, such as (64, 48), not {value!r}")
    grid = tuple(whole(f"{name}[{axis}]", length) for axis, length in enumerate(value))
    if math.prod(grid) != size:
        raise ValueError(f"{name} {grid} has {math.prod(grid):,} points, but there are {size:,}")
    return grid


def index_array(name: str, value: Any, size: int) -> Array:
    """`value` as whole numbers from 0 to size - 1, keeping its shape."""
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or (
        array.dtype.kind == "f" and (array != array.round()).any()
    ):
        raise ValueError(f"{name} must hold whole numbers (positions counted from 0)")
    if array.size and not (array.min() >= 0 and array.max() < size):
        place = int(np.argmax((array < 0) | (array >= size)))
        raise ValueError(
            f"{name}[{place}] is {array.flat[place]}, outside the range 0 to {size - 1}"
        )
    return array.astype(np.intp, copy=False)


def positive(name: str, value: Any, or_zero: bool = False) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and (value > 0 or (or_zero and value == 0))):
        kind = "non-negative" if or_zero else "positive"
        raise ValueError(f"{name} must be a {kind} finite number, not {value!r}")
    return float(value)


def whole(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def squared_moduli(array: Array) -> Array:
    """|array|^2, entry by entry."""
    return array.real**2 + array.imag**2 if np.iscomplexobj(array) else array * array


def squared_norm(array: Array) -> float:
    return float(np.vdot(array, array).real)


def row_norms(matrix: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", matrix.conj(), matrix).real)


def triangular_factor(matrix: Array) -> Array:
    """R of matrix = QR, which has the same singular values and right singular vectors."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))
