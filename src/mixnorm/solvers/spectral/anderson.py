"""Anderson acceleration of a fixed-point iteration."""

import math

import numpy as np

from mixnorm.core.arrays import Array

MEMORY = 8
_MAX_STORED = 1 << 26


class Anderson:
    """Mixes the last few images T(x) with the weights that make their residuals T(x) - x least.

    A mixture whose residual turns out larger than its predecessor's is dropped for the plain step,
    which never increases the residual of an averaged map.
    """

    def __init__(self, size: int) -> None:
        self._memory = min(MEMORY, _MAX_STORED // size)
        self._residual_steps = np.empty((self._memory, size))
        self._image_steps = np.empty((self._memory, size))
        self._gram = np.empty((self._memory, self._memory))
        self._stored = 0
        self._last: tuple[Array, Array, float] | None = None

    def next(self, point: Array, image: Array) -> Array:
        residual = (image - point).ravel()
        size = float(residual @ residual)
        last, self._last = self._last, (image, residual, size)
        if last is None or not self._memory:
            return image
        last_image, last_residual, last_size = last
        if self._stored and not size <= last_size:
            self._stored, self._last = 0, None
            return last_image
        slot, self._stored = self._stored % self._memory, self._stored + 1
        used = min(self._stored, self._memory)
        self._residual_steps[slot] = residual - last_residual
        self._image_steps[slot] = (image - last_image).ravel()
        steps = self._residual_steps[:used]
        self._gram[slot, :used] = self._gram[:used, slot] = steps @ steps[slot]
        gram = self._gram[:used, :used]
        # The term in `size` keeps the weights bounded when the iterates drift at constant speed.
        ridge = 1e-10 * gram.trace() + 1e-6 * size + math.ulp(0.0) ** 0.5
        weights = np.linalg.solve(gram + ridge * np.eye(used), steps @ residual)
        return image - (weights @ self._image_steps[:used]).reshape(image.shape)
