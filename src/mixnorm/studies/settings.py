"""Load the workflow's configuration and check it against its schemas before any job starts."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jsonschema
import yaml

Settings = dict[str, Any]

# JSON Schema counts 3.0 as an integer, which `range` does not, and lets NaN pass any minimum.
_Validator = jsonschema.validators.extend(
    jsonschema.Draft202012Validator,
    type_checker=jsonschema.Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and not math.isnan(value),
        }
    ),
)


class ConfigError(ValueError):
    """A configuration that cannot be run; the message names the file and the key."""


def load_settings(config: Settings, folder: Path) -> tuple[Settings, dict[str, Settings]]:
    """Return the run's own settings, and each chosen group's settings at the chosen size.

    The groups are the files in `folder`/config. A key of `config` that names one overrides
    parts of it.
    """
    known = sorted(path.stem for path in (folder / "config").glob("*.yaml"))
    run = {key: value for key, value in config.items() if key not in known}
    _validate(run, folder / "schemas" / "config.yaml", "workflow/config.yaml")
    only = run.get("only", known)
    chosen = only.split(",") if isinstance(only, str) else only
    if unknown := sorted(set(chosen) - set(known)):
        raise ConfigError(f"only: no group is called {unknown[0]!r}. Groups: {', '.join(known)}.")
    groups = {}
    for name in sorted(set(chosen)):
        place = f"workflow/config/{name}.yaml"
        sizes = _read_yaml(folder / "config" / f"{name}.yaml")
        if not isinstance(sizes, dict) or run["size"] not in sizes:
            raise ConfigError(f"{place} has no section {run['size']!r}.")
        groups[name] = _overridden(sizes[run["size"]], config.get(name, {}))
        _validate(
            groups[name],
            folder / "schemas" / f"{name}.yaml",
            f"{place} ({run['size']})",
        )
    return run, groups


def as_yaml(*, size: str, seed: int, groups: dict[str, Settings]) -> str:
    """The resolved configuration, in a form that `--configfile` accepts."""
    resolved = {"size": size, "seed": seed, **groups}
    return str(yaml.safe_dump(resolved, sort_keys=False, default_flow_style=None))


def _read_yaml(path: Path) -> Any:
    try:
        with path.open(encoding="utf-8") as stream:
            return yaml.safe_load(stream)
    except (OSError, yaml.YAMLError) as error:
        raise ConfigError(f"Cannot read {path}: {error}") from error


def _overridden(base: Any, changes: Any) -> Any:
    if isinstance(changes, Mapping):
        old = base if isinstance(base, Mapping) else {}
        return {**old, **{key: _overridden(old.get(key), new) for key, new in changes.items()}}
    if isinstance(changes, list):
        return [_overridden(None, item) for item in changes]
    # Snakemake hands over the numbers in a nested `--config` value as text.
    for number in (int, float) if isinstance(changes, str) else ():
        with suppress(ValueError):
            return number(changes)
    return changes


def _validate(settings: Any, schema: Path, place: str) -> None:
    error = jsonschema.exceptions.best_match(_Validator(_read_yaml(schema)).iter_errors(settings))
    if error is not None:
        key = ".".join(map(str, error.absolute_path))
        where = f"{place}, key {key}" if key else place
        raise ConfigError(f"Bad config in {where}, or in its override: {error.message}.")
