"""HDF5 files, and MATLAB's v7.3 files, which are HDF5 with the axes reversed; through h5py."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mixnorm.core.storage import atomic_path
from mixnorm.io.messages import parsing
from mixnorm.io.stored import Stored, unpacked
from mixnorm.io.unfolding import Slabs, Unfolding


def arrays(path: Path) -> dict[str, Stored]:
    found: dict[str, Stored] = {}

    def visit(name: str, node: Any) -> None:
        written_as = node.attrs.get("MATLAB_class", b"")
        is_numeric = re.fullmatch(rb"|double|single|u?int\d+|logical", np.bytes_(written_as))
        if "MATLAB_sparse" in node.attrs:
            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            found[name] = Stored(path, shape, partial(_sparse, node, shape))
        elif not isinstance(node, h5py.Dataset) or "MATLAB_sparse" in node.parent.attrs:
            return
        elif is_numeric and node.shape is not None and not name.startswith("#"):
            if written_as:
                found[name] = Stored(path, node.shape[::-1], partial(_reversed, node))
            elif node.dtype.kind in "biufc" or node.dtype.names == ("real", "imag"):
                found[name] = Stored(path, node.shape, partial(_read, node), chunks=node.chunks)

    with parsing(path, "an HDF5 file"):
        h5py.File(path, "r").visititems(visit)
    return found


def _read(dataset: Any, index: Any) -> Any:
    values = np.asarray(dataset[index])
    if values.dtype.names:
        return values["real"] + 1j * values["imag"]
    return unpacked(values, dataset.attrs)


def _reversed(dataset: Any, index: Any) -> Any:
    return _read(dataset, index[::-1]).T


def _sparse(group: Any, shape: tuple[int, int], index: Any) -> Any:
    from scipy.sparse import csc_array

    matrix = csc_array((_read(group["data"], ()), group["ir"][()], group["jc"][()]), shape)
    matrix.check_format()  # SciPy's compiled code trusts the indices
    return matrix


def write(path: Path, unfolding: Unfolding, dtype: Any, slabs: Slabs) -> None:
    with atomic_path(path) as temporary, h5py.File(temporary, "w") as file:
        dataset = file.create_dataset(unfolding.name or "matrix", tuple(unfolding.shape), dtype)
        for place, slab in slabs:
            dataset[place] = slab
