"""Rows in order of time, as a vector autoregression with heavy-tailed innovations.

A window of order + 1 consecutive rows is Gaussian. Its covariance gives the law of a row given
those before it, also at the start of a series, where there are fewer. The holes then have a banded
precision, so that their means, variances and joint draws are exact, whatever the gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded, lapack, solve_triangular

from mixnorm.core.arrays import Array
from mixnorm.kernels import choose, kernel
from mixnorm.tables.experts.base import LEAST_VARIANCE

WIDEST_WINDOW = 200  # cells
_ORDERS = (1, 3, 7, 13)  # a level, a trend, a week of days, a year of months
_SHRINKAGE = 0.003  # of the covariances between different columns
_FREEDOM = 5.0  # of the innovations' Student's t
_STEPS = 3  # of EM at each order
_NEARBY = 10  # ticks on either side that show how rough a series is there


@dataclass(frozen=True, eq=False)
class Series:
    mean: Array  # of a window, oldest row first
    covariance: Array
    columns: Array  # those that it models; the others get a standard normal
    across: Array  # whether time runs along the columns instead, with each row a series

    @classmethod
    def path(cls, table: Array, steps: Array, columns: Array, across: bool) -> Iterator[Self]:
        """Ever longer memory."""
        width = 1 if across else len(columns)
        model = cls(np.zeros(width), np.eye(width), columns, np.array(across))
        grid, ages, _ = model._on_grid(table, steps)
        filled = _interpolated(grid, ages)
        for order in _ORDERS:
            whole = np.flatnonzero(ages >= order)
            size = (order + 1) * width
            if order == _ORDERS[-1] and len(grid) * size > WIDEST_WINDOW * 500:
                return
            if size > len(whole) or size * max(np.isnan(grid).mean() / 0.4, 1) > WIDEST_WINDOW:
                return
            windows = _windows(filled, order)[whole]
            model = replace(model, mean=windows.mean(0))
            centred = windows - model.mean
            model = model._with_scatter(centred.T @ centred / len(whole))
            weights = np.ones(len(grid))
            for _ in range(_STEPS):
                model, weights, filled = model._improved(grid, ages, weights, np.ones(len(grid)))
            yield model

    @property
    def order(self) -> int:
        return len(self.mean) // (1 if self.across else len(self.columns)) - 1

    @property
    def point(self) -> tuple[str, str, float]:
        return f"autoregression {'along' if self.across else 'down'} the rows", "order", self.order

    def condition(
        self, table: Array, steps: Array, rng: np.random.Generator | None = None
    ) -> tuple[Array, Array]:
        grid, ages, places = self._on_grid(table, steps)
        weights = np.ones(len(grid))
        for _ in range(_STEPS - 1):
            weights = _Holes(self, grid, ages, weights).weights()
        holes = _Holes(self, grid, ages, weights)
        mean, variance = np.zeros(table.shape), np.ones(table.shape)
        shape = len(table), len(self.columns)
        mean[:, self.columns] = (holes.draw(rng) if rng else holes.filled)[places].reshape(shape)
        variance[:, self.columns] = holes.variances()[places].reshape(shape)
        return mean, variance

    def refit(self, table: Array, steps: Array, weights: Array) -> Self:
        grid, ages, places = self._on_grid(table, steps)
        counts = np.ones(len(grid))
        counts[places] = np.repeat(weights, len(places) // len(table))
        scales = _Holes(self, grid, ages, np.ones(len(grid))).weights()
        return self._improved(grid, ages, scales, counts)[0]

    def _on_grid(self, table: Array, steps: Array) -> tuple[Array, Array, Array]:
        """A row per tick, the ticks since its series began, and where the given rows lie."""
        table = table[:, self.columns]
        if self.across:
            steps = np.tile(np.arange(table.shape[1]) > 0, len(table))
            table = table.reshape(-1, 1)
        places = np.cumsum(np.maximum(steps, 1)) - max(steps[0], 1)
        grid = np.full((places[-1] + 1, table.shape[1]), np.nan)
        grid[places] = table
        starts = np.zeros(len(grid), int)
        starts[places[steps == 0]] = places[steps == 0]
        return grid, np.arange(len(grid)) - np.maximum.accumulate(starts), places

    def _improved(
        self, grid: Array, ages: Array, weights: Array, counts: Array
    ) -> tuple[Self, Array, Array]:
        """One step of EM."""
        holes = _Holes(self, grid, ages, weights)
        weights = holes.weights()
        shares = counts * weights * (ages >= self.order)
        if not shares.any():
            return self, weights, holes.filled
        windows = _windows(holes.filled, self.order)
        mean = shares @ windows / shares.sum()
        centred = (windows - mean) * np.sqrt(shares)[:, None]
        scatter = (centred.T @ centred + holes.scatter(shares)) / shares.sum()
        return replace(self, mean=mean)._with_scatter(scatter), weights, holes.filled

    def _with_scatter(self, scatter: Array) -> Self:
        column = np.arange(len(scatter)) % (len(scatter) // (self.order + 1))
        shrunk = scatter * (1 - _SHRINKAGE * (column[:, None] != column))
        return replace(self, covariance=shrunk + LEAST_VARIANCE**0.75 * np.eye(len(scatter)))


def follows(table: Array, steps: Array) -> bool:
    """Whether some column changes less from one row to the next than between rows far apart."""
    near, pairs = _mean_change(np.diff(table, axis=0)[steps[1:] > 0])
    far = _mean_change(table - _shuffled(table, 0))[0]
    return bool(np.any(near < far * (0.9 - np.sqrt((0.5 + 3 * np.log(table.shape[1])) / pairs))))


def follows_along(table: Array) -> bool:
    """Whether a cell is nearer to the next in its row than to others of its row or column."""
    near, pairs = _mean_change(np.diff(table, axis=1).ravel())
    far = [table - _shuffled(table, axis) for axis in (0, 1)]
    least = min(_mean_change(changes.ravel())[0] or np.inf for changes in far)
    return bool(near < least * (0.9 - 2 / np.sqrt(pairs)) < np.inf)


def _shuffled(table: Array, axis: int) -> Array:
    """No fixed shift would do: it could be a whole number of seasons."""
    return np.random.default_rng(0).permutation(table, axis=axis)


def _mean_change(changes: Array) -> tuple[Array, Array]:
    count = np.maximum(np.sum(~np.isnan(changes), axis=0), 1)
    return np.nansum(np.abs(changes), axis=0) / count, count


def follows_rows(expert: object) -> bool:
    """Whether it fills a row from its neighbours."""
    return isinstance(expert, Series) and not expert.across


class _Holes:
    """The Gaussian law of a grid's holes, when innovation t has precision weights[t]."""

    def __init__(self, model: Series, grid: Array, ages: Array, weights: Array) -> None:
        (height, width), order, size = grid.shape, model.order, len(model.mean)
        self.order, self.ages, self.given = order, ages, weights
        self.kinds = np.minimum(ages, order)
        root = solve_triangular(np.linalg.cholesky(model.covariance), np.eye(size), lower=True)
        # A row with s rows before it is whitened by block s of the root, moved to the window's end.
        blocks = root.reshape(order + 1, width, size)
        self.whiteners = np.array(
            [np.roll(block, (order - s) * width, axis=1) for s, block in enumerate(blocks)]
        )
        self.centres, self.grams = blocks @ model.mean, self.whiteners.mT @ self.whiteners
        self.places = np.flatnonzero(np.isnan(grid))
        ends = np.arange(1, height + 1) * width
        self.spans = np.searchsorted(self.places, [ends - (self.kinds + 1) * width, ends])
        band = np.zeros((len(self.places), max(np.diff(self.spans, axis=0).max(), 1)))
        self._exchange(weights, self.grams, band, True)
        self.root = cholesky_banded(band.T, lower=True, check_finite=False)

        self.filled = np.nan_to_num(grid)
        pull = self._pulls().take(self.places)
        self.filled.put(self.places, cho_solve_banded((self.root, True), pull, check_finite=False))
        self.covariances = np.zeros_like(band)
        choose(_invert_band, band.size)(np.ascontiguousarray(self.root.T), self.covariances)

    def variances(self) -> Array:
        """An observed cell is taken as it is, and has a second measurement's variance."""
        width = self.filled.shape[1]
        stiffness = np.diag(self.grams[-1]).reshape(-1, width).sum(0)
        variances = 1 / np.outer(self.given, stiffness)
        squares, seen = self._pulls() ** 2 * variances, np.ones(variances.shape)
        variances.put(self.places, self.covariances[:, 0])
        # Where a column's cells are harder to predict from their neighbours, its holes are too.
        seen.put(self.places, 0.0)
        usual = (squares.sum(0) + 1) / (seen.sum(0) + 1)
        squares /= usual
        ticks, series = np.arange(len(seen)), np.cumsum(self.ages == 0)
        first = np.maximum(ticks - _NEARBY, ticks - self.ages)
        stop = np.minimum(ticks + _NEARBY + 1, np.searchsorted(series, series, "right"))
        sums = np.pad(np.cumsum([squares, seen], axis=1), ((0, 0), (1, 0), (0, 0)))
        nearby = sums[:, stop] - sums[:, first] + 2
        return np.asarray(variances * usual * nearby[0] / nearby[1])

    def draw(self, rng: np.random.Generator) -> Array:
        drawn = self.filled.copy()
        if len(self.places):
            chance = rng.standard_normal((len(self.places), 1))
            drawn.ravel()[self.places] += lapack.dtbtrs(self.root, chance, "L", "T")[0][:, 0]
        return drawn

    def weights(self) -> Array:
        """Each innovation's expected precision: its series' own, and its own under Student's t."""
        width = self.filled.shape[1]
        squares = np.zeros(len(self.ages))
        self._exchange(squares, self.grams, self.covariances, False)
        unseen = squares * self.given  # the innovation's degrees of freedom that holes took
        squares[:] = 0
        for kind in range(self.order + 1):
            rows = np.flatnonzero(self.kinds == kind)
            squares[rows] = np.sum(self._innovations(kind, rows) ** 2, axis=1)
        seen, series = np.maximum(width - unseen, 0), np.cumsum(self.ages == 0) - 1
        sums = [np.bincount(series, terms * (self.ages > 0)) for terms in (squares, seen)]
        scales = ((_FREEDOM + sums[0]) / (_FREEDOM + sums[1]))[series]
        return np.where(self.ages > 0, (_FREEDOM + seen) / (_FREEDOM * scales + squares), 1.0)

    def scatter(self, shares: Array) -> Array:
        """The weighted sum over windows of the covariance of their holes."""
        total = np.zeros(self.grams.shape[1:])
        run = choose(_add_windows, self.covariances.size)
        run(self.places, self.spans, self.filled.shape[1], shares, self.covariances, total)
        return total + np.tril(total, -1).T

    def _pulls(self) -> Array:
        """The gradient of the log density at the filled grid."""
        (height, width), order = self.filled.shape, self.order
        pull = np.empty((height, (order + 1) * width))
        for kind, whitener in enumerate(self.whiteners):
            rows = np.flatnonzero(self.kinds == kind)
            pull[rows] = (self.given[rows, None] * self._innovations(kind, rows)) @ whitener
        pulls = np.zeros((height + order, width))
        for lag in range(order + 1):
            pulls[lag : lag + height] -= pull[:, lag * width : (lag + 1) * width]
        return pulls[order:]

    def _innovations(self, kind: int, rows: Array) -> Array:
        windows = _windows(self.filled, self.order)[rows]
        return np.asarray(windows @ self.whiteners[kind].T - self.centres[kind])

    def _exchange(self, weights: Array, grams: Array, band: Array, into_band: bool) -> None:
        run = choose(_pair_windows, band.size)
        run(self.places, self.spans, self.kinds, weights, grams, band, into_band)


def _windows(filled: Array, order: int) -> Array:
    """A view whose row t holds the rows t - order to t."""
    width = filled.shape[1]
    padded = np.concatenate([np.zeros(order * width), filled.ravel()])
    return np.lib.stride_tricks.sliding_window_view(padded, (order + 1) * width)[::width]


def _interpolated(grid: Array, ages: Array) -> Array:
    """Linear within a series: the ticks of two series lie so far apart as not to mix."""
    ticks, filled = np.arange(len(grid)) + 1e6 * np.cumsum(ages == 0), np.zeros(grid.shape)
    for j, seen in enumerate(~np.isnan(grid.T)):
        if seen.any():
            filled[:, j] = np.interp(ticks, ticks[seen], grid[seen, j])
    return filled


@kernel
def _pair_windows(
    places: Array,
    spans: Array,
    kinds: Array,
    weights: Array,
    grams: Array,
    band: Array,
    into_band: bool,
) -> None:
    """Add each window's weighted Gram matrix to the band, or write <Gram, band> as its weight."""
    size = grams.shape[1]
    width = size // len(grams)
    for t in range(len(kinds)):
        gram, start = grams[kinds[t]], (t + 1) * width - size
        for a in range(spans[0, t], spans[1, t]):
            line = gram[places[a] - start]
            if into_band:
                for b in range(a, spans[1, t]):
                    band[a, b - a] += weights[t] * line[places[b] - start]
            else:
                total = 0.0
                for b in range(a, spans[1, t]):
                    total += band[a, b - a] * line[places[b] - start]
                weights[t] += 2 * total - band[a, 0] * line[places[a] - start]


@kernel
def _add_windows(
    places: Array, spans: Array, width: int, shares: Array, band: Array, total: Array
) -> None:
    for t in range(len(shares)):
        start = (t + 1) * width - len(total)
        for a in range(spans[0, t], spans[1, t]):
            for b in range(a, spans[1, t]):
                total[places[b] - start, places[a] - start] += shares[t] * band[a, b - a]


@kernel
def _invert_band(root: Array, inverse: Array) -> None:
    """The band of inv(L L') by Takahashi's recurrence; row a of each array is column a of it."""
    count, reach = root.shape
    product = np.empty(reach)
    for a in range(count - 1, -1, -1):
        stop = min(reach, count - a)
        while stop > 1 and root[a, stop - 1] == 0:
            stop -= 1
        product[:] = 0.0
        for b in range(1, stop):
            total, factor = inverse[a + b, 0] * root[a, b], root[a, b]
            for c in range(1, stop - b):
                total += inverse[a + b, c] * root[a, b + c]
                product[b + c] += inverse[a + b, c] * factor
            product[b] += total
        total = 1 / root[a, 0]
        for b in range(1, stop):
            inverse[a, b] = -product[b] / root[a, 0]
            total -= root[a, b] * inverse[a, b]
        inverse[a, 0] = total / root[a, 0]
