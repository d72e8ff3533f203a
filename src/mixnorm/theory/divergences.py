"""How hard it is to tell the members of a packing apart: Lemmas 7.3 and 7.4."""

from math import log

import numpy as np
from scipy.spatial.distance import pdist

from mixnorm.core.arrays import Array, real_array
from mixnorm.measurements import Measurements
from mixnorm.theory.arguments import check_counts, check_nonnegative, check_positive

__all__ = ["fano_error_probability", "kl_divergences", "mean_kl_divergences"]


def kl_divergences(members: Array, data: Measurements, noise: float) -> Array:
    """KL = ||A(M - M')||^2 / (2 noise^2) for each pair of `members`, given the design of `data`.

    `members` is count x d1 x d2, and `noise` is in the units of `data`, whose values are not
    used. Pairs come in the order of `scipy.spatial.distance.pdist`.
    """
    check_positive(noise=noise)
    members = real_array("members", members, 3)
    if members.shape[1:] != data.shape:
        raise ValueError(f"the members are {members.shape[1:]}, but data measures {data.shape}.")
    return pdist([data.forward(member) / noise for member in members], "sqeuclidean") / 2


def mean_kl_divergences(members: Array, n: int, sigma: float) -> Array:
    """Lemma 7.4 corrected: the mean of `kl_divergences` over designs, n ||M - M'||_F^2 / 2 sigma^2.

    `sigma` is in the paper's units. The paper omits the factor n.
    """
    check_counts(n=n)
    check_positive(sigma=sigma)
    members = real_array("members", members, 3)
    return n * pdist(np.reshape(members / sigma, (len(members), -1)), "sqeuclidean") / 2


def fano_error_probability(mean_divergence: float, count: int) -> float:
    """Lemma 7.3: a test for one of `count` equally likely members errs at least this often.

    It is 1 - (mean_divergence + ln 2) / ln(count), or 0, with the mean over unordered pairs.
    """
    check_counts(count=count)
    check_nonnegative(mean_divergence=mean_divergence)
    return max(0.0, 1 - (mean_divergence + log(2)) / log(count)) if count > 1 else 0.0
