"""The rules that turn results into verdicts. They are the same for every claim and every size.

A sweep varies one parameter, `x`. Its rows hold the paper's `rate` there, and `power`, the same
without logarithms. Rows outside the regime that the rate describes have `fitted` false.
"""

from dataclasses import dataclass

import pandas as pd

from mixnorm.studies.slopes import Slope, fit_slope

SLOPE_ALLOWANCE = 0.15  # for finite sizes; the smallest exponent in any claim is 0.5
LARGEST_CONSTANT = 10.0  # what may pass for an absolute constant
STANDARD_ERRORS = 4.0  # by which a Monte Carlo mean must miss before it counts against a claim
EXACT_TOLERANCE = 1e-4  # relative, for statements with known constants; covers the solvers

SYMBOLS = {"per_column": "L", "rank": "r", "side": "d", "snr": "SNR", "spikiness": "μ"}


@dataclass(frozen=True)
class Trend:
    """One sweep's slope, beside the slope of the rate without its logarithms."""

    sweep: str
    measured: Slope
    predicted: float
    bounded: bool  # measured / rate is not seen to grow as the parameter goes towards its limit

    @classmethod
    def of(cls, rows: pd.DataFrame, column: str) -> "Trend":
        rows = rows[rows["fitted"]]
        sweep, x = rows["sweep"].iloc[0], rows["x"]
        # The logarithms are those of the size. In other sweeps they only move the point at which a
        # max(., .) changes branch, far beyond any feasible n.
        allowed = rows["rate" if sweep == "side" else "power"]
        excess = fit_slope(1 / x if sweep == "snr" else x, rows[column] / allowed)
        predicted = round(fit_slope(x, rows["power"]).value, 2) + 0.0  # never prints as -0
        return cls(sweep, fit_slope(x, rows[column]), predicted, excess.low <= SLOPE_ALLOWANCE)


def trends(table: pd.DataFrame, column: str) -> list[Trend]:
    return [Trend.of(rows, column) for _, rows in table.groupby("sweep", sort=False)]


@dataclass(frozen=True)
class RateCheck:
    """A bound with an unknown constant holds if no sweep outgrows it and the constant is modest."""

    trends: list[Trend]
    constant: float
    constant_without_logs: float

    @classmethod
    def of(cls, found: list[Trend], table: pd.DataFrame, column: str) -> "RateCheck":
        """The constants are the least that cover `column` in every trial of `table`."""
        return cls(found, *((table[column] / table[rate]).max() for rate in ("rate", "power")))

    @property
    def holds(self) -> bool:
        return all(trend.bounded for trend in self.trends) and self.constant <= LARGEST_CONSTANT

    @property
    def measured(self) -> str:
        slopes = ", ".join(f"{SYMBOLS[trend.sweep]} {trend.measured}" for trend in self.trends)
        return (
            f"slopes {slopes}; constant {self.constant:.2g} "
            f"({self.constant_without_logs:.2g} without logarithms)"
        )

    @property
    def predicted(self) -> str:
        slopes = ", ".join(f"{SYMBOLS[trend.sweep]} {trend.predicted:g}" for trend in self.trends)
        return f"slopes {slopes}"
