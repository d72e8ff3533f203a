"""Widths, compatibility, curvature and noise, each measured beside what the paper says of it."""

import itertools
from collections.abc import Iterator

import numpy as np

from mixnorm.norms.spectral import KSupport, Nuclear
from mixnorm.studies.seeds import Seeds
from mixnorm.studies.selector.cases import named_norms, observe, unit_truth
from mixnorm.studies.tables import Row
from mixnorm.theory.designs import DESIGNS
from mixnorm.theory.regularisation import noise_correlation
from mixnorm.theory.restricted import compatibility, example_bounds, restricted_curvature
from mixnorm.theory.widths import ball_width, ball_width_bound, cone_width, cone_width_bound


def measure_geometry(
    *, seeds: Seeds, shape: list[int], ranks: list[int], conditions: list[float], draws: int
) -> Iterator[Row]:
    """Singular values fall geometrically by `condition` in all; k is the rank."""
    for rank, condition in itertools.product(ranks, conditions):
        if rank == 1 and condition != conditions[0]:
            continue
        truth = unit_truth(shape, np.geomspace(condition, 1, rank), seeds.rng(rank, condition))
        for name, norm in named_norms(min(shape), rank).items():
            seed, size = seeds.integer(rank, condition, name), (shape[0], shape[1])
            ball, cone = ball_width(norm, size, draws, seed), cone_width(norm, truth, draws, seed)
            psi, example = compatibility(norm, truth, seed=seed), example_bounds(norm, truth)
            case = {"norm": name, "d": min(shape), "p": max(shape), "rank": rank}
            case["condition"] = condition if rank > 1 else 1.0
            for quantity, measured, stderr, bound in [
                ("ball_width", ball.mean, ball.stderr, ball_width_bound(norm, size)),
                ("cone_width", cone.mean, cone.stderr, cone_width_bound(norm, truth)),
                ("compatibility", psi.lower, 0.0, psi.upper),
            ]:
                bounds = {"bound": bound, "example_bound": getattr(example, quantity, np.nan)}
                yield case | {"quantity": quantity, "measured": measured, "stderr": stderr} | bounds


def measure_curvature(
    *, seeds: Seeds, shape: list[int], rank: int, counts: list[int], trials: int
) -> Iterator[Row]:
    rng = seeds.rng()
    truth = unit_truth(shape, np.ones(rank), rng)
    width = cone_width(Nuclear(), truth, seed=seeds.integer()).mean
    for design, count, trial in itertools.product(DESIGNS, counts, range(trials)):
        data, _ = observe(truth, count, 0.0, rng, design)
        alpha = restricted_curvature(data, Nuclear(), truth, seed=seeds.integer(count, trial))
        case = {"design": design, "count": count, "trial": trial, "width": width}
        yield case | {"loss": 1 - alpha.upper / count, "largest_loss": 1 - alpha.lower / count}


def measure_noise(
    *, seeds: Seeds, shape: list[int], counts: list[int], noises: list[float], trials: int
) -> Iterator[Row]:
    """`expected` is sqrt(n) w(ball) times the noise's standard deviation."""
    norms = {"nuclear": Nuclear(), "k-support": KSupport(3)}
    size = (shape[0], shape[1])
    widths = {name: ball_width(norm, size, 1000, seeds.integer()) for name, norm in norms.items()}
    for keys in itertools.product(DESIGNS, norms, counts, noises, range(trials)):
        design, name, count, noise, trial = keys
        data, errors = observe(np.zeros(size), count, noise, seeds.rng(*keys), design)
        case = {"design": design, "norm": name, "count": count, "noise": noise, "trial": trial}
        yield case | {
            "correlation": noise_correlation(data, norms[name], errors),
            "expected": noise * count**0.5 * widths[name].mean,
        }
