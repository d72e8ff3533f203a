"""A statement with known constants holds if every one of its comparisons does."""

from dataclasses import replace

import pandas as pd

from mixnorm.studies.guarantees.identities.comparisons import satisfied
from mixnorm.studies.ledger import Claim, Paper, Verdict

STORED_DIGITS = 1e-12  # the precision of the tables


def judge_exact(
    comparisons: pd.DataFrame, claim: str, predicted: str, *, corrected: bool = False
) -> Claim:
    own = comparisons[comparisons["claim"] == claim]
    own = own.assign(ratio=own["left"] / own["right"])
    checks, printed = own[own["relation"] != "printed"], own[own["relation"] == "printed"]
    if checks.empty:
        raise ValueError(f"No comparison was made for {claim}.")
    passed = satisfied(checks)
    parts = [f"{passed.sum()} of {len(checks)} comparisons pass"]
    for statement, rows in checks.groupby("statement", sort=False):
        if (rows["relation"] == "<=").any():
            parts.append(f"{statement}: ratio up to {rows['ratio'].max():.3f}")
    equal = checks[checks["relation"] == "=="]
    if not equal.empty:
        parts.append(f"equalities to {max((equal['ratio'] - 1).abs().max(), STORED_DIGITS):.0e}")
    for statement, ratios in printed.groupby("statement", sort=False)["ratio"]:
        ends = dict.fromkeys(f"{end:.3g}" for end in (ratios.min(), ratios.max()))
        parts.append(f"as printed, {statement} is {' to '.join(ends)} instead of 1")
    verdict = Verdict.of(bool(passed.all()), corrected=corrected)
    return Claim(Paper.LEE, claim, verdict, "; ".join(parts), predicted, "identities")


def judge_proof_step(comparisons: pd.DataFrame, claim: str, reason: str, predicted: str) -> Claim:
    """A claim that cannot be checked, unless an exact step in it fails."""
    step = judge_exact(comparisons, claim, predicted)
    verdict = Verdict.NOT_CHECKABLE if step.verdict == Verdict.HOLDS else step.verdict
    return replace(step, verdict=verdict, measured=f"{reason}: {step.measured}")
