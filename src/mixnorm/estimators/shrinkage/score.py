"""What held-out measurements say of a fit."""

from typing import NamedTuple

import numpy as np

from mixnorm.core.arrays import Array, squared_norm

# In standard errors. Folds share their training data, which widens the null by about a quarter.
CONVINCING, MERITED, DOUBTLESS = 3.0, 2.0, 5.0
ROUNDING = 1e-11  # a share of ||y||^2 that is no error at all
ENOUGH_HELD_OUT = 100
FOLDS_FOR_ERROR_BARS = 5


class Score(NamedTuple):
    """Sums over held-out measurements, so that the scores of blocks and of folds add up."""

    size: float
    zero: float  # squared error of the zero matrix
    baseline: float  # of the fit's mean column
    error: float  # of the fit
    balanced_baseline: float  # the same two, weighted so that large columns do not drown the rest
    balanced: float
    agreement: float  # balanced products of measurement and prediction, both less the baseline
    agreement_squares: float
    reach: float  # size times the fit's degrees of freedom per cell of M
    overlap: float  # products of the error and the back-projected training residual
    overlap_squares: float
    overlap_if_remainder: float  # their expectation if the residual is all M, and no noise

    @classmethod
    def of(
        cls,
        y: Array,
        baseline: Array,
        error: Array,
        *,
        balance: Array,
        reach: float,
        echo: Array,
        noise: Array | float,
        expected_echo: float,
    ) -> "Score":
        """From each held-out value, and what the baseline and the fit leave of it.

        `echo` is a' A' r / ||a||^2, for the training residual r over the root of its variance
        `noise`, and `expected_echo` the sum of its variances under independent projections.
        """
        agreement = balance * baseline * (baseline - error)
        overlap = echo * error / np.sqrt(noise)
        return cls(
            size=len(y),
            zero=squared_norm(y),
            baseline=squared_norm(baseline),
            error=squared_norm(error),
            balanced_baseline=balance @ baseline**2,
            balanced=balance @ error**2,
            agreement=agreement.sum(),
            agreement_squares=agreement @ agreement,
            reach=len(y) * reach,
            overlap=overlap.sum(),
            overlap_squares=overlap @ overlap,
            # Orthogonal projections have no echo, and so cannot tell remainder from noise.
            overlap_if_remainder=min(expected_echo, 1.5 * squared_norm(echo)),
        )

    def plus(self, other: "Score") -> "Score":
        return Score(*np.add(self, other))

    def root_mean(self, squares: float, unit: float) -> float:
        return float(unit * np.sqrt(squares / self.size)) if self.size else np.nan

    @property
    def certainty(self) -> float:
        """By how many standard errors the predictions correlate with what was held out."""
        return self.agreement / np.sqrt(self.agreement_squares) if self.agreement_squares else 0.0

    @property
    def shows_structure(self) -> bool:
        """The fit beats the baseline by more than chance, and by more than any factors would."""
        if self.baseline <= ROUNDING * self.zero:
            return False
        # Few measurements cannot reach many standard errors, however well they are predicted.
        if self.size >= 4 and self.balanced < 0.01 * self.balanced_baseline:
            return True
        better = self.error < self.baseline or self.balanced < self.balanced_baseline
        return bool(better and self.certainty >= CONVINCING and self.merit >= MERITED)

    @property
    def merit(self) -> float:
        """`certainty`, less what the factors would catch of a matrix of independent entries."""
        if not self.agreement_squares:
            return 0.0
        signal = max(self.balanced_baseline - (1 - self.remainder) * self.balanced, 0.0)
        caught = self.reach / self.size
        caught += min(caught / 2, 0.05)  # even such a matrix has stronger and weaker directions
        return self.certainty - caught * signal / np.sqrt(self.agreement_squares)

    def wants_fold(self, done: int, factors: int) -> bool:
        """Whether `done` folds leave the verdict on a fit with `factors`, or its bars, in doubt."""
        if self.size < ENOUGH_HELD_OUT or (factors and self.merit < DOUBTLESS):
            return True
        return bool(factors) and self._remainder_stderr > 0.1 and done < FOLDS_FOR_ERROR_BARS

    @property
    def remainder(self) -> float:
        """The share of the residual that is part of M, not noise.

        It is the posterior mean, under a prior that is 0 or uniform with odds 1 to 3.
        """
        if np.isinf(self._remainder_stderr):
            return 0.5
        shares = np.linspace(0, 1, 1001)
        misfit = ((self.overlap / self.overlap_if_remainder - shares) / self._remainder_stderr) ** 2
        weights = np.exp((misfit.min() - misfit) / 2)
        weights[0] *= len(shares) / 3
        return float(weights @ shares / weights.sum())

    @property
    def _remainder_stderr(self) -> float:
        if not self.overlap_if_remainder * self.overlap_squares:
            return np.inf
        return np.sqrt(self.overlap_squares) / self.overlap_if_remainder
