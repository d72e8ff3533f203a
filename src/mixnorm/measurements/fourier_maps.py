"""Coil sensitivities from the time-averaged centre of k-space.

Each coil sees one image times a smooth map. The image and the maps are fitted in turn to the
samples that exist, at low resolution (joint estimation, as in JSENSE), so the centre need not be
fully sampled. A map is a sum of cosines, which is smooth without being periodic.
"""

from functools import reduce
from typing import Any

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from mixnorm.core.arrays import Array, squared_norm

CENTRE = 48  # samples along each axis of a slice; a volume has as many in all, times 4
COSINES = 100  # in a map
FIRST_WIDTH = 4  # of the Gaussian window on k-space that gives the first maps, in samples
ROUNDS = 8
IMAGE_STEPS = 10  # of conjugate gradients, in each round
IMAGE_RIDGE = 1e-3
CURVATURE_PENALTY = 1e-6  # continues the maps smoothly where the image is dark


def estimate_maps(kspace: Array, mask: Array) -> Array:
    """(coils, *grid) with a root sum of squares of 1, from (frames, coils, *grid) and its mask."""
    grid = mask.shape[1:]
    side = min(CENTRE, round((4 * CENTRE**2) ** (1 / len(grid))))
    centre: Any = (..., *(slice(max(n // 2 - side // 2, 0), n // 2 + side // 2) for n in grid))
    visits = mask[centre].sum(axis=0)
    average = np.where(mask[centre][:, None], kspace[centre], 0).sum(axis=0, dtype=complex)
    if not average.any():
        raise ValueError(
            "coil maps cannot be estimated: the centre of k-space, which must lie in the middle "
            "of the array, holds no signal. Pass the maps as `coils`"
        )
    average /= np.maximum(visits, 1)
    average /= np.abs(average).max()
    seen, small = visits > 0, visits.shape
    orders = [min(round(COSINES ** (1 / max(len(grid), 2))), n) for n in small]
    cosines = _cosines(orders, small)
    roughness = reduce(np.add.outer, [np.arange(order) ** 2 for order in orders]).ravel() ** 2

    distances = reduce(np.add.outer, [(np.arange(n) - n // 2) ** 2 for n in small])
    maps = _normalised(_to_image(average * np.exp(-distances / (2 * FIRST_WIDTH**2))))
    image = np.zeros(small, complex)
    for _ in range(ROUNDS):
        image = _fit_image(maps, average, seen, image)
        design = _to_kspace(cosines * image)[:, seen]
        gram = design.conj() @ design.T
        gram += np.diag(CURVATURE_PENALTY * squared_norm(design[0]) * (roughness + 1))
        weights = np.linalg.solve(gram, design.conj() @ average[:, seen].T)
        maps = _normalised(np.tensordot(weights.T, cosines, 1))
    full = weights.T.reshape(-1, *orders)
    for order, n in zip(orders, grid, strict=True):
        full = np.tensordot(full, _cosines([order], (n,)), (1, 0))
    return _normalised(full)


def _fit_image(maps: Array, kspace: Array, seen: Array, start: Array) -> Array:
    def combined(spectra: Array) -> Array:
        return np.sum(maps.conj() * _to_image(spectra), axis=0).ravel()

    def normal(image: Array) -> Array:
        return combined(seen * _to_kspace(maps * image.reshape(seen.shape))) + IMAGE_RIDGE * image

    system = LinearOperator((seen.size, seen.size), normal, dtype=complex)
    return cg(system, combined(kspace), start.ravel(), maxiter=IMAGE_STEPS)[0].reshape(seen.shape)


def _cosines(orders: list[int], grid: tuple[int, ...]) -> Array:
    """(prod(orders), *grid). At any resolution, pixel n // 2 is the middle of the field of view."""
    factors = [
        np.cos(np.pi * np.outer(np.arange(order), (np.arange(n) - n // 2) / n + 0.5))
        for order, n in zip(orders, grid, strict=True)
    ]
    return reduce(np.kron, factors).reshape(-1, *grid)


def _normalised(maps: Array) -> Array:
    return maps / np.maximum(np.linalg.norm(maps, axis=0), np.finfo(float).tiny)


def _to_kspace(images: Array) -> Array:
    axes = tuple(range(1, images.ndim))
    return fft.fftshift(fft.fftn(fft.ifftshift(images, axes), axes=axes, norm="ortho"), axes)


def _to_image(spectra: Array) -> Array:
    axes = tuple(range(1, spectra.ndim))
    return fft.fftshift(fft.ifftn(fft.ifftshift(spectra, axes), axes=axes, norm="ortho"), axes)
