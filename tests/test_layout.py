"""Imports go one way, and only `measurements` asks which kind a measurement is."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
PATHS = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(SOURCE.rglob("*.py"))
}
TREES = {name: ast.parse(path.read_bytes()) for name, path in PATHS.items()}


def imported(name):
    """The modules that this one imports anywhere: in functions and for type checkers too."""
    package = name if PATHS[name].stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(TREES[name]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{home}.{alias.name}" if f"{home}.{alias.name}" in TREES else home


def names_in(tree):
    return {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)}


def classes_tested(tree):
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id="isinstance" | "issubclass"), args=[_, tested]):
                yield tested
            case ast.MatchClass(cls=tested):
                yield tested


def test_there_is_no_circle_of_imports():
    graph = {name: set(imported(name)) & set(TREES) for name in TREES}
    order = list(TopologicalSorter(graph).static_order())  # raises, naming a circle
    assert order.index("mixnorm.operators.base") < order.index("mixnorm.measurements")


def test_no_module_outside_measurements_tests_for_a_kind_of_them():
    inside = {name for name in TREES if name.startswith("mixnorm.measurements")}
    classes = [n for name in inside for n in ast.walk(TREES[name]) if isinstance(n, ast.ClassDef)]
    kinds = {"Measurements"}
    for _ in classes:
        kinds |= {node.name for node in classes if any(names_in(b) & kinds for b in node.bases)}
    kinds.remove("Measurements")  # to check an argument against the base class chooses no kind
    assert {"ColumnSketch", "Entries", "CompactEntries", "DenseMeasurements"} <= kinds
    offenders = [
        f"{name}:{tested.lineno}"
        for name in sorted(set(TREES) - inside)
        for tested in classes_tested(TREES[name])
        if names_in(tested) & kinds
    ]
    assert offenders == []
