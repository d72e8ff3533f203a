"""Run one job of the workflow: load its inputs, call a plain function, save what it returns.

Usage: python -m mixnorm.studies.step CALL OUTPUT..., where CALL is the JSON that a rule builds.
"""

import inspect
import json
import pkgutil
import sys
from pathlib import Path
from typing import Any

import numpy as np

from mixnorm.core.process import skip_address_grammar, spare_the_collector
from mixnorm.core.storage import atomic_path
from mixnorm.kernels import prefer_compiled
from mixnorm.studies.seeds import Seeds
from mixnorm.studies.tables import read_table, write_table


def run(call: dict[str, Any], outputs: list[Path]) -> None:
    function = pkgutil.resolve_name(call["function"])
    settings = dict(call["settings"])
    if "seeds" in inspect.signature(function).parameters:
        settings["seeds"] = Seeds(call["seed"], tuple(call["name"]))
    result = function(*map(_load, call["inputs"]), **settings)
    for path in outputs:
        _save(result, path)


def _load(source: str | list[str]) -> Any:
    if isinstance(source, list):
        if all(path.endswith(".csv") for path in source):
            return read_table(*source)
        return [_load(path) for path in source]
    if source.endswith(".csv"):
        return read_table(source)
    if source.endswith(".npz"):
        with np.load(source, allow_pickle=False) as arrays:
            return dict(arrays)
    return Path(source)


def _save(result: Any, path: Path) -> None:
    if path.suffix == ".csv":
        write_table(result, path)
    elif path.suffix in (".png", ".pdf"):
        # Resolved by name so that computing steps neither load Matplotlib nor depend on the style.
        pkgutil.resolve_name("mixnorm.studies.figures:save_figure")(result, path)
    else:
        with atomic_path(path) as temporary, open(temporary, "wb") as stream:
            if path.suffix == ".npz":
                np.savez(stream, allow_pickle=False, **result)
            else:
                stream.write(result.encode())


if __name__ == "__main__":
    print(sys.argv[1], flush=True)
    spare_the_collector()
    skip_address_grammar()
    prefer_compiled()
    run(json.loads(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
