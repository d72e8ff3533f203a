"""What a user may say about a file, to overrule what the readers work out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    layout: str | None = None  # "wide" or "long"
    columns: Sequence[str] = ()  # names or positions from 1; when long: row id, column id, value
    exclude: Sequence[str] = ()
    missing: Sequence[str] = ()  # words or numbers that mark a hole, besides the usual ones
    header: bool | None = None
    decimal: str | None = None  # "." or ","
    encoding: str = "utf-8"
    sheet: str | None = None  # of a workbook
    variable: str | None = None  # of a .mat or .npz file, or an array in a Zarr group

    def __post_init__(self) -> None:
        for name, allowed in {"layout": ("wide", "long"), "decimal": (".", ",")}.items():
            if getattr(self, name) not in (None, *allowed):
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")
        for name in ("columns", "exclude", "missing"):
            if isinstance(getattr(self, name), str):
                raise TypeError(f"{name} must be a list of strings, not one string")
