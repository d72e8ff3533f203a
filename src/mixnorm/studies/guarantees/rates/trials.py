"""The paper's estimator on square matrices, one parameter varied at a time.

The theorems bound the worst case over the constraint set. A matrix of exact rank r is an easy
member of it, so each point is also run on a hard one: a sign matrix of Lemma 7.1 whose energy is
spread over as many directions as the noise can just hide.
"""

from collections.abc import Iterator
from itertools import product
from math import sqrt

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.solvers.solve import solve
from mixnorm.studies.guarantees.designs import measure, sign_matrix, sweep_points
from mixnorm.studies.instances import low_rank, with_spikiness
from mixnorm.studies.seeds import Seeds
from mixnorm.studies.tables import Row
from mixnorm.theory.models import MODELS, Model
from mixnorm.theory.upper_bounds import completion_rate, dense_rate, sketch_rate

RATES = {"sketch": sketch_rate, "entries": completion_rate, "dense": dense_rate}
GAP = 1e-4  # the objective is mostly noise, so the default gap would blur the smallest errors


def run_trials(*, seeds: Seeds, model: str, models: dict[str, Row], trials: int) -> Iterator[Row]:
    for sweep, point in sweep_points(models[model]["base"], models[model]["sweeps"]):
        # The hard matrices have equal columns by construction.
        truths = ["exact"] if sweep == "spikiness" else ["exact", "hard"]
        for truth, trial in product(truths, range(trials)):
            rng = seeds.rng(sweep, point[sweep], truth, trial)
            yield {
                "model": model,
                "sweep": sweep,
                "x": point[sweep],
                "truth": truth,
                "trial": trial,
                "fitted": _in_regime(sweep, point[sweep]),
                **run_trial(MODELS[model], truth, rng, **point),
            }


def run_trial(
    model: Model,
    truth: str,
    rng: np.random.Generator,
    *,
    side: int,
    rank: int,
    per_column: int,
    snr: float,
    spikiness: float = 1,
) -> Row:
    """The squared error and the rate, both over gain^2, the largest ||M||_F^2 at alpha = 1."""
    noise, gain = 1 / sqrt(snr), model.gain((side, side))
    if truth == "hard":
        matrix, alpha = (
            hard_matrix(model, side, rank, noise * sqrt(2 * rank / per_column), rng),
            1.0,
        )
    else:
        even = low_rank((side, side), rank, rng)
        matrix = with_spikiness(even, spikiness) / model.part_norms(even).max()
        alpha = float(model.part_norms(matrix).max())
    data = measure(model, matrix, per_column, noise, rng)
    fit = solve(data, model.norm, rank=rank, alpha=alpha, tol=GAP)
    count = per_column if model.name == "sketch" else data.count
    rate, power = (
        RATES[model.name](side, side, count, rank, alpha, noise * gain, logs=logs) / gain**2
        for logs in (True, False)
    )
    error = np.sum((fit.matrix() - matrix) ** 2) / gain**2
    return {"error": error, "rate": rate, "power": power, "converged": fit.converged}


def hard_matrix(
    model: Model, side: int, rank: int, energy: float, rng: np.random.Generator
) -> Array:
    """A sign matrix with gamma^2 = r / B near `energy`, the gamma^2 of the lower bound's proof."""
    block = int(np.clip(round(rank / energy), rank, side))
    signs = sign_matrix((side, side), block, rng)
    return signs * (sqrt(rank / block) / model.part_norms(signs).max())


def _in_regime(sweep: str, x: float) -> bool:
    """Above an SNR of 1 the rate ignores the noise, and at mu = 1 the radius has no slack."""
    return {"snr": x <= 1, "spikiness": x > 1}.get(sweep, True)
