"""Rewrite the tally in docs/performance.md from docs/timings, and draw the latest results."""

import re
from pathlib import Path

import pandas as pd

from benchmarks.harness import PUBLISHED
from mixnorm.core.storage import atomic_path
from mixnorm.studies.figures import headline, new_figure, save_figure

RESULTS, PAGE = Path("results/benchmarks"), PUBLISHED.with_name("performance.md")
OURS = re.compile(r"auto|admm|sdp|mixnorm|recover|LowRankImputer")


def tally():
    lines = ["| File | Targets met |", "| --- | --- |"]
    for path in sorted(PUBLISHED.glob("*.csv")):
        verdicts = pd.read_csv(path, dtype=str)["met"].dropna().str.lower()
        met = verdicts.isin(["true", "yes", "met"])
        count = f"{met.sum()} of {len(met)}" if len(met) else ""
        lines.append(f"| [{path.stem}](timings/{path.name}) | {count} |")
    return "\n".join(lines)


def rivals(timings):
    """Each peer's time and error, as multiples of ours on the same case."""
    scored = timings[timings["error"] > 0]
    is_ours = scored["method"].str.match(OURS)
    keys = ["suite", "feature", "case"]
    ours = scored[is_ours].drop_duplicates(keys)
    pairs = scored[~is_ours].merge(ours, on=keys, suffixes=("", "_ours"))
    return pairs.assign(
        time=pairs["seconds"] / pairs["seconds_ours"], loss=pairs["error"] / pairs["error_ours"]
    )


def draw(pairs):
    panels = {
        "solve and dantzig: the same convex program": ("solve_against_peers", "dantzig"),
        "recover: sketches and dense measurements": ("recover_sketches",),
        "recover: tables and ratings": ("recover_tables",),
    }
    figure, axes = new_figure(1, 3, panel=(4.6, 4.4), sharex=True)
    for ax, (title, suites) in zip(axes, panels.items(), strict=True):
        shown = pairs[pairs["suite"].isin(suites)]
        families = shown["method"].str.split(r",| \(| told| at ", regex=True).str[0]
        for (family, rows), marker in zip(shown.groupby(families), "os^DvPX*<>", strict=False):
            ax.scatter(rows["time"], rows["loss"], marker=marker, label=family, alpha=0.75)
        ax.axvline(1, color="grey", lw=0.8)
        ax.axhline(1, color="grey", lw=0.8)
        ax.scatter([1], [1], marker="*", s=140, color="black", label="mixnorm", zorder=3)
        ax.set(xscale="log", title=title, xlabel="peer's time / mixnorm's time")
        ax.set_ylabel("peer's error / mixnorm's error")
        ax.legend()
    faster = pairs["time"] < 1
    headline(
        figure,
        f"Of {len(pairs)} peer runs, {faster.sum()} are faster than mixnorm, and "
        f"{(faster & (pairs['loss'] < 1)).sum()} of those are also more accurate",
        "One point per peer and case. Right of the vertical line the peer is slower; above the "
        "horizontal line its error against the truth is larger. SCS is stopped once it has lost "
        "by the target, so its times are often lower bounds.",
    )
    return figure


def main():
    before, _, after = re.split(r"<!-- /?tally -->", PAGE.read_text(encoding="utf-8"))
    with atomic_path(PAGE) as temporary:
        text = f"{before}<!-- tally -->\n{tally()}\n<!-- /tally -->{after}"
        temporary.write_text(text, encoding="utf-8")
    paths = sorted(RESULTS.glob("*.timings.csv"))
    tables = [pd.read_csv(path).assign(suite=path.name.split(".")[0]) for path in paths]
    if tables := [table for table in tables if len(table)]:
        save_figure(draw(rivals(pd.concat(tables))), RESULTS / "time_against_error.png")


if __name__ == "__main__":
    main()
