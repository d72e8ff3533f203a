"""The norms, truths and measurements that the trials share."""

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.measurements import DenseMeasurements
from mixnorm.norms.spectral import OWL, Frobenius, KSupport, KyFan, Nuclear, Schatten, SpectralNorm
from mixnorm.studies.instances import with_spectrum
from mixnorm.theory.designs import DESIGNS, random_design


def named_norms(side: int, k: int) -> dict[str, SpectralNorm]:
    """One norm of each family, for matrices with `side` singular values."""
    return {
        "nuclear": Nuclear(),
        "k-support": KSupport(k),
        "OWL": OWL(np.linspace(1, 0.5, side)),
        "Schatten 1.5": Schatten(1.5),
        "Ky Fan": KyFan(k),
        "Frobenius": Frobenius(),
    }


def unit_truth(shape: list[int], spectrum: Array, rng: np.random.Generator) -> Array:
    """A matrix of Frobenius norm 1, so that errors are relative and noise is 1 / sqrt(SNR)."""
    return with_spectrum((shape[0], shape[1]), spectrum / np.linalg.norm(spectrum), rng)


def laws(trial: int) -> dict[str, str]:
    """The laws of the design and of the noise. Three trials meet each, and nine every pair."""
    names = list(DESIGNS)
    turn, design = divmod(trial, len(names))
    return {"design": names[design], "noise_law": names[(design + turn) % len(names)]}


def observe(
    truth: Array,
    count: int,
    noise: float,
    rng: np.random.Generator,
    design: str = "gaussian",
    noise_law: str = "gaussian",
) -> tuple[DenseMeasurements, Array]:
    """Measurements of `truth`, and their errors. Both laws are keys of DESIGNS."""
    A = random_design(design, count, (truth.shape[0], truth.shape[1]), rng)
    errors = noise * DESIGNS[noise_law](rng, (count,))
    return DenseMeasurements(A, np.tensordot(A, truth) + errors), errors
