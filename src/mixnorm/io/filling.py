"""Writing a wide table back with its holes filled and all else as it was."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixnorm.core.arrays import Array
from mixnorm.io.blockwise import write_matrix
from mixnorm.io.cells import Indices, Mask, as_text, flatten, whole_array
from mixnorm.io.delimited import escaped, joined, with_uneven_lines, write_text
from mixnorm.io.formats import Format, output_format
from mixnorm.io.frames import row_blocks, text_style, write_frame
from mixnorm.io.numerals import Kind, affixes, is_whole
from mixnorm.io.observed import Observed
from mixnorm.io.parquet import with_columns
from mixnorm.io.patching import write_patched
from mixnorm.io.roles import reason_not_to_model
from mixnorm.io.sheet import Sheet
from mixnorm.io.table import Table
from mixnorm.io.workbook import write_workbook

Donors = Mapping[int, Indices]  # for a column of categories: the row whose level each row takes


def write_filled(
    path: Path, observed: Observed, matrix: Array, donors: Donors | None = None
) -> None:
    """`matrix` has the observed cells, the estimates, and NaN where a hole is to stay."""
    kind, table, donors = output_format(path), observed.table, donors or {}
    if table is None or not kind.is_table:
        write_matrix(
            path, observed.shape, lambda a, b: matrix[:, a:b], observed.unfolding, matrix.dtype
        )
        return
    columns = np.array(observed.source_columns, np.intp)
    changed = ~np.isnan(matrix) | observed.coded  # a hole that stays loses its code
    changed[observed.rows, observed.cols] = False
    sheet, rows = table.sheet, table.rows
    if sheet is None or rows is None or kind is Format.PARQUET:
        frame = _frame(table, columns, matrix, changed, donors)
        if kind is not Format.PARQUET:  # which stores pandas' index last
            order = range(frame.num_columns)
            frame = frame.select(sorted(order, key=lambda j: j not in table.index_columns))
        write_frame(path, frame, table)
        return
    height, width = sheet.cells.shape
    origins = np.arange(height * width).reshape(width, height)  # of each cell's text
    for column, donor in donors.items():
        origins[column, rows] = origins[column, rows[donor]]
    j, i = np.nonzero(changed.T)
    if kind is Format.TEXT:
        origins[columns[j], rows[i]] = origins.size + np.arange(i.size)
        _write_text(path, table, sheet, origins.T, _spelled(observed, table, matrix, changed))
    elif sheet.worksheet is None:
        cells = np.array(flatten(sheet.cells).to_pylist(), dtype=object)[origins.T]
        cells[rows[i], columns[j]] = ""
        numbers = dict(zip(columns.tolist(), matrix.T, strict=True))
        for column, values in (numbers | _other_numbers(table, columns)).items():
            cells[rows[~np.isnan(values)], column] = values[~np.isnan(values)].astype(object)
        write_workbook(path, (sheet.uneven.get(k) or list(line) for k, line in enumerate(cells)))
    else:
        places = zip((rows[i] + 1).tolist(), (columns[j] + 1).tolist(), strict=True)
        changes = dict(zip(places, matrix[i, j].tolist(), strict=True))
        for column, donor in donors.items():
            for k in np.flatnonzero(donor != np.arange(rows.size)).tolist():
                level = sheet.worksheet.cell(rows[donor[k]] + 1, column + 1).value
                text = table.text(donor[k], column)
                changes[int(rows[k]) + 1, column + 1] = level if type(level) is bool else text
        write_patched(path, sheet.path, sheet.part, changes)


def write_beside_labels(path: Path, observed: Observed, matrix: Array) -> None:
    """Other numbers for the same cells, such as standard errors, with the labels alone."""
    if observed.table is None or not output_format(path).is_table:
        write_matrix(
            path, observed.shape, lambda a, b: matrix[:, a:b], observed.unfolding, matrix.dtype
        )
        return
    names = distinct_names(["row", *map(str, observed.labels(1).to_pylist())])
    columns = [pa.array(column, mask=np.isnan(column)) for column in matrix.T]
    write_frame(path, pa.table([observed.labels(0), *columns], names), observed.table)


def _spelled(observed: Observed, table: Table, matrix: Array, filled: Mask) -> pa.Array:
    """The estimates as text, column after column, with the % or $ that their neighbours have."""
    values, column = matrix.T[filled.T], np.nonzero(filled.T)[0]
    if not observed.symbol_columns:
        return table.numerals.spell(values)
    # Money and shares are for people to read: two decimals, or four digits if that is more.
    for k in np.flatnonzero(np.isin(column, observed.symbol_columns)).tolist():
        values[k] = round(values[k], 2) if abs(values[k]) >= 10 else float(f"{values[k]:.4g}")
    text = table.numerals.spell(values)
    first_seen = (~filled & ~np.isnan(matrix)).argmax(axis=0)
    around = [("", "")] * matrix.shape[1]
    for j in observed.symbol_columns:
        around[j] = affixes(table.text(int(first_seen[j]), observed.source_columns[j]))
    before, after = (pa.array(side).take(column) for side in zip(*around, strict=True))
    return pc.if_else(pc.equal(text, ""), "", pc.binary_join_element_wise(before, text, after, ""))


def _write_text(path: Path, table: Table, sheet: Sheet, origins: Indices, text: pa.Array) -> None:
    """`origins` count the sheet's cells column after column, and then those of `text`."""
    dialect, _ = text_style(path, table)
    height, width = sheet.cells.shape
    pool = escaped(
        pa.chunked_array([*flatten(sheet.cells).chunks, whole_array(text)]), dialect.separator
    )

    def lines(rows: slice) -> pa.Array:
        block = joined(pool.take(origins[rows].ravel()), width, dialect.separator)
        if not sheet.uneven:
            return block
        numbers = np.arange(rows.start, rows.stop)
        return with_uneven_lines(block, numbers, sheet.uneven, dialect.separator)

    write_text(path, dialect, map(lines, row_blocks(height, width)))


def _other_numbers(table: Table, modelled: Indices) -> dict[int, Array]:
    """Totals and excluded measurements: unlike ids, they are numbers in an output with types."""
    found = {}
    for column in np.setdiff1d(np.arange(len(table.names)), modelled).tolist():
        values, kinds = table.numerals.parse(table.body.column(column))
        plain = np.unique(kinds[kinds > Kind.MISSING]).tolist() == [Kind.NUMBER]
        if plain and reason_not_to_model(table, column, values) in (None, "total"):
            found[column] = values
    return found


def _frame(
    table: Table, columns: Indices, matrix: Array, changed: Mask, donors: Donors
) -> pa.Table:
    typed, types = table.sheet is None, table.body.schema.types
    by_column = np.ascontiguousarray(matrix.T)
    replaced = {column: table.body.column(column).take(rows) for column, rows in donors.items()}
    for k in np.flatnonzero(changed.any(axis=0) | (not typed)):
        column, values = int(columns[k]), by_column[k]
        cells, kind = pa.array(values, mask=np.isnan(values)), types[column]
        if pa.types.is_floating(kind):
            cells = cells.cast(kind, safe=False)
        elif typed and (is_whole(values) or not pa.types.is_integer(kind)):
            # Integers, decimals and numerals stored as text keep their type if the fills allow.
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                fills = pc.if_else(changed[:, k], cells, None).cast(kind)
                cells = pc.if_else(changed[:, k], fills, table.body.column(column))
        replaced[column] = cells
    if not typed:
        for column, values in _other_numbers(table, columns).items():
            replaced[column] = pa.array(values, mask=np.isnan(values))
    frame = with_columns(table.body, replaced)
    if typed:
        return frame
    kept = [
        j
        for j, name in enumerate(table.names)
        if name or j in replaced or pc.any(pc.not_equal(as_text(frame.column(j)), "")).as_py()
    ]
    return frame.select(kept).rename_columns(distinct_names([str(table.label(j)) for j in kept]))


def distinct_names(names: list[str]) -> list[str]:
    """A repeated name gains its position: readers of Parquet refuse two of one name."""
    first = {name: j for j, name in reversed(list(enumerate(names)))}
    return [name if first[name] == j else f"{name}.{j + 1}" for j, name in enumerate(names)]
