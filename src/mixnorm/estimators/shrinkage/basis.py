"""The change of basis between the factors of U V' that variational Bayes prefers."""

import numpy as np

from mixnorm.core.arrays import Array

FAINT = 0.02  # a factor whose mean holds less than this share of its second moment is dropped


def best_basis(
    second: Array, clear: Array, mean: Array, covariance: Array
) -> tuple[Array, Array, Array]:
    """(change, inverse, variance) for U <- U @ change and v <- inverse @ v.

    `second` is E[u u'] and `clear` E[u] E[u]', averaged over the rows u of U. Afterwards `second`
    is I, the `covariance` of v is diag(variance), and faint factors are gone. The likelihood cannot
    tell such bases apart, so plain updates would only creep towards this one.
    """
    values, vectors = np.linalg.eigh(second)
    change, inverse = vectors / np.sqrt(values), (vectors * np.sqrt(values)).T

    # A fading factor is an axis of E[v v'], so dropping it there leaves the others untouched.
    vectors = np.linalg.eigh(inverse @ (covariance + np.outer(mean, mean)) @ inverse.T)[1]
    axes = change @ vectors
    vectors = vectors[:, np.sum(axes * (clear @ axes), axis=0) > FAINT]
    change, inverse = change @ vectors, vectors.T @ inverse

    variance, vectors = np.linalg.eigh(inverse @ covariance @ inverse.T)
    floor = 1e-15 * variance.max(initial=0.0)
    return change @ vectors, vectors.T @ inverse, np.maximum(variance, floor)
