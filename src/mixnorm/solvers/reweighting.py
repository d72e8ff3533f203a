"""Better weights for the certificate of a point that is converging slowly.

An eigenvalue above 1 inflates the whole support, though its vector often lives on a few rows of
tiny weight. If N is the part of the spectrum above 1, then adding sqrt(N_ii) sum_l sqrt(N_ll) to
weight i covers it, by Cauchy and Schwarz, and costs little when those rows weigh little.
"""

import numpy as np

from mixnorm.core.arrays import Array, squared_moduli
from mixnorm.solvers.spectrum import Residual, Spectrum, top_spectrum

_ROUNDS = 12
_SHARE = 0.15  # of the amount that is sure to cover N, which is far too much for many vectors
_SLACK = 1e-6


def reweighted_ceiling(
    weighted: Residual, weights: tuple[Array, Array], spectrum: Spectrum
) -> float:
    """A ceiling on the top eigenvalue under other weights, rescaled to the sums of these."""
    by_rows = [len(weight) > 1 for weight in weights]
    stretches, best = [np.ones(len(weight)) for weight in weights], np.inf
    operator = weighted
    for _ in range(_ROUNDS):
        above = spectrum.values > 1
        if not (above.any() and any(by_rows)):
            break
        values, left = spectrum.values[above], spectrum.vectors[:, above]
        excess = values ** (1 / sum(by_rows)) - 1
        for side, vectors in enumerate((left, operator.H @ left / np.sqrt(values))):
            if by_rows[side]:
                roots = np.sqrt(
                    weights[side] * stretches[side] * (squared_moduli(vectors) @ excess)
                )
                stretches[side] += _SHARE * roots * roots.sum() / weights[side]
        operator = weighted.scaled(*(stretch**-0.5 for stretch in stretches))
        spectrum = top_spectrum(operator, spectrum.vectors, len(spectrum.values), _SLACK)
        growth = np.prod([w @ s / w.sum() for w, s in zip(weights, stretches, strict=True)])
        best = min(best, float(growth * spectrum.ceiling))
        if growth >= best:
            break
    return best
