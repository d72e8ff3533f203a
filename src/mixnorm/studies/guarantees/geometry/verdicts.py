"""Whether theta and Gamma respect their rates.

Only the searched, lower end can refute a bound, so its slopes are judged in every parameter. Only
the certified, upper end can confirm one, so it gives the constant, and must also decay with L.
"""

import pandas as pd

from mixnorm.studies.guarantees.criteria import RateCheck, Trend, trends
from mixnorm.studies.ledger import Claim, Paper, Verdict
from mixnorm.studies.slopes import fit_slope


def select(geometry: pd.DataFrame, model: str, quantity: str) -> pd.DataFrame:
    return geometry[(geometry["model"] == model) & (geometry["quantity"] == quantity)]


def check_quantity(rows: pd.DataFrame) -> tuple[bool, RateCheck]:
    check = RateCheck.of(trends(rows, "lower"), rows, "upper")
    decays = Trend.of(rows[rows["sweep"] == "per_column"], "upper").bounded
    ordered = bool((rows["lower"] <= rows["upper"] * (1 + 1e-9)).all())
    return check.holds and decays and ordered, check


def judge_sketch_theta(geometry: pd.DataFrame) -> Claim:
    rows = select(geometry, "sketch", "theta")
    holds, check = check_quantity(rows)
    gaps = 1 - rows["lower"] / rows["upper"]
    measured = f"θ/d₂: {check.measured}; bracket {gaps.min():.0%} to {gaps.max():.0%} wide"
    return Claim(Paper.LEE, "Lemma 6.1", Verdict.of(holds), measured, check.predicted, "theta")


def judge_entries_theta(geometry: pd.DataFrame) -> Claim:
    holds, check = check_quantity(select(geometry, "entries", "theta"))
    return Claim(
        Paper.LEE,
        "Lemma 6.5, (40), (42)",
        Verdict.of(holds, corrected=True),
        f"θ/(d₁d₂): {check.measured}",
        f"{check.predicted}; (42) as printed has slope -1 in d",
        "theta",
    )


def judge_dense_geometry(geometry: pd.DataFrame) -> Claim:
    theta_holds, theta = check_quantity(select(geometry, "dense", "theta"))
    gamma_holds, gamma = check_quantity(select(geometry, "dense", "gamma"))
    return Claim(
        Paper.LEE,
        "Appendix F, (54), (58)",
        Verdict.of(theta_holds and gamma_holds),
        f"θ: {theta.measured}. Γ: {gamma.measured}",
        f"θ: {theta.predicted}. Γ: {gamma.predicted}",
        "theta",
    )


def judge_embedding(embedding: pd.DataFrame) -> Claim:
    slope = fit_slope(embedding["fraction"], embedding["spread"])
    return Claim(
        Paper.LEE,
        "Lemma 5.3",
        Verdict.NOT_CHECKABLE,
        "it asserts that a subspace exists, with an unknown constant; as an illustration, a "
        f"Gaussian embedding's distortion has slope {slope} in k/N",
        "slope 0.5 for p = 2",
    )
