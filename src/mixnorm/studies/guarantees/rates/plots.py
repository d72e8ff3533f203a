"""For each model, the error along five sweeps, and all trials against the rate."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixnorm.studies.figures import SERIES, draw_spread, headline, new_figure
from mixnorm.studies.guarantees.criteria import Trend
from mixnorm.studies.guarantees.panels import MODEL_NAMES, draw_prediction, plain_ticks
from mixnorm.studies.guarantees.rates.verdicts import check_rate, hardest

TRUTHS = {"hard": ("hard matrix", SERIES[1]), "exact": ("exact rank r", SERIES[0])}
BOUNDS = {"sketch": "Theorem 1.2", "entries": "The completion rate", "dense": "Bound (12)"}
UNITS = {"sketch": "$d_2$", "entries": "$d_1 d_2$", "dense": "1"}


def draw_rates(rates: pd.DataFrame, model: str) -> Figure:
    rows, check = rates[rates["model"] == model], check_rate(rates, model)
    figure, axes = new_figure(2, 3, panel=(4.0, 3.3))
    for ax, (_, sweep) in zip(axes, rows.groupby("sweep", sort=False), strict=False):
        _draw_sweep(ax, sweep)
    _draw_against_rate(axes[-1], rows, check.constant_without_logs)
    for ax in axes[::3]:
        ax.set_ylabel(rf"$\|\hat M - M_0\|_F^2$ / {UNITS[model]}".removesuffix(" / 1"))
    axes[0].legend(loc="lower left")
    in_count = next(trend for trend in check.trends if trend.sweep == "per_column")
    finding = (
        f"{BOUNDS[model]} {'holds' if check.holds else 'fails'} for {MODEL_NAMES[model]}: "
        f"slope {in_count.measured.value:.2f} in L on hard matrices, "
        f"{in_count.predicted:g} predicted"
    )
    caption = (
        f"Median and 10-90% of {rows['trial'].nunique()} trials; brackets are 95% intervals; "
        f"{(~rows['converged']).sum()} of {len(rows)} fits uncertified. Alpha is 1 except in the "
        "spikiness sweep. The rate is an upper bound for the worst case, drawn without its "
        "logarithms. A hard matrix is a sign matrix of Lemma 7.1 with as high a rank as the noise "
        "can hide. Slopes leave out SNR above 1 and spikiness 1."
    )
    headline(figure, finding, caption)
    return figure


def _draw_sweep(ax: Axes, rows: pd.DataFrame) -> None:
    slopes = []
    for truth, (label, style) in TRUTHS.items():
        own = rows[rows["truth"] == truth]
        if not own.empty:
            draw_spread(ax, own, "x", "error", label, **style)
            trend = Trend.of(own, "error")
            slopes.append(f"{truth} {trend.measured}")
    draw_prediction(ax, hardest(rows), "error")
    ax.set_title(f"predicted slope {trend.predicted:g}\n{', '.join(slopes)}", fontsize=9)


def _draw_against_rate(ax: Axes, rows: pd.DataFrame, constant: float) -> None:
    for truth, (_, style) in TRUTHS.items():
        own = rows[rows["truth"] == truth]
        ax.loglog(own["power"], own["error"], ls="", ms=2.5, alpha=0.4, **style)
    ends = rows["power"].agg(["min", "max"])
    ax.plot(ends, constant * ends, "k--", lw=1)
    ax.set_title(f"every trial is below {constant:.2f} times the rate", fontsize=9)
    ax.set_xlabel("predicted rate, without logarithms")
    plain_ticks(ax.xaxis)
    plain_ticks(ax.yaxis)


draw_sketch_rates = partial(draw_rates, model="sketch")
draw_entries_rates = partial(draw_rates, model="entries")
draw_dense_rates = partial(draw_rates, model="dense")
