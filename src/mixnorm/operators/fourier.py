"""Samples of the centred, unitary Fourier transform of an image, seen through coils."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import fft

from mixnorm.core.arrays import Array, squared_moduli
from mixnorm.operators.base import ColumnOperator, OperatorSource


class Coils:
    """The transform that all frames share, from an image to each coil's whole k-space.

    Its spectra are in the FFT's own order. Centring is then a matter of `places` and `phases`
    for the few samples that are kept, and no image is ever shifted.
    """

    def __init__(self, maps: Array) -> None:
        self.maps, self.count, self.grid = maps, len(maps), maps.shape[1:]
        self.size, self._axes = maps[0].size, tuple(range(1, maps.ndim))
        self._typed: dict[Any, tuple[Array, Array]] = {}
        self.places = fft.fftshift(np.arange(self.size).reshape(self.grid)).ravel()
        turns = [(np.arange(n) - n // 2) * (n // 2) / n for n in self.grid]
        self.phases = np.exp(2j * np.pi * (reduce(np.add.outer, turns) % 1)).ravel()

    def forward(self, image: Array, dtype: Any) -> Array:
        """(d1,) -> (coils * d1,)"""
        seen = self._maps(dtype)[0] * image.reshape(self.grid)
        return fft.fftn(seen, axes=self._axes, norm="ortho", overwrite_x=True).reshape(-1)

    def backward(self, spectra: Array) -> Array:
        """The adjoint of `forward`. It overwrites `spectra`."""
        seen = spectra.reshape(self.maps.shape)
        seen = fft.ifftn(seen, axes=self._axes, norm="ortho", overwrite_x=True)
        seen *= self._maps(spectra.dtype)[1]
        return seen.reshape(self.count, -1).sum(axis=0)

    @cached_property
    def powers(self) -> Array:
        """|a|^2 for the rows a of each coil, which is the same at every frequency: (coils, d1)."""
        return squared_moduli(self.maps).reshape(self.count, -1) / self.size

    def _maps(self, dtype: Any) -> tuple[Array, Array]:
        if (key := np.dtype(dtype)) not in self._typed:
            self._typed[key] = self.maps.astype(key), self.maps.conj().astype(key)
        return self._typed[key]


@dataclass(eq=False)
class FourierOperator(ColumnOperator, OperatorSource):
    """Row `p * coils + c` of frame j is what coil c receives at `points[j, p]`.

    Points count through centred k-space in row-major order, and a frame's points are distinct.
    `apply` and `adjoint` keep single precision. The operator is its own source.
    """

    coils: Coils
    points: Array  # (frames, P)
    dtype = np.dtype(np.complex128)

    def __post_init__(self) -> None:
        self.rows = self.coils.size
        self.shape = (len(self.points), self.points.shape[1] * self.coils.count, self.rows)
        self._blocks: dict[tuple[int, int], FourierOperator] = {}

    @cached_property
    def _cells(self) -> Array:
        starts = self.rows * np.arange(self.coils.count)
        return (self.coils.places[self.points][:, :, None] + starts).reshape(self.shape[:2])

    @cached_property
    def _phases(self) -> Array:
        return self.coils.phases[self.points].repeat(self.coils.count, axis=1)

    def apply(self, columns: Array) -> Array:
        out = np.empty(self.shape[:2], _precision(columns))
        for j, image in enumerate(columns):
            out[j] = self.coils.forward(image, out.dtype).take(self._cells[j])
        out *= self._phases
        return out

    def adjoint(self, values: Array) -> Array:
        out: Array = np.empty((len(values), self.rows), _precision(values))
        for j, samples in enumerate((values * self._phases.conj()).astype(out.dtype)):
            spectra = np.zeros(self.coils.maps.size, out.dtype)
            spectra[self._cells[j]] = samples
            out[j] = self.coils.backward(spectra)
        return out

    def project(self, left: Array) -> Array:
        spectra = np.empty((self.coils.maps.size, left.shape[1]), self.dtype)
        for k, image in enumerate(left.T):
            spectra[:, k] = self.coils.forward(image, self.dtype)
        return spectra.take(self._cells, axis=0) * self._phases[:, :, None]

    def pull_back(self, weights: Array) -> Array:
        out = np.empty((self.rows, weights.shape[2]), self.dtype)
        for k in range(weights.shape[2]):
            spectra = np.zeros(self.coils.maps.size, self.dtype)
            np.add.at(spectra, self._cells.ravel(), (weights[..., k] * self._phases.conj()).ravel())
            out[:, k] = self.coils.backward(spectra)
        return out

    def row_energies(self) -> Array:
        return np.tile(self.coils.powers.sum(axis=1), self.points.shape)

    def diagonal(self, weights: Array) -> Array:
        return np.reshape(weights, (-1, self.coils.count)).sum(axis=0) @ self.coils.powers

    @property
    def column_cost(self) -> int:
        return 4 * self.coils.maps.size

    def block(self, start: int, stop: int, memory: float) -> "FourierOperator":
        """Blocks are kept whatever `memory` is: their tables are about as large as y."""
        if (start, stop) not in self._blocks:
            self._blocks[start, stop] = FourierOperator(self.coils, self.points[start:stop])
        return self._blocks[start, stop]

    def take(self, indices: Array) -> "FourierOperator":
        return FourierOperator(self.coils, self.points[indices])


def _precision(array: Array) -> type:
    return np.complex64 if array.dtype in (np.float32, np.complex64) else np.complex128
