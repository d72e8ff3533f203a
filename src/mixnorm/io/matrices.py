"""Reading files that hold arrays of numbers alone."""

from __future__ import annotations

import math
import mmap
import re
import zipfile
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.core.storage import HEADER
from mixnorm.io import limits
from mixnorm.io.formats import Format, input_format
from mixnorm.io.matrix_market import read_matrix_market
from mixnorm.io.messages import listing, parsing
from mixnorm.io.options import ReadOptions
from mixnorm.io.stored import Stored, described, unpacked
from mixnorm.io.unfolding import Unfolding

_NUMERIC_CLASSES = re.compile(r"double|single|u?int\d+|logical|sparse")  # as MATLAB names them


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocoo")


def arrays_in(path: Path) -> dict[str, Stored]:
    """A file's arrays by name, from their headers alone. One that has no name is under ""."""
    kind = input_format(path)
    if kind.is_table:
        raise ValueError(f"{path} is not a file of arrays, such as .npz, .mat, .h5 or .cfl")
    if kind is Format.MATRIX_MARKET:
        matrix = read_matrix_market(path)
        found = {"": _loaded_whole(path, matrix.shape, lambda: matrix, dense=False)}
    elif kind in _OPENERS:
        with parsing(path, f"a {kind.value} file of numbers"):
            found = _OPENERS[kind](path)
    else:
        found = kind.module.arrays(path)
    _require_loadable(path, found)
    return found


def _require_loadable(path: Path, arrays: Mapping[str, Stored]) -> None:
    size = 8 * max((math.prod(array.shape) for array in arrays.values() if array.whole), default=0)
    limits.require_within(path, size, limits.ARRAY_BYTES, "bytes in one array")


def open_matrix(path: Path, options: ReadOptions) -> tuple[Stored, Unfolding]:
    """The array that was asked for, or the only one that can be meant, and how it is a matrix."""
    if options.columns or options.exclude or options.shared_codes != list(options.missing):
        raise ValueError(f"{path} is an array: --columns, --exclude and COLUMN=CODE are for tables")
    arrays = arrays_in(path)
    measured = "A" in arrays and len(arrays["A"].shape) == 3 and arrays.keys() & {"y", "Y"}
    if HEADER in arrays or (options.variable is None and measured):
        raise ValueError(
            f"{path} holds measurements or a saved result, not a matrix. "
            "Measurements go to `mixnorm recover`."
        )
    name = choose(path, arrays, options.variable, "--variable")
    grids = options.row_grid, options.column_grid
    return arrays[name], Unfolding.of(arrays[name], name or None, options.row_axes, *grids)


def choose(path: Path, arrays: Mapping[str, Stored], name: str | None, option: str) -> str:
    names = list(arrays)
    if name is not None and names != [""]:
        if name.lstrip("/") not in arrays:
            raise ValueError(f"{option}: {path} has no {name!r}; it has {listing(names) or 'none'}")
        return name.lstrip("/")
    matrices = [name for name in names if sum(length > 1 for length in arrays[name].shape) > 1]
    if len(matrices or names) == 1:
        return (matrices or names)[0]
    if not matrices:
        raise ValueError(f"{path} holds no matrix of numbers")
    raise ValueError(f"{path} holds the arrays {listing(matrices)}. Choose one with {option}.")


def _loaded_whole(path: Path, shape: Any, load: Callable[[], Any], dense: bool = True) -> Stored:
    once = cache(load)
    return Stored(
        path,
        tuple(shape),
        lambda index: once() if is_sparse(once()) else once()[index],
        whole=dense,
    )


def _npy(path: Path) -> dict[str, Stored]:
    mapped: Any = np.lib.format.open_memmap(path, mode="r")

    def read(index: Any) -> Any:
        values = np.array(mapped[index])
        if hasattr(mmap, "MADV_DONTNEED"):
            # Pages once read stay with the process, which would soon look as large as the file.
            mapped.base.madvise(mmap.MADV_DONTNEED)
        return values

    return {"": Stored(path, mapped.shape, read)}


def _npz(path: Path) -> dict[str, Stored]:
    def load(name: str) -> Any:
        with np.load(path, allow_pickle=False) as archive:
            return archive[name]

    found = {}
    with zipfile.ZipFile(path) as archive:
        for name in (name[:-4] for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(f"{name}.npy") as member:
                version = min(np.lib.format.read_magic(member)[0], 2)
                shape = getattr(np.lib.format, f"read_array_header_{version}_0")(member)[0]
            found[name] = _loaded_whole(path, shape, partial(load, name))
    if {"format", "shape", "data"} <= found.keys():
        shape = load("shape").tolist()
        _require_loadable(path, found)
        return {"": _loaded_whole(path, shape, partial(_scipy_sparse, path), dense=False)}
    return found


def _scipy_sparse(path: Path) -> Any:
    from scipy.sparse import load_npz

    matrix = load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's compiled code trusts the indices
    return matrix


def _mat(path: Path) -> dict[str, Stored]:
    from scipy.io import matlab

    def load(name: str) -> Any:
        with path.open("rb") as file:
            return matlab.loadmat(file, variable_names=[name])[name]

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            return dict(Format.HDF5.module.arrays(path))
        return {
            name: _loaded_whole(path, shape, partial(load, name), dense=kind != "sparse")
            for name, shape, kind in matlab.whosmat(file)
            if _NUMERIC_CLASSES.fullmatch(kind)
        }


def _zarr(path: Path) -> dict[str, Stored]:
    import zarr

    def stored(array: Any) -> Stored:
        attributes = dict(array.attrs)
        axes = attributes.get("_ARRAY_DIMENSIONS")  # xarray's, which then keeps its code elsewhere
        if axes and array.fill_value is not None:
            attributes.setdefault("_FillValue", array.fill_value)
        axes = axes or getattr(array.metadata, "dimension_names", None)
        scales = {axis: arrays[axis] for axis in axes or () if axis in arrays}
        coordinates = {
            axis: {"values": np.asarray(scale).tolist(), "attributes": described(scale.attrs)}
            for axis, scale in scales.items()
            if scale.ndim == 1 and scale.dtype.kind in "iuf"
        }
        about = {"axes": axes, "coordinates": coordinates, "attributes": described(attributes)}
        return Stored(
            path, array.shape, lambda index: unpacked(array[index], attributes), about, array.chunks
        )

    node = zarr.open(str(path), mode="r")
    members = [("", node)] if isinstance(node, zarr.Array) else node.members(max_depth=None)
    arrays = {name: array for name, array in members if isinstance(array, zarr.Array)}
    return {name: stored(array) for name, array in arrays.items()}


_OPENERS = {Format.NPY: _npy, Format.NPZ: _npz, Format.MAT: _mat, Format.ZARR: _zarr}
