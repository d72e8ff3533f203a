"""Writing a wide table back with its holes filled and all else as it was."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixnorm.core.arrays import Array
from mixnorm.io.blockwise import write_matrix
from mixnorm.io.cells import Indices, Mask, as_text, flatten, whole_array
from mixnorm.io.delimited import escaped, joined, with_uneven_lines, write_text
from mixnorm.io.formats import Format, output_format
from mixnorm.io.frames import row_blocks, text_style, write_frame
from mixnorm.io.numerals import Kind, affixes
from mixnorm.io.observed import Observed
from mixnorm.io.parquet import with_columns
from mixnorm.io.roles import reason_not_to_model
from mixnorm.io.sheet import Sheet
from mixnorm.io.table import Table
from mixnorm.io.workbook import write_in_place, write_workbook


def write_filled(path: Path, observed: Observed, matrix: Array) -> None:
    """`matrix` has the observed cells, the estimates, and NaN where a hole is to stay."""
    kind, table = output_format(path), observed.table
    if table is None or not kind.is_table:
        write_matrix(path, observed.shape, lambda a, b: matrix[:, a:b], observed.variable)
        return
    columns = np.array(observed.source_columns)
    filled = ~np.isnan(matrix)
    filled[observed.rows, observed.cols] = False
    sheet, rows = table.sheet, table.rows
    if sheet is None or rows is None or kind is Format.PARQUET:
        write_frame(path, _frame(table, columns, matrix, filled), table)
    elif kind is Format.TEXT:
        places = (rows[:, np.newaxis] + columns * sheet.cells.num_rows).T[filled.T]
        _write_text(path, table, sheet, places, _spelled(observed, table, matrix, filled))
    elif sheet.worksheet is None:
        numbers = dict(zip(columns.tolist(), matrix.T, strict=True))
        numbers |= _other_numbers(table, columns)
        write_workbook(path, _workbook_rows(sheet, rows, numbers))
    else:
        write_in_place(path, sheet.worksheet, rows, columns, matrix, filled)


def write_beside_labels(path: Path, observed: Observed, matrix: Array) -> None:
    """Other numbers for the same cells, such as standard errors, with the labels alone."""
    if observed.table is None or not output_format(path).is_table:
        write_matrix(path, observed.shape, lambda a, b: matrix[:, a:b], observed.variable)
        return
    names = distinct_names(["row", *map(str, observed.labels(1).to_pylist())])
    columns = [pa.array(column, mask=np.isnan(column)) for column in matrix.T]
    write_frame(path, pa.table([observed.labels(0), *columns], names), observed.table)


def _spelled(observed: Observed, table: Table, matrix: Array, filled: Mask) -> pa.Array:
    """The estimates as text, column after column, with the % or $ that their neighbours have."""
    text = table.numerals.spell(matrix.T[filled.T])
    if not observed.symbol_columns:
        return text
    first_seen = (~filled & ~np.isnan(matrix)).argmax(axis=0)
    around = [("", "")] * matrix.shape[1]
    for j in observed.symbol_columns:
        around[j] = affixes(table.text(int(first_seen[j]), observed.source_columns[j]))
    column = np.nonzero(filled.T)[0]
    before, after = (pa.array(side).take(column) for side in zip(*around, strict=True))
    return pc.binary_join_element_wise(before, text, after, "")


def _write_text(path: Path, table: Table, sheet: Sheet, places: Indices, text: pa.Array) -> None:
    """`places` count the sheet's cells column after column."""
    dialect, _ = text_style(path, table)
    height, width = sheet.cells.shape
    pool = escaped(
        pa.chunked_array([*flatten(sheet.cells).chunks, whole_array(text)]), dialect.separator
    )
    index = np.arange(height * width)
    index[places] = height * width + np.arange(places.size)
    by_row = index.reshape(width, height).T

    def lines(rows: slice) -> pa.Array:
        block = joined(pool.take(by_row[rows].ravel()), width, dialect.separator)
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


def _workbook_rows(sheet: Sheet, rows: Indices, numbers: dict[int, Array]) -> Iterator[list[Any]]:
    cells = np.array(flatten(sheet.cells).to_pylist(), dtype=object)
    cells = cells.reshape(sheet.cells.shape[::-1]).T
    for column, values in numbers.items():
        known = ~np.isnan(values)
        cells[rows[known], column] = values[known].astype(object)
    return (sheet.uneven.get(row) or list(line) for row, line in enumerate(cells))


def _frame(table: Table, columns: Indices, matrix: Array, filled: Mask) -> pa.Table:
    typed, types = table.sheet is None, table.body.schema.types
    by_column = np.ascontiguousarray(matrix.T)
    replaced = {}
    for k in np.flatnonzero(filled.any(axis=0) | (not typed)):
        estimates = pa.array(by_column[k], mask=np.isnan(by_column[k]))
        keeps_type = types[columns[k]] == pa.float32()
        replaced[int(columns[k])] = estimates.cast(pa.float32(), False) if keeps_type else estimates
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
