"""netCDF files, through netCDF4. Axes, coordinates and units go from the input to the output."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from mixnorm.core.storage import atomic_path
from mixnorm.io.messages import parsing
from mixnorm.io.stored import Stored, described
from mixnorm.io.unfolding import Slabs, Unfolding


def arrays(path: Path) -> dict[str, Stored]:
    with parsing(path, "a netCDF file"), netCDF4.Dataset(path, auto_complex=True) as root:
        if root.data_model in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
            from scipy.io import netcdf_file

            netcdf_file(path).close()  # netCDF4 would pad a file that was cut short with zeros
        return dict(_variables(path, root))


def _variables(path: Path, group: Any) -> Iterator[tuple[str, Stored]]:
    """Those that hold data, and not the coordinates or bounds of another."""
    numeric = {name: v for name, v in group.variables.items() if np.dtype(v.dtype).kind in "iufc"}
    roles = (getattr(v, key, "") for v in numeric.values() for key in ("bounds", "coordinates"))
    auxiliary = " ".join(map(str, roles)).split()
    coordinates = {
        name: {
            "values": np.ma.getdata(variable[:]).tolist(),
            "attributes": described(variable.__dict__),
        }
        for name, variable in numeric.items()
        if variable.dimensions == (name,)
    }
    for name, variable in numeric.items():
        if name not in auxiliary and name not in coordinates:
            about = {
                "axes": variable.dimensions,
                "attributes": described(variable.__dict__),
                "coordinates": {k: v for k, v in coordinates.items() if k in variable.dimensions},
            }
            inside = f"{group.path}/{name}".lstrip("/")
            yield inside, Stored(path, variable.shape, partial(_read, path, inside), about)
    for inner in group.groups.values():
        yield from _variables(path, inner)


def _read(path: Path, name: str, index: Any) -> Any:
    with netCDF4.Dataset(path, auto_complex=True) as root:
        values = root[name][index]
    return np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan)


def write(path: Path, unfolding: Unfolding, dtype: Any, slabs: Slabs) -> None:
    about = unfolding.about
    axes = about.get("axes") or [f"axis_{axis}" for axis in range(len(unfolding.shape))]
    try:
        with (
            atomic_path(path) as temporary,
            netCDF4.Dataset(temporary, "w", auto_complex=True) as file,
        ):
            for axis, length in dict(zip(axes, unfolding.shape, strict=True)).items():
                file.createDimension(axis, length)
            for axis, coordinate in about.get("coordinates", {}).items():
                values = np.array(coordinate["values"])
                file.createVariable(axis, values.dtype, (axis,))[:] = values
                file[axis].setncatts(coordinate["attributes"])
            name = (unfolding.name or "matrix").rpartition("/")[2]
            variable = file.createVariable(name, dtype, axes, fill_value=False)
            variable.setncatts(about.get("attributes", {}))
            for place, slab in slabs:
                variable[place] = slab
    except RuntimeError as error:  # which is how the library reports a full disk
        raise OSError(f"cannot write {path}: {error}") from error
