"""Writing a matrix of numbers alone, by blocks of columns where the format allows."""

from __future__ import annotations

import shutil
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.core.storage import atomic_path
from mixnorm.io import limits
from mixnorm.io.formats import Format, output_format

Columns = Callable[[int, int], Array]  # (start, stop) -> matrix[:, start:stop]
BLOCK_CELLS = 1 << 22
_STREAMED = (Format.NPY, Format.NPZ, Format.ZARR)


def require_room(path: Path, shape: tuple[int, int]) -> None:
    """Refuse now, and not after the fit, a matrix that its format or its disk cannot take."""
    kind, cells = output_format(path), shape[0] * shape[1]
    if kind is Format.WORKBOOK:
        limits.require_workbook_fits(path, *shape)
    elif kind is Format.PARQUET:
        limits.require_within(path, shape[1], limits.TABLE_COLUMNS, "columns", "Write .npy.")
    if kind not in _STREAMED:
        limits.require_within(path, cells, limits.CELLS, "cells", "Write .npy or .zarr.")
    elif (free := shutil.disk_usage(path.resolve().parent).free) < 8 * cells:
        raise OSError(
            f"cannot write {path}: it needs {8 * cells:,} bytes and the disk has {free:,} free"
        )


def write_matrix(
    path: Path, shape: tuple[int, int], columns: Columns, variable: str | None = None
) -> None:
    """`variable` names the matrix in a .npz or .mat file."""
    kind, variable = output_format(path), variable or "matrix"
    if kind.is_table:
        from mixnorm.io.frames import write_numbers

        write_numbers(path, columns(0, shape[1]))
    elif kind is Format.ZARR:
        _write_zarr(path, shape, columns)
    else:
        # Python's own file, since SciPy's Matrix Market writer ignores a full disk.
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            if kind is Format.NPY:
                _write_npy(file, shape, columns)
            elif kind is Format.NPZ:
                with (
                    zipfile.ZipFile(file, "w") as archive,
                    archive.open(f"{variable}.npy", "w", force_zip64=True) as member,
                ):
                    _write_npy(member, shape, columns)
            else:
                from scipy.io import mmwrite, savemat

                if kind is Format.MAT:
                    savemat(file, {variable: columns(0, shape[1])})
                else:
                    mmwrite(file, columns(0, shape[1]), symmetry="general")


def _block_width(shape: tuple[int, int]) -> int:
    return min(shape[1], max(1, BLOCK_CELLS // shape[0]))


def _ranges(shape: tuple[int, int]) -> Iterator[tuple[int, int]]:
    width = _block_width(shape)
    return ((start, min(start + width, shape[1])) for start in range(0, shape[1], width))


def _write_npy(file: IO[bytes], shape: tuple[int, int], columns: Columns) -> None:
    """Column after column when there are several blocks, so that each is simply appended.

    A memory map would crash the process on a full disk, where a write raises an error.
    """
    by_columns = _block_width(shape) < shape[1]
    header = {"descr": "<f8", "fortran_order": by_columns, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for start, stop in _ranges(shape):
        block = columns(start, stop)
        file.write(np.ascontiguousarray(block.T if by_columns else block, "<f8").data.cast("B"))


def _write_zarr(path: Path, shape: tuple[int, int], columns: Columns) -> None:
    import zarr

    with atomic_path(path) as temporary:
        array = zarr.create_array(
            str(temporary),
            shape=shape,
            chunks=(shape[0], _block_width(shape)),
            dtype="float64",
            fill_value=np.nan,
            compressors=None,  # estimates use all their bits, so compressing only costs time
        )
        for start, stop in _ranges(shape):
            array[:, start:stop] = columns(start, stop)
