"""The three measurement models of Lee, Srinivasa, Junge and Romberg, and the paper's units.

The paper scales its measurements so that E <A_k, M>^2 = ||M||_F^2. The library keeps them as
given: N(0, 1) projections, and plain entries. `Model.gain` is the factor between the two.
"""

from dataclasses import dataclass
from math import prod, sqrt

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.measurements import ColumnSketch, DenseMeasurements, Entries, Measurements

__all__ = ["MODELS", "Model", "model_of"]


@dataclass(frozen=True)
class Model:
    """A kind of measurement, with the regulariser N = max(companion, norm / sqrt(r)) made for it.

    `local_axes` are the axes of M on which one measurement sees a single index. They decide the
    rest: on those axes the rows of the factor are bounded one by one, and the companion norm is
    the largest Euclidean norm of a part of M that one measurement can see.
    """

    name: str
    norm: str
    kind: type[Measurements]
    local_axes: tuple[int, ...]

    def gain(self, shape: tuple[int, ...]) -> float:
        """The paper's A_k and sigma are the library's times this: sqrt(d2), sqrt(d1 d2) or 1.

        It is also the Frobenius radius of the unit ball of N, the R of Proposition 1.1.
        """
        return sqrt(prod(shape[axis] for axis in self.local_axes))

    def part_norms(self, matrix: Array) -> Array:
        """The norm of each column, each entry or the whole, shaped to broadcast against M."""
        seen_whole = tuple(axis for axis in (0, 1) if axis not in self.local_axes)
        return np.sqrt(np.sum(matrix**2, axis=seen_whole, keepdims=True))


MODELS = {
    model.name: model
    for model in (
        Model("sketch", "mixed", ColumnSketch, (1,)),
        Model("entries", "max", Entries, (0, 1)),
        Model("dense", "nuclear", DenseMeasurements, ()),
    )
}


def model_of(data: Measurements) -> Model:
    """The model that `data` belongs to."""
    for model in MODELS.values():
        if isinstance(data, model.kind):
            return model
    raise TypeError(
        f"data must be a ColumnSketch, Entries or DenseMeasurements, not {type(data).__name__}."
    )
