"""The time on each line of a long table, such as when a rating was given."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mixnorm.core.arrays import Array
from mixnorm.io.cells import as_text
from mixnorm.io.numerals import Kind
from mixnorm.io.roles import is_timestamp
from mixnorm.io.table import Table, name_key

_SAMPLED_ROWS = 1000


def time_column(table: Table, taken: Sequence[int], name: str | None = None) -> int | None:
    """The column of this name, or else the first that holds dates or is called a time."""
    others = [j for j in range(len(table.names)) if j not in taken]
    for j in others:
        if name and name_key(table.names[j]) == name_key(name):
            return j
    for j in others:
        numbers, dates = _parsed(table, j, _SAMPLED_ROWS)
        seen, called = numbers[~np.isnan(numbers)], "time" in name_key(table.names[j])
        if seen.size and (dates or called or is_timestamp(table.names[j], seen)):
            return j
    return None


def line_times(table: Table, column: int) -> Array:
    """Numbers as they are, and dates like 2024-01-31 as Unix time. NaN where there is neither."""
    return _parsed(table, column, table.body.num_rows)[0]


def _parsed(table: Table, column: int, rows: int) -> tuple[Array, bool]:
    cells = table.body.column(column)[:rows]
    numbers, kinds = table.numerals.parse(cells)
    if (kinds >= Kind.NUMBER).any():
        return numbers, False
    dates = pd.to_datetime(as_text(cells).to_pandas(), format="ISO8601", errors="coerce", utc=True)
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float), True
