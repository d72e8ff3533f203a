"""Figures of the selector's error."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mixnorm.studies.figures import (
    SERIES,
    draw_power_law,
    draw_spread,
    headline,
    log_axes,
    new_figure,
)
from mixnorm.studies.selector import summaries

ERROR = "Frobenius error (fraction of true norm)"


def draw_bound(bound: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, 3, panel=(3.8, 3.6))
    for style, (name, rows) in zip(SERIES, bound.groupby("norm", sort=False), strict=False):
        marks = {"ls": "", "label": name, "alpha": 0.7, **style}
        axes[0].loglog(rows["certified_bound"], rows["error"], **marks)
        axes[1].loglog(rows["searched_bound"], rows["error"], **marks)
        axes[2].plot(rows["norm_ratio"], rows["step_ratio"], **marks)
    ends = [bound["error"].min(), 1.5 * bound["error"].max()]
    titles = ["Certified constants (needs n ≥ dp)", "Searched constants (may be too small)"]
    for ax, title in zip(axes, titles, strict=False):
        ax.plot(ends, ends, "k--", lw=1, label="bound attained")
        ax.set(title=title, xlabel=r"the bound, $2 \Psi \lambda / \alpha$", ylabel=ERROR)
    axes[1].set_xlim(ends[0], min(axes[1].get_xlim()[1], 100))
    axes[2].plot([bound["norm_ratio"].min(), 1, 1], [1, 1, 0], "k--", lw=1)
    axes[2].set(title="The proof's two steps: both at most 1", xlabel="R(estimate) / R(truth)")
    axes[2].set_ylabel("‖A(Δ)‖² / (2 λ R(Δ))")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    certified, searched = (
        (bound["error"] / bound[column]).max() for column in ("certified_bound", "searched_bound")
    )
    headline(
        figure,
        f"The error reaches {certified:.2f} of Theorem 1's certified bound, and {searched:.2f} of "
        "the bound with searched constants",
        f"Gaussian designs with n from {bound['count'].min()} to {bound['count'].max()}; λ is the "
        "smallest that the theorem allows, and Δ the estimate less the truth. Searched bounds "
        f"above 100 are off the plot. {summaries.uncertified(bound)}",
    )
    return figure


def draw_rate(rate: pd.DataFrame) -> Figure:
    figure, (raw, collapsed, designs, noises) = new_figure(2, 2)
    sizes, first = rate[rate["sweep"] == "size"], rate.iloc[0]
    cases = sizes.groupby(["d", "p", "rank"], sort=False)
    for style, ((d, p, rank), rows) in zip(SERIES, cases, strict=False):
        draw_spread(raw, rows, "count", "error", f"{d} x {p}, rank {rank}", **style)
        draw_spread(collapsed, rows, "oversampling", "error", "", **style)
    raw.set(xscale="log", yscale="log", xlabel="n (measurements)", title="Nuclear norm, by size")
    slope = summaries.rate_slope(rate, "size")
    collapsed.set_title(f"The same runs, rescaled: slope {slope}")

    same_case = rate[(rate[["d", "p", "rank"]] == first[["d", "p", "rank"]]).all(axis=1)]
    names = {"size": "gaussian", "rademacher": "rademacher", "uniform": "uniform"}
    names["k-support"] = "gaussian, k-support norm"
    for style, (sweep, name) in zip(SERIES, names.items(), strict=False):
        label = f"{name}: {summaries.rate_slope(same_case, sweep).value:.2f}"
        rows = same_case[same_case["sweep"] == sweep]
        draw_spread(designs, rows, "oversampling", "error", label, **style)
    designs.set_title(f"Slope by design, at {first['d']} x {first['p']}, rank {first['rank']}")
    last = sizes[sizes["oversampling"] == sizes["oversampling"].max()]
    through = (last["oversampling"].iloc[0], last["error"].median())
    for ax in (collapsed, designs):
        draw_power_law(ax, sizes["oversampling"], through, -0.5, "predicted slope -0.5")
        log_axes(ax, sizes["oversampling"])
        ax.set_xlabel("n / (r (d + p))")

    rows = rate[rate["sweep"] == "noise"]
    draw_spread(noises, rows, "noise", "error", "nuclear norm")
    through = (1.0, (rows["error"] / rows["noise"]).median())
    draw_power_law(noises, rows["noise"], through, 1.0, "predicted slope 1")
    log_axes(noises, rows["noise"])
    noises.set_title(f"Slope in the noise: {summaries.rate_slope(rate, 'noise')}")
    noises.set_xlabel("noise s.d. (fraction of true norm)")
    for ax in (raw, collapsed, designs, noises):
        ax.set_ylabel(ERROR)
        ax.legend()
    constants = summaries.rate_constants(rate)
    headline(
        figure,
        f"At every size the median error is {constants.min():.1f} to {constants.max():.1f} "
        "times noise · √(r (d + p) / n)",
        "Medians with the 10th to 90th percentile of trials; λ is set from the noise level. "
        + summaries.uncertified(rate),
    )
    return figure


def draw_spectra(spectra: pd.DataFrame) -> Figure:
    figure, (ax,) = new_figure(panel=(9.5, 4.0))
    rows, names = summaries.against_nuclear(spectra), list(spectra["spectrum"].unique())
    norms = rows.groupby("norm", sort=False)
    for index, (style, (norm, part)) in enumerate(zip(SERIES, norms, strict=False)):
        spread = part.groupby("spectrum")["ratio"].quantile(np.array([0.1, 0.5, 0.9])).unstack()
        low, median, high = spread.loc[names].to_numpy().T
        places = np.arange(len(names)) + 0.13 * (index - 2)
        ax.errorbar(places, median, [median - low, high - median], ls="", label=norm, **style)
    ax.axhline(1, color="k", ls="--", lw=1, label="nuclear norm")
    nuclear = spectra[spectra["norm"] == "nuclear"].groupby("spectrum")["error"].median()
    ax.set_xticks(range(len(names)), [f"{name}\n({nuclear[name]:.2f})" for name in names])
    ax.set(yscale="log", ylabel="error / the nuclear norm's (below 1 wins)")
    ax.set_xlabel("singular values of the truth (the nuclear norm's relative error)")
    ax.set_yticks([0.7, 1, 1.5, 2, 3, 5, 10], ["0.7", "1", "1.5", "2", "3", "5", "10"])
    ax.set_yticks([], minor=True)
    ax.legend(ncols=2)
    medians = rows[rows["norm"] != "Frobenius"].groupby(["spectrum", "norm"])["ratio"].median()
    best = medians.groupby("spectrum").min()
    first = spectra.iloc[0]
    headline(
        figure,
        f"k-support or OWL beats the nuclear norm by over 5% on {(best < 0.95).sum()} of "
        f"{len(best)} spectra, at best by {1 - best.min():.0%}; the wrong choice costs up to "
        f"{medians.max():.1f} times the error",
        f"{first['side']} x {first['side']}, {first['count']} Gaussian measurements, noise "
        f"{first['noise']:g}. Each norm has its best λ, chosen knowing the truth. Medians with the "
        f"10th to 90th percentile of paired trials. {summaries.uncertified(spectra)}",
    )
    return figure


def draw_transition(transition: pd.DataFrame) -> Figure:
    shapes = transition.groupby(["d", "p"], sort=False)
    figure, axes = new_figure(len(shapes), 1, panel=(9.0, 2.6), sharex=True)
    for ax, ((d, p), trials) in zip(axes, shapes, strict=True):
        for style, (rank, rows) in zip(SERIES, trials.groupby("rank"), strict=False):
            curve = rows.groupby("count")["success"].mean()
            ax.plot(curve.index / (d * p), curve, label=f"rank {rank}", **style)
            ax.axvline(rows["predicted"].iloc[0], color=style["color"], ls="--", lw=1)
        ax.set(title=f"{d} x {p}", ylabel="share recovered exactly", xlim=(0, 1))
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    axes[-1].set_xlabel("n / (d p)")
    trials = transition.groupby(["d", "p", "rank", "count"]).size().min()
    headline(
        figure,
        f"Exact recovery sets in within {summaries.half_points(transition)['miss'].max():.3f} d p "
        "of the statistical dimension",
        f"Nuclear norm, Gaussian designs, no noise, λ = 0; {trials} trials a point. Exact means a "
        "relative error below 0.001. Dashed lines are the limit of Amelunxen, Lotz, McCoy and "
        f"Tropp. {summaries.uncertified(transition)}",
    )
    return figure
