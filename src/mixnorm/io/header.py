"""Which of a sheet's first rows names the columns, and where the data begins."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.io.cells import Indices, flatten, take_rows
from mixnorm.io.numerals import Kind, Kinds, Numerals, is_whole, mostly_numeric
from mixnorm.io.sheet import Sheet
from mixnorm.io.table import ROW_NAMES, name_key

_SAMPLED_ROWS = 500
_SAMPLED_COLUMNS = 200
COMMENT = re.compile(r"\s*(#|```|~~~|sep=|%|//|!)")


class Top(NamedTuple):
    header: int | None  # rows of the sheet
    first_data: int
    levels: Sequence[int] = ()  # the header, and the groups or units next to it


def find_top(sheet: Sheet, rows: Indices, numerals: Numerals, has_header: bool | None) -> Top:
    """`rows` are those that are not blank."""
    rows = rows[:_SAMPLED_ROWS]
    head = take_rows(sheet.cells.select(range(sheet.cells.num_columns)[:_SAMPLED_COLUMNS]), rows)
    values, kinds = (part.T for part in numerals.parse_columns(head))
    text = np.array(flatten(head).to_pylist(), dtype=object).reshape(-1, rows.size).T
    used = (kinds != Kind.EMPTY).any(axis=0)
    values, kinds, text = values[:, used], kinds[:, used], text[:, used]
    if not used.any():
        return Top(int(rows[0]), int(rows[0]) + 1) if has_header else Top(None, int(rows[0]))

    uneven = np.array([row in sheet.uneven for row in rows.tolist()])
    marked = np.array([bool(COMMENT.match(cell)) for cell in text[:, 0]])
    numeric = mostly_numeric(kinds[~uneven & ~marked].T if not (uneven | marked).all() else kinds.T)
    filled = np.count_nonzero(kinds != Kind.EMPTY, axis=1)
    words = np.count_nonzero(kinds[:, numeric] == Kind.WORD, axis=1)
    numbers = np.count_nonzero(kinds[:, numeric] >= Kind.NUMBER, axis=1)
    # Marked lines that a header follows are about the table, even those that hold numbers.
    plain = int((marked | uneven).argmin())
    about = (np.arange(rows.size) < plain) & (words[plain] > numbers[plain])
    comment = marked & ((numbers == 0) | about)
    # A title fills one cell; `Exported,2023` fills two and is padded or short.
    title = comment | ((filled == 1) & (kinds[:, 0] == Kind.WORD) & (used.sum() > 1))
    title |= uneven & (2 * filled <= used.sum())

    surely_data = ~title & ~uneven & (2 * numbers > numeric.sum()) & (numbers > words)
    above = int(surely_data.argmax()) if surely_data.any() else rows.size
    naming = (words > numbers) & ((2 * filled > used.sum()) | (2 * words > numeric.sum()))
    naming &= ~(title & (filled < used.sum() - 1)) & ~(title & (filled == 1) & (used.sum() > 1))
    misfit = np.array([len(sheet.uneven.get(row, ())) - sheet.cells.num_columns for row in rows])
    naming &= ~(comment & uneven & (np.abs(misfit) > 1))  # a sentence, and no list of names
    if not numeric.any() and has_header is None:
        has_header = True
    if has_header is not False and naming[:above].any():
        # Group names and units repeat themselves; column names do not.
        distinct = np.array([len({*map(str.strip, cells)} - {""}) for cells in text[:above]])
        merit = distinct - 0.5 * comment[:above] - 0.25 * (misfit**2 * uneven)[:above]
        header = int(np.argmax(np.where(naming[:above], merit, -np.inf)))
    else:
        # Above a header of numbers may stand group names, which have none.
        header = first_row = int(title.argmin())
        if has_header is None:
            header = int(((numbers > 0) & ~title).argmax())
            has_header = _numbers_name_columns(values[header:], kinds[header:], text[header:])
        if not has_header:
            return Top(None, int(rows[first_row]))

    first = header + 1
    while first < min(rows.size, header + 12) and (
        _is_subheading(kinds[first], text[first:], numeric)
        or (_repeats_years(values[first:, numeric]) and _is_unlabelled(text[first, ~numeric]))
    ):
        first += 1
    # Under a header of several rows with an empty corner, the row labels' name has a line alone.
    if 2 <= first < rows.size and title[first] and not (title[first - 2] or kinds[first - 1, 0]):
        first += 1
    levels = [k for k in range(max(0, header - 2), first) if not (uneven[k] or comment[k])]
    levels = [k for k in levels if k >= header or not title[k]]
    return Top(int(rows[header]), int(rows[first - 1]) + 1, rows[levels].tolist())


def _is_subheading(kinds: Kinds, rows: Array, numeric: Array) -> bool:
    """Whether the first of these rows gives units or further names, and is not data with a typo."""
    text, below_numbers = rows[0], kinds[numeric]
    # Above dates or serial numbers, a word is no label of the row's own.
    is_dated = all(cell.strip()[:1].isdigit() for cell in rows[-3:, 0])
    if is_dated and re.fullmatch(r"\D+", text[0]) and kinds[0] == Kind.WORD:
        return not (kinds >= Kind.NUMBER).any()
    written = np.count_nonzero((below_numbers == Kind.WORD) | (below_numbers == Kind.MARK))
    if not written or (below_numbers >= Kind.NUMBER).any():
        return False
    if 2 * sum(bool(re.match(r"\W*\d", cell)) for cell in text[numeric]) >= written:
        return False
    if len(set(text[numeric][below_numbers == Kind.WORD])) == numeric.sum() >= 3:
        return True
    if all(re.fullmatch(r"\s*([(\[].*[)\]])?\s*", cell) for cell in text[numeric]):
        return True
    return _is_unlabelled(text[~numeric]) and bool(written > 1 or not numeric.all())


def _repeats_years(values: Array) -> bool:
    """Whether the first of these rows is the lower half of a header such as sales / 2020, 2021."""
    years = values[0][~np.isnan(values[0])]
    repeats = 1 < np.unique(years).size <= years.size / 2
    return repeats and _are_years(years) and not _are_years(values[1:])


def _is_unlabelled(labels: Iterable[str]) -> bool:
    """A row that has a label of its own is data, however wrong its cells are."""
    keys = (name_key(cell).removesuffix("s") for cell in labels)
    return all(key == "unit" or ROW_NAMES.fullmatch(key) for key in keys)


def _numbers_name_columns(values: Array, kinds: Kinds, text: Array) -> bool:
    """Whether the first row is a header although it holds numbers: years, wavelengths, ids."""
    if len(values) < 2:
        years = values[kinds >= Kind.NUMBER]
        return years.size > 1 and _are_years(years) and bool((np.diff(years) != 0).all())
    numeric = mostly_numeric(kinds[1:].T)
    if kinds[0, 0] in (Kind.EMPTY, Kind.WORD) and _counts_rows(values[1:, 0], text[0, 0]):
        numeric[0] = False
    labels = text[:, ~numeric & (kinds[1:] >= Kind.WORD).any(axis=0)]
    corners = labels[0]
    numeric &= kinds[0] != Kind.WORD  # a named column among numbered ones
    names, data = values[0, numeric], values[1:, numeric]
    if _repeats_years(values[:, numeric]):
        return True
    if names.size < 2 or np.isnan(names).any() or np.unique(names).size < names.size:
        return False
    if corners.size and ROW_NAMES.fullmatch(name_key(corners[0])):
        return True

    steps = np.diff(names)
    ordered = (steps > 0).all() or (steps < 0).all()
    low, high = np.nanmin(data, axis=0), np.nanmax(data, axis=0)
    far = np.mean((names > 2 * high - low) | (names < 2 * low - high)) >= 0.8 and len(data) > 3
    if far and (ordered or is_whole(names)):
        return True
    even = np.allclose(steps, steps[0])
    if (
        ordered
        and (corners.size or (even and names.size >= 3))
        and _are_years(names)
        and not _are_years(data)
    ):
        return True
    if (names == np.arange(names.size)).all():  # as pandas numbers its columns
        return names.size >= 4 or not is_whole(data[:, :2])
    if not corners.size:
        return False
    has_digit = [bool(re.search(r"\d", label)) for label in labels[:, 0]]
    if ordered and not has_digit[0] and all(has_digit[1:]):  # `dose` above s1, s2, s3
        return True
    others_ordered = np.mean(~(np.diff(data, axis=1) * steps[0] < 0).any(axis=1)) > 0.5
    return bool((even and names.size >= 4) or (ordered and names.size >= 8 and not others_ordered))


def _counts_rows(below: Array, corner: str) -> bool:
    if not corner.strip():
        return below[0] in (0, 1) and bool((np.diff(below) == 1).all())
    is_named = ROW_NAMES.fullmatch(name_key(corner)) is not None
    return is_named or (is_whole(below) and bool((np.diff(below) > 0).all()))


def _are_years(values: Array) -> bool:
    return is_whole(values) and not ((values < 1800) | (values > 2200)).any()
