"""A simulated MRI scanner. Series have the shape (frames, H, W); k-space is centred."""

import numpy as np

from mixnorm.core.arrays import Array

GOLDEN_ANGLE = np.pi * (np.sqrt(5) - 1) / 2


def coordinates(grid: tuple[int, ...]) -> tuple[Array, Array]:
    """Each pixel's place in [-1, 1]^2: down and across."""
    return np.linspace(-1, 1, grid[0])[:, None], np.linspace(-1, 1, grid[1])[None, :]


def with_phase(images: Array) -> Array:
    """Magnitudes under the smooth phase that an uneven field gives them."""
    u, v = coordinates(images.shape[1:])
    return images * np.exp(1j * (0.8 * u + 0.6 * v**2))


def coil_maps(grid: tuple[int, ...], count: int) -> Array:
    """Gaussian bumps round the edge, each with its own phase; their root sum of squares is 1."""
    u, v = coordinates(grid)
    angles = 2 * np.pi * np.arange(count)[:, None, None] / count
    maps = np.exp(-((u - np.cos(angles)) ** 2 + (v - np.sin(angles)) ** 2) / 1.5 + 1j * angles)
    return maps / np.linalg.norm(maps, axis=0)


def radial_mask(shape: tuple[int, ...], lines: int) -> Array:
    """Lines through the centre, a golden angle apart, rounded to the Cartesian grid."""
    frames, height, width = shape
    angles = GOLDEN_ANGLE * np.arange(frames * lines).reshape(frames, lines, 1)
    radii = np.linspace(-0.5, 0.5, max(height, width), endpoint=False)
    rows = np.rint(height * radii * np.sin(angles)).astype(int) + height // 2
    cols = np.rint(width * radii * np.cos(angles)).astype(int) + width // 2
    mask = np.zeros(shape, dtype=bool)
    mask[np.arange(frames)[:, None, None], rows % height, cols % width] = True
    return mask


def cartesian_mask(shape: tuple[int, ...], acceleration: int, rng: np.random.Generator) -> Array:
    """Four central rows, and others with a probability that falls as 1 / (1 + |k| / 4)."""
    frequency = np.arange(shape[1]) - shape[1] // 2
    central = (frequency >= -2) & (frequency < 2)
    odds = ~central / (1 + np.abs(frequency) / 4)
    mask = np.zeros(shape, dtype=bool)
    mask[:, central] = True
    for frame in mask:
        drawn = rng.choice(shape[1], shape[1] // acceleration - 4, False, odds / odds.sum())
        frame[drawn] = True
    return mask


def scan(images: Array, mask: Array, maps: Array, snr_db: float, rng: np.random.Generator) -> Array:
    """(frames, coils, H, W), zero off the mask. Noise is relative to the RMS of full k-space."""
    seen = np.fft.ifftshift(images[:, None] * maps, axes=(2, 3))
    kspace = np.fft.fftshift(np.fft.fft2(seen, norm="ortho"), axes=(2, 3))
    level = np.sqrt(np.mean(np.abs(kspace) ** 2) / 2) * 10 ** (-snr_db / 20)
    kspace += level * (rng.standard_normal(kspace.shape) + 1j * rng.standard_normal(kspace.shape))
    return kspace * mask[:, None]
