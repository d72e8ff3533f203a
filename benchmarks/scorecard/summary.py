"""From rows to a table of families, and to the targets that they meet or miss."""

import numpy as np
import pandas as pd

from benchmarks.scorecard.rivals import EXACT

TENTHS = ["cover_misfit", "cover_estimate", "cover_stderr"]
MEASURES = ["seconds", "coverage", *TENTHS, "focus_error", "focus_coverage", "focus_flagged"]
MEASURES += ["over_twin", "noted", "baseline_ratio", "structure"]

EVERY_FAMILY = {
    "over_rival": (None, 1.15),
    "over_release": (None, 1.03),
    "time_ratio": (None, 1.2),
    "coverage": (0.85, 0.95),
    **dict.fromkeys(TENTHS, (0.8, None)),
}
"""Limits on a family's mean."""

EVERY_SEED = [
    ("sketch/minority", "focus_error", None, 1e-6),
    ("sketch/minority-noisy", "over_rival", None, 1.2),
    ("sketch/near-one-vector", "error", None, 1e-6),
    ("sketch/real-wake", "error", None, 0.002),
    *((f"{kind}/outliers", "over_twin", None, 1.2) for kind in ("sketch", "entries", "dense")),
    *((f"{kind}/outliers", "noted", 1, None) for kind in ("sketch", "entries", "dense")),
    ("sketch/unrelated-columns", "focus_coverage", 0.8, None),
    ("sketch/unrelated-columns", "focus_flagged", 1, None),
    ("sketch/fill-new-subspace", "focus_coverage", 0.8, None),
    ("sketch/large-offset", "baseline_ratio", 0.8, 1.25),
    ("sketch/no-structure", "structure", None, 0),
    ("sketch/no-structure-offset", "structure", None, 0),
    ("sketch/no-structure-offset", "baseline_ratio", 0.8, 1.25),
    ("sketch/five-columns", "coverage", 0.8, None),
    ("sketch/huge-values", "over_rival", None, 1.15),
    ("entries/as-sketch", "over_twin", 0.95, 1.05),
]
"""Limits that each problem of a family must keep."""


def compared(rows, release):
    """`rows` with their errors as multiples of the best baseline's and the release's."""
    rows = rows.reindex(columns=list(dict.fromkeys([*rows.columns, *MEASURES])))
    before = release[["family", "seed", "digest", "error", "seconds"]]
    rows = rows.merge(before, "left", ["family", "seed", "digest"], suffixes=("", "_release"))
    error = rows["error"].fillna(np.inf).clip(lower=EXACT)
    return rows.assign(
        over_rival=error / rows["rival_error"].clip(lower=EXACT),
        over_release=error / rows["error_release"].astype(float).clip(EXACT, 1e6),
    )


def by_family(rows):
    """Geometric means of ratios of errors, plain means of the rest, and the worst seed."""
    groups = rows.groupby("family")
    timed = rows.dropna(subset=["seconds", "seconds_release"]).groupby("family")

    def geometric(name):
        return np.exp(np.log(rows[name].clip(lower=1e-16)).groupby(rows["family"]).mean())

    return pd.DataFrame(
        {
            "error": geometric("error"),
            "over_rival": geometric("over_rival"),
            "worst": groups["over_rival"].max(),
            "over_release": geometric("over_release"),
            "worst_release": groups["over_release"].max(),
            "seconds": groups["seconds"].mean(),
            "time_ratio": timed["seconds"].sum() / timed["seconds_release"].sum().astype(float),
            "coverage": groups["coverage"].mean(),
            "least": groups["coverage"].min(),
            **{name: groups[name].mean() for name in TENTHS},
            "least_tenth": groups[TENTHS].min().min(axis=1),
        }
    )


def targets(rows):
    """(family, measure, value, at least, at most) for each target that these rows bear on."""
    for family, means in by_family(rows).iterrows():
        for measure, limits in EVERY_FAMILY.items():
            if not np.isnan(means[measure]):
                yield family, measure, means[measure], *limits
    for family, measure, low, high in EVERY_SEED:
        values = rows.loc[rows["family"] == family, measure]
        if measure == "coverage":  # an exact recovery has none, and needs none
            values = values.dropna()
        if len(values):
            excess = np.maximum((low or 0) - values, values - (np.inf if high is None else high))
            yield (
                family,
                f"{measure}, worst seed",
                values[excess.fillna(np.inf).idxmax()],
                low,
                high,
            )
