"""theta and Gamma along three sweeps, for the three models."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from mixnorm.studies.figures import SERIES, draw_spread, headline, new_figure
from mixnorm.studies.guarantees.criteria import Trend
from mixnorm.studies.guarantees.geometry.verdicts import check_quantity, select
from mixnorm.studies.guarantees.panels import MODEL_NAMES, draw_prediction


def draw_theta(geometry: pd.DataFrame) -> Figure:
    return _draw(
        geometry,
        "theta",
        name=r"$\theta$",
        units={"sketch": " / $d_2$", "entries": " / $d_1 d_2$", "dense": ""},
        series={"lower": "attained by local search", "upper": "certified upper bound"},
        note="Slopes are those of the searched end, the only one that can refute a bound. For "
        "entries and dense measurements the certified end ignores r.",
    )


def draw_gamma(geometry: pd.DataFrame) -> Figure:
    return _draw(
        geometry,
        "gamma",
        name=r"$\Gamma$",
        units={"sketch": r" / $\sqrt{d_2}$", "entries": r" / $\sqrt{d_1 d_2}$", "dense": ""},
        series={"lower": "Monte Carlo mean of the dual norm"},
        note="For entries the paper cites the rate and does not prove it.",
    )


def _draw(
    geometry: pd.DataFrame,
    quantity: str,
    name: str,
    units: dict[str, str],
    series: dict[str, str],
    note: str,
) -> Figure:
    sweeps = geometry["sweep"].unique()
    figure, axes = new_figure(len(MODEL_NAMES), len(sweeps), panel=(3.8, 2.7))
    for ax, (model, sweep) in zip(axes, product(MODEL_NAMES, sweeps), strict=True):
        rows = select(geometry, model, quantity).query("sweep == @sweep")
        for (column, label), style in zip(series.items(), SERIES, strict=False):
            draw_spread(ax, rows, "x", column, label, **style)
        draw_prediction(ax, rows, "lower")
        trend = Trend.of(rows, "lower")
        ax.set_title(f"slope {trend.measured}; predicted {trend.predicted:g}")
        if sweep == sweeps[0]:
            ax.set_ylabel(f"{MODEL_NAMES[model]}\n{name}{units[model]}")
    axes[0].legend(loc="lower left" if quantity == "theta" else "upper left")
    failed = [
        label
        for model, label in MODEL_NAMES.items()
        if not check_quantity(select(geometry, model, quantity))[0]
    ]
    finding = (
        f"{name} outgrows its predicted rate for {', '.join(failed)}"
        if failed
        else f"{name} stays within its predicted rate for all three measurement models"
    )
    caption = (
        f"Median and 10-90% of {geometry['trial'].nunique()} designs on d x d matrices; brackets "
        f"are 95% intervals; the predicted rate omits the paper's logarithms, which allow some "
        f"growth in d. {note}"
    )
    headline(figure, finding, caption)
    return figure
