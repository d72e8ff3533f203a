"""Atomic writes, and the versioned `.npz` archives that hold sketches, fits and checkpoints."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from mixnorm.core.arrays import Array

PathLike: TypeAlias = str | os.PathLike[str]

HEADER = "mixnorm"
"""The archive member that holds kind, format version and settings as JSON text."""


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Give a temporary path with the same suffix; move it to `path` if the block succeeds.

    A failure or a kill leaves whatever was at `path` whole.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise OSError(f"cannot write {path}: it is a device or pipe, not a file")
    temporary = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield temporary
        if temporary.is_file():
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from error
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


def write_archive(
    path: PathLike, kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    header = json.dumps({"kind": kind, "version": version, "meta": meta})
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **{HEADER: np.array(header), **arrays})


class _Fields(dict[str, Any]):
    """An archive's contents; asking for a field that it lacks names the file."""

    def __init__(self, path: PathLike, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self.path = path

    def __missing__(self, key: str) -> Any:
        raise ValueError(f"{self.path} is damaged: it has no {key!r}")


def read_archive(
    path: PathLike, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Settings and arrays of an archive of this `kind`, in a format no newer than `version`."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = {name: archive[name] for name in archive.files}
            header = json.loads(str(arrays.pop(HEADER)))
            found_kind, found_version, meta = header["kind"], int(header["version"]), header["meta"]
        except (
            zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError,
            RuntimeError,
        ) as error:  # fmt: skip
            raise ValueError(f"{path} is damaged or is not a mixnorm {kind} ({error})") from None
    if found_kind != kind:
        raise ValueError(f"{path} holds a {found_kind}, not a {kind}")
    if found_version > version:
        raise ValueError(
            f"{path} has format version {found_version}, and this mixnorm reads up to "
            f"{version}; upgrade mixnorm"
        )
    return _Fields(path, meta), _Fields(path, arrays)
