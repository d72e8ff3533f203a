"""Whether theta and Gamma respect their rates."""

import pandas as pd

from mixnorm.studies.checks.bounds import check_bound, with_rate_divided
from mixnorm.studies.ledger import Claim, Outcome, Paper, Verdict, judge
from mixnorm.studies.slopes import fit_slope

_DISTORTION = "distort squared lengths in the constraint set by at most a constant times √(rD/n)"
_NOISE = "noise's largest correlation with the constraint set is at most a constant times √(rDn)"
CLAIMS = {
    ("sketch", "theta"): ("Lemma 6.1", f"Column sketches {_DISTORTION}, up to logarithms."),
    ("sketch", "gamma"): ("Lemma 6.3", f"For column sketches, the {_NOISE}, up to logarithms."),
    ("entries", "theta"): ("Lemma 6.5", f"Random entries {_DISTORTION}, up to logarithms."),
    ("dense", "theta"): ("(54)", f"Dense measurements {_DISTORTION}, up to logarithms."),
    ("dense", "gamma"): ("(58)", f"For dense measurements, the {_NOISE}, up to logarithms."),
}


def select(geometry: pd.DataFrame, model: str, quantity: str) -> pd.DataFrame:
    return geometry[(geometry["model"] == model) & (geometry["quantity"] == quantity)]


def judge_quantity(geometry: pd.DataFrame, model: str, quantity: str) -> Claim:
    rows = select(geometry, model, quantity)
    return judge(
        Paper.LEE,
        *CLAIMS[model, quantity],
        printed=check_bound(rows),
        controls=_controls(rows),
        figure=quantity,
    )


def judge_restated_distortion(geometry: pd.DataFrame) -> Claim:
    """(42) has d1 d2 under the root, and so is smaller than Lemma 6.5 by the side of a square."""
    rows = select(geometry, "entries", "theta")
    return judge(
        Paper.LEE,
        "(42)",
        "Lemma 6.5 again, with its factor d₁d₂ under the square root.",
        printed=check_bound(with_rate_divided(rows, rows["side"])),
        controls=_controls(rows),
        correction="With d₁d₂ outside the root,",
        corrected=check_bound(rows),
        figure="theta",
    )


def judge_embedding(embedding: pd.DataFrame) -> Claim:
    slope = fit_slope(embedding["fraction"], embedding["spread"])
    evidence = (
        "it says only that a subspace exists; a Gaussian one comes nearer to Euclidean as its "
        f"share of the dimensions falls, with slope {slope.value:.2f}"
    )
    return judge(
        Paper.LEE,
        "Lemma 5.3",
        "Under the sum of absolute values, some subspace of proportional dimension is nearly "
        "Euclidean (cited).",
        printed=Outcome(Verdict.NOT_CHECKABLE, evidence),
        controls={},
    )


def _controls(rows: pd.DataFrame) -> dict[str, Outcome]:
    faster = with_rate_divided(rows, (rows["n"] / rows["side"]) ** 0.5)
    return {"a rate smaller by √L": check_bound(faster)}
