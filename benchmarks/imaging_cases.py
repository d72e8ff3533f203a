"""Series of images, and the scanner that measures them, for the imaging suite."""

import os
import zlib
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from mixnorm.studies.instruments import scanner

MASKS = {
    "radial 8": lambda shape, rng: scanner.radial_mask(shape, 8),
    "radial 16": lambda shape, rng: scanner.radial_mask(shape, 16),
    "Cartesian 4x": lambda shape, rng: scanner.cartesian_mask(shape, 4, rng),
    "Cartesian 8x": lambda shape, rng: scanner.cartesian_mask(shape, 8, rng),
}


def load(name: str, key: str = "images") -> np.ndarray:
    return np.load(Path(os.environ["MIXNORM_DATA"]) / f"{name}.npz")[key]


def street(side: int, frames: slice) -> np.ndarray:
    step = 256 // side
    return load("street")[frames].reshape(-1, side, step, side, step).mean(axis=(2, 4)) / 255


SERIES = {"brain": lambda: load("brain"), "PINCAT": lambda: load("pincat")}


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
        images = scanner.with_phase(images / images.max())
        mask = MASKS[self.mask](images.shape, rng)
        maps = scanner.coil_maps(images.shape[1:], self.coils)
        return images, scanner.scan(images, mask, maps, self.snr_db, rng), mask, maps


TARGET_CASES = [
    Case(*choice) for choice in product(["brain", "PINCAT"], list(MASKS)[:4], [1, 4], [40, 20])
]


def bart_settings(case: Case) -> list[str]:
    """Locally low rank once and total variation twice, round what did best on pilot cases."""
    low_rank, variations = {
        ("brain", 40): ((0.001, 150), [(0.003, 0.0003, 0.03, 40), (0.001, 0.0003, 0.01, 40)]),
        ("brain", 20): ((0.003, 80), [(0.01, 0.001, 0.1, 30), (0.004, 0.001, 0.03, 30)]),
        ("other", 40): ((0.002, 100), [(0.002, 0.002, 0.03, 50), (0.0007, 0.0007, 0.01, 50)]),
        ("other", 20): ((0.004, 60), [(0.006, 0.004, 0.05, 40), (0.003, 0.002, 0.03, 40)]),
    }["brain" if case.series == "brain" else "other", 40 if case.snr_db > 25 else 20]
    return [
        "-b 8 -R L:3:3:{} -i {}".format(*low_rank),
        *("-R T:1024:0:{} -R T:3:0:{} -u {} -i {}".format(*each) for each in variations),
    ]
