"""Theorem 7 of Chen and Banerjee: how large lam must be for the truth to be feasible."""

import numpy as np

from mixnorm.core.arrays import Array, positive, whole
from mixnorm.measurements import Measurements
from mixnorm.norms.spectral import SpectralNorm

__all__ = ["noise_correlation", "noise_lam"]


def noise_correlation(data: Measurements, norm: SpectralNorm, noise: Array) -> float:
    """R*(A*(noise)): the least lam at which the truth is feasible."""
    pulled = data.adjoint(noise)
    return norm.dual(pulled.toarray() if hasattr(pulled, "toarray") else pulled)


def noise_lam(
    data: Measurements, norm: SpectralNorm, noise: float, draws: int = 19, seed: int = 0
) -> float:
    """A lam that covers N(0, noise^2) errors with probability draws / (draws + 1).

    Theorem 7 gives c noise sqrt(n) w(ball), for an unknown c and sub-Gaussian designs. The largest
    of `draws` simulated values of R*(A*(noise)) has that order, needs no constant and suits any
    design: the real errors are as likely as each simulated draw to give the largest value.
    """
    noise = positive("noise", noise, or_zero=True)
    # A stream of its own, so that the draws cannot repeat noise simulated from the same seed.
    rng = np.random.default_rng([whole("seed", seed, 0), 7])
    simulated = (rng.standard_normal(data.count) for _ in range(whole("draws", draws)))
    return noise * max(noise_correlation(data, norm, errors) for errors in simulated)
