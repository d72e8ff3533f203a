"""Random ground truths, and noisy measurements of them under the three models."""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mixnorm.core.arrays import Array
from mixnorm.measurements import ColumnSketch, DenseMeasurements, Entries, Measurements

Model = TypeVar("Model", bound=Measurements)


def with_spectrum(
    shape: tuple[int, int], singular_values: ArrayLike, rng: np.random.Generator
) -> Array:
    """A matrix with these singular values and uniformly random singular subspaces."""
    values = np.asarray(singular_values, dtype=float)
    left, right = (np.linalg.qr(rng.standard_normal((side, values.size)))[0] for side in shape)
    return np.asarray((left * values) @ right.T)


def low_rank(
    shape: tuple[int, int],
    rank: int,
    rng: np.random.Generator,
    *,
    equal_columns: bool = True,
) -> Array:
    """A product of Gaussian factors, with columns of norm 1, or else of root-mean-square norm 1."""
    matrix = rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))
    norms = np.linalg.norm(matrix, axis=0)
    return np.asarray(matrix / (norms if equal_columns else np.sqrt(np.mean(norms**2))))


def with_spikiness(matrix: Array, mu: float, heavy: int = 1) -> Array:
    """Rescale columns to root-mean-square norm 1: the first `heavy` to norm mu, the rest equal."""
    columns = matrix.shape[1]
    if not (heavy < columns and 1 <= mu**2 < columns / heavy):
        raise ValueError(f"{heavy} of {columns} columns cannot have spikiness {mu:g}.")
    norms = np.full(columns, np.sqrt((columns - heavy * mu**2) / (columns - heavy)))
    norms[:heavy] = mu
    return np.asarray(matrix * norms / np.linalg.norm(matrix, axis=0))


def largest_column(matrix: Array) -> float:
    return float(np.linalg.norm(matrix, axis=0).max())


def spikiness(matrix: Array) -> float:
    """mu = sqrt(d2) max_j ||m_j|| / ||M||_F, which is 1 for columns of equal norm."""
    return float(np.sqrt(matrix.shape[1]) * largest_column(matrix) / np.linalg.norm(matrix))


def relative_error(estimate: Array, truth: Array) -> float:
    """||estimate - truth||_F / ||truth||_F, not squared."""
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))


def noise_level(signal_power: float, snr_db: float) -> float:
    """The noise's standard deviation when a clean measurement has this mean square."""
    return float(np.sqrt(signal_power) * 10 ** (-snr_db / 20))


def draw_sketch(
    truth: Array, per_column: int, snr_db: float, rng: np.random.Generator
) -> ColumnSketch:
    """N(0, 1) projections of each column. `snr_db` may be infinite.

    The paper's projections, and so its sigma, are sqrt(d2) times these; the SNR is the same.
    """
    rows, columns = truth.shape
    projections = rng.standard_normal((columns, per_column, rows))
    design = ColumnSketch(projections, np.zeros((columns, per_column)))
    return _measured(design, truth, np.sum(truth**2) / columns, snr_db, rng)


def draw_entries(truth: Array, count: int, snr_db: float, rng: np.random.Generator) -> Entries:
    """Entries drawn uniformly with replacement."""
    rows, columns = (rng.integers(side, size=count) for side in truth.shape)
    design = Entries(rows, cols=columns, values=np.zeros(count), shape=truth.shape)
    return _measured(design, truth, np.mean(truth**2), snr_db, rng)


def draw_dense(
    truth: Array, count: int, snr_db: float, rng: np.random.Generator
) -> DenseMeasurements:
    """Inner products with matrices of independent N(0, 1) entries."""
    design = DenseMeasurements(rng.standard_normal((count, *truth.shape)), np.zeros(count))
    return _measured(design, truth, np.sum(truth**2), snr_db, rng)


def _measured(
    design: Model,
    truth: Array,
    signal_power: float,
    snr_db: float,
    rng: np.random.Generator,
) -> Model:
    noise = noise_level(signal_power, snr_db) * rng.standard_normal(design.count)
    return design.with_values(design.forward(truth) + noise)
