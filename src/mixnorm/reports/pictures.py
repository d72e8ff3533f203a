"""Arrays as inline PNG pictures with a colour bar, so that a report needs no plotting library."""

from __future__ import annotations

import base64
import struct
import zlib
from collections.abc import Mapping
from html import escape

import numpy as np

from mixnorm.core.arrays import Array

# Evenly spaced stops of the viridis map, which is in the public domain.
_STOPS = ("440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725")
_CHANNELS = np.array([list(bytes.fromhex(stop)) for stop in _STOPS]).T
_NO_VALUE = 235  # a light grey


def picture_row(title: str, images: Mapping[str, Array], from_zero: bool = False) -> str:
    """Captioned images on one colour scale, which a few extreme cells cannot stretch."""
    values = np.concatenate([image[np.isfinite(image)] for image in images.values()])
    low, high = np.quantile(values, [0.002, 0.998]) if values.size else (0.0, 1.0)
    low = 0.0 if from_zero else low
    figures = "".join(
        f'<figure><img alt="{escape(title)}, {escape(caption)}" src="{_png(image, low, high)}" '
        f'style="aspect-ratio:{np.clip(image.shape[1] / image.shape[0], 0.5, 3):.3f}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
        for caption, image in images.items()
    )
    gradient = ",".join(f"#{stop}" for stop in _STOPS)
    return (
        f'<p class="scale"><b>{escape(title)}</b> {low:.3g} '
        f'<i style="background:linear-gradient(90deg,{gradient})"></i> {high:.3g}</p>'
        f'<div class="pictures">{figures}</div>'
    )


def _png(image: Array, low: float, high: float) -> str:
    shares, stops = (image - low) / ((high - low) or 1.0), np.linspace(0, 1, len(_STOPS))
    colours = np.stack([np.interp(shares, stops, channel) for channel in _CHANNELS], axis=-1)
    lines = np.nan_to_num(colours, nan=_NO_VALUE).astype(np.uint8).reshape(len(image), -1)
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", image.shape[1], image.shape[0], 8, 2, 0, 0, 0),
        b"IDAT": zlib.compress(np.pad(lines, ((0, 0), (1, 0))).tobytes()),  # 0: no filter
        b"IEND": b"",
    }
    data = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks.items()
    )
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"
