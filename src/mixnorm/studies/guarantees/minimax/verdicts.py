"""Verdicts on Proposition 1.1, Theorem 1.3 and the lemmas of section 7."""

import pandas as pd
from scipy.stats import binom, norm

from mixnorm.studies.checks.exact import STANDARD_ERRORS
from mixnorm.studies.ledger import Claim, Outcome, Paper, Verdict, judge, weakest

CHANCE = norm.sf(STANDARD_ERRORS)
ROUNDING = 1e-9


def risks(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The mean of every column over trials, and `most`, the largest plausible mean error."""
    groups = trials.groupby(keys)
    means = groups.mean()
    return means.assign(most=means["error"] + STANDARD_ERRORS * groups["error"].sem())


def check_floor(points: pd.DataFrame, bound: str) -> Outcome:
    """Whether the column `bound` is below every risk that is measured or known."""
    known = points.filter(["most", "least_squares_risk", "zero_risk"]).min(axis=1)
    ratio = (points[bound] / known).max(skipna=False)
    return _outcome(ratio <= 1, f"the floor reaches {ratio:.3g} times a risk that is achieved")


def check_proposition(sandwich: pd.DataFrame, prefix: str = "") -> Outcome:
    """The bound is loose, so the two steps of its proof must hold as well, in every trial."""
    used = sandwich[f"{prefix}error"] / sandwich["proposition"]
    rare = binom.sf((used > 1).sum() - 1, len(used), sandwich["zeta"].max()) >= CHANCE
    steps = sandwich[[f"{prefix}optimality_step", f"{prefix}isometry_step"]]
    broken = (~((steps >= 0) & (steps <= 1 + ROUNDING))).any(axis=1).sum()
    if rare and broken:
        return _outcome(False, f"a step of its proof breaks in {broken} of {len(used)} trials")
    return _outcome(rare, f"the error reaches {used.max():.2g} of the bound in {len(used)} trials")


def refutations(counterexample: pd.DataFrame) -> pd.DataFrame:
    """The widths at which the theorem applies and claims more than least squares' risk."""
    points = risks(counterexample, ["d2"])
    achieved = points[["most", "least_squares_risk"]].max(axis=1)
    return points[(points["applies"] == 1) & (points["printed"] > achieved)]


def beaten(testing: pd.DataFrame, bound: str) -> pd.Series:
    """Where maximum likelihood errs too rarely for the column `bound` to be a lower bound."""
    mistakes = (testing["test_error"] * testing["trials"]).round()
    return pd.Series(binom.cdf(mistakes, testing["trials"], testing[bound]) < CHANCE)


def judge_proposition(sandwich: pd.DataFrame) -> Claim:
    return judge(
        Paper.LEE,
        "Proposition 1.1",
        "The error is bounded, with known constants, by how much the design distorts lengths and "
        "how far noise can correlate with the constraint set.",
        printed=check_proposition(sandwich).if_certified(sandwich["converged"]),
        controls={"least squares": check_proposition(sandwich, "control_")},
        figure="sandwich",
    )


def judge_minimax(counterexample: pd.DataFrame, sandwich: pd.DataFrame) -> Claim:
    widths, refuted = risks(counterexample, ["d2"]), refutations(counterexample)
    if refuted.empty:
        printed = Outcome(Verdict.INCONCLUSIVE, "least squares does not beat it at these widths")
    else:
        worst = refuted.iloc[-1]
        printed = Outcome(
            Verdict.FAILS,
            f"at {worst['d1']:.0f} by {refuted.index[-1]:,} it claims {worst['printed']:.0f}, and "
            f"least squares has risk {worst['least_squares_risk']:.1f} (simulated on "
            f"{worst['simulated']:,.0f} columns and scaled up: {worst['error']:.0f})",
        )
    measured = check_floor(risks(sandwich, ["per_column", "noise"]), "fano")
    return judge(
        Paper.LEE,
        "Theorem 1.3",
        "From the sketches of Theorem 1.2, which are scaled by √d₂, no estimator has a worst-case "
        "error below a floor of order √(rD/n).",
        printed=printed,
        controls={"our floor with the printed Lemma 7.4": check_floor(widths, "fano_without_n")},
        correction="With the floor of the errata,",
        corrected=weakest(
            [measured.if_certified(sandwich["converged"]), check_floor(widths, "fano")]
        ),
        figure="counterexample",
    )


def judge_reduction(testing: pd.DataFrame) -> Claim:
    def check(threshold: float) -> Outcome:
        least = testing[["least_misled_error", "midpoint_error"]].min().min() / threshold
        evidence = f"the least such error, at a midpoint or in any trial, is {least:.2f} of that"
        return _outcome(least >= 1 - ROUNDING, evidence)

    return judge(
        Paper.LEE,
        "Lemma 7.2",
        "An estimate that lies nearest to the wrong one of some matrices δ apart has a squared "
        "error of at least δ²/4.",
        printed=check(1),
        controls={"δ²/2": check(2)},
    )


def judge_fano(testing: pd.DataFrame) -> Claim:
    def check(bound: str) -> Outcome:
        positive = testing[testing[bound] > 0]
        if positive.empty:
            return Outcome(Verdict.INCONCLUSIVE, "the bound is 0 at every noise level tried")
        ratio = (positive["test_error"] / positive[bound]).min()
        evidence = f"maximum likelihood errs at least {ratio:.2f} times as often as the bound"
        return _outcome(not beaten(testing, bound).any(), evidence)

    return judge(
        Paper.LEE,
        "Lemma 7.3",
        "Any guess at which matrix was sketched is often wrong, if their measurements differ "
        "little in Kullback-Leibler divergence (Fano, cited).",
        printed=check("printed_fano"),
        controls={"the divergence of the printed Lemma 7.4": check("fano_without_n")},
        figure="fano",
    )


def judge_divergence(testing: pd.DataFrame) -> Claim:
    def check(formula: pd.Series, stderr: str = "log_ratio_stderr") -> Outcome:
        miss = ((testing["log_ratio"] - formula).abs() / testing[stderr]).max(skipna=False)
        evidence = f"the simulated mean is up to {miss:.1f} standard errors from the formula"
        return _outcome(miss <= STANDARD_ERRORS, evidence)

    mean = testing["mean_divergence"]
    return judge(
        Paper.LEE,
        "Lemma 7.4",
        "The mean divergence between two matrices' measurements is their squared distance over "
        "twice the noise variance.",
        printed=check(mean / testing["n"]),
        controls={"twice the corrected formula": check(2 * mean)},
        correction="Times n,",
        corrected=weakest([check(mean), check(testing["given_design"], "given_design_stderr")]),
        figure="fano",
    )


def _outcome(passed: bool, evidence: str) -> Outcome:
    return Outcome(Verdict.HOLDS if passed else Verdict.FAILS, evidence)
