"""Cartesian k-space with coils, from BART's axes or from ours.

Without a mask, a sample was taken wherever some coil is not exactly zero.
"""

from __future__ import annotations

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.io.unfolding import Unfolding
from mixnorm.measurements import Measurements
from mixnorm.measurements.fourier import FourierSketch

_SPACE, _COIL, _MAPS = range(3), 3, 4  # BART's axes; any further one numbers the frames


def from_bart(
    kspace: Array, mask: Array | None, coils: Array | None
) -> tuple[Measurements, Unfolding]:
    """The images have the k-space's axes without its coils, as those of `bart pics` do."""
    given = [kspace, *(array for array in (mask, coils) if array is not None)]
    count = max(_MAPS + 1, *(array.ndim for array in given))

    def padded(array: Array) -> Array:
        return array.reshape(array.shape + (1,) * (count - array.ndim))

    shape = padded(kspace).shape
    plane = [axis for axis in _SPACE if shape[axis] > 1]
    if len(plane) < 2 or shape[_MAPS] > 1:
        raise ValueError(
            f"k-space of dimensions {kspace.shape} is not of images with one set of maps"
        )
    if shape[0] == 1 and mask is None and kspace.all():  # as BART lists samples and spokes
        raise ValueError(
            f"k-space of dimensions {kspace.shape} has no gaps, and may lie on a trajectory, which "
            "needs a LinearOperator in Python. If it lies on a Cartesian grid, give its --mask."
        )
    others = [axis for axis in range(count) if axis not in (*plane, _COIL)]

    def arranged(array: Array) -> Array:
        moved = array.transpose(*others, _COIL, *plane)
        return moved.reshape(-1, *moved.shape[len(others) :])

    image = (*shape[:_COIL], 1, *shape[_MAPS:])
    if mask is not None:
        mask = arranged(_spread("the mask", padded(mask), shape, "the k-space"))[:, 0]
    if coils is not None:
        expected = (*shape[:_MAPS], *[1] * (count - _MAPS))
        if padded(coils).shape != expected:
            raise ValueError(
                f"the coil maps have dimensions {coils.shape}, and the k-space needs "
                f"{shape[:_MAPS]}: one set of maps, as from `bart ecalib -m1`"
            )
        coils = arranged(padded(coils))[0]
    kspace = arranged(padded(kspace))
    data = FourierSketch(kspace, (kspace != 0).any(axis=1) if mask is None else mask, coils)
    while image[-1] == 1 and len(image) > plane[-1] + 2:
        image = image[:-1]
    return data, Unfolding(image, plane)


def from_frames(
    kspace: Array, mask: Array | None, coils: Array | None
) -> tuple[Measurements, Unfolding]:
    if kspace.ndim == 2 or (coils is not None and coils.shape == kspace.shape):
        kspace = kspace[np.newaxis]  # a single image
    if kspace.ndim not in (3, 4):
        raise ValueError(
            f"kspace has shape {kspace.shape}, and must be (frames, coils, H, W) or (frames, H, W)"
        )
    shape = (len(kspace), *kspace.shape[-2:])
    if mask is None:
        mask = (kspace != 0).reshape(shape[0], -1, *shape[1:]).any(axis=1)
    mask = _spread("the mask", mask, shape, "the frames")
    return FourierSketch(kspace, mask, coils), Unfolding(shape, (1, 2))


def _spread(name: str, array: Array, shape: tuple[int, ...], other: str) -> Array:
    try:
        return np.broadcast_to(array != 0, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, and {other} {shape}") from None
