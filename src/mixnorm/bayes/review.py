"""One pass that scores a model on the hold-out and samples what it leaves unexplained."""

from typing import NamedTuple

import numpy as np

from mixnorm.bayes.inference import Columns, Holdout, infer, standard_squares
from mixnorm.bayes.model import FactorModel
from mixnorm.core.arrays import Array, row_norms, squared_moduli
from mixnorm.measurements import ColumnSketch, SketchBlock
from mixnorm.selection.trial import Trial

SAMPLED_ENTRIES = 1 << 24  # bounds the sample's memory
SAMPLED_PER_ROW = 30  # a factor that so many columns cannot show would hardly lower the error


class HeldOut(NamedTuple):
    """One number for each held-out measurement, in the model's unit."""

    y: Array
    y_variance: Array  # the mean square of its column's other measurements
    centred: Array  # y, less the mean column's prediction
    centred_variance: Array
    error: Array  # y, less the model's prediction
    variance: Array
    echo: Array  # a' A' r / ||a||^2, for the residual r of the column's other measurements
    excess: Array  # the share of its column's noise that is above the usual


class Sample(NamedTuple):
    """One row for each of some columns: an even sample, and those that fit worst."""

    pulled: Array  # (n, d1), A_j' r_j at length 1, or 0 if the fit is exact
    surprise: Array  # log of the column's noise over what is usual for its size
    deviation: Array  # with which one more factor would explain all its residual
    noise: Array  # n_j
    freedom: Array  # left in its residual
    right: Array  # (n, k), v_j
    scale: Array  # s_j
    membership: Array  # (n, classes)
    far: Array  # how many of its measurements are far out for normal noise


class Review(NamedTuple):
    model: FactorModel
    held: HeldOut
    sample: Sample


FAR = 16.0  # a squared standard score


def review(data: ColumnSketch, model: FactorModel, holdout: Holdout | None) -> Trial[Review]:
    rows, columns = data.shape
    wanted = min(max(SAMPLED_PER_ROW * rows, 2000), max(SAMPLED_ENTRIES // rows, 1))
    parts = data.stack_blocks(_review_block, model, holdout, -(-columns // wanted))
    held, sample = HeldOut(*parts[: len(HeldOut._fields)]), Sample(*parts[len(HeldOut._fields) :])
    return Trial(Review(model, held, sample), held.error, held.variance, model.unit)


def excess_share(columns: Columns) -> Array:
    return -np.expm1(-np.maximum(columns.surprise, 0.0))


def _review_block(
    block: SketchBlock, model: FactorModel, holdout: Holdout | None, stride: int
) -> tuple[Array, ...]:
    columns, members = infer(block, model, holdout), block.operator.members
    used, held, counts, row_energy, _ = columns.measured
    residual, noise = columns.residual, columns.noise
    pulled = block.operator.adjoint(residual * columns.weights)

    column = np.nonzero(held)[0]
    y = block.y / model.unit
    centred = columns.y - columns.projected @ np.tile(model.average, members)
    variance = columns.mean_of(
        found.predictive_noise[:, None]
        + found.leverage()
        + squared_moduli(found.residual - residual)
        for found in columns.classes
    )
    energy = np.maximum(row_energy * members, 1e-300)
    echo = block.operator.apply(pulled)[held] / energy[column] if held.any() else y[held]

    def mean_square(values: Array) -> Array:
        return (np.vecdot(squared_moduli(values), used) / np.maximum(counts, 1))[column]

    scored = HeldOut(
        y[held], mean_square(y), centred[held], mean_square(centred), residual[held],
        variance[held], echo, excess_share(columns)[column],
    )  # fmt: skip

    surprise, freedom, scale = columns.surprise, columns.mean("left_over"), columns.mean("scale")
    squares = np.vecdot(squared_moduli(residual), columns.weights)
    chosen = np.arange(block.start, block.stop) % stride == 0
    chosen[np.argsort(-surprise)[: len(chosen) // (4 * stride)]] = True
    # A residual under the floor of the noise is rounding error.
    pulled[(squares <= 0.1 * noise * freedom) | (freedom <= 0.1)] = 0.0
    chosen = np.flatnonzero(chosen & (counts > 0))
    far = np.sum(used & (standard_squares(columns) > FAR / model.order), axis=1)
    pulled = pulled[chosen].reshape(-1, len(model.left))
    each = chosen.repeat(members)
    right = columns.mean("right")
    sample = Sample(
        pulled / np.maximum(row_norms(pulled), 1e-300)[:, None],
        surprise[each],
        np.sqrt(noise / energy)[each],
        noise[each],
        freedom[each] / members,
        right[chosen].reshape(len(each), model.rank),
        scale[each],
        columns.membership.T[each],
        far[each] / members,
    )
    return *scored, *sample
