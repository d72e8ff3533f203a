"""Lower bounds on the minimax risk of column sketching.

The risk is the least, over estimators, of the largest E ||estimate - M0||_F^2 over
K = {M: column norms <= alpha, mixed norm <= sqrt(r) alpha}. It is not divided by d1 d2, and
`sigma` is in the paper's units: sqrt(d2) times the noise level of `mixnorm.sketch`.
"""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np

from mixnorm.theory.arguments import check_counts, check_positive

__all__ = ["FanoBound", "PrintedBound", "fano_bound", "printed_lower_bound"]


@dataclass(frozen=True)
class FanoBound:
    """A bound on the risk, and the sign matrices that are hard to tell apart.

    They are those of Lemma 7.1: `block` independent rows of +-gamma alpha / sqrt(d1), repeated.
    """

    risk: float
    block: int
    gamma: float


@dataclass(frozen=True)
class PrintedBound:
    """What Theorem 1.3 claims. Neither value is a valid bound in general; see `fano_bound`."""

    applies: bool  # its hypothesis, 48 / max(d1, d2) <= r <= sigma^2 d1 / (128 L alpha^2)
    risk: float  # (19) times d1 d2
    oversampled_risk: float | None  # (20) times d1 d2; claimed only for n > r (d1 + d2)


def fano_bound(
    d1: int, d2: int, per_column: int, rank: float, alpha: float, sigma: float
) -> FanoBound:
    """A lower bound on the risk that holds at every size, with no hidden constant.

    Let m and d be the shorter and longer side. For each B <= m there are e^H sign matrices in K,
    H = B d / 8, with squared column norms q alpha^2, q <= min(1, r / B), at squared distances of
    at least c q alpha^2 d2, c = B floor(m / B) / m (Gilbert-Varshamov). The data hold at most
    k q H nats about which was drawn, k = n alpha^2 d2 / (2 sigma^2 H). So by Fano's inequality

        risk >= c q alpha^2 d2 (1 - ln(2) / H - k q) / 4,

    which is maximised here over q and B. It is 0 for matrices of five entries or fewer.
    """
    check_counts(d1=d1, d2=d2, per_column=per_column)
    check_positive(rank=rank, alpha=alpha, sigma=sigma)
    short, long = sorted((d1, d2))
    block = np.arange(1, short + 1)
    entropy = block * (long / 8)
    confusion = np.maximum(1 - log(2) / entropy, 0)
    information = per_column * (d2 * alpha / sigma) ** 2 / (2 * entropy)
    energy = np.minimum(np.minimum(1, rank / block), confusion / (2 * information))
    separation = block * (short // block) / short * energy * alpha**2 * d2
    risk = separation * (confusion - information * energy) / 4
    best = int(np.argmax(risk))
    return FanoBound(float(risk[best]), int(block[best]), sqrt(energy[best]))


def printed_lower_bound(
    d1: int, d2: int, per_column: int, rank: float, alpha: float, sigma: float
) -> PrintedBound:
    """Theorem 1.3 as printed, which is false for very wide matrices.

    With x = sqrt(r (d1 + d2) / n) and s = sigma / (alpha sqrt(d2)), it claims a risk of at least
    alpha^2 d2 min(1, s x) / 16 in (19), and alpha^2 d2 x min(1, s) / 16 in (20).
    """
    check_counts(d1=d1, d2=d2, per_column=per_column)
    check_positive(rank=rank, alpha=alpha, sigma=sigma)
    ceiling = alpha**2 * d2 / 16
    sampling = sqrt(rank * (d1 + d2) / (per_column * d2))
    noise = sigma / (alpha * sqrt(d2))
    # The allowance keeps a sigma given as a square root on the boundary it was chosen for.
    largest_rank = (sigma / alpha) ** 2 * d1 / (128 * per_column) * (1 + 1e-12)
    return PrintedBound(
        applies=48 / max(d1, d2) <= rank <= largest_rank,
        risk=ceiling * min(1, noise * sampling),
        oversampled_risk=ceiling * sampling * min(1, noise) if sampling < 1 else None,
    )
