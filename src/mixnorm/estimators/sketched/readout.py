"""From a trained model to each column's estimate and error bars."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.recovery import Unobserved
from mixnorm.estimators.shrinkage.remainder import RIDGES, Remainder, as_factors
from mixnorm.estimators.sketched.geometry import Geometry
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.posterior import Posterior, solve_columns
from mixnorm.measurements import ColumnSketch, SketchBlock

# The remainder is the same share of every column's residual (tilt 0), or a larger share of a large
# residual, as when all columns have the same noise: a column's ridge is ridge / n_j^tilt.
REMAINDER_SETTINGS = [(ridge, tilt) for tilt in (0.0, 1.5) for ridge in RIDGES.tolist()]


@dataclass(frozen=True, eq=False)
class Readout:
    """How to turn measurements into a column, be it one that was trained on or a new one."""

    model: Model
    varies: bool  # False: every column is the baseline
    centred: bool  # the baseline is the mean column, not zero
    remainder_share: float  # of the residual variance, the part that is M and not noise
    ridge: float  # for the remainder; 0 if it is not estimated
    tilt: float
    row_profile: Array  # (d1,), the variance of each row of U over that of a typical row
    unmeasured: Array  # rows that no projection touches
    row_energy: float  # a typical ||a||^2, for columns that have no measurement

    def arrays(self) -> dict[str, Array]:
        own = {name: np.asarray(value) for name, value in vars(self).items() if name != "model"}
        return own | self.model.arrays("factor_")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        own: dict[str, Any] = {
            name: array[()] for name, array in arrays.items() if not name.startswith("factor_")
        }
        return cls(Model.from_arrays(arrays, "factor_"), **own)

    def recovered(self, data: ColumnSketch) -> dict[str, Any]:
        """The fields of a `Recovery` that describe the columns of `data`."""
        right, variance_right, rest = data.stack_blocks(_read_columns, self)
        left = self.model.left
        variance_left = np.column_stack([left**2, self.row_profile, np.ones(len(left))])
        if self.ridge:
            left, right = as_factors(left @ right.T + rest.T)
        empty = np.flatnonzero(~data.mask.any(axis=1))
        return {
            "left": left * self.model.unit,
            "right": right,
            "variance_left": variance_left * self.model.unit**2,
            "variance_right": variance_right,
            "unobserved": Unobserved(tuple(self.unmeasured.tolist()), tuple(empty.tolist())),
        }


def row_profile(model: Model, geometry: Geometry) -> Array:
    """Row i of U has variance 1 / (1 + shares[i] precision), for one typical precision."""
    power = model.variance + model.mean**2
    blur = power @ model.blur.diagonal() / power.sum() if model.rank else 1.0
    variances = 1 / (blur + (1 - blur) * geometry.shares * len(geometry.shares))
    return geometry.row_variances(variances) / (geometry.shares @ variances)


def remainder_errors(block: SketchBlock, model: Model, holdout: Holdout) -> Array:
    """The squared held-out error at each of `REMAINDER_SETTINGS`."""
    found = solve_columns(block, model, holdout, warm=False)
    ridges = np.array([_ridges(found, model, *setting) for setting in REMAINDER_SETTINGS])
    return _remainder(block, found).held_out_errors(found.held, ridges)


def _remainder(block: SketchBlock, found: Posterior) -> Remainder:
    return Remainder(block.A, found.residual, found.used, found.row_energy)


def _ridges(found: Posterior, model: Model, ridge: float, tilt: float) -> Array:
    return np.maximum(ridge * np.exp(tilt * (model.centres[1] - found.logs[:, 1])), RIDGES[-1])


def _read_columns(block: SketchBlock, readout: Readout) -> tuple[Array, Array, Array]:
    model = readout.model
    found = solve_columns(block, model, None)
    right, covariance = found.right, found.covariance
    # Mean-field variances treat U and V as independent. Each also leaks into the other, as in a
    # regression, where p parameters from n measurements have n / (n - p) times the variance.
    leak = 1 / max(1 - model.crowding, 0.3)
    # A column's scales are modes of laws that are nearly log-normal, and whose means are larger.
    of_signal, of_noise = np.exp(1 / np.maximum(2 / model.spreads + found.freedom, 1.5)).T
    from_noise = found.freedom[:, 0] / max(model.rank, 1)
    doubt = from_noise * of_noise + (1 - from_noise) * of_signal
    own = np.einsum("jcc->jc", covariance) * leak * doubt[:, None]
    shared = np.vecdot(right @ model.blur, right) * leak / max(1 - model.spent[0], 0.2)
    shared += np.tensordot(covariance, model.blur)

    live = found.used.any(axis=1)
    # What the factors miss grows with a column's signal, so it is more of a strong one's residual.
    strength = np.exp((found.logs - model.centres) @ [1.0, -1.0]) if model.rank else 1.0
    share = readout.remainder_share * strength
    share /= share + 1 - readout.remainder_share
    outside = share * (1 - model.rank / len(model.left)) * found.noise * of_noise
    outside /= np.where(live, found.row_energy, readout.row_energy)
    rest = np.zeros((len(right), 0))
    if readout.ridge:
        ridges = _ridges(found, model, readout.ridge, readout.tilt)
        rest, variance, unseen = _remainder(block, found).estimate(ridges, found.freedom[:, 1])
        # The residual is orthogonal to A_j U, so it mends the factors' error only near L = d1.
        kept = 1 - (1 - unseen) ** 3
        own, shared = own * kept[:, None], shared * kept
        outside = np.maximum(variance * live, outside * unseen)

    guessed = ~live if readout.varies else np.ones_like(live)
    baseline = model.mean * readout.centred
    own[guessed] += (right[guessed] - baseline) ** 2
    right[guessed] = baseline
    variances = np.column_stack([own, shared, outside])
    if readout.varies:
        zeros = block.mask.any(axis=1) & ~block.y.any(axis=1)
        right[zeros], variances[zeros] = 0.0, 0.0
    return right, variances, rest
