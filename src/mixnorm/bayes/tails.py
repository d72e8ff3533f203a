"""A heavy-tailed law: normal, but for a share of Cauchy draws of the same scale.

It serves for gross errors among measurements, and for columns unlike all the others.
"""

import numpy as np

from mixnorm.core.arrays import Array


def outlier_probability(squares: Array, share: float, order: int = 1) -> Array:
    """That a draw with this squared standard score is of the Cauchy part; order 2 is complex."""
    spread = 1 + order * squares
    normal_over_cauchy = np.exp(-order / 2 * squares) * spread
    normal_over_cauchy *= (np.pi / 2) ** 0.5 if order == 1 else np.sqrt(spread)
    return share / (share + (1 - share) * normal_over_cauchy)


def robust_weights(squares: Array, outlying: Array, order: int = 1) -> Array:
    """The expected precision of each draw, relative to the normal part's."""
    return 1 - outlying + outlying * np.minimum((1 + order) / (1 + order * squares), 1.0)
