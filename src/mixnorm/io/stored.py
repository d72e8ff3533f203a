"""An array in a file, read only when it is sliced."""

from __future__ import annotations

import base64
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.io.messages import parsing


@dataclass(frozen=True, eq=False)
class Stored:
    path: Path
    shape: tuple[int, ...]
    read: Callable[[Any], Any]  # from a tuple of slices to an array, which may be sparse
    about: Mapping[str, Any] = field(default_factory=dict)  # its axes' names and places, as JSON
    chunks: tuple[int, ...] | None = None
    whole: bool = False  # whether any slice loads all of it

    def __getitem__(self, index: Any) -> Any:
        with parsing(self.path, "a file of numbers"):
            values = self.read(index)
        if values.dtype.kind not in "biufc":
            raise ValueError(f"{self.path} holds values of type {values.dtype}, not numbers")
        return values


def described(attributes: Mapping[str, Any]) -> dict[str, str]:
    """Those that still hold for an estimate of the same quantity."""
    keys = ("units", "calendar", "long_name", "standard_name", "axis", "positive")
    return {key: str(attributes[key]) for key in keys if key in attributes}


def unpacked(values: Any, attributes: Mapping[str, Any]) -> Any:
    """Stored numbers as the values that they stand for, by the CF conventions."""
    codes = [attributes[key] for key in ("_FillValue", "missing_value") if key in attributes]
    if not codes and not {"scale_factor", "add_offset"} & attributes.keys():
        return values
    holes = np.zeros(values.shape, bool)
    for code in codes:
        if isinstance(code, str):  # as JSON holds a float that may be NaN
            code = struct.unpack("<d", base64.b64decode(code))
        holes |= np.isin(values, np.asarray(code).astype(values.dtype))
    if str(attributes.get("_Unsigned")).lower() == "true":
        values = values.astype(f"u{values.dtype.itemsize}")
    scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
    return np.where(holes, np.nan, values * np.float64(scale) + np.float64(offset))
