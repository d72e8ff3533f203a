"""What a model leaves unexplained: its held-out error, and directions for new factors."""

from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array, row_norms
from mixnorm.estimators.shrinkage.score import Score
from mixnorm.estimators.sketched.geometry import Geometry
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.posterior import Posterior, solve_columns
from mixnorm.estimators.sketched.products import pull_back_each
from mixnorm.measurements import ColumnSketch, SketchBlock

SIGNIFICANT = 3.0  # Tracy-Widom deviations; noise alone passes this about once in 500 tries
LONGEST_SUMMED = 512  # beyond it, a d1 x d1 Gram matrix per block costs more than the columns do
STACKED_ENTRIES = 1 << 25  # if the columns hold more, an even sample of them is examined
_POWER_STEPS = 5
_OVERSAMPLING = 8


@dataclass(frozen=True, eq=False)
class Probe:
    score: Score
    left: Array  # (d1, m), candidates for new factors, strongest first
    variance: Array  # (m,)
    shares: Array  # (m,), of the residual that each would explain
    significant: int  # how many of them stand out from noise


def probe(
    data: ColumnSketch, geometry: Geometry, model: Model, holdout: Holdout | None, wanted: int
) -> Probe:
    """Score `model`, and find the top singular vectors of the unit columns A_j' r_j / norm."""
    rows, columns = data.shape
    if columns <= 4 * rows or rows > LONGEST_SUMMED:
        stride = -(-rows * columns // STACKED_ENTRIES)
        pulled, totals = data.stack_blocks(_stack_residuals, model, holdout, geometry, stride)
        totals = totals.sum(axis=0)
    else:
        gram, totals = data.sum_blocks(_sum_residuals, model, holdout, geometry)
        values, vectors = np.linalg.eigh(gram)
        pulled = (vectors * np.sqrt(np.maximum(values, 0.0))).T
    live, freedom, level, *scores = totals
    score = Score(*scores)

    free_rows = int(np.count_nonzero(geometry.shares)) - model.rank
    wanted = int(min(wanted, free_rows, live - model.rank))
    if wanted < 1 or freedom <= 0:
        return Probe(score, model.left[:, :0], np.zeros(0), np.zeros(0), 0)
    whitening = _whitening(geometry)[:, None]
    span = np.linalg.qr(geometry.rotate(model.left) * np.sqrt(geometry.shares)[:, None])[0]
    pulled -= (pulled @ span) @ span.T
    values, vectors = _top_eigenpairs(pulled, wanted)
    values /= max(np.vdot(pulled, pulled) / free_rows, 1e-300)

    # Without structure the top value is at the Marchenko-Pastur edge; a factor that holds the
    # share h of the residual raises one variance by strength = h * (measurements per column).
    ratio = np.sqrt(free_rows / live)
    edge = (1 + ratio) ** 2
    deviation = (1 + ratio) ** (4 / 3) * ratio / free_rows ** (2 / 3)
    significant = int(np.sum(values > edge + SIGNIFICANT * deviation))
    excess = np.maximum(values, edge) - 1 - ratio**2
    strength = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio**2, 0.0))) / 2
    shares = np.minimum(strength * live / freedom, 1.0)

    left = geometry.unrotate(vectors * whitening)
    left *= np.sqrt(rows) / row_norms(left.T)
    variance = shares * np.exp(level / live)
    return Probe(score, left, variance, shares, significant)


def _whitening(geometry: Geometry) -> Array:
    shares = geometry.shares
    return np.where(shares > 0, 1 / np.sqrt(np.maximum(shares, 1e-300)), 0.0)


def _top_eigenpairs(rows: Array, count: int) -> tuple[Array, Array]:
    """Of rows' rows, by subspace iteration: only values that stand out need to be accurate."""
    rows = rows.astype(np.float32)
    width = min(count + _OVERSAMPLING, rows.shape[1])
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], width), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    image = (rows @ basis).astype(np.float64)
    values, vectors = np.linalg.eigh(image.T @ image)
    return values[::-1][:count], basis @ vectors[:, ::-1][:, :count]


def _stack_residuals(
    block: SketchBlock, model: Model, holdout: Holdout | None, geometry: Geometry, stride: int
) -> tuple[Array, Array]:
    found = solve_columns(block, model, holdout)
    residual = found.fitted_residual / np.sqrt(found.noise)[:, None]
    pulled = pull_back_each(block, residual)
    score = _score(block, model, found, pulled, geometry)

    pulled = geometry.rotate(pulled.T).T * _whitening(geometry)
    norms = row_norms(pulled)
    live = (norms > 0) & (np.arange(block.start, block.stop) % stride == 0)
    # The variance at which one factor would explain all that is left of a column.
    level = found.noise[live] / found.row_energy[live]
    level /= found.signal[live] if model.rank else np.exp(found.logs[live, 1])
    totals = [live.sum(), found.freedom[live, 1].sum(), np.log(level).sum(), *score]
    return pulled[live] / norms[live, None], np.array([totals])


def _sum_residuals(
    block: SketchBlock, model: Model, holdout: Holdout | None, geometry: Geometry
) -> tuple[Array, Array]:
    pulled, totals = _stack_residuals(block, model, holdout, geometry, 1)
    return pulled.T @ pulled, totals[0]


def _score(
    block: SketchBlock, model: Model, found: Posterior, pulled: Array, geometry: Geometry
) -> Score:
    held, column = found.held, np.nonzero(found.held)[0]
    error, y = found.residual[held], found.y[held]
    baseline = y - found.projected[held] @ model.mean
    balance = block.mask.sum(axis=1)[column] / np.vecdot(found.y, found.y)[column]
    echo = np.vecdot(block.A[held], pulled[column]) / found.row_energy[column]
    # Fitting U and V has used up part of each residual, and of the directions that it can echo.
    visible = geometry.shares @ geometry.shares * (1 - model.rank / len(model.left))
    visible *= max(1 - model.crowding, 0.1)
    return Score.of(
        y,
        baseline,
        error,
        balance=balance,
        reach=model.spent.sum() * found.used.sum(axis=1).mean() / len(model.left),
        echo=echo,
        noise=found.noise[column],
        expected_echo=found.freedom[column, 1].sum() * visible,
    )
