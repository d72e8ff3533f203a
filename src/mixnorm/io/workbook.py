"""Excel workbooks, through openpyxl."""

from __future__ import annotations

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mixnorm.core.arrays import Array
from mixnorm.core.storage import atomic_path
from mixnorm.io import limits
from mixnorm.io.cells import Indices, Mask
from mixnorm.io.messages import listing, parsing, quoted
from mixnorm.io.sheet import UNCALCULATED, Sheet

_KIND = "an Excel workbook (one with a password cannot be read)"


def read_worksheet(path: Path, title: str | None) -> Sheet:
    with parsing(path, _KIND), zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    limits.require_within(path, unpacked, limits.WORKBOOK_BYTES, "bytes unpacked", "Save as CSV.")
    worksheet = _choose(path, _load(path, data_only=False), title)

    cells = _filled_cells(worksheet)
    if not cells:
        raise ValueError(f"{path}, sheet {worksheet.title!r} is empty")
    height, width = (max(place[axis] for place in cells) for axis in (0, 1))
    limits.require_within(path, height * width, limits.WORKBOOK_CELLS, "cells", "Save as CSV.")
    values = {place: cell.value for place, cell in cells.items()}
    notes = []
    if formulas := [place for place, cell in cells.items() if cell.data_type == "f"]:
        values |= _results(path, worksheet.title, formulas)
        notes.append(f"formulas read by their saved results: {len(formulas):,}")
    if any(part.filename.startswith(("xl/charts/", "xl/media/", "xl/vba")) for part in parts):
        notes.append("the workbook has charts, pictures or macros, which a filled copy may lack")

    columns = [[""] * height for _ in range(width)]
    for (row, column), value in values.items():
        columns[column - 1][row - 1] = _text(value)
    return Sheet(
        path,
        pa.table({str(j): pa.array(column, pa.string()) for j, column in enumerate(columns)}),
        # Only where every number with a fraction is stored as text can the mark be a comma.
        decimal="." if any(type(value) is float for value in values.values()) else None,
        worksheet=worksheet,
        notes=tuple(notes),
    )


def _load(path: Path, data_only: bool) -> Any:
    import openpyxl

    with parsing(path, _KIND), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")  # about styles and extensions, not about values
        return openpyxl.load_workbook(file, data_only=data_only, rich_text=False)


def _filled_cells(worksheet: Any) -> dict[tuple[int, int], Any]:
    # `iter_rows` would create every cell up to the last formatted one, which may be a billion.
    return {place: cell for place, cell in worksheet._cells.items() if cell.value is not None}


def _choose(path: Path, book: Any, title: str | None) -> Any:
    """The sheet that was asked for, or the visible one that has nearly all the numbers."""
    titles = [sheet.title for sheet in book.worksheets]
    if title is not None:
        if title not in titles:
            raise ValueError(f"--sheet: {path} has no {quoted(title)}; it has {listing(titles)}")
        return book[title]
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if len(visible) <= 1:
        return (visible or book.worksheets)[0]
    counts = [
        sum(
            cell.data_type in "nf" or str(cell.value).lstrip("-")[:1].isdigit()
            for cell in _filled_cells(sheet).values()
        )
        for sheet in visible
    ]
    rivals = [sheet for sheet, n in zip(visible, counts, strict=True) if n >= min(max(counts), 12)]
    if len(rivals) > 1:
        names = listing([sheet.title for sheet in rivals])
        raise ValueError(f"{path}: sheets {names} all hold tables. Choose one with --sheet.")
    return rivals[0]


def _results(path: Path, title: str, formulas: list[tuple[int, int]]) -> dict[tuple[int, int], Any]:
    saved = _load(path, data_only=True)[title]
    results = {place: saved.cell(*place) for place in formulas}
    for cell in results.values():
        # A formula whose result is "" is a hole; one that was never calculated is unknown.
        if cell.value is None and cell.data_type == "n":
            cell.value = UNCALCULATED
    return {place: cell.value for place, cell in results.items()}


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)


def _set_number(cell: Any, value: float) -> None:
    """openpyxl writes 16 digits of a float, which is one too few, but text as it is given."""
    cell.value = repr(value)
    cell.data_type = "n"


def write_in_place(
    path: Path, worksheet: Any, rows: Indices, columns: Indices, matrix: Array, filled: Mask
) -> None:
    """Save the whole workbook with the `filled` cells of `matrix` put at these rows and columns.

    A formula among the observed cells becomes its value: openpyxl saves no results, so any reader
    but a spreadsheet would see a new hole there.
    """
    for area in list(worksheet.merged_cells.ranges):
        down = (rows >= area.min_row - 1) & (rows < area.max_row)
        across = (columns >= area.min_col - 1) & (columns < area.max_col)
        if filled[np.ix_(down, across)].any():
            worksheet.unmerge_cells(area.coord)
    i, j = np.nonzero(~np.isnan(matrix))
    cells = (rows[i] + 1, columns[j] + 1, matrix[i, j], filled[i, j])
    for row, column, value, is_new in zip(*(part.tolist() for part in cells), strict=True):
        cell = worksheet.cell(row, column)
        if is_new or cell.data_type == "f":
            cell.value = value
    for sheet in worksheet.parent.worksheets:
        for cell in _filled_cells(sheet).values():
            if type(cell.value) is float:
                _set_number(cell, cell.value)
    with atomic_path(path) as temporary:
        temporary.write_bytes(_packed(worksheet.parent))


def _packed(book: Any) -> bytes:
    """Zipped in memory: on a full disk openpyxl leaves files open, which print tracebacks later."""
    book.save(packed := io.BytesIO())
    return packed.getvalue()


def write_workbook(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """A new workbook in which a string is always text, never a formula."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    def cell_for(value: Any) -> Any:
        if value is None or value == "" or value != value:
            return None
        cell = WriteOnlyCell(sheet)
        if type(value) is float:
            _set_number(cell, value)
        elif type(value) is int and abs(value) < 10**15:  # Excel rounds a longer id
            cell.value = value
        elif len(str(value)) > limits.WORKBOOK_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(
            str(value)
        ):
            raise ValueError(f"{path}: a workbook cannot hold the text {quoted(value)}")
        else:
            cell.value = str(value)
            cell.data_type = "s"
        return cell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("completed")
    # openpyxl streams the rows to a file of its own, so this too can meet a full disk.
    with atomic_path(path) as temporary:
        try:
            for row in rows:
                sheet.append([cell_for(value) for value in row])
        except BaseException:
            with suppress(Exception):
                sheet.close()  # or it complains when it is collected
            raise
        temporary.write_bytes(_packed(book))
