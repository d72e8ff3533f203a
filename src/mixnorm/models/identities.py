"""Linear identities between columns: dummies that sum to 1, shares of 100, parts and their total.

An identity a'x = b is a null direction of the rows that observe all its columns, in their own
units. A model on logarithms, or a blend of models, keeps it only roughly. So the holes of each row
are moved to minimise sum_j (x_j - fill_j)^2 / stderr_j^2 subject to A x = b and the columns'
ranges, which is the Gaussian conditioning of independent fills on the identities.

| Constant | Reason |
| --- | --- |
| EXACT | A residual that single precision can leave, in standard deviations of its column. |
| COLLINEAR | Among similar columns, rounding makes slopes of many times the residual. |
| SUSPECT | A column is examined if the others leave less of its variance unexplained. |
| SPARE_ROWS | An identity must hold on so many more rows than it has coefficients. |
| SEARCHED_ROWS | A candidate is sought on so many rows, for speed, and then checked on all. |
| WIDEST | The search costs the cube of the number of columns. |
| MOST_PARTS | Of a total in a short table: the weeks of a year. |
| MOST_LINKED | More identities that share columns are a low rank, which the models learn. |
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from mixnorm.core.arrays import Array
from mixnorm.models.margins import REPEATS

EXACT = 1e-6
COLLINEAR = 1000
SUSPECT = 0.1
SPARE_ROWS = 8
SEARCHED_ROWS = 500
WIDEST = 256
MOST_PARTS = 53
MOST_LINKED = 16


@dataclass(frozen=True, eq=False)
class Identities:
    """coefficients @ row[columns] = totals, for identities that are linked by shared columns."""

    columns: Array
    coefficients: Array
    totals: Array
    rounding: float  # the standard deviation of the residuals, where cells were rounded

    @classmethod
    def find(cls, table: Array, filled: Array) -> list[Self]:
        """Those that hold in `table`. `filled` has its holes filled, and only guides the search."""
        spread = np.hypot.reduce(filled - filled.mean(0)) / np.sqrt(len(filled))
        varied = np.flatnonzero((spread > 0) & (np.fmax.reduce(table) > np.fmin.reduce(table)))
        if not 1 < len(varied) <= WIDEST:
            return []
        table, found = table[:, varied], np.empty((0, len(varied) + 2))
        if len(varied) <= len(table) - SPARE_ROWS:
            found = _null_directions(table, filled[:, varied], spread[varied])
        if not len(found) and len(table) <= SEARCHED_ROWS:
            found = _totals(table)
        used = found[:, :-2] != 0
        count, parts = connected_components(used @ used.T)
        linked = []
        for own in (parts == part for part in range(count)):
            if own.sum() <= MOST_LINKED:
                columns = used[own].any(axis=0)
                coefficients, (totals, rounding) = found[own, :-2][:, columns], found[own, -2:].T
                linked.append(cls(varied[columns], coefficients, totals, rounding.max()))
        return linked

    def among(self, columns: Array) -> Self:
        """For a wider table, of which these `columns` were searched."""
        return replace(self, columns=columns[self.columns])

    def enforce(self, values: Array, stderr: Array, low: Array, high: Array, whole: Array) -> Array:
        """Rows of `columns` that keep the identities. Cells with no standard error stay as given.

        Cells of the columns flagged `whole` are rounded one at a time, the nearest to a whole
        number first, and the others make up for it.
        """
        values, stderr = values.copy(), stderr.copy()
        rows, certain = np.flatnonzero(stderr.any(axis=1)), self.determined(stderr > 0)
        # A range is only what the observed cells suggest. A certain value need keep just its sign.
        low = np.where(certain, np.where(low >= 0, 0, -np.inf), low)
        high = np.where(certain, np.where(high <= 0, 0, np.inf), high)
        low, high = np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)
        while len(rows):
            x, free = values[rows], stderr[rows]
            misses = self.totals - x @ self.coefficients.T
            x += np.matvec(self._gains(free), misses)
            inside = np.where(free > 0, np.clip(x, low[rows], high[rows]), x)
            stopped = (free > 0) & (inside != x)  # so each round fixes a cell, even with NaN
            distances = np.where(whole & (free > 0), np.abs(x - np.rint(x)), np.inf)
            rounded = np.isfinite(distances) & ~stopped.any(axis=1, keepdims=True)
            rounded &= np.arange(x.shape[1]) == distances.argmin(axis=1, keepdims=True)
            values[rows] = np.where(rounded, np.rint(x), inside)
            stderr[rows] = free * ~(stopped | rounded)
            rows = rows[(stopped | rounded).any(axis=1)]
        # Arithmetic leaves 17.999999999999 where the answer is 18.
        nearest = np.rint(values)
        return np.where(
            certain & (np.abs(values - nearest) < 1e-12 * np.abs(values)), nearest, values
        )

    def determined(self, holes: Array) -> Array:
        """Which of these holes in `columns` follow exactly from the other cells of their row."""
        sizes = holes / np.abs(self.coefficients).max(axis=0)
        return np.asarray(
            np.einsum("ijk,kj->ij", self._gains(sizes), self.coefficients) > 1 - EXACT
        )

    def _gains(self, stderr: Array) -> Array:
        """Per row, V A' (A V A')^+ for the diagonal V of its variances."""
        # A hole that seems all but certain must still be able to move, if nothing else can.
        units = 1 / np.abs(self.coefficients).max(axis=0)
        largest = np.max(stderr / units, axis=1, keepdims=True)
        # The gains do not depend on a row's scale, and the inverse of a tiny one would overflow.
        relative = stderr / np.where(largest > 0, largest, 1)
        stderr = np.where(stderr > 0, np.maximum(relative, 1e-3 * units), 0)
        weighted = self.coefficients * stderr[:, None, :]
        return np.asarray(stderr[:, :, None] * np.linalg.pinv(weighted, rtol=1e-9))


def _null_directions(table: Array, filled: Array, spread: Array) -> Array:
    """A row from `_identity` for each column that the others explain exactly."""
    scores, width = (filled - filled.mean(0)) / spread, len(spread)
    precision = np.linalg.inv(scores.T @ scores / len(table) + EXACT * np.eye(width))
    found, remaining = np.empty((0, width + 2)), np.ones(width, bool)
    for j in np.argsort(-np.diag(precision)):
        if precision[j, j] < 1 / SUSPECT:
            continue
        others = np.argsort(-np.abs(precision[j]))
        others = others[remaining[others] & (others != j)]
        if (identity := _identity(table, spread, j, others)) is not None:
            # Without this column, the next identity cannot be the same one again.
            found, remaining[j] = np.vstack([found, identity]), False
            precision -= np.outer(precision[j], precision[j]) / precision[j, j]
    return found


def _totals(table: Array) -> Array:
    """Such rows for the columns that are the sum of their neighbours on one side.

    With no coefficient to estimate, a few complete rows can show this. Each would agree by chance
    about once in as many times as the total has values, and about width^2 sums are tried.
    """
    width, found = table.shape[1], []
    for j, total in enumerate(table.T[:, :, None]):
        evidence = np.log(len(np.unique(total[~np.isnan(total)])))
        for parts in (np.arange(j - 1, -1, -1)[:MOST_PARTS], np.arange(j + 1, width)[:MOST_PARTS]):
            misses, limits = np.abs(np.cumsum(table[:, parts], axis=1) - total), EXACT * abs(total)
            holds = evidence * np.sum(misses < limits, axis=0) > 2 * np.log(3 * width)
            holds &= ~(misses > limits).any(axis=0)
            if holds[1:].any():
                found.append(identity := np.zeros(width + 2))
                identity[j], identity[parts[: 2 + holds[1:].argmax()]] = 1, -1
    return np.reshape(found, (-1, width + 2))


def _identity(table: Array, spread: Array, target: int, others: Array) -> Array | None:
    """Coefficients, total and residual spread of an identity between `target` and some `others`.

    It is sought among as many of the others, in their order, as enough rows observe together.
    """
    seen = ~np.isnan(table[: SEARCHED_ROWS * 10, np.append(target, others)])
    together = np.logical_and.accumulate(seen, axis=1).sum(0)
    others = others[(together >= 2 * np.arange(len(together)) + SPARE_ROWS)[1:]]
    for most_rows in (SEARCHED_ROWS, len(table)):  # the second time, only with those that matter
        columns = np.append(target, others)
        rows = table[:, columns]
        rows = rows[~np.isnan(rows).any(axis=1)][:most_rows]
        if not len(others):
            return None
        scores = (rows - rows.mean(0)) / spread[columns]
        slopes = np.linalg.lstsq(scores[:, 1:], scores[:, 0], rcond=EXACT)[0]
        residual = np.std(scores[:, 0] - scores[:, 1:] @ slopes)
        if residual > SUSPECT * scores[:, 0].std():
            return None
        # Rounding alone gives unrelated columns small slopes, which must not "determine" a hole.
        least = np.clip(COLLINEAR * residual, EXACT, COLLINEAR * EXACT)
        slopes *= np.abs(slopes) > max(residual, least)
        others = others[slopes != 0]
    coefficients = np.append(1, -slopes) / spread[columns] * spread[target]
    # A column that is nearly constant in these rows would keep any identity.
    if np.sum(rows[:, 0] != np.median(rows[:, 0])) < REPEATS:
        return None
    plain = np.rint(coefficients)
    if np.abs(coefficients - plain).max() < SUSPECT and _holds_but_for_rounding(rows, plain):
        coefficients = plain
    elif residual > EXACT or not _holds_in_typical_row(rows, coefficients):
        return None
    identity, sums = np.zeros(table.shape[1] + 2), rows @ coefficients
    identity[columns], identity[-2:] = coefficients, (np.median(sums), sums.std())
    return identity


def _holds_in_typical_row(rows: Array, coefficients: Array) -> bool:
    """Whether the typical row misses by no more than single precision leaves in its own terms.

    A few huge rows set the columns' standard deviations, beside which any miss looks exact.
    """
    sums, sizes = rows @ coefficients, np.abs(rows) @ np.abs(coefficients)
    misses = np.abs(sums - np.median(sums))[sizes > 0]
    return bool(np.median(misses / sizes[sizes > 0]) <= EXACT)


def _holds_but_for_rounding(rows: Array, coefficients: Array) -> bool:
    """Whether a sum varies no more than rounding each term to its column's resolution explains."""
    used = coefficients != 0
    terms = rows[:, used] * coefficients[used]
    gaps, sums = np.diff(np.sort(terms, axis=0), axis=0), terms.sum(axis=1)
    resolutions = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    limit = min(np.ptp(terms, axis=0).max(), (1 + EXACT) * resolutions.sum())
    return bool(np.ptp(sums) <= limit and sums.std() <= SUSPECT * terms.std(axis=0).min())
