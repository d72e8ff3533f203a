"""Unitarily invariant norms: a symmetric gauge of the singular values."""

from mixnorm.norms.spectral.base import SpectralNorm
from mixnorm.norms.spectral.ordered import OWL, KyFan
from mixnorm.norms.spectral.schatten import Frobenius, Nuclear, Schatten
from mixnorm.norms.spectral.support import KSupport

__all__ = ["OWL", "Frobenius", "KSupport", "KyFan", "Nuclear", "Schatten", "SpectralNorm"]
