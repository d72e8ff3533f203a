"""Reading measurements: a stored sketch, or a user's own A and y."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mixnorm.core.storage import HEADER
from mixnorm.io.formats import Format, input_format
from mixnorm.io.matrices import load_variable, require_real, variable_shapes
from mixnorm.io.messages import listing
from mixnorm.measurements import ColumnSketch, DenseMeasurements, Measurements, load_sketch

SKETCH_AXES = ("column", "measurement", "row")
DENSE_AXES = ("measurement", "row", "column")


def read_measurements(path: Path, axes: Sequence[str] | None = None) -> Measurements:
    """`axes` names the axes of A in the order in which the file has them."""
    if input_format(path) not in (Format.NPZ, Format.MAT):
        raise ValueError(
            f"{path} is not a sketch: expected a .npz file from `mixnorm sketch`, or A and y in a "
            ".npz or .mat file. For a matrix with holes use `mixnorm complete`."
        )
    names = list(variable_shapes(path))
    if HEADER in names:
        if axes:
            raise ValueError(f"{path} is a stored sketch; --axes is for your own A and y")
        return load_sketch(path)
    A, y, mask = (_load(path, names, name) for name in ("A", "y", "mask"))
    if A is None or y is None:
        raise ValueError(
            f"{path} is not a stored sketch, and has no numeric arrays named A and y; "
            f"it has {listing(names) or 'none'}"
        )
    try:
        return _arranged(A, y, mask, axes)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error


def _load(path: Path, names: list[str], wanted: str) -> Any:
    for name in (wanted, wanted.swapcase()):
        if name in names:
            array = load_variable(path, name)
            require_real(f"{path}: {name}", array.dtype)
            return array
    return None


def _rival_order(columns: int, measurements: int, rows: int) -> str | None:
    """Another order that fits a sketch's A and y as well as the usual one, or better."""
    if measurements == rows:
        return "measurement,row,column" if columns < rows else "column,row,measurement"
    # A sketch has fewer measurements than rows, as it would with its first two axes swapped.
    return "measurement,column,row" if columns < rows < measurements else None


def _arranged(A: Any, y: Any, mask: Any, axes: Sequence[str] | None) -> Measurements:
    shapes = f"A has shape {A.shape} and y has shape {y.shape}"
    if A.ndim != 3 or y.ndim not in (1, 2):
        raise ValueError(f"{shapes}; A needs three axes, and y two for a sketch or one otherwise")
    order = list(axes or SKETCH_AXES)
    y_axes = [axis for axis in order if axis != "row"]
    if y.shape == tuple(A.shape[order.index(axis)] for axis in y_axes):
        if axes is None and (rival := _rival_order(*A.shape)):
            raise ValueError(
                f"{shapes}, which fits two axis orders. Say which with --axes "
                f"{','.join(SKETCH_AXES)} or --axes {rival}."
            )
        if y_axes[0] != "column":
            y, mask = y.T, None if mask is None else mask.T
        return ColumnSketch(A.transpose([order.index(axis) for axis in SKETCH_AXES]), y, mask)

    order = list(axes or DENSE_AXES)
    if y.size == max(y.shape) == A.shape[order.index("measurement")]:  # MATLAB's are (n, 1)
        if mask is not None:
            raise ValueError("a mask goes with a column sketch; drop the masked rows of A and y")
        return DenseMeasurements(A.transpose([order.index(axis) for axis in DENSE_AXES]), y.ravel())
    raise ValueError(
        f"{shapes}. A sketch has A as (columns, measurements, rows) with y as (columns, "
        "measurements); dense measurements have A as (measurements, rows, columns) with y a "
        "vector. Name another order with --axes, as in --axes measurement,row,column."
    )
