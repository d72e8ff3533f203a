"""Which columns of a table hold measurements, and which only name or count its rows."""

from __future__ import annotations

import re

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.io.cells import as_text, matches
from mixnorm.io.framing import SUMMARY_NAMES
from mixnorm.io.numerals import is_whole
from mixnorm.io.table import ROW_NAMES, Table, name_key

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|zip|zipcode|postcode|fips)(:\w+)?|id[\W_].*|"
    r"(user|item|movie|sample|patient|subject|customer|row)id)|.*[a-z](Id|ID)"
)
# These also name measurements (NO is a gas), so they mark an id only if no value repeats.
_SERIAL_NAME = re.compile(
    r"(?i:index|idx|row|unnamed: \d+|(.*[\W_])?(key|no\.?|nr\.?|#|number|code|sku|phone))"
)
_TIME_NAME = re.compile(r"(unix)?timestamp|unixtime|epoch|date|datetime")
_SAMPLED_ROWS = 1000


def is_counter(values: Array) -> bool:
    return values.size >= 4 and bool((np.diff(values) == 1).all()) and is_whole(values[:1])


def is_timestamp(name: str, values: Array) -> bool:
    """By name, or as dates like 20240131; or, with no name, as Unix time from 1985 to 2100."""
    if 18e6 < values[0] < 22e6 and is_whole(values):
        return bool(((values // 100 % 100 <= 12) & (values % 100 <= 31)).all())
    if name:
        return bool(_TIME_NAME.fullmatch(name_key(name)))
    in_range = (((values > 4.7e8 * unit) & (values < 4.1e9 * unit)).all() for unit in (1, 1000))
    return any(in_range) and is_whole(values)


def is_id(table: Table, column: int, values: Array) -> bool:
    """Whether a column of whole numbers is named like an id, padded like 007, or past a float."""
    if column in table.index_columns:
        return True
    if not is_whole(values[:_SAMPLED_ROWS]):
        return False
    name = table.names[column]
    if _SERIAL_NAME.fullmatch(name) and np.unique(values).size == values.size:
        return not np.isnan(values).any()
    cells = table.body.column(column)
    text = as_text(cells if _is_long(values) else cells[:_SAMPLED_ROWS])
    return bool(_ID_NAME.fullmatch(name) or matches(text, r"\s*(0\d+|-?\d{15,}[1-9]0*)\s*").any())


def _is_long(values: Array) -> bool:
    """Whether a value may have more than the 15 digits that a float, or Excel, keeps."""
    return bool((np.abs(values) >= 1e15).any())


def reason_not_to_model(table: Table, column: int, values: Array) -> str | None:
    """What a numeric column of a wide table is, if it is not a measurement."""
    name = table.names[column]
    complete = not np.isnan(values).any()
    # Searching every column for padding would be slow in a very wide table.
    suspect = complete or column < 3 or _ID_NAME.fullmatch(name) or _is_long(values)
    if suspect and is_id(table, column, values):
        return "id"
    if not complete:
        return None
    if (column in (0, len(table.names) - 1) or values[0] in (0, 1)) and is_counter(values):
        return "row counter"
    if column == 0 and is_whole(values):
        is_named = name and ROW_NAMES.fullmatch(name_key(name))
        if is_named or (values.size >= 10 and (np.diff(values) > 0).all()):
            return "id"
    if is_timestamp(name, values):
        return "time"
    return "total" if SUMMARY_NAMES.fullmatch(name_key(name)) else None
