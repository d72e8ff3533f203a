"""Given the model, each column is a small ridge regression. This solves a block of them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import wrightomega

from mixnorm.core.arrays import Array
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.products import inverses, project
from mixnorm.measurements import SketchBlock

NOISE_FLOOR = 1e-13  # of a column's energy: keeps its k x k system invertible without noise
COLD_SWEEPS = 4
EVEN = 0.02  # below this spread, a column's scales hardly matter to its solution


@dataclass(frozen=True, eq=False)
class Posterior:
    """v_j ~ N(right[j], covariance[j]) for each column of a block, in the model's unit."""

    used: Array  # (b, L), the measurements that were fitted
    held: Array  # (b, L)
    y: Array  # (b, L)
    projected: Array  # (b, L, k), A_j U
    energy: Array  # (b,), ||A_j||_F^2 over the used rows
    right: Array  # (b, k)
    covariance: Array  # (b, k, k)
    residual: Array  # (b, L), on every row
    signal: Array  # (b,), s_j
    noise: Array  # (b,), the variance of a measurement
    freedom: Array  # (b, 2), degrees of freedom spent on v_j, and left for the noise
    squares: Array  # (b, 2), the sums of squares that go with them, at s_j = n_j = 1
    logs: Array  # (b, 2), log s_j and log n_j, estimated anew from this solution

    @property
    def fitted_residual(self) -> Array:
        return self.residual * self.used

    @property
    def row_energy(self) -> Array:
        """The mean ||a||^2 of each column's projections; 1 where it has none."""
        counts = self.used.sum(axis=1)
        return np.where(counts > 0, self.energy / np.maximum(counts, 1), 1.0)


def solve_columns(
    block: SketchBlock, model: Model, holdout: Holdout | None, warm: bool = True
) -> Posterior:
    """The posterior of each column. If `warm`, its scales go on from those of the last pass."""
    used, held, energy = _measurements(block, holdout)
    y = block.y / model.unit
    projected = project(block, model.left)
    fitted = projected * used[:, :, None]
    blur = energy[:, None, None] * model.blur
    gram = fitted.mT @ fitted + blur
    centred = y - projected @ model.mean
    pull = (centred[:, None, :] @ fitted)[:, 0] - blur @ model.mean
    reach = np.einsum("jcc,c->j", gram, model.variance)
    counts, y_energy = used.sum(axis=1), np.vecdot(y, y * used)
    diagonal = np.arange(model.rank)

    # Each search keeps its own scales, and the refit goes on from those of the first fold.
    search = f"logs {holdout.fold if holdout else 0} {model.common_noise}"
    logs, sweeps = block.scratch.get(search) if warm else None, 1
    if logs is None:
        logs = np.tile(model.centres, (len(y), 1))
        sweeps = COLD_SWEEPS if model.spreads.max() > EVEN else 1
    for _ in range(sweeps):
        signal = np.exp(logs[:, 0])
        noise = model.noise * np.exp(logs[:, 1]) + NOISE_FLOOR * (signal * reach + y_energy)
        prior = signal[:, None] * model.variance
        precision = gram / noise[:, None, None]
        precision[:, diagonal, diagonal] += 1 / prior
        covariance = inverses(block, precision)
        shift = (covariance @ pull[:, :, None])[:, :, 0] / noise[:, None]
        right = model.mean + shift
        residual = centred - (projected @ shift[:, :, None])[:, :, 0]

        spent = np.maximum(np.sum(1 - covariance[:, diagonal, diagonal] / prior, axis=1), 0.0)
        freedom = np.column_stack([spent, np.maximum(counts - spent, 0.0)])
        misfit = np.vecdot(residual, residual * used)
        misfit += energy * np.vecdot(right @ model.blur, right) + NOISE_FLOOR * y_energy
        squares = np.column_stack([shift**2 @ (1 / model.variance), misfit / model.noise])
        logs = _likeliest_logs(squares, freedom, model)
    if warm and model.rank:
        block.scratch[search] = logs
    return Posterior(
        used, held, y, projected, energy, right, covariance, residual, signal, noise,
        freedom, squares, logs,
    )  # fmt: skip


def _likeliest_logs(squares: Array, freedom: Array, model: Model) -> Array:
    """argmin_t  freedom t + squares exp(-t) + (t - centre)^2 / spread, by Lambert's function."""
    half = model.spreads / 2
    start = model.centres - half * freedom
    return start + wrightomega(np.log(np.maximum(half * squares, 1e-300)) - start)


def _measurements(block: SketchBlock, holdout: Holdout | None) -> tuple[Array, Array, Array]:
    """(used, held out, ||A_j||_F^2). A column of zeros says nothing of U or of any scale."""
    if "row energies" not in block.scratch:
        block.scratch["row energies"] = np.vecdot(block.A, block.A).astype(np.float64)
    if str(holdout) not in block.scratch:
        row_energies = block.scratch["row energies"]
        live = block.mask & block.y.any(axis=1, keepdims=True) & (row_energies > 0)
        held = np.zeros_like(live) if holdout is None else holdout.among(live, block.start)
        used = live & ~held
        block.scratch[str(holdout)] = used, held, np.vecdot(row_energies, used)
    return block.scratch[str(holdout)]
