"""How strongly the projections measure each direction of a column."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf

from mixnorm.core.arrays import Array
from mixnorm.measurements import ColumnSketch, SketchBlock

LONGEST_ROTATED = 2048  # longer columns are examined on this many coordinates, and never rotated
SINGULAR = 1e-11  # an eigenvalue of a Gram matrix with unit diagonal that is rounding error
_POWER_STEPS = 8


@dataclass(frozen=True, eq=False)
class Geometry:
    """sum_j A_j' A_j is proportional to basis diag(shares) basis', with sum(shares) = 1."""

    shares: Array
    basis: Array | None = None  # None is the identity
    unmeasured: tuple[int, ...] = ()  # rows of M that every projection leaves out

    def rotate(self, matrix: Array) -> Array:
        return matrix if self.basis is None else self.basis.T @ matrix

    def unrotate(self, matrix: Array) -> Array:
        return matrix if self.basis is None else self.basis @ matrix

    def row_variances(self, variances: Array) -> Array:
        """Variances by row of M, from independent ones by direction."""
        return variances if self.basis is None else self.basis**2 @ variances


def examine(data: ColumnSketch) -> Geometry:
    """The geometry of `data`; refuses projections that leave a direction unmeasured."""
    rows = data.shape[0]
    even = Geometry(np.full(rows, 1 / rows))
    if data.source.isotropic:
        _require_span(data.count, rows)
        return even
    if _sample_is_isotropic(data):
        return even

    energies = data.energies()[0]
    measured = np.flatnonzero(energies)
    _require_span(data.count if len(measured) else 0, len(measured) or rows)
    coordinates = _spread(measured, LONGEST_ROTATED)
    gram = data.sum_blocks(_gram, coordinates)
    _require_span(int(np.sum(np.linalg.eigvalsh(_correlations(gram)) > SINGULAR)), len(gram))
    unmeasured = tuple(np.flatnonzero(energies == 0).tolist())
    basis = None
    if len(coordinates) == len(measured):
        basis = np.eye(rows)
        energies[measured], basis[np.ix_(measured, measured)] = np.linalg.eigh(gram)
    return Geometry(np.maximum(energies, 0.0) / energies.sum(), basis, unmeasured)


def _require_span(rank: int, needed: int) -> None:
    if rank < needed:
        raise ValueError(
            f"the projections of all columns together span at most {rank} of {needed} directions, "
            "as happens when the columns share their projections or are too few. Nothing measures "
            "the rest, and no hold-out could notice. Give each column projections of its own."
        )


def _sample_is_isotropic(data: ColumnSketch) -> bool:
    """Whether a few projections, from all over, span every direction and favour none."""
    coordinates = _spread(np.arange(data.shape[0]), LONGEST_ROTATED)
    size = len(coordinates)
    if data.count < max(size + 32, data.shape[0]):
        return False
    places = _spread(np.flatnonzero(data.mask), max(size + 32, 512))
    sample = data.operator.dense().reshape(-1, data.shape[0])[places]
    sample = np.asarray(sample[:, coordinates] if size < data.shape[0] else sample, dtype=float)
    gram = sample.T @ sample
    energies = gram.diagonal()
    if not energies.min() > 0.25 * energies.max():
        return False
    vector = np.random.default_rng(0).standard_normal(size)
    for _ in range(_POWER_STEPS):
        vector = gram @ (vector / np.linalg.norm(vector)) / energies.mean()
    edge = (1 + np.sqrt(size / len(sample))) ** 2  # of the Marchenko-Pastur law
    if np.linalg.norm(vector) > 1.25 * edge:
        return False
    gram.flat[:: size + 1] *= 1 - SINGULAR
    return not dpotrf(gram.T, overwrite_a=True, clean=False)[1]


def _spread(items: Array, count: int) -> Array:
    """At most `count` of `items`, in order, drawn from all over."""
    if len(items) <= count:
        return items
    return items[np.sort(np.random.default_rng(0).choice(len(items), count, replace=False))]


def _correlations(gram: Array) -> Array:
    sizes = np.sqrt(gram.diagonal())
    return gram / sizes / sizes[:, None]


def _gram(block: SketchBlock, coordinates: Array) -> Array:
    rows = block.A[block.mask][:, coordinates].astype(np.float64, copy=False)
    return rows.T @ rows
