"""The file that holds a seeded sketch, and what it remembers of the matrix."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

from mixnorm.core.arrays import Array, as_numbers, first_non_finite, grid_shape, whole
from mixnorm.core.storage import PathLike, read_archive, write_archive
from mixnorm.operators.gaussian import GaussianSource
from mixnorm.operators.hadamard import HadamardSource
from mixnorm.operators.seeded import SeededSource

FORMAT_VERSION = 2
KINDS: dict[str, type[SeededSource]] = {"gaussian": GaussianSource, "hadamard": HadamardSource}

MAX_COLUMN_COST = 250_000_000
"""One column's operator (1 GB at this size; L * d1 numbers if Gaussian) must fit in memory."""
MAX_MEASUREMENTS = 2_000_000_000
"""Limit on L * d2: y (16 GB at this size) is held in memory."""


@dataclass(frozen=True)
class Provenance:
    """What is known of the whole matrix that a sketch may be a piece of; see `sketch`."""

    total_columns: int | None = None
    row_grid: tuple[int, ...] | None = None
    column_grid: tuple[int, ...] | None = None
    origin: dict[str, Any] | None = None

    @classmethod
    def checked(
        cls,
        source: SeededSource,
        total_columns: Any = None,
        row_grid: Any = None,
        column_grid: Any = None,
        origin: Any = None,
    ) -> "Provenance":
        stop = int(source.places[-1]) + 1
        if total_columns is not None:
            total_columns = whole("total_columns", total_columns, stop)
        if row_grid is not None:
            row_grid = grid_shape("row_grid", row_grid, source.rows)
        if column_grid is not None:
            column_grid = grid_shape("column_grid", column_grid, total_columns or stop)
            total_columns = math.prod(column_grid)
        # As it will be once loaded, so that pieces agree whether or not they have been saved.
        origin = None if origin is None else json.loads(json.dumps(dict(origin)))
        return cls(total_columns, row_grid, column_grid, origin)

    def joined(self, other: "Provenance", names: str) -> "Provenance":
        """What either knows."""
        known = asdict(self)
        for field, theirs in asdict(other).items():
            if None not in (known[field], theirs) and known[field] != theirs:
                raise ValueError(f"{names} have different {field}: {known[field]}, {theirs}")
            known[field] = known[field] or theirs
        return Provenance(**known)


def seeded_source(
    kind: type[SeededSource], seed: int, per_column: int, rows: int, places: range
) -> SeededSource:
    source = kind(seed, per_column, rows, places)
    if source.column_cost > MAX_COLUMN_COST or len(places) * per_column > MAX_MEASUREMENTS:
        raise ValueError(
            f"{per_column:,} measurements per column of a {rows:,} x {len(places):,} matrix is "
            f"past the limits: per_column * columns <= {MAX_MEASUREMENTS:,} and, unless the kind "
            f"is hadamard, per_column * rows <= {MAX_COLUMN_COST:,}"
        )
    return source


def require_seed(source: object, name: str) -> SeededSource:
    if not (isinstance(source, SeededSource) and isinstance(source.places, range)):
        raise ValueError(f"{name} has no seed: only sketches made by `sketch` are saved and merged")
    return source


def write_sketch(
    path: PathLike, source: object, y: Array, mask: Array, provenance: Provenance
) -> None:
    source = require_seed(source, "this sketch")
    meta = {
        "generator": source.generator,
        "seed": source.seed,
        "shape": (source.rows, len(y)),
        "columns": (source.places[0], source.places[-1] + 1),
        "checksum": source.checksum(),
        "provenance": asdict(provenance),
    }
    arrays = {"y": y} if mask.all() else {"y": y, "mask": mask}
    write_archive(path, "sketch", FORMAT_VERSION, meta, arrays)


def read_sketch(path: PathLike) -> tuple[SeededSource, Array, Array | None, Provenance]:
    meta, arrays = read_archive(path, "sketch", FORMAT_VERSION)
    kind = next((kind for kind in KINDS.values() if kind.generator == meta["generator"]), None)
    if kind is None:
        raise ValueError(f"{path} was made by the unknown generator {meta['generator']!r}")
    seed, shape, covered, y = meta["seed"], meta["shape"], meta["columns"], arrays["y"]
    mask = arrays.get("mask")
    try:
        y = as_numbers("y", y, 2)
        rows, first = whole("rows", shape[0]), whole("first column", covered[0], 0)
        seed, places = whole("seed", seed, 0), range(first, first + len(y))
        source = seeded_source(kind, seed, whole("L", y.shape[1]), rows, places)
        if not len(y) == shape[1] == covered[1] - first or first_non_finite(y) is not None:
            raise ValueError("y does not fit the stored shape, or is not finite")
        if mask is not None and (mask.shape != y.shape or mask.dtype != bool):
            raise ValueError("the mask does not fit y")
        provenance = Provenance.checked(source, **meta.get("provenance", {}))
    except (TypeError, IndexError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if source.checksum() != meta["checksum"]:
        raise ValueError(f"{path} is damaged: its seed does not rebuild the projections it used")
    return source, y, mask, provenance
