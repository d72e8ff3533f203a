"""Undersampled k-space of a series of images."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mixnorm.core.arrays import Array, as_numbers, finite_array, require_finite
from mixnorm.core.storage import PathLike
from mixnorm.measurements.column_sketch import ColumnSketch
from mixnorm.measurements.fourier_maps import estimate_maps
from mixnorm.operators.fourier import Coils, FourierOperator

DARKEST = 0.05  # of the coils' largest gain: dividing by less would amplify what is all noise


class FourierSketch(ColumnSketch):
    """kspace[t, c] = fftshift(fft2(ifftshift(coils[c] * image[t]), norm="ortho")) on mask[t].

    Column t of the matrix is `image[t].ravel()`, and `row_grid` is the images' shape. They may
    have another number of axes than two: `mask` tells.

    Args:
        kspace: (frames, coils, H, W) or, for one coil, (frames, H, W), with frequency zero at
            (H // 2, W // 2). It may hold anything off the mask.
        mask: (frames, H, W), true where k-space was sampled.
        coils: the coils' sensitivities, (coils, H, W). If several coils come without them, they
            are estimated from the time-averaged centre of k-space, with a root sum of squares
            of 1; the images then carry the coils' overall shading.

    Attributes:
        coils: the sensitivities in use.
    """

    source: FourierOperator

    def __init__(self, kspace: Any, mask: Any, coils: Any = None) -> None:
        kspace, mask = _checked(kspace, mask)
        frames, count, *grid = kspace.shape
        taken = mask.reshape(frames, -1)
        # Frames with fewer samples are padded with points that they did not sample.
        points = np.argsort(~taken, axis=1, kind="stable")[:, : taken.sum(axis=1).max()].copy()
        exists = np.take_along_axis(taken, points, axis=1).repeat(count, axis=1)
        samples = np.take_along_axis(kspace.reshape(frames, count, -1), points[:, None], axis=2)
        y = np.where(exists, samples.transpose(0, 2, 1).reshape(frames, -1), 0)
        if not np.isfinite(y).all():
            require_finite("kspace", np.where(mask[:, None], kspace, 0))
        if coils is not None:
            self.coils = _checked_maps(coils, kspace.shape[1:])
        else:
            self.coils = estimate_maps(kspace, mask) if count > 1 else np.ones((1, *grid))
        self._set_up(FourierOperator(Coils(self.coils), points), y, exists)
        self.row_grid, self.bundle = tuple(grid), count
        self.interleaves = _interleaves(taken)

    def unshaded(self) -> tuple[Self, Array | float]:
        shading = np.linalg.norm(self.coils, axis=0)
        shading = np.maximum(shading, DARKEST * shading.max())
        source = FourierOperator(Coils(self.coils / shading), self.source.points)
        return self._changed(source=source), shading.ravel()

    def save(self, path: PathLike) -> None:
        raise ValueError(
            "a FourierSketch has no seed to save; keep its arrays, for instance with "
            "numpy.savez(path, kspace=kspace, mask=mask, coils=data.coils)"
        )


def _interleaves(taken: Array) -> int:
    """Into how many groups the frames fall that have no point of k-space in common."""
    sampled = sparse.csr_array(taken[taken.any(axis=1)])
    labels = connected_components(sparse.block_array([[None, sampled], [sampled.T, None]]))[1]
    return len(np.unique(labels[: sampled.shape[0]]))


def _checked(kspace: Any, mask: Any) -> tuple[Array, Array]:
    """k-space with its axis of coils, and the mask as booleans."""
    mask = np.asarray(mask)
    kspace = as_numbers("kspace", kspace, np.ndim(kspace), keep_single=True)
    shape = kspace.shape
    if kspace.ndim == mask.ndim >= 2:
        kspace = kspace[:, None]
    if mask.ndim < 2 or kspace.shape[:1] + kspace.shape[2:] != mask.shape or not kspace.size:
        raise ValueError(
            f"kspace has shape {shape} and mask has shape {mask.shape}; they must be "
            "(frames, coils, H, W) or (frames, H, W), and (frames, H, W), with no empty axis. "
            "One image is one frame; numpy.broadcast_to repeats a mask for every frame"
        )
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise ValueError("mask must hold only True and False (or 1 and 0)")
    if not mask.any():
        raise ValueError("mask is false everywhere: nothing was sampled")
    return kspace, mask.astype(bool, copy=False)


def _checked_maps(coils: Any, shape: tuple[int, ...]) -> Array:
    if np.shape(coils) != shape:
        raise ValueError(
            f"coils has shape {np.shape(coils)}, but kspace needs {shape}: one map for each coil"
        )
    maps = finite_array("coils", coils, len(shape))
    if not maps.any():
        raise ValueError("coils is zero everywhere; leave it out to have the maps estimated")
    return maps
