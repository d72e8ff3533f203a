"""Find the source files that a step depends on, so that an edit reruns just those steps."""

import ast
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mixnorm

_PACKAGE = Path(mixnorm.__file__).parent
_PACKAGE_IMPORT = re.compile(rb"\bimport\b.*\bmixnorm\b")
_HOMES = {
    f"mixnorm.{alias.name}": f"mixnorm.{node.module}"
    for node in ast.parse((_PACKAGE / "__init__.pyi").read_bytes()).body
    if isinstance(node, ast.ImportFrom) and node.module
    for alias in node.names
}


def source_files(*starts: str | Path) -> list[str]:
    """The files of `mixnorm` that these modules or scripts import, directly or not."""
    pending = [start if isinstance(start, Path) else _file_of(start) for start in starts]
    if None in pending:
        raise ModuleNotFoundError(f"No source file for {starts[pending.index(None)]}")
    found: set[Path] = set()
    while pending:
        path = pending.pop()
        if path is not None and path not in found:
            found.add(path)
            pending.extend(_imported_files(path))
    return sorted(os.path.relpath(path) for path in found if _is_ours(path))


@cache
def _is_ours(path: Path) -> bool:
    return path.is_relative_to(_PACKAGE)


@cache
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
        return []  # its lazy names are followed where they are used
    if path == _PACKAGE / "theory" / "__init__.py":
        return list(path.parent.glob("*.py"))  # it re-exports whatever its folder holds
    names = (_home_of(name) for name in _used_names(path))
    return [file for name in names if (file := _file_of(name))]


def _home_of(name: str) -> str:
    """The module behind a public name such as mixnorm.solve; any other name as it is."""
    return _HOMES.get(name, name)


def _used_names(path: Path) -> Iterator[str]:
    """Dotted names that the file imports, in functions too, or takes from `mixnorm` or `mn`."""
    source = path.read_bytes()
    tree = ast.parse(source, path)
    # Expressions are most of a tree, and matter only where the package itself has a name.
    for node in ast.walk(tree) if _PACKAGE_IMPORT.search(source) else _statements(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=str(module), names=aliases):
                yield module
                yield from (f"{module}.{alias.name}" for alias in aliases)
            case ast.Attribute(value=ast.Name(id="mn" | "mixnorm"), attr=attribute):
                yield f"mixnorm.{attribute}"


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in getattr(node, block, ()):
            yield from _statements(child)
