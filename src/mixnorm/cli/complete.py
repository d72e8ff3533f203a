"""`mixnorm complete`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.cli.conclusion import conclude
from mixnorm.cli.console import Console
from mixnorm.cli.values import read_options
from mixnorm.io import limits
from mixnorm.io.blockwise import require_room
from mixnorm.io.destinations import check_destinations
from mixnorm.io.filling import write_beside_labels, write_filled
from mixnorm.io.formats import Format, output_format
from mixnorm.io.formulas import require_text_stays_text, written_text
from mixnorm.io.messages import counted
from mixnorm.io.observed import Observed
from mixnorm.io.pairs import Pairs, every_pair, read_pairs
from mixnorm.io.reading import read
from mixnorm.io.triples import STATUSES, write_triples
from mixnorm.measurements import Entries
from mixnorm.recovery.recover import recover
from mixnorm.recovery.result import Recovery
from mixnorm.reports.summary import NAMED_AT_MOST, Summary

_NO_HOLES = "has no holes. If each line holds one cell of a matrix, say --layout long"


def run(options: Namespace, console: Console) -> dict[str, Any]:
    results = [path for path in (options.output, options.stderr) if path]
    for path in results:
        if not output_format(path).is_table and options.predict:
            raise ValueError(f"{path}: predictions carry ids, so write .csv, .xlsx or .parquet")
    check_destinations([*results, options.report], [options.input, options.predict])

    console.stage(f"reading {options.input}")
    reading = read_options(options)
    observed = read(options.input, reading)
    if options.predict and not observed.holes and _may_be_triples(observed, options):
        raise ValueError(f"{options.input} {_NO_HOLES}, and otherwise --layout wide.")
    pairs = read_pairs(options.predict, observed, reading) if options.predict else None
    for path in results:
        _require_writable(path, observed, pairs)
        labels_only = observed.sparse or pairs is not None or path != options.output
        require_text_stays_text(options.input, written_text(observed, labels_only), path)
        if pairs:
            require_text_stays_text(options.predict, pairs.ids, path)
    summary = _described(observed)
    if not observed.holes and _may_be_triples(observed, options):
        summary.caveats.append(f"the file {_NO_HOLES}")
    console.say(f"Read {options.input}: {summary.reading[0]}", *summary.reading[1:])

    empty_rows, empty_cols = observed.empty
    fillable = int(np.sum(~empty_rows)) * int(np.sum(~empty_cols)) - observed.values.size
    if fillable or pairs or options.report:
        console.stage("choosing an estimator and fitting")
        summary.recovery = recover(
            _entries(observed, pairs), seed=options.seed, max_time=options.max_time
        )
        summary.notes = summary.recovery.notes

    console.stage(f"writing {options.output}")
    if pairs and summary.recovery:
        _predict(options, observed, pairs, summary.recovery, summary)
    else:
        _fill(options, observed, summary.recovery)
        summary.counts["filled"] = fillable
    return conclude(summary, options, console)


def _may_be_triples(observed: Observed, options: Namespace) -> bool:
    width = len(observed.table.names) if observed.table else observed.shape[1]
    narrow = width >= 3 and observed.shape[1] <= 5
    return options.layout is None and not observed.sparse and narrow


def _described(observed: Observed) -> Summary:
    kind = "matrix" if observed.layout == "matrix" else f"{observed.layout} table"
    holds = (
        f"a {kind}, {counted(observed.shape[0], 'row')} by {counted(observed.shape[1], 'column')}, "
        f"with {counted(observed.values.size, 'observed cell')} and "
        f"{counted(observed.holes, 'hole')}"
    )
    reading = [holds, *observed.notes]
    summary = Summary(observed.path, observed.layout, observed.shape, observed.values.size, reading)
    summary.caveats += observed.warnings
    for axis, side in enumerate(("row", "column")):
        empty = np.flatnonzero(observed.empty[axis])
        summary.without_data[side] = empty.size, observed.names(axis, empty[:NAMED_AT_MOST])
    return summary


def _require_writable(path: Path, observed: Observed, pairs: Pairs | None) -> None:
    kind, cells = output_format(path), observed.shape[0] * observed.shape[1]
    if path.suffix.lower() == ".xlsm" and observed.path.suffix.lower() != ".xlsm":
        raise ValueError(f"{path}: only a workbook with macros is written as one. Write .xlsx.")
    if observed.sparse and not pairs:
        limit = limits.LISTED_CELLS if kind.is_table else limits.CELLS
        remedy = "Name the cells that you need with --predict."
        limits.require_within(observed.path, cells, limit, "cells to write out", remedy)
    if not (pairs or _as_triples(path, observed)):
        require_room(path, observed.shape, observed.values.dtype)
    elif kind is Format.WORKBOOK:
        limits.require_workbook_fits(path, 1 + (pairs.rows.size if pairs else cells), 4)


def _as_triples(path: Path, observed: Observed) -> bool:
    return observed.layout == "long" and output_format(path).is_table


def _entries(observed: Observed, pairs: Pairs | None) -> Entries:
    """Unseen ids share one more row or column with no data, which is given the baseline."""
    height, width = observed.shape
    if pairs:
        height, width = max(height, pairs.rows.max() + 1), max(width, pairs.cols.max() + 1)
    return Entries(observed.rows, observed.cols, observed.values, (height, width))


def _fill(options: Namespace, observed: Observed, found: Recovery | None) -> None:
    matrix = found.matrix() if found else np.empty(observed.shape)
    results = [(options.output, matrix, observed.values, write_filled)]
    if options.stderr:
        rows, cols = np.ogrid[: observed.shape[0], : observed.shape[1]]
        errors = found.stderr(rows, cols) if found else np.empty(observed.shape)
        results.append((options.stderr, errors, np.zeros(1), write_beside_labels))
    for path, result, at_observed, write in results:
        result[observed.rows, observed.cols] = at_observed
        result[observed.empty[0]] = result[:, observed.empty[1]] = np.nan
        if _as_triples(path, observed):
            name = None if result is matrix else "stderr"
            write_triples(path, observed, every_pair(observed), result.ravel(), value_name=name)
        else:
            write(path, observed, result)


def _predict(
    options: Namespace, observed: Observed, pairs: Pairs, found: Recovery, summary: Summary
) -> None:
    unseen_row, unseen_column = (
        np.append(empty, True)[positions]
        for empty, positions in zip(observed.empty, (pairs.rows, pairs.cols), strict=True)
    )
    statuses = unseen_row + 2 * unseen_column
    known, known_values = observed.look_up(pairs.rows, pairs.cols)
    statuses[known] = STATUSES.index("observed")

    values = found.predict(pairs.rows, pairs.cols)
    values[known] = known_values
    write_triples(options.output, observed, pairs, values, statuses)
    if options.stderr:
        errors = np.where(known, 0.0, found.stderr(pairs.rows, pairs.cols))
        write_triples(options.stderr, observed, pairs, errors, statuses, "stderr")

    unseen = int(np.count_nonzero(unseen_row | unseen_column))
    summary.counts |= {"predicted": values.size, "unseen": unseen}
    summary.without_data_fate = "given the fallback if asked for"
    if unseen:
        summary.caveats.append(
            f"{unseen:,} of {counted(values.size, 'pair')} had an id that is not in the data: "
            "they get the fallback, and their status says 'unseen'"
        )
