"""NIfTI images, through NiBabel. Voxel size and position go from the input to the output."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from mixnorm.core.storage import atomic_path
from mixnorm.io.formats import compression
from mixnorm.io.messages import parsing
from mixnorm.io.stored import Stored
from mixnorm.io.unfolding import Slabs, Unfolding

_LONGEST_AXIS = 32_767  # of NIfTI-1


def arrays(path: Path) -> dict[str, Stored]:
    with parsing(path, "a NIfTI image"):
        image: Any = nibabel.load(path)
        geometry = {
            "affine": image.affine.tolist(),
            "zooms": list(map(float, image.header.get_zooms())),
            "units": image.header.get_xyzt_units(),
            "codes": [int(image.header[f"{form}form_code"]) for form in "qs"],
        }
    loaded: list[Any] = []

    def read(index: Any) -> Any:  # a slice across the volumes would unpack all of them each time
        loaded[:] = loaded or [np.asanyarray(image.dataobj)]
        return loaded[0][index]

    return {"": Stored(path, image.shape, read, {"nifti": geometry}, whole=bool(compression(path)))}


def write(path: Path, unfolding: Unfolding, dtype: Any, slabs: Slabs) -> None:
    whole = np.empty(unfolding.shape, dtype, order="F")
    for place, slab in slabs:
        whole[place] = slab
    geometry = unfolding.about.get("nifti")
    if not geometry and whole.ndim > 7:  # BART's axes, most of them of length 1
        whole = whole.reshape([*whole.shape[:3], *(n for n in whole.shape[3:] if n > 1)])
    kind: Any = nibabel.Nifti1Image if max(whole.shape) <= _LONGEST_AXIS else nibabel.Nifti2Image
    image = kind(whole, np.array(geometry["affine"]) if geometry else np.eye(4))
    if geometry:
        image.set_qform(image.affine, geometry["codes"][0])
        image.set_sform(image.affine, geometry["codes"][1])
        image.header.set_zooms(geometry["zooms"])
        image.header.set_xyzt_units(*geometry["units"])
    with atomic_path(path) as temporary, nibabel.openers.Opener(str(temporary), "wb") as file:
        image.to_stream(file)
