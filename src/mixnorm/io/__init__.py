"""Users' files: tables with holes, matrices, sketches, and the results written back.

observed = mixnorm.io.read_observed("table.csv")
found = mixnorm.recover(observed.entries())
"""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mixnorm.io.options import ReadOptions

if TYPE_CHECKING:
    from mixnorm.io.observed import Observed

__all__ = ["ReadOptions", "read_observed"]


def read_observed(path: str | PathLike[str], **options: Any) -> Observed:
    """The observed cells of a matrix with holes, from a file in any supported format.

    `options` are the fields of `ReadOptions`. A file that cannot be read without guessing raises
    a ValueError that names the place.
    """
    from mixnorm.io.reading import read  # Arrow loads only for those who read a table

    return read(Path(path), ReadOptions(**options))
