"""Generated series (frames, side, side), with values of about 0 to 1."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from mixnorm.core.arrays import Array
from mixnorm.studies.instruments.scanner import coordinates


def beating_heart(side: int, frames: int, rng: np.random.Generator) -> Array:
    """A chest that breathes, round a heart that beats while a contrast agent passes through."""
    u, v = coordinates((side, side))
    time = np.linspace(0, 1, frames)[:, None, None]
    beat, breath = np.sin(2 * np.pi * 2.7 * time), 0.03 * np.sin(2 * np.pi * time)
    inflow = np.exp(-(((time - 0.4) / 0.25) ** 2))
    series = np.zeros((frames, side, side))
    organs: list[tuple[Any, ...]] = [
        (0, 0, 0.72, 0.9, 0.35 + 0.06 * _texture(side, rng)),
        (breath - 0.05, -0.52, 0.42 + breath, 0.22, 0.05),
        (breath - 0.05, 0.58, 0.4 + breath, 0.18, 0.05),
        (0.5, 0, 0.11, 0.11, 0.7),
        (breath - 0.15, 0.08, 0.3 + 0.02 * beat, 0.3 + 0.02 * beat, 0.45 + 0.1 * time),
        (breath - 0.15, 0.14, 0.16 + 0.05 * beat, 0.14 + 0.04 * beat, 0.65 + 0.35 * inflow),
        (breath - 0.2, -0.12, 0.14 + 0.03 * beat, 0.05 + 0.02 * beat, 0.9 - 0.3 * time),
    ]
    for row, col, height, width, value in organs:
        series += _ellipse(u - row, v - col, height, width) * (value - series)
    return series


def passers_by(side: int, frames: int, rng: np.random.Generator, walkers: int = 5) -> Array:
    """Figures that cross a still, textured scene, each at about a pixel every two frames."""
    u, v = coordinates((side, side))
    time = np.arange(frames)[:, None, None] / side
    scene = 0.5 + 0.08 * _texture(side, rng) + 0.15 * (u + 0.3 * v < -0.4)
    series = np.tile(scene, (frames, 1, 1))
    for _ in range(walkers):
        row, col = rng.uniform(-0.8, 0.8, 2)
        down, across = rng.normal(0, 0.2), rng.choice((-1, 1)) * rng.uniform(0.6, 1.4)
        offsets = (u - row - down * time + 1) % 2 - 1, (v - col - across * time + 1) % 2 - 1
        series += _ellipse(*offsets, 0.12, 0.055) * (rng.choice((0.1, 0.95)) - series)
    return series


def _ellipse(down: Array, across: Array, height: Array | float, width: Array | float) -> Array:
    """1 inside and 0 outside, with an edge about a pixel wide."""
    inside = (1 - np.hypot(down / height, across / width)) * np.minimum(height, width)
    return np.clip(0.5 + inside * across.shape[-1] / 2, 0, 1)


def _texture(side: int, rng: np.random.Generator) -> Array:
    field = sum(
        width * gaussian_filter(rng.standard_normal((side, side)), width, mode="wrap")
        for width in (1, 2, 4)
    )
    return np.asarray(field / np.std(field))
