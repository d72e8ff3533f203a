"""Series of images, and the scanner that measures them, for the imaging suite."""

import os
import zlib
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from mixnorm.studies.instruments import phantoms, scanner

MASKS = {
    "radial 8": lambda shape, rng: scanner.radial_mask(shape, 8),
    "radial 16": lambda shape, rng: scanner.radial_mask(shape, 16),
    "Cartesian 4x": lambda shape, rng: scanner.cartesian_mask(shape, 4, rng),
    "Cartesian 8x": lambda shape, rng: scanner.cartesian_mask(shape, 8, rng),
    "scattered 10x": lambda shape, rng: scattered_mask(shape, 10, rng),
    "interleaved 6x": lambda shape, rng: interleaved_mask(shape, 6),
    "spiral": lambda shape, rng: spiral_mask(shape, 6),
}


def scattered_mask(shape: tuple[int, ...], acceleration: int, rng) -> np.ndarray:
    odds = 1 / (0.05 + np.hypot(*scanner.coordinates(shape[1:]))) ** 1.5
    return rng.random(shape) < odds / odds.mean() / acceleration


def interleaved_mask(shape: tuple[int, ...], step: int) -> np.ndarray:
    """Every step-th row, moved on by one in each frame, and four central rows."""
    frames, rows, _ = np.indices(shape)
    return ((rows - frames) % step == 0) | (np.abs(rows - shape[1] // 2 + 0.5) < 2)


def spiral_mask(shape: tuple[int, ...], turns: int) -> np.ndarray:
    """One arm, denser in the centre, turned by the golden angle in each frame."""
    frames, along = np.arange(shape[0])[:, None], np.linspace(0, 1, 8000, endpoint=False)
    path = along**2 / 2 * np.exp(2j * (np.pi * turns * along + scanner.GOLDEN_ANGLE * frames))
    rows, cols = np.rint([shape[1] * path.real, shape[2] * path.imag]).astype(int)
    mask = np.zeros(shape, bool)
    mask[frames, (rows + shape[1] // 2) % shape[1], (cols + shape[2] // 2) % shape[2]] = True
    return mask


def load(name: str, key: str = "images") -> np.ndarray:
    return np.load(Path(os.environ["MIXNORM_DATA"]) / f"{name}.npz")[key]


def street(side: int, frames: slice) -> np.ndarray:
    step = 256 // side
    return load("street")[frames].reshape(-1, side, step, side, step).mean(axis=(2, 4)) / 255


def with_drifting_phase(images: np.ndarray) -> np.ndarray:
    """Echoes in an uneven field: each pixel's phase turns at its own rate, up to a few radians."""
    rates = gaussian_filter(np.random.default_rng(0).standard_normal(images.shape[1:]), 6)
    return images * np.exp(1j * np.linspace(0, 2, len(images))[:, None, None] * rates / rates.std())


SERIES = {
    "brain": lambda: load("brain"),
    "PINCAT": lambda: load("pincat"),
    "heart": lambda: phantoms.beating_heart(96, 30, np.random.default_rng(0)),
    "Jasper's bands": lambda: load("jasper", "matrix")[4::8].reshape(-1, 100, 100),
    "later street": lambda: street(128, slice(220, 240)),
    "brain with drifting phase": lambda: with_drifting_phase(load("brain")),
}


@dataclass(frozen=True)
class Case:
    series: str
    mask: str
    coils: int
    snr_db: int

    def __str__(self) -> str:
        return f"{self.series}, {self.mask}, {self.coils} coils, {self.snr_db} dB"

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The images, their k-space, its mask and the coil maps: the same in every run."""
        rng = np.random.default_rng(zlib.crc32(str(self).encode()))
        images = SERIES[self.series]()
        images = scanner.with_phase(images / np.abs(images).max())
        mask = MASKS[self.mask](images.shape, rng)
        maps = scanner.coil_maps(images.shape[1:], self.coils)
        return images, scanner.scan(images, mask, maps, self.snr_db, rng), mask, maps


TARGET_CASES = [
    Case(*choice) for choice in product(["brain", "PINCAT"], list(MASKS)[:4], [1, 4], [40, 20])
]

# No constant of the prior was chosen on these.
FRESH_CASES = [
    Case("heart", "Cartesian 8x", 8, 30),
    Case("heart", "spiral", 1, 30),
    Case("Jasper's bands", "interleaved 6x", 4, 30),
    Case("Jasper's bands", "scattered 10x", 1, 20),
    Case("later street", "scattered 10x", 2, 30),
    Case("brain with drifting phase", "radial 16", 1, 40),
]


def bart_settings(case: Case) -> list[str]:
    """Locally low rank once and total variation twice, round what did best on pilot cases."""
    low_rank, variations = {
        ("brain", 40): ((0.001, 150), [(0.003, 0.0003, 0.03, 40), (0.001, 0.0003, 0.01, 40)]),
        ("brain", 20): ((0.003, 80), [(0.01, 0.001, 0.1, 30), (0.004, 0.001, 0.03, 30)]),
        ("other", 40): ((0.002, 100), [(0.002, 0.002, 0.03, 50), (0.0007, 0.0007, 0.01, 50)]),
        ("other", 20): ((0.004, 60), [(0.006, 0.004, 0.05, 40), (0.003, 0.002, 0.03, 40)]),
    }["brain" if case.series.startswith("brain") else "other", 40 if case.snr_db > 25 else 20]
    return [
        "-b 8 -R L:3:3:{} -i {}".format(*low_rank),
        *("-R T:1024:0:{} -R T:3:0:{} -u {} -i {}".format(*each) for each in variations),
    ]
