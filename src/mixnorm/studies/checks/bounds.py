"""Upper bounds with an unknown constant: the ratio to the rate must be modest, and must not grow.

The table has one row per trial, with these columns.

sweep, x      what is varied, and its value, which grows towards the limit that the bound is about.
              Rows with no x count only towards the constant.
lower, upper  the ends of a bracket of the measured quantity. Only the lower end can refute a bound.
rate, power   the bound as printed, and the same without its logarithms.

At feasible sizes a power of a logarithm passes for a power of the size. So only `power` can
confirm a bound and only `rate` can refute it, and what lies between them is inconclusive.
"""

import pandas as pd

from mixnorm.studies.ledger import Outcome, Verdict
from mixnorm.studies.slopes import Slope, fit_slope

SLOPE_ALLOWANCE = 0.15  # for finite sizes; the smallest exponent in any claim is 0.5
LARGEST_CONSTANT = 10.0  # what may pass for an absolute constant


def excess_slopes(rows: pd.DataFrame, rate: str) -> dict[str, Slope]:
    """For each sweep, the slope of the measured quantity over the column `rate`."""
    swept = rows.dropna(subset="x").groupby("sweep", sort=False)
    return {str(name): fit_slope(own["x"], own["lower"] / own[rate]) for name, own in swept}


def check_bound(rows: pd.DataFrame) -> Outcome:
    if rows[["lower", "upper", "rate", "power"]].isna().any(axis=None):
        return Outcome(Verdict.INCONCLUSIVE, "some trials have no result")
    sweep, slope = max(excess_slopes(rows, "rate").items(), key=lambda item: item[1].low)
    if slope.low > SLOPE_ALLOWANCE:
        return Outcome(
            Verdict.FAILS, f"it outgrows the rate with slope {slope.value:.2f} in {sweep}"
        )
    if (forced := (rows["lower"] / rows["rate"]).max()) > LARGEST_CONSTANT:
        return Outcome(Verdict.FAILS, f"it reaches {forced:.3g} times the rate")
    if (rows["lower"] > rows["upper"] * (1 + 1e-9)).any():
        return Outcome(Verdict.INCONCLUSIVE, "the ends of a bracket cross")
    sweep, slope = max(excess_slopes(rows, "power").items(), key=lambda item: item[1].high)
    if slope.high > SLOPE_ALLOWANCE:
        evidence = f"the slope in {sweep} is {slope}, which is not surely below {SLOPE_ALLOWANCE}"
        return Outcome(Verdict.INCONCLUSIVE, evidence)
    constant = (rows["upper"] / rows["power"]).max()
    verdict = Verdict.HOLDS if constant <= LARGEST_CONSTANT else Verdict.INCONCLUSIVE
    return Outcome(verdict, f"at most {constant:.3g} times the rate, and never outgrowing it")


def with_rate_divided(rows: pd.DataFrame, divisor: pd.Series | float) -> pd.DataFrame:
    """The same trials against a smaller formula, for a control."""
    return rows.assign(rate=rows["rate"] / divisor, power=rows["power"] / divisor)
