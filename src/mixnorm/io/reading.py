"""From a file in any format to its observed cells."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa

from mixnorm.io import limits
from mixnorm.io.delimited import read_text
from mixnorm.io.formats import Format, input_format
from mixnorm.io.framing import find_table
from mixnorm.io.layout import triple_columns
from mixnorm.io.long import read_long, repeats_note
from mixnorm.io.matrices import is_sparse, open_matrix
from mixnorm.io.numerals import Numerals
from mixnorm.io.observed import Observed, merged_cells, observed_cells
from mixnorm.io.options import ReadOptions
from mixnorm.io.parquet import read_parquet
from mixnorm.io.sheet import Sheet
from mixnorm.io.table import Table
from mixnorm.io.wide import read_wide
from mixnorm.io.workbook import read_worksheet


def read(path: Path, options: ReadOptions) -> Observed:
    if not input_format(path).is_table:
        return _read_matrix(path, options)
    source = open_table(path, options)
    return _read_table(
        find_table(source, options) if isinstance(source, Sheet) else source, options
    )


def open_table(path: Path, options: ReadOptions) -> Sheet | Table:
    """Parquet says where its table is; in a sheet it has yet to be found."""
    match input_format(path):
        case Format.PARQUET:
            return read_parquet(path, options)
        case Format.WORKBOOK:
            return read_worksheet(path, options.sheet)
        case Format.TEXT:
            return read_text(path, options.encoding)
    raise ValueError(f"{path} is not a table. Use text, a workbook or Parquet.")


def _read_table(table: Table, options: ReadOptions) -> Observed:
    columns = triple_columns(table, options)
    return read_wide(table, options) if columns is None else read_long(table, columns)


def _read_matrix(path: Path, options: ReadOptions) -> Observed:
    if options.columns or options.exclude:
        raise ValueError(f"{path} holds a bare matrix: --columns and --exclude are for tables")
    matrix, variable = open_matrix(path, options.variable)
    notes = [f"variable {variable!r}"] if variable else []
    warnings = []
    codes, _ = Numerals().parse(pa.array(options.missing, pa.string()))
    if sparse := is_sparse(matrix):
        listed = np.where(np.isin(matrix.data, codes), np.nan, matrix.data)
        rows, cols, values, repeated = merged_cells(
            matrix.row, matrix.col, listed, int(matrix.shape[1])
        )
        notes.append("sparse: a stored entry is observed, even a zero, and any other is a hole")
        if repeated.size:
            warnings.append(
                repeats_note(repeated.size, rows[repeated[0]] + 1, cols[repeated[0]] + 1)
            )
    else:
        limits.require_within(path, matrix.shape[0] * matrix.shape[1], limits.CELLS, "cells")
        dense = np.array(matrix[:, :], dtype=float)
        if options.layout == "long":
            body = pa.table({str(j): column for j, column in enumerate(dense.T[:3])})
            names = [""] * body.num_columns
            return _read_table(Table(path, body, names, Numerals(".", options.missing)), options)
        if options.missing:
            dense[np.isin(dense, codes)] = np.nan
        rows, cols, values = observed_cells(dense)
        is_float = matrix.dtype.kind == "f"
        notes.append("NaN marks a hole" if is_float else "integers: only --missing marks a hole")
    if (infinite := np.flatnonzero(np.isinf(values))).size:
        at = infinite[0]
        raise ValueError(
            f"{path}, row {rows[at] + 1}, column {cols[at] + 1}: {values[at]} is not a finite "
            "number. Write NaN to mark a hole."
        )
    return Observed(
        path=path,
        layout="matrix",
        shape=(int(matrix.shape[0]), int(matrix.shape[1])),
        rows=rows,
        cols=cols,
        values=values,
        notes=tuple(notes),
        warnings=tuple(warnings),
        variable=variable,
        sparse=sparse,
    )
