"""Parquet files, whose columns come named and typed."""

from __future__ import annotations

import json
from pathlib import Path

import pyarrow as pa

from mixnorm.core.storage import atomic_path
from mixnorm.io import limits
from mixnorm.io.messages import parsing
from mixnorm.io.numerals import Numerals
from mixnorm.io.options import ReadOptions
from mixnorm.io.table import Table


def read_parquet(path: Path, options: ReadOptions) -> Table:
    import pyarrow.parquet as pq

    with parsing(path, "a Parquet file"):
        source = pq.ParquetDataset(path) if path.is_dir() else pq.ParquetFile(path)
        parts = source.fragments if path.is_dir() else [source]
        cells = sum(part.metadata.num_rows * part.metadata.num_columns for part in parts)
    limits.require_within(path, cells, limits.CELLS, "cells")
    with parsing(path, "a Parquet file"):
        body = source.read()
        index = (body.schema.pandas_metadata or {}).get("index_columns", [])
    if not body.num_rows:
        raise ValueError(f"{path} has no rows")
    names = body.column_names
    return Table(
        path,
        body,
        names,
        Numerals(options.decimal or ".", options.missing),
        index_columns=tuple(j for j, name in enumerate(names) if name in index),
    )


def with_columns(body: pa.Table, replaced: dict[int, pa.Array]) -> pa.Table:
    """`body` with some columns replaced, and pandas' record of their types kept true."""
    columns, fields = body.columns, list(body.schema)
    retyped = set()
    for j, column in replaced.items():
        if column.type != fields[j].type:
            retyped.add(fields[j].name)
        columns[j], fields[j] = column, fields[j].with_type(column.type)
    metadata = dict(body.schema.metadata or {})
    if record := body.schema.pandas_metadata:
        for entry in record["columns"]:
            if entry.get("field_name") in retyped:
                entry.update(pandas_type="float64", numpy_type="float64", metadata=None)
        metadata[b"pandas"] = json.dumps(record).encode()
    return pa.table(columns, schema=pa.schema(fields, metadata))


def write_parquet(path: Path, table: pa.Table) -> None:
    import pyarrow.parquet as pq

    # Measurements seldom repeat, and trying a dictionary on them takes most of the time.
    labels = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    with atomic_path(path) as temporary:
        pq.write_table(table, temporary, use_dictionary=labels)
