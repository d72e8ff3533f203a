"""A table with one row of the matrix on each line."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixnorm.io.cells import as_text, whole_array
from mixnorm.io.messages import listing
from mixnorm.io.numerals import Kind, mostly_numeric
from mixnorm.io.observed import Observed, observed_cells
from mixnorm.io.options import ReadOptions
from mixnorm.io.roles import reason_not_to_model
from mixnorm.io.table import Table


def read_wide(table: Table, options: ReadOptions) -> Observed:
    values, kinds = table.numerals.parse_columns(table.body)
    chosen = set(table.find_columns("--columns", options.columns))
    excluded = set(table.find_columns("--exclude", options.exclude))
    numeric, highest = mostly_numeric(kinds), kinds.max(axis=1)
    with_data = np.flatnonzero(highest > Kind.MISSING)

    modelled: list[int] = []
    passed: dict[str, list[int]] = defaultdict(list)
    for column, name in enumerate(table.names):
        if column in excluded or (chosen and column not in chosen):
            reason: str | None = "as asked"
        elif chosen:
            reason = None
        elif numeric[column]:
            reason = reason_not_to_model(table, column, values[column])
        elif highest[column] > Kind.MISSING:
            reason = "text"
        elif name or highest[column] or (with_data.size and with_data[0] < column < with_data[-1]):
            reason = None  # it has no data, but it keeps its place
        else:
            continue  # a margin, or a separator that trails each line
        (modelled if reason is None else passed[reason]).append(column)

    table.require_numbers(modelled, kinds[modelled])
    if not numeric[modelled].any():
        raise ValueError(
            f"{table.path}: found no column of numbers to complete. If there is one, name it "
            "with --columns, and any cell that stands in the way will be named."
        )
    notes = [*table.notes, f"modelled: {listing([table.label(j) for j in modelled])}"]
    notes += [
        f"passed through ({reason}): {listing([table.label(j) for j in columns])}"
        for reason, columns in passed.items()
    ]
    naming = [j for kind in ("text", "id", "row counter", "time") for j in passed.get(kind, ())]
    naming = naming or [j for j in passed.get("as asked", ()) if not numeric[j]]
    rows, cols, seen = observed_cells(np.ascontiguousarray(values[modelled].T))
    return Observed(
        path=table.path,
        layout="wide",
        shape=(table.body.num_rows, len(modelled)),
        rows=rows,
        cols=cols,
        values=seen,
        row_labels=_row_labels(table, sorted(naming)) if naming else None,
        column_labels=pa.array([str(table.label(j)) for j in modelled])
        if table.has_header
        else None,
        notes=tuple(notes),
        table=table,
        source_columns=tuple(modelled),
        symbol_columns=tuple(np.flatnonzero(highest[modelled] > Kind.NUMBER).tolist()),
    )


def _row_labels(table: Table, candidates: list[int]) -> pa.Array:
    """The first column that tells the rows apart, judged by its top; or else the first."""
    columns = [as_text(table.body.column(j)) for j in candidates[:8]]
    distinct = (cells for cells in columns if len(pc.unique(cells[:1000])) == len(cells[:1000]))
    return whole_array(next(distinct, columns[0]))
