"""BART's pair of files: dimensions in .hdr, and column-major complex float32 in .cfl."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.core.storage import atomic_path
from mixnorm.io.stored import Stored
from mixnorm.io.unfolding import Slabs, Unfolding

_MOST_AXES = 16


def arrays(path: Path) -> dict[str, Stored]:
    header = path.with_suffix(".hdr")
    found = re.search(rb"# Dimensions\s+([1-9][\d ]*)", header.read_bytes())
    if not found:
        raise ValueError(f"{header} is damaged or is not BART's: it has no '# Dimensions'")
    lengths = [*map(int, found[1].split()), 1]
    while len(lengths) > 2 and lengths[-1] == 1:
        lengths.pop()
    shape, size = tuple(lengths), path.stat().st_size
    if size != 8 * math.prod(shape):
        raise ValueError(
            f"{path} has {size:,} bytes, but the dimensions {shape} in {header.name} need "
            f"{8 * math.prod(shape):,}"
        )
    return {
        "": Stored(path, shape, np.memmap(path, "<c8", "r", shape=shape, order="F").__getitem__)
    }


def write(path: Path, unfolding: Unfolding, dtype: Any, slabs: Slabs) -> None:
    whole = np.empty(unfolding.shape, "<c8", order="F")
    for place, slab in slabs:
        whole[place] = slab
    lengths = [*whole.shape, *[1] * (_MOST_AXES - whole.ndim)]
    with atomic_path(path.with_suffix(".hdr")) as header, atomic_path(path) as data:
        header.write_text(f"# Dimensions\n{' '.join(map(str, lengths))}\n")
        data.write_bytes(whole.T.data)
