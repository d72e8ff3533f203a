"""The verdict on Lemma 7.1."""

import pandas as pd

from mixnorm.studies.ledger import Claim, Paper, Verdict

# Some members lie on the boundary, and their mixed norm is known only to 1e-6, from above.
_TOLERANCE = 2e-6


def properties(members: pd.DataFrame, distances: pd.DataFrame) -> pd.DataFrame:
    """Whether each case (row) has each property of the lemma (column)."""
    cases, by_case = members.set_index("case"), distances.groupby("case", sort=False)
    every_pair = cases["count"] * (cases["count"] - 1) // 2
    return pd.DataFrame(
        {
            "count": cases["count"] >= cases["promised_count"],
            "rank": cases["largest_rank"] <= cases["free_rows"],
            "entries": cases["entry_deviation"] <= _TOLERANCE,
            "column norm": cases["column_ratio"] <= 1 + _TOLERANCE,
            "mixed norm": cases["mixed_ratio"] <= 1 + _TOLERANCE,
            "all pairs seen": by_case["pairs"].sum().eq(every_pair),
            "separation": by_case["distance"].min() >= 1,
        }
    )


def judge_packing(members: pd.DataFrame, distances: pd.DataFrame) -> list[Claim]:
    verdict = Verdict.of(bool(properties(members, distances).to_numpy().all()), corrected=True)
    measured = (
        f"{', '.join(map(str, members['count']))} members ({', '.join(members['case'])}); "
        f"closest pair at {distances['distance'].min():.2f} times the threshold; "
        f"largest mixed norm {members['mixed_ratio'].max():.4f} of the radius"
    )
    predicted = (
        f"{', '.join(map(str, members['promised_count']))} members inside the constraint set, "
        "with squared distances at least γ²α²d₂/2"  # noqa: RUF001
    )
    return [Claim(Paper.LEE, "Lemma 7.1", verdict, measured, predicted, "packing")]
