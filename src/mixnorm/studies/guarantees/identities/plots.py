"""Every comparison as the ratio of its two sides."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mixnorm.studies.figures import BLUE, GREEN, VERMILION, headline, new_figure
from mixnorm.studies.guarantees.identities.comparisons import satisfied

RELATIONS: dict[str, dict[str, Any]] = {
    "<=": {"label": "must be at most 1", "color": BLUE, "marker": "o", "alpha": 0.4},
    "==": {"label": "must equal 1", "color": GREEN, "marker": "D"},
    "printed": {"label": "as printed, should equal 1", "color": VERMILION, "marker": "x"},
}
LARGEST_DRAWN = 2.0


def draw_identities(comparisons: pd.DataFrame) -> Figure:
    rows = comparisons.sort_values("claim", kind="stable")
    lines, labels = pd.factorize(rows["claim"] + ": " + rows["statement"])
    ratios = (rows["left"] / rows["right"]).clip(upper=LARGEST_DRAWN)
    figure, (ax,) = new_figure(panel=(9.0, 0.21 * len(labels) + 1))
    ax.axvline(1, color="black", ls="--", lw=1)
    for relation, style in RELATIONS.items():
        chosen = rows["relation"] == relation
        ax.plot(ratios[chosen], lines[chosen], ls="", **style)
    ax.set_yticks(range(len(labels)), list(labels), fontsize=8.5)
    ax.set(ylim=(len(labels), -1), xlabel=f"left side / right side (cut off at {LARGEST_DRAWN:g})")
    ax.grid(axis="y", color="#eeeeee")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    passed, printed = satisfied(rows), rows["relation"] == "printed"
    finding = (
        f"{passed[~printed].sum():,} of {(~printed).sum():,} exact comparisons pass; formulas with "
        f"an erratum miss in {(~passed[printed]).sum()} of {printed.sum()}"
    )
    caption = (
        "One point per small matrix or problem: random ones, and those that make an inequality "
        "tight. 'entry' and 'column' are the largest entry and column norm, 'max' and 'mixed' the "
        "two factorisation norms, and K is Grothendieck's constant."
    )
    headline(figure, finding, caption)
    return figure
