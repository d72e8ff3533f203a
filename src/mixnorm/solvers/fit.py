"""What every solver returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.core.storage import PathLike, read_archive, write_archive
from mixnorm.measurements import product_entries

FORMAT_VERSION = 1


class Status(StrEnum):
    """Why a solver stopped. Only `CONVERGED` means that the certified gap met the tolerance."""

    CONVERGED = "converged"
    TIME_LIMIT = "time limit"
    ITERATION_LIMIT = "iteration limit"
    STALLED = "stalled"


class ConvergenceWarning(UserWarning):
    """A solver stopped before its gap met the tolerance."""


@dataclass(frozen=True, eq=False)  # the generated == would raise on arrays
class Fit:
    """A feasible matrix `left @ right.T`, and a proof of how close to optimal it is."""

    left: Array = field(repr=False)
    right: Array = field(repr=False)
    objective: float
    lower_bound: float  # from a dual point: the optimum is at least this
    gap: float
    status: Status
    iterations: int = 0
    passes: int = 0  # over the measurements
    history: Array = field(default_factory=lambda: np.empty((0, 2)), repr=False)  # (seconds, gap)
    details: dict[str, Any] = field(default_factory=dict)  # settings that the solver chose

    @property
    def converged(self) -> bool:
        """The certified gap met the tolerance; never "the steps got small"."""
        return self.status is Status.CONVERGED

    def matrix(self) -> Array:
        return self.left @ self.right.T

    def predict(self, rows: Any, cols: Any) -> Array:
        """The estimate at these positions, without forming the matrix."""
        return product_entries(self.left, self.right, rows, cols)

    def save(self, path: PathLike) -> None:
        fields = vars(self)
        arrays = {name: fields[name] for name in ("left", "right", "history")}
        meta = {name: value for name, value in fields.items() if name not in arrays}
        write_archive(path, "fit", FORMAT_VERSION, meta, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        meta, arrays = read_archive(path, "fit", FORMAT_VERSION)
        scalars = ("objective", "lower_bound", "gap", "iterations", "passes", "details")
        return cls(
            arrays["left"],
            arrays["right"],
            status=Status(meta["status"]),
            history=arrays["history"],
            **{name: meta[name] for name in scalars},
        )
