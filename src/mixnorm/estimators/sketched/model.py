"""The factor model behind a recovered sketch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from mixnorm.core.arrays import Array

SHARED_UNITS = 1.5  # the largest variance of the columns' log energies that allows a common mean
SPREADS = 1e-3, 100.0  # least and most


@dataclass(frozen=True, eq=False)
class Model:
    """Column j is `unit` U v_j, and y_j / `unit` = A_j U v_j + e_j, where

        v_j ~ N(mean, s_j diag(variance)),    e_j ~ N(0, n_j noise I),    U_ic ~ N(0, 1),

    and (log s_j, log n_j) are normal with means `centres` and variances `spreads`. The scales s_j
    and n_j let columns differ in size, in units and in noise.
    """

    unit: float
    has_mean: bool  # else `mean` stays zero: columns of very different sizes share no mean
    common_noise: bool  # every n_j stays 1
    left: Array  # (d1, k), the posterior mean of U
    blur: Array  # (k, k), the posterior covariance of a typical row of U
    mean: Array  # (k,)
    variance: Array  # (k,)
    noise: float
    centres: Array  # (2,)
    spreads: Array  # (2,)
    spent: Array  # (2,), degrees of freedom per measurement that went to V and to U

    @classmethod
    def empty(cls, rows: int, unit: float, noise: float, spread: float) -> Self:
        """No factors: every measurement is noise."""
        return cls(
            unit=unit,
            has_mean=spread < SHARED_UNITS,
            common_noise=False,
            left=np.zeros((rows, 0)),
            blur=np.zeros((0, 0)),
            mean=np.zeros(0),
            variance=np.zeros(0),
            noise=noise,
            centres=np.zeros(2),
            spreads=np.full(2, spread),
            spent=np.zeros(2),
        )

    @property
    def rank(self) -> int:
        return len(self.mean)

    @property
    def crowding(self) -> float:
        """U's degrees of freedom, as a share of the measurements that V leaves."""
        return float(self.spent[1] / max(1 - self.spent[0], 0.1))

    def with_spreads(self, spreads: Array) -> Self:
        most = SPREADS[1], SPREADS[0 if self.common_noise else 1]
        return replace(self, spreads=np.clip(spreads, SPREADS[0], most))

    def with_common_noise(self) -> Self:
        return replace(self, common_noise=True).with_spreads(self.spreads)

    def widened(self, left: Array, variance: Array, share: float) -> Self:
        """With more factors, of mean zero and no blur, that explain this `share` of the noise."""
        extra = (0, len(variance))
        return replace(
            self,
            left=np.hstack([self.left, left]),
            blur=np.pad(self.blur, extra),
            mean=np.pad(self.mean, extra),
            variance=np.concatenate([self.variance, variance]),
            noise=self.noise * max(1 - share, 0.1),
        )

    def arrays(self, prefix: str = "") -> dict[str, Array]:
        return {prefix + name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str = "") -> Self:
        values: dict[str, Any] = {item.name: arrays[prefix + item.name][()] for item in fields(cls)}
        return cls(**values)
