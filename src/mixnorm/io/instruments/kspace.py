"""Cartesian k-space with coils, from BART's axes or from ours."""

from __future__ import annotations

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.io.unfolding import Unfolding
from mixnorm.measurements import Measurements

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
    if len(plane) != 2 or shape[_MAPS] > 1 or (shape[0] == 1 and _looks_radial(kspace)):
        raise ValueError(
            f"k-space of dimensions {kspace.shape} is not read: it must lie on a Cartesian grid in "
            "two of the first three. For a volume, transform the readout with `bart fft -iu 1` "
            "and take a slice. Other trajectories need a LinearOperator, in Python."
        )
    others = [axis for axis in range(count) if axis not in (*plane, _COIL)]

    def arranged(array: Array) -> Array:
        moved = array.transpose(*others, _COIL, *plane)
        return moved.reshape(-1, *moved.shape[-3:])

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
    return _sketch(arranged(padded(kspace)), mask, coils), Unfolding(image, plane)


def from_frames(
    kspace: Array, mask: Array | None, coils: Array | None
) -> tuple[Measurements, Unfolding]:
    if kspace.ndim not in (3, 4):
        raise ValueError(
            f"kspace has shape {kspace.shape}, and must be (frames, coils, H, W) or (frames, H, W)"
        )
    shape = (len(kspace), *kspace.shape[-2:])
    if mask is not None:
        mask = _spread("the mask", mask, shape, "the frames")
    return _sketch(kspace, mask, coils), Unfolding(shape, (1, 2))


def _spread(name: str, array: Array, shape: tuple[int, ...], other: str) -> Array:
    try:
        return np.broadcast_to(array != 0, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, and {other} {shape}") from None


def _sketch(kspace: Array, mask: Array | None, coils: Array | None) -> Measurements:
    """Without a mask, a sample was taken wherever some coil is not exactly zero."""
    from mixnorm import FourierSketch

    if mask is None:
        mask = (kspace != 0).reshape(len(kspace), -1, *kspace.shape[-2:]).any(axis=1)
    data: Measurements = FourierSketch(kspace, mask, coils)
    return data


def _looks_radial(kspace: Array) -> bool:
    """BART lists samples along axis 1 and spokes along axis 2, with no zero to mark a gap."""
    return bool(kspace.all())
