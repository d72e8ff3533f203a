"""Slopes of the error, and whether they respect the paper's rates."""

from collections.abc import Iterator

import pandas as pd

from mixnorm.studies.guarantees.criteria import RateCheck, Trend, trends
from mixnorm.studies.ledger import Claim, Paper, Verdict
from mixnorm.studies.tables import Row


def hardest(rows: pd.DataFrame) -> pd.DataFrame:
    """The trials whose slopes are judged: those on hard matrices, where a sweep has any.

    On an easy matrix, error / rate may grow for a while and still stay bounded.
    """
    return rows[(rows["truth"] == "hard") | (rows["sweep"] == "spikiness")]


def check_rate(rates: pd.DataFrame, model: str, sweeps: list[str] | None = None) -> RateCheck:
    rows = rates[(rates["model"] == model) & rates["sweep"].isin(sweeps or rates["sweep"])]
    return RateCheck.of(trends(hardest(rows), "error"), rows, "error")


def tabulate_slopes(rates: pd.DataFrame) -> Iterator[Row]:
    for (model, truth, sweep), rows in rates.groupby(["model", "truth", "sweep"], sort=False):
        trend = Trend.of(rows, "error")
        yield {
            "model": model,
            "truth": truth,
            "sweep": sweep,
            "slope": trend.measured.value,
            "low": trend.measured.low,
            "high": trend.measured.high,
            "predicted": trend.predicted,
        }


def judge_sketch_rate(rates: pd.DataFrame) -> Claim:
    return _claim("Theorem 1.2, (16)", rates, "sketch")


def judge_dense_rate(rates: pd.DataFrame) -> Claim:
    caveat = "; the condition n ≥ rD log⁶(d₁d₂) is out of reach at these sizes"
    return _claim("Example: dense Gaussian, (12)", rates, "dense", caveat)


def _claim(name: str, rates: pd.DataFrame, model: str, caveat: str = "") -> Claim:
    check = check_rate(rates, model)
    return Claim(
        Paper.LEE,
        name,
        Verdict.of(check.holds),
        f"squared error: {check.measured}{caveat}",
        f"an upper bound with {check.predicted}",
        f"rate_{model}",
    )
