"""The first paper's rows of the ledger, in its own order. Lemma 7.1 is in `studies.packing`."""

from dataclasses import replace
from functools import partial

import pandas as pd

from mixnorm.studies.guarantees.criteria import RateCheck
from mixnorm.studies.guarantees.geometry import verdicts as shape
from mixnorm.studies.guarantees.identities.verdicts import judge_exact, judge_proof_step
from mixnorm.studies.guarantees.minimax import verdicts as minimax
from mixnorm.studies.guarantees.rates import verdicts as errors
from mixnorm.studies.ledger import Claim, Paper, Verdict

COVERING = "it needs covering numbers in high dimension and has an unknown constant"


def judge_paper(
    rates: pd.DataFrame,
    sandwich: pd.DataFrame,
    counterexample: pd.DataFrame,
    testing: pd.DataFrame,
    geometry: pd.DataFrame,
    embedding: pd.DataFrame,
    identities: pd.DataFrame,
) -> list[Claim]:
    exact, step = partial(judge_exact, identities), partial(judge_proof_step, identities)
    relative = errors.check_rate(rates, "sketch", ["snr", "spikiness"])
    gamma_holds, gamma = shape.check_quantity(shape.select(geometry, "sketch", "gamma"))
    return [
        minimax.judge_proposition(sandwich),
        errors.judge_dense_rate(rates),
        errors.judge_sketch_rate(rates),
        _with_rate(
            exact("(17), (18)", "the rate of (16) over ‖M₀‖²", corrected=True),
            relative.holds,
            relative,
            "squared error",
            "rate_sketch",
        ),
        minimax.judge_minimax(counterexample, sandwich),
        exact("Lemma 3.1", "largest entry ≤ max norm ≤ √r times it, both attained"),
        exact("Lemma 3.2", "largest column ≤ mixed norm ≤ √r times it, both attained"),
        exact("Lemma 3.3, (26)", "the 2-summing norm is the best factorisation's value"),
        exact("(23), (27)", "the programs give the max and mixed norms, and their factors"),
        exact("(24), (28), (29)", "the programs give the estimator", corrected=True),
        exact("Algorithm 1, (30)", "ADMM reaches the optimum of (30)", corrected=True),
        exact("Lemma 4.1", "max norm ≤ projective norm ≤ K times it, with K ≤ 1.79"),
        exact("Corollary 4.2", "largest entry ≤ projective norm ≤ K√r times it"),
        exact("Definition 4.3", "Euclidean space has type 2 with constant 1"),
        exact("Lemma 4.4", "mixed norm ≤ projective norm ≤ √2 times it"),
        exact("Corollary 4.5", "largest column ≤ mixed ≤ projective ≤ √(2r) largest column"),
        _unchecked(
            "Lemma 5.1",
            f"{COVERING}; its independence of the inner dimension is doubtful (see the errata)",
            "an entropy sum of order √(ln N) (ln m)^1.5",
        ),
        step(
            "Proposition 5.2",
            f"{COVERING}. Its sampling step is exact",
            "an entropy sum of order √D (ln d₁d₂)^1.5",
        ),
        shape.judge_embedding(embedding),
        _unchecked(
            "Proposition 5.4",
            f"{COVERING}; Lemmas 6.1 and 6.3 are its testable consequences",
            "an entropy sum of order √D (ln d₂)^1.5",
        ),
        shape.judge_sketch_theta(geometry),
        step(
            "Theorem 6.2",
            "Talagrand's functional cannot be computed. The radii that it is applied to are exact",
            "a tail bound on the supremum of a Gaussian chaos",
        ),
        _with_rate(
            exact("Lemma 6.3", "dual norm ≤ the sum of the column norms", corrected=True),
            gamma_holds,
            gamma,
            "Γ/√d₂",
            "gamma",
        ),
        _unchecked(
            "Lemma 6.4",
            f"cited (Dudley's inequality); {COVERING}",
            "a Gaussian supremum is at most a constant times the entropy integral",
        ),
        shape.judge_entries_theta(geometry),
        minimax.judge_reduction(testing),
        minimax.judge_fano(testing),
        minimax.judge_divergence(testing),
        exact("Lemma C.1", "T = T₂T₁ with π₂(T₁) = π₂(T) and ‖T₂‖ = 1", corrected=True),
        exact("Appendix E", "least squares in a ball is a ridge solution"),
        shape.judge_dense_geometry(geometry),
    ]


def _with_rate(exact: Claim, holds: bool, check: RateCheck, quantity: str, figure: str) -> Claim:
    """A corrected claim that has both an exact part and a rate; it needs both."""
    return replace(
        exact,
        verdict=exact.verdict if holds else Verdict.FAILS_AS_CORRECTED,
        measured=f"{quantity}: {check.measured}; {exact.measured}",
        predicted=f"{check.predicted}; {exact.predicted}",
        figure=figure,
    )


def _unchecked(claim: str, reason: str, predicted: str) -> Claim:
    return Claim(Paper.LEE, claim, Verdict.NOT_CHECKABLE, reason, predicted)
