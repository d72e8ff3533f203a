"""Find the source files that a step depends on, so that an edit reruns just those steps."""

import ast
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def source_files(*starts: str | Path) -> list[str]:
    """The files of `mixnorm` that these modules or scripts import, directly or not."""
    pending = [
        start if isinstance(start, Path) else _file_of(start) for start in starts
    ]
    if None in pending:
        raise ModuleNotFoundError(f"No source file for {starts[pending.index(None)]}")
    found: set[Path] = set()
    while pending:
        path = pending.pop()
        if path is not None and path not in found:
            found.add(path)
            pending.extend(_imported_files(path))
    return sorted(
        os.path.relpath(path) for path in found if path.is_relative_to(_PACKAGE)
    )


def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != _PACKAGE.name:
        return None
    stem = _PACKAGE.joinpath(*parts)
    candidates = (stem / "__init__.py", stem.with_suffix(".py"))
    return next((path for path in candidates if path.is_file()), None)


@cache
def _imported_files(path: Path) -> list[Path]:
    if path == _PACKAGE / "__init__.py":
        return [file for file in _PACKAGE.rglob("*.py") if "studies" not in file.parts]
    return [file for name in _imported_names(path) if (file := _file_of(name))]


def _imported_names(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
