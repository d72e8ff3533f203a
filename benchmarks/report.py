"""Rewrite the tables and the figure of docs/performance.md from the latest benchmark results."""

import re
from pathlib import Path

import pandas as pd

from mixnorm.core.storage import atomic_path
from mixnorm.studies.figures import headline, new_figure, save_figure

RESULTS, PAGE = Path("results/benchmarks"), Path("docs/performance.md")
FIGURE = Path("docs/time_against_error.png")
OURS = re.compile(r"auto|admm|sdp|mixnorm|recover|LowRankImputer")


def read(kind):
    paths = sorted(RESULTS.glob(f"*.{kind}.csv"))
    tables = [pd.read_csv(path).assign(suite=path.name.split(".")[0]) for path in paths]
    return pd.concat([table for table in tables if len(table)], ignore_index=True)


def cell(value):
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value).replace("|", "\\|")


def markdown(table):
    lines = [list(table.columns), ["---"] * table.shape[1], *table.map(cell).to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def targets_section(targets):
    columns = ["target", "measured", "goal", "remark"]
    missed, met = (targets[targets["met"] == met][columns] for met in (False, True))
    return (
        f"{len(met)} of {len(targets)} targets are met.\n\n### Missed\n\n{markdown(missed)}\n\n"
        f"### Met\n\n{markdown(met)}"
    )


def timings_section(timings):
    parts = []
    for suite, rows in timings.groupby("suite"):
        shown = rows.drop(columns=["suite", "seed", "threads"]).dropna(axis=1, how="all")
        shown = shown.assign(peak_mb=shown.get("peak_mb", pd.Series(dtype=float)).round())
        seed, threads = rows["seed"].iloc[0], rows["threads"].iloc[0]
        parts.append(
            f"<details><summary><code>{suite}</code>: {len(rows)} timings, seed {seed}, "
            f"threads {threads}</summary>\n\n"
            f"{markdown(shown.rename(columns={'peak_mb': 'peak MB'}))}\n\n</details>"
        )
    return "\n\n".join(parts)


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
    timings, text = read("timings"), PAGE.read_text()
    for name, body in (
        ("targets", targets_section(read("targets"))),
        ("timings", timings_section(timings)),
    ):
        before, rest = text.split(f"<!-- {name} -->")
        after = rest.split(f"<!-- /{name} -->")[1]
        text = f"{before}<!-- {name} -->\n{body}\n<!-- /{name} -->{after}"
    with atomic_path(PAGE) as temporary:
        temporary.write_text(text)
    save_figure(draw(rivals(timings)), FIGURE)


if __name__ == "__main__":
    main()
