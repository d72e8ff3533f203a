"""theta and Gamma of random designs on square matrices, one parameter varied at a time."""

from collections.abc import Iterator

import numpy as np

from mixnorm.studies.guarantees.designs import measure, sweep_points
from mixnorm.studies.seeds import Seeds
from mixnorm.studies.tables import Row
from mixnorm.theory.complexity import gamma
from mixnorm.theory.isometry import theta
from mixnorm.theory.models import MODELS
from mixnorm.theory.upper_bounds import gamma_rate, theta_rate


def run_trials(
    *, seeds: Seeds, model: str, base: Row, sweeps: dict[str, list[int]], trials: int, draws: int
) -> Iterator[Row]:
    """Two rows per design: theta / gain^2 and Gamma / gain, each between `lower` and `upper`."""
    chosen = MODELS[model]
    for sweep, point in sweep_points(base, sweeps):
        side, rank = point["side"], point["rank"]
        gain = chosen.gain((side, side))
        for trial in range(trials):
            keys = (sweep, point[sweep], trial)
            data = measure(chosen, np.ones((side, side)), point["per_column"], 0, seeds.rng(*keys))
            bracket = theta(data, rank, seed=seeds.integer("theta", *keys))
            mean = gamma(data, rank, draws=draws, seed=seeds.integer("gamma", *keys))
            for quantity, lower, upper, rate, unit in (
                ("theta", bracket.lower, bracket.upper, theta_rate, gain**2),
                ("gamma", mean.mean * (1 - mean.gap), mean.mean, gamma_rate, gain),
            ):
                yield {
                    "model": model,
                    "quantity": quantity,
                    "sweep": sweep,
                    "x": point[sweep],
                    "trial": trial,
                    "fitted": True,
                    "lower": lower / unit,
                    "upper": upper / unit,
                    "rate": rate(chosen, side, side, data.count, rank) / unit,
                    "power": rate(chosen, side, side, data.count, rank, logs=False) / unit,
                }
