"""Whether the error respects the paper's rate, under each of the three measurement models."""

import pandas as pd

from mixnorm.studies.checks.error_rates import check_error_rate, rate_controls
from mixnorm.studies.ledger import Claim, Paper, judge

_RATE = (
    "the squared error is at most a constant times √(rD/n), times the noise level once that "
    "exceeds the signal, up to logarithms"
)
CLAIMS = {
    "sketch": ("Theorem 1.2", f"From sketches of its columns by the mixed norm, {_RATE}."),
    "entries": ("Section 6.2", f"From random entries by the max norm, {_RATE}."),
    "dense": (
        "Section 1.1, (12)",
        f"From dense Gaussian measurements by the nuclear norm, {_RATE}. (It is checked at fewer "
        "measurements than it asks for, rD log⁶(d₁d₂), which is out of reach.)",
    ),
}


def judge_rate(rates: pd.DataFrame, model: str) -> Claim:
    trials = rates[rates["model"] == model]
    return judge(
        Paper.LEE,
        *CLAIMS[model],
        printed=check_error_rate(trials),
        controls=rate_controls(trials),
        figure=f"rate_{model}",
    )
