"""Verdicts on Proposition 1.1, Theorem 1.3 and the lemmas of section 7."""

import numpy as np
import pandas as pd
from scipy.stats import binom, norm

from mixnorm.studies.guarantees.criteria import STANDARD_ERRORS
from mixnorm.studies.ledger import Claim, Paper, Verdict

CHANCE = norm.sf(STANDARD_ERRORS)
ROUNDING = 1e-9


def risks(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The mean of every column over trials, and `most`, the largest plausible mean error."""
    groups = trials.groupby(keys)
    means = groups.mean()
    return means.assign(most=means["error"] + STANDARD_ERRORS * groups["error"].sem())


def fano_holds(points: pd.DataFrame) -> bool:
    """Whether the finite-size bound is below every risk that is measured or known."""
    known = points.filter(["most", "least_squares_risk", "zero_risk"])
    return bool((points["fano"] <= known.min(axis=1)).all())


def proposition_holds(sandwich: pd.DataFrame) -> bool:
    violations = (sandwich["error"] > sandwich["proposition"]).sum()
    rare = binom.sf(violations - 1, len(sandwich), sandwich["zeta"].max()) >= CHANCE
    steps = sandwich[["optimality_step", "isometry_step"]].to_numpy()
    return bool(rare and ((steps >= 0) & (steps <= 1 + ROUNDING)).all())


def refutations(counterexample: pd.DataFrame) -> pd.DataFrame:
    """The widths at which the theorem applies and claims more than least squares' risk."""
    points = risks(counterexample, ["d2"])
    achieved = points[["most", "least_squares_risk"]].max(axis=1)
    return points[(points["applies"] == 1) & (points["printed"] > achieved)]


def judge_proposition(sandwich: pd.DataFrame) -> Claim:
    used = sandwich["error"] / sandwich["proposition"]
    vacuous = (sandwich["proposition"] > 4 * sandwich["zero_risk"]).mean()
    measured = (
        f"{(used > 1).sum()} of {len(used)} sketches exceed it, and the error is at most "
        f"{used.max():.1%} of it; it is above the trivial bound in {vacuous:.0%} of them; its two "
        f"steps reach {sandwich['optimality_step'].max():.2f} and "
        f"{sandwich['isometry_step'].max():.2f} of their limits"
    )
    predicted = f"exceeded with frequency at most {sandwich['zeta'].max():g}; both steps at most 1"
    verdict = Verdict.of(proposition_holds(sandwich))
    return Claim(Paper.LEE, "Proposition 1.1", verdict, measured, predicted, "sandwich")


def judge_minimax(counterexample: pd.DataFrame, sandwich: pd.DataFrame) -> Claim:
    widths, points = risks(counterexample, ["d2"]), risks(sandwich, ["per_column", "noise"])
    replaced = fano_holds(widths) and fano_holds(points)
    verdict = (
        Verdict.of(refutations(counterexample).empty) if replaced else Verdict.FAILS_AS_CORRECTED
    )
    shown = (widths["printed"] / widths["error"]).idxmax()
    worst, slack = widths.loc[shown], points["error"] / points["fano"]
    measured = (
        f"least squares has risk {worst['least_squares_risk']:.3f} "
        f"(simulated {worst['error']:.1f}) at {worst['d1']:.0f} x {shown:,}; the replacement bound "
        f"{'holds' if replaced else 'fails'}, and the convex estimator's risk is "
        f"{slack.min():.0f} to {slack.max():.0f} times it"
    )
    predicted = f"every estimator has risk at least {worst['printed']:.0f} there"
    name = "Theorem 1.3, (19), (20)"
    return Claim(Paper.LEE, name, verdict, measured, predicted, "counterexample")


def judge_reduction(testing: pd.DataFrame) -> Claim:
    least, midpoint = testing["least_misled_error"].min(), testing["midpoint_error"]
    holds = least >= 1 - ROUNDING and np.allclose(midpoint, 1)
    measured = (
        f"in {testing['misled'].sum():,} trials with the wrong nearest member, the squared error "
        f"is at least {least:.2f} δ²/4; at a closest pair's midpoint it is "
        f"{midpoint.min():.2f} δ²/4"
    )
    predicted = "at least δ²/4, with equality at the midpoint"
    return Claim(Paper.LEE, "Lemma 7.2", Verdict.of(holds), measured, predicted)


def beaten(testing: pd.DataFrame, bound: str) -> pd.Series:
    """Where maximum likelihood errs too rarely for the column `bound` to be a lower bound."""
    mistakes = (testing["test_error"] * testing["trials"]).round()
    return pd.Series(binom.cdf(mistakes, testing["trials"], testing[bound]) < CHANCE)


def judge_fano(testing: pd.DataFrame) -> Claim:
    positive = testing[testing["fano"] > 0]
    if positive.empty:
        raise ValueError("Fano's bound is 0 at every noise level of `testing`; add larger ones.")
    measured = (
        f"maximum likelihood errs at least {(positive['test_error'] / positive['fano']).min():.2f} "
        f"times as often as the bound, in {len(positive)} settings where the bound is positive"
    )
    verdict = Verdict.of(not beaten(testing, "fano").any(), corrected=True)
    return Claim(Paper.LEE, "Lemma 7.3", verdict, measured, "at least 1", "fano")


def judge_divergence(testing: pd.DataFrame) -> Claim:
    misses = pd.concat(
        (testing["log_ratio"] - testing[formula]).abs() / testing[stderr]
        for formula, stderr in (
            ("mean_divergence", "log_ratio_stderr"),
            ("given_design", "given_design_stderr"),
        )
    )
    sharpest = testing.iloc[testing["mean_divergence"].argmax()]
    ratio = sharpest["log_ratio"] / sharpest["mean_divergence"]
    measured = (
        f"the mean log-likelihood ratio is within {misses.max():.1f} standard errors of the "
        f"corrected formulas; at n = {sharpest['n']:.0f} it is {ratio * sharpest['n']:.0f} times "
        "the printed mean"
    )
    verdict = Verdict.of(bool((misses <= STANDARD_ERRORS).all()), corrected=True)
    predicted = "n times the squared distance over twice the noise variance; printed without the n"
    return Claim(Paper.LEE, "Lemma 7.4", verdict, measured, predicted, "fano")
