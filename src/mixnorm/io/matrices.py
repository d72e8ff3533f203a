"""Reading files that hold numbers alone: .npy, .npz, .mat, Matrix Market and Zarr."""

from __future__ import annotations

import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.core.storage import HEADER
from mixnorm.io import limits
from mixnorm.io.formats import Format, input_format
from mixnorm.io.matrix_market import read_matrix_market
from mixnorm.io.messages import listing, parsing

_NUMERIC_CLASSES = re.compile(r"double|single|u?int\d+|logical|sparse")  # as MATLAB names them


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocoo")


def open_matrix(path: Path, variable: str | None) -> tuple[Any, str | None]:
    """A real matrix and its name in the file. From .npy and Zarr it is read only when sliced.

    A sparse matrix comes in coordinate form.
    """
    matrix: Any
    match input_format(path):
        case Format.NPY:
            with parsing(path, "a .npy file of numbers"):
                matrix, variable = np.lib.format.open_memmap(path, mode="r"), None
        case Format.MATRIX_MARKET:
            matrix, variable = read_matrix_market(path), None
        case Format.ZARR:
            matrix, variable = _open_zarr(path, variable)
        case _:
            shapes = variable_shapes(path)
            if HEADER in shapes or (variable is None and len(shapes.get("A", ())) == 3):
                raise ValueError(
                    f"{path} holds measurements or a saved result, not a matrix. "
                    "Measurements go to `mixnorm recover`."
                )
            if {"format", "shape", "data"} <= shapes.keys():
                matrix, variable = _read_scipy_sparse(path), None
            else:
                variable = _choose(path, shapes, variable)
                matrix = load_variable(path, variable)
    require_real(path, matrix.dtype)
    if len(matrix.shape) != 2 or 0 in matrix.shape:
        raise ValueError(f"{path} holds an array of shape {matrix.shape}, not a matrix")
    if is_sparse(matrix):
        limits.require_within(path, max(matrix.shape), limits.SIDE, "rows or columns")
        with parsing(path, "a sparse matrix"):
            matrix = matrix.tocoo()
    return matrix, variable


def require_real(source: object, dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise ValueError(f"{source} holds complex numbers; only real ones can be used")
    if dtype.kind not in "biuf":
        raise ValueError(f"{source} holds values of type {dtype}, not numbers")


def variable_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The variables of a .npz or .mat file, from their headers alone."""
    if input_format(path) is Format.MAT:
        return _mat_shapes(path)
    shapes = {}
    with parsing(path, "a .npz file"), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as member:
                    is_first_version = np.lib.format.read_magic(member) == (1, 0)
                    shapes[name.removesuffix(".npy")] = (
                        np.lib.format.read_array_header_1_0
                        if is_first_version
                        else np.lib.format.read_array_header_2_0
                    )(member)[0]
    _require_loadable(path, shapes)
    return shapes


def _mat_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    from scipy.io import matlab

    with parsing(path, "a MATLAB file"), path.open("rb") as file:
        is_hdf5 = matlab.matfile_version(file)[0] == 2
        found = [] if is_hdf5 else matlab.whosmat(file)
    if is_hdf5:
        raise ValueError(f"{path} is a MATLAB v7.3 file. Save it with save(..., '-v7').")
    _require_loadable(path, {name: shape for name, shape, kind in found if kind != "sparse"})
    return {name: shape for name, shape, kind in found if _NUMERIC_CLASSES.fullmatch(kind)}


def _require_loadable(path: Path, shapes: Mapping[str, tuple[int, ...]]) -> None:
    size = 8 * max(map(math.prod, shapes.values()), default=0)
    limits.require_within(path, size, limits.ARRAY_BYTES, "bytes in one array")


def load_variable(path: Path, name: str) -> Any:
    if input_format(path) is Format.MAT:
        from scipy.io import loadmat

        with parsing(path, "a MATLAB file"), path.open("rb") as file:
            return loadmat(file, variable_names=[name])[name]
    with parsing(path, "a .npz file of numbers"), np.load(path, allow_pickle=False) as archive:
        return archive[name]


def _choose(path: Path, shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    names = list(shapes)
    if variable is not None:
        if variable not in shapes:
            raise ValueError(f"--variable: {path} has no {variable!r}; it has {listing(names)}")
        return variable
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    if len(matrices or names) == 1:
        return (matrices or names)[0]
    if not matrices:
        raise ValueError(f"{path} holds no matrix of numbers")
    raise ValueError(f"{path} holds matrices {listing(matrices)}. Choose one with --variable.")


def _open_zarr(path: Path, variable: str | None) -> tuple[Any, str | None]:
    import zarr

    with parsing(path, "a Zarr array"):
        node = zarr.open(str(path), mode="r")
        if isinstance(node, zarr.Array):
            return node, None
        arrays = dict(node.arrays())
    variable = _choose(path, {name: array.shape for name, array in arrays.items()}, variable)
    return arrays[variable], variable


def _read_scipy_sparse(path: Path) -> Any:
    from scipy.sparse import load_npz

    with parsing(path, "a sparse matrix"):
        matrix = load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # SciPy's compiled code trusts the indices
    return matrix
