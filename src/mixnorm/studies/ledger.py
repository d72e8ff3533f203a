"""The claims ledger: one row per claim of either paper, with a verdict computed from results."""

import re
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd


class Paper(StrEnum):
    LEE = "Lee, Srinivasa, Junge, Romberg"
    CHEN = "Chen, Banerjee"


class Verdict(StrEnum):
    HOLDS = "holds"
    HOLDS_AS_CORRECTED = "holds as corrected"
    FAILS_AS_PRINTED = "fails as printed"
    FAILS_AS_CORRECTED = "fails as corrected"
    NOT_CHECKABLE = "not checkable"

    @classmethod
    def of(cls, passed: bool, *, corrected: bool = False) -> "Verdict":
        """The verdict of a check of the printed statement, or of its corrected form."""
        if corrected:
            return cls.HOLDS_AS_CORRECTED if passed else cls.FAILS_AS_CORRECTED
        return cls.HOLDS if passed else cls.FAILS_AS_PRINTED


@dataclass(frozen=True)
class Claim:
    """One row. `claim` is the paper's own number; `figure` is a figure's name, without suffix.

    For a claim that is not checkable, `measured` says why.
    """

    paper: Paper
    claim: str
    verdict: Verdict
    measured: str
    predicted: str
    figure: str = ""


def collect(claims: pd.DataFrame) -> pd.DataFrame:
    """Order all groups' rows by paper and section."""
    repeated = claims[claims.duplicated(["paper", "claim"])]
    if not repeated.empty:
        raise ValueError(f"The ledger has two rows for {', '.join(repeated['claim'])}.")
    position = claims["paper"].map({paper.value: index for index, paper in enumerate(Paper)})
    # A row with no number such as 7.1 or C.1 stays behind the row before it.
    section = claims["claim"].str.extract(r"(\w\.\d)", expand=False).groupby(position).ffill()
    keys = pd.DataFrame({"paper": position, "section": section.fillna("")})
    return claims.loc[keys.sort_values(["paper", "section"]).index]


def as_markdown(claims: pd.DataFrame) -> str:
    """The page docs/claims.md."""
    claims = claims.fillna("")
    counts = claims["verdict"].value_counts()
    tally = "; ".join(f"{verdict}: {counts[verdict]}" for verdict in Verdict if verdict in counts)
    lines = [
        "# Claims",
        "",
        f"Verdicts on {len(claims)} claims of the two papers ({tally}).",
        "",
        "The workflow writes this page from [claims.csv](../figures/data/claims.csv). Each verdict",
        "is computed from the results by a fixed rule. A bound with an unknown constant is judged",
        "by its slope and the constant it implies; brackets after a slope hold its 95% confidence",
        "interval. [errata.md](errata.md) gives the corrections. To draw the figure called NAME",
        "from fresh trials, run `./run snakemake figure_NAME --config size=full`.",
        "",
        _table_line(list(claims.columns)),
        _table_line(["---"] * claims.shape[1]),
    ]
    for row in claims.to_dict("records"):
        cells = {key: re.sub(r"([\\|*_<\[`])", r"\\\1", str(text)) for key, text in row.items()}
        if row["figure"]:
            cells["figure"] = f"[{cells['figure']}](../figures/{row['figure']}.png)"
        lines.append(_table_line(list(cells.values())))
    return "\n".join(lines) + "\n"


def _table_line(cells: list[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()) for cell in cells) + " |"
