"""Writing results one cell to a line."""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa

from mixnorm.core.arrays import Array
from mixnorm.io.cells import Indices
from mixnorm.io.filling import distinct_names
from mixnorm.io.formats import suffix
from mixnorm.io.frames import write_frame
from mixnorm.io.observed import Observed
from mixnorm.io.pairs import Pairs

STATUSES = ("predicted", "unseen row", "unseen column", "unseen row and column", "observed")


def write_triples(
    path: Path,
    observed: Observed,
    pairs: Pairs,
    values: Array,
    statuses: Indices | None = None,
    value_name: str | None = None,
) -> None:
    """Row id, column id, the status if there is one, and the value last."""
    table, names = observed.table, ["row", "column", "value"]
    if table is not None and observed.layout == "long":
        names[:1] *= len(observed.row_keys)
        given = (table.names[j] for j in observed.source_columns)
        names = [name or usual for name, usual in zip(given, names, strict=True)]
    columns = [*pairs.ids, pa.array(values, mask=values != values)]
    names[-1] = value_name or names[-1]
    if statuses is not None:
        names.insert(-1, "status")
        columns.insert(-1, pa.array(STATUSES).take(statuses))
    # Files like ratings.dat have no header, and what reads them expects none.
    bare = table is not None and not table.has_header and suffix(path) in (".dat", ".txt", ".data")
    write_frame(path, pa.table(columns, distinct_names(names)), table, header=not bare)
