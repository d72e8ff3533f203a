"""Matrix Market files, through SciPy."""

from __future__ import annotations

import bz2
import gzip
import re
from pathlib import Path
from typing import Any

from mixnorm.io import limits
from mixnorm.io.messages import parsing, quoted

_KIND = "a Matrix Market file"
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_NON_FINITE = re.compile(rb"nan|inf(inity)?", re.IGNORECASE)


def read_matrix_market(path: Path) -> Any:
    from scipy.io import mminfo, mmread

    with parsing(path, _KIND):
        height, width, promised, _, field, _ = mminfo(path)
    limits.require_within(path, promised, limits.CELLS, "entries")
    limits.require_within(path, max(height, width), limits.SIDE, "rows or columns")
    if field == "pattern":
        raise ValueError(f"{path} is a Matrix Market pattern: it has positions but no values")
    with parsing(path, _KIND):
        stray = _first_stray_line(path, b"" if "integer" in field else b".eE")
    if stray:
        raise ValueError(f"{path}, line {stray[0]}: {quoted(stray[1])} is not a {field} entry")
    try:
        with parsing(path, _KIND):
            return mmread(path, spmatrix=False)
    except ValueError as error:
        if short := re.search(r"Expected another (\d+) lines", str(error)):
            raise ValueError(
                f"{path} is cut short: its size line promises {promised} entries, and it ends "
                f"after {promised - int(short[1])}"
            ) from error
        raise


def _first_stray_line(path: Path, also_allowed: bytes) -> tuple[int, str] | None:
    """SciPy drops whatever follows a number, so it would read `2,5` as 2 and `1D3` as 1."""
    allowed = b"0123456789+- \t\r\n" + also_allowed

    def is_clean(text: bytes) -> bool:
        return not text.translate(None, allowed) or not (
            _NON_FINITE.sub(b"", text).translate(None, allowed)
        )

    with _OPENERS.get(path.suffix, open)(path, "rb") as file:
        number = 1
        while (line := file.readline()).isspace() or line.lstrip().startswith(b"%"):
            number += 1
        while block := file.read(1 << 24) + file.readline():
            if not is_clean(block):
                lines = enumerate(block.split(b"\n"), start=number + 1)
                number, line = next(pair for pair in lines if not is_clean(pair[1]))
                return number, line.decode(errors="replace").strip()
            number += block.count(b"\n")
    return None
