"""The state from which a killed run resumes."""

import hashlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mixnorm.core.arrays import Array, positive
from mixnorm.core.storage import PathLike, read_archive, write_archive

FORMAT_VERSION = 1
DEFAULT_INTERVAL_SECONDS = 30.0


class Problem(Protocol):
    def fingerprint(self) -> str: ...


class Checkpoint:
    """A file tied to one problem: the `data` and the `settings` (anything with a stable repr).

    With `path=None` it loads and saves nothing.
    """

    def __init__(
        self,
        path: PathLike | None,
        data: Problem,
        settings: Any = None,
        interval: float = DEFAULT_INTERVAL_SECONDS,
    ) -> None:
        self.path = path
        self.interval = positive("checkpoint_interval", interval, or_zero=True)
        self._problem = "" if path is None else f"{data.fingerprint()} {_digest(settings)}"
        self._saved_at = -np.inf  # the first save is at once, so an unwritable path fails early

    def load(self) -> tuple[dict[str, Any], dict[str, Array]] | None:
        """What was last saved, or None at the first start. Another problem's file is refused."""
        if self.path is None or not Path(self.path).exists():
            return None
        meta, arrays = read_archive(self.path, "checkpoint", FORMAT_VERSION)
        if meta["problem"] != self._problem:
            raise ValueError(
                f"{self.path} is the checkpoint of other data or settings; "
                "delete it or choose another path"
            )
        return meta["state"], arrays

    def due(self) -> bool:
        return self.path is not None and time.monotonic() - self._saved_at >= self.interval

    def save(self, state: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        if self.path is not None:
            meta = {"problem": self._problem, "state": state}
            write_archive(self.path, "checkpoint", FORMAT_VERSION, meta, arrays)
            self._saved_at = time.monotonic()


def _digest(settings: Any) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()
