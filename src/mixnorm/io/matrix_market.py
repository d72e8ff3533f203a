"""Matrix Market files, through SciPy."""

from __future__ import annotations

import bz2
import gzip
import re
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.io import limits
from mixnorm.io.messages import parsing, quoted

_KIND = "a Matrix Market file"
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_NON_FINITE = re.compile(rb"nan|inf(inity)?", re.IGNORECASE)


def read_matrix_market(path: Path) -> Any:
    from scipy.io import mminfo, mmread

    with parsing(path, _KIND):
        height, width, promised, layout, field, symmetry = mminfo(path)
    limits.require_within(path, promised, limits.CELLS, "entries")
    limits.require_within(path, max(height, width), limits.SIDE, "rows or columns")
    if field == "pattern":
        raise ValueError(f"{path} is a Matrix Market pattern: it has positions but no values")
    with parsing(path, _KIND):
        stray, count = _scan(path, b"" if "integer" in field else b".eE")
    if stray:
        raise ValueError(f"{path}, line {stray[0]}: {quoted(stray[1])} is not a {field} entry")
    if layout == "array" and symmetry != "general":  # which SciPy would pad with zeros
        promised = height * (height + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    if count < promised:
        raise ValueError(
            f"{path} is cut short: its size line promises {promised} entries, and it ends "
            f"after {count}"
        )
    with parsing(path, _KIND):
        return mmread(path, spmatrix=False)


def _scan(path: Path, also_allowed: bytes) -> tuple[tuple[int, str] | None, int]:
    """The first line that holds more than numbers, if any, and the count of lines with entries.

    SciPy drops whatever follows a number, so it would read `2,5` as 2 and `1D3` as 1.
    """
    allowed = b"0123456789+- \t\r\n" + also_allowed

    def is_clean(text: bytes) -> bool:
        return not text.translate(None, allowed) or not (
            _NON_FINITE.sub(b"", text).translate(None, allowed)
        )

    with _OPENERS.get(path.suffix, open)(path, "rb") as file:
        number, count = 1, 0
        while (line := file.readline()).isspace() or line.lstrip().startswith(b"%"):
            number += 1
        while block := file.read(1 << 24) + file.readline():
            if not is_clean(block):
                lines = enumerate(block.split(b"\n"), start=number + 1)
                number, line = next(pair for pair in lines if not is_clean(pair[1]))
                return (number, line.decode(errors="replace").strip()), count
            number += block.count(b"\n")
            ends = np.frombuffer(block.translate(None, b" \t\r") + b"\n", np.uint8) == ord("\n")
            count += int(np.count_nonzero(ends[1:] & ~ends[:-1]))
    return None, count
