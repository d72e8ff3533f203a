"""Parquet files and folders of them, whose columns come named and typed."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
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
        source = _folder(path) if path.is_dir() else pq.ParquetFile(path)
        parts = [part.metadata for part in (source.get_fragments() if path.is_dir() else [source])]
    cells = sum(part.num_rows * part.num_columns for part in parts)
    limits.require_within(path, cells, limits.CELLS, "cells")
    with parsing(path, "a Parquet file"):
        body = _with_range_index(source.to_table() if path.is_dir() else source.read(), parts)
        index = (body.schema.pandas_metadata or {}).get("index_columns", [])
    if not body.num_rows:
        raise ValueError(f"{path} has no rows")
    return Table(
        path,
        body,
        body.column_names,
        Numerals(options.decimal or ".", options.shared_codes, options.flags),
        index_columns=tuple(j for j, name in enumerate(body.column_names) if name in index),
    )


def _folder(path: Path) -> Any:
    """The parts in the order of their numbers, under every column that any of them has."""
    import pyarrow.dataset as ds

    found, keys = ds.dataset(path, partitioning="hive"), "hive"
    if padded := set(re.findall(r"/([^/=]+)=0\d", "\n".join(found.files))):  # 007 is not 7
        fields = (
            f.with_type(pa.string()) if f.name in padded else f for f in found.partitioning.schema
        )
        found = ds.dataset(
            path, partitioning=(keys := ds.partitioning(pa.schema(fields), flavor="hive"))
        )
    files = sorted(found.files, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
    schema = _retyped(found.schema, pa.unify_schemas(schemas, promote_options="permissive"))
    return ds.dataset(files, schema, partitioning=keys, partition_base_dir=str(path))


def _with_range_index(body: pa.Table, parts: list[Any]) -> pa.Table:
    """pandas stores consecutive labels as a start and a step; here they become a column."""
    ranges = []
    for part in parts:
        written = json.loads((part.metadata or {}).get(b"pandas", "{}"))
        index: Any = next(iter(written.get("index_columns", ())), None)
        if not isinstance(index, dict):
            return body
        ranges.append(np.arange(index["start"], index["stop"], index["step"]))
    labels, record = np.concatenate(ranges), body.schema.pandas_metadata
    counts_rows = index["name"] is None and all(np.array_equal(r, range(r.size)) for r in ranges)
    if counts_rows or labels.size != body.num_rows:
        return body
    field = "__index_level_0__" if index["name"] in (None, *body.column_names) else index["name"]
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    record["columns"].append({"name": index["name"], "field_name": str(field), **types})
    record["index_columns"] = [str(field)]
    body = body.append_column(str(field), pa.array(labels))
    return body.replace_schema_metadata(body.schema.metadata | {b"pandas": json.dumps(record)})


def with_columns(body: pa.Table, replaced: dict[int, pa.Array]) -> pa.Table:
    columns = [replaced.get(j, column) for j, column in enumerate(body.columns)]
    fields = [f.with_type(c.type) for f, c in zip(body.schema, columns, strict=True)]
    return pa.table(columns, schema=_retyped(body.schema, pa.schema(fields, body.schema.metadata)))


def _retyped(old: pa.Schema, new: pa.Schema) -> pa.Schema:
    """`new`, with pandas' record of the types kept true."""
    if not (record := old.pandas_metadata):
        return new
    changed = {b.name: str(b.type) for a, b in zip(old, new, strict=False) if a.type != b.type}
    for entry in record["columns"]:
        if changed.get(entry.get("field_name")) == "double":
            entry.update(pandas_type="float64", numpy_type="float64", metadata=None)
    return new.with_metadata(old.metadata | {b"pandas": json.dumps(record)})


def write_parquet(path: Path, table: pa.Table) -> None:
    import pyarrow.parquet as pq

    # Measurements seldom repeat, and trying a dictionary on them takes most of the time.
    labels = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    with atomic_path(path) as temporary:
        pq.write_table(table, temporary, use_dictionary=labels)
