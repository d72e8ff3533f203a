"""One numerical comparison that a claim implies."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from mixnorm.studies.guarantees.criteria import EXACT_TOLERANCE


@dataclass(frozen=True)
class Comparison:
    """`left` against `right`, which is positive.

    The relation "printed" sets what the paper prints beside what it should be. It is evidence for
    an erratum and has no part in the verdict on the corrected claim.
    """

    claim: str
    statement: str
    case: str
    left: float
    relation: Literal["<=", "==", "printed"]
    right: float
    tolerance: float = EXACT_TOLERANCE


def satisfied(comparisons: pd.DataFrame) -> pd.Series:
    """Whether each row's relation holds; a NaN never does. A "printed" row is read as "=="."""
    excess = comparisons["left"] / comparisons["right"] - 1
    return excess.where(comparisons["relation"] == "<=", excess.abs()) <= comparisons["tolerance"]
