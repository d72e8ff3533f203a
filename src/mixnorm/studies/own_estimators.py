"""A reader's own estimators, which the config names as `module:function`."""

import pkgutil
from collections.abc import Iterator, Sequence

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.measurements import Measurements


def own_estimates(names: Sequence[str], data: Measurements) -> Iterator[tuple[str, Array]]:
    """(name, matrix) from each `module:function`, but for those that raise NotImplementedError."""
    for name in names:
        try:
            found = pkgutil.resolve_name(name)(data)
        except NotImplementedError:
            continue
        matrix = np.asarray(found.matrix() if hasattr(found, "matrix") else found)
        if matrix.shape != data.shape or matrix.dtype.kind not in "fiu":
            raise ValueError(
                f"The estimator {name} returned {type(found).__name__} of shape {matrix.shape}. It "
                f"must return a real array of shape {data.shape}, or an object whose matrix() is."
            )
        if not np.isfinite(matrix).all():
            raise ValueError(f"The estimator {name} returned NaN or infinity.")
        yield name, matrix
