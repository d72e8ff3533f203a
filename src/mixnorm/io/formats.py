"""Which format a file name stands for."""

from __future__ import annotations

from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any


class Format(Enum):
    TEXT = "text"
    WORKBOOK = "workbook"
    PARQUET = "Parquet"
    NPY = ".npy"
    NPZ = ".npz"
    MAT = ".mat"
    MATRIX_MARKET = "Matrix Market"
    ZARR = "Zarr"
    CFL = "cfl"
    NIFTI = "nifti"
    HDF5 = "hdf5"
    NETCDF = "netcdf"

    @property
    def module(self) -> Any:
        """The reader and writer of one of the last four, whose library loads only now."""
        return import_module(f"mixnorm.io.instruments.{self.value}")

    @property
    def is_table(self) -> bool:
        """Whether it holds labels and text beside numbers."""
        return self in (Format.TEXT, Format.WORKBOOK, Format.PARQUET)


BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data"), Format.TEXT),
    **dict.fromkeys((".xlsx", ".xlsm"), Format.WORKBOOK),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    ".npy": Format.NPY,
    ".npz": Format.NPZ,
    ".mat": Format.MAT,
    ".mtx": Format.MATRIX_MARKET,
    ".zarr": Format.ZARR,
    ".cfl": Format.CFL,
    ".nii": Format.NIFTI,
    **dict.fromkeys((".h5", ".hdf5", ".he5"), Format.HDF5),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), Format.NETCDF),
}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".xz", ".hdr", ".pkl", ".json")


def compression(path: Path) -> str | None:
    return _COMPRESSIONS.get(path.suffix.lower())


def suffix(path: Path) -> str:
    """The extension in lower case, under any that marks compression."""
    return (path.with_suffix("") if compression(path) else path).suffix.lower()


def input_format(path: Path) -> Format:
    """An unknown extension is read as text, since ratings come as `u1.base` and the like."""
    path.stat()
    if path.is_dir():
        is_zarr = any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))
        if not (is_zarr or suffix(path) in (".parquet", ".pq") or any(path.rglob("*.parquet"))):
            raise ValueError(f"{path} is a folder that holds neither Zarr nor .parquet files")
        return Format.ZARR if is_zarr else Format.PARQUET
    if suffix(path) in _UNREAD:
        raise ValueError(
            f"{path}: {suffix(path)} files are not read. Save it as .csv, .xlsx, .parquet or .npy."
        )
    return BY_SUFFIX.get(suffix(path), Format.TEXT)


def output_format(path: Path) -> Format:
    found = BY_SUFFIX.get(suffix(path))
    if found is None or (compression(path) and found not in (Format.TEXT, Format.NIFTI)):
        raise ValueError(
            f"{path}: the extension does not name a format that can be written. "
            "Use .csv, .tsv, .dat, .xlsx, .parquet, .npy, .npz, .mat, .mtx, .zarr, .h5, .nc, "
            ".nii or .cfl."
        )
    return found
