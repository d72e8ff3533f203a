"""The race on a table that is held as an array: what is held out, and which way round it runs.

| Constant | Reason |
| --- | --- |
| DATED_RUNS | Runs of rows in a long table's sample. Each holds several weeks of half-hours. |
| RISING | The typical change in one step over that in two is 0.71 in a random walk, 1 in noise. |
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.core.threads import own_threads
from mixnorm.models.blend import Blend
from mixnorm.models.contamination import Contamination
from mixnorm.models.dense import DenseModel, Transposed, transposed_view
from mixnorm.models.expert import Expert
from mixnorm.models.margins import MOST_ROWS, Margins
from mixnorm.models.ordering import follows_along, trusted_steps
from mixnorm.models.peaks import find_peaks
from mixnorm.recovery.blending import HeldOut, blend_of
from mixnorm.recovery.candidates import CANDIDATES
from mixnorm.recovery.tasks.table import Table, is_tall
from mixnorm.selection.patterns import beyond_the_ends, hide_like
from mixnorm.selection.race import Standings, race
from mixnorm.selection.search import Search
from mixnorm.selection.trial import root_mean_square

TRANSPOSED = "the transposed table"
DATED_RUNS = 16
RISING = 0.9


@dataclass(frozen=True, eq=False)
class DenseFit:
    """A finished race, from which a blend of any of its models can be had."""

    task: Table | None  # None if no column varies
    standings: Standings
    rows: Array  # those of the table that the task holds
    build: Callable[[Blend], DenseModel]
    transposed: "tuple[DenseFit, Array] | None" = None  # the same race with these columns as rows
    time_down: bool = False  # whether it is a panel with a time in each row
    lost: Array | None = None  # flags the times that have no value, where only a series can help

    @classmethod
    @own_threads()
    def run(
        cls,
        table: Array,
        steps: Array,
        search: Search,
        sources: Array,
        wanted: Array,
        timed: Array,
        dated: bool = False,
        hidden: list[Array] | None = None,
    ) -> Self:
        """Columns with the same number in `sources` are hidden together, as a category's are.

        Only the `wanted` columns are scored, and only the `timed` ones may follow an order.
        `hidden` are the masks of held-out cells, if another race has chosen them already.
        """
        steps = trusted_steps(table, steps, dated, timed)
        judged = _with_stand_ins(table[rows := sample_rows(table, dated)])
        law, peaks = Contamination.of_table(judged), find_peaks(judged)
        law = peaks.admitted_by(law) if peaks else law
        sample, steps = learnable(table, steps, law, dated)
        margins = Margins.fit(judged := _with_stand_ins(sample), in_order=True)
        if peaks and peaks.on_nothing:  # a logarithm would give their far tails as much weight
            margins = replace(margins, knee=0 * margins.knee).standardising(judged)
        modelled = np.fmax.reduce(sample) > np.fmin.reduce(sample)
        build = partial(DenseModel, law, margins, modelled, _constant_stderr(sample, modelled))
        if not modelled.any():
            return cls(None, Standings(), rows, build)

        measured = np.flatnonzero(modelled & timed & (np.bincount(sources)[sources] == 1))
        transposed, time_down = None, False
        if hidden is None:
            others_wanted = bool(np.delete(wanted & modelled, measured).any())
            obstacle, time_down = _transposition(sample[:, measured], steps, others_wanted)
            rng = np.random.default_rng(search.seed)
            given = table[rows]  # with its gross cells, which depend on the way round
            if time_down:  # the holes are moved to other units, and keep their times
                units, every = np.arange(len(modelled)), np.ones(len(given), bool)
                turned = np.where(np.isin(units, measured), given, np.nan).T
                times, seen = np.arange(len(given)), np.sum(~np.isnan(turned), axis=0) > 0
                gappy = np.asarray(np.isnan(given[:, measured]).any(axis=1))
                masks = _held_out_like(turned, 0 * units, times, gappy, seen, every, rng)
                hidden = [mask.T for mask in masks]
            elif len(measured) > 2 and _is_series(sample[:, measured]):  # the same, as it is given
                gappy = wanted & np.isnan(given).any(axis=0)
                own = steps * (not steps[1:].all() or (dated and _is_series(sample[:, measured].T)))
                hidden = _held_out_like(given, own, sources, gappy, modelled, timed, rng)
            else:
                hidden = _held_out_like(sample, steps, sources, wanted, modelled, timed, rng)
            if obstacle:
                search.skip(TRANSPOSED, obstacle)
            else:
                whole = _with_lost_times(table, measured, rng) if time_down else table
                transposed = cls._transposed(whole, measured, hidden, search), measured
        known = ~np.isnan(sample[:, modelled])
        masks = [mask[:, modelled] & known for mask in hidden]
        # No column may lose all that is known of it.
        masks = [mask & (known & ~mask).any(axis=0) for mask in masks]
        changing = np.flatnonzero(timed[modelled])
        facts = changing, dated, peaks.rows if peaks else None
        task = Table(sample[:, modelled], steps, masks, margins[modelled], search, *facts)
        lost = _lost_times(sample[:, measured]) if time_down else None
        return cls(task, race(CANDIDATES, task), rows, build, transposed, time_down, lost)

    @classmethod
    def _transposed(cls, table: Array, columns: Array, hidden: list[Array], search: Search) -> Self:
        every, own = np.ones(len(table), bool), Search(search.seed, search.clock)
        masks = [mask[:, columns].T for mask in hidden]
        view = transposed_view(table, columns)
        fit = cls.run(*view, own, np.arange(len(table)), every, every, hidden=masks)
        search.candidates += [
            score._replace(estimator=f"{score.estimator}, on {TRANSPOSED}")
            for score in own.candidates
        ]
        return fit

    @own_threads()
    def model(self, admits: Callable[[Expert], bool] | None = None) -> tuple[DenseModel, HeldOut]:
        """The best blend and its held-out cells, placed as in the table.

        With `admits`, it is of those experts alone, and of the table as it was given.
        """
        blend, held = blend_of(self.task, self.standings, admits or (lambda _: True))
        model = self.build(blend)
        held = replace(
            held, rows=self.rows[held.rows], cols=np.flatnonzero(model.modelled)[held.cols]
        )
        if admits or not self.transposed:
            return model, held
        fit, columns = self.transposed
        other, theirs = fit.model()
        theirs = replace(theirs, rows=theirs.cols, cols=columns[theirs.rows])
        # A panel of more units than times is not raced with its units as columns, when given so.
        wide = self.time_down and len(columns) >= len(self.rows) and other.modelled.all()
        if (better := theirs if wide else held.unless_beaten_by(theirs)) is not held:
            every = np.ones(len(self.rows), bool)
            model = replace(model, transposed=Transposed(other, columns, every))
        elif self.lost is not None and self.lost.any() and not model.in_order:
            model = replace(model, transposed=Transposed(other, columns, self.lost))
        return model, better


def _transposition(table: Array, steps: Array, others_wanted: bool) -> tuple[str | None, bool]:
    """The obstacle to racing the transposed table too, and whether time runs only down this one.

    Models see a row as a case and a column as a variable. A panel, or a table with a case in each
    column, may have been written the other way round.
    """
    holes = np.isnan(table[~np.isnan(table).all(axis=1)])
    height, width = holes.shape
    if min(height, width) < 3 or others_wanted:
        return "it is not a table of numbers", False
    if is_tall(holes.shape, density := 1 - holes.mean()) or len(table) >= MOST_ROWS:
        return "the rows far outnumber the columns", False
    if not steps.any():
        return "each row must be filled from its own cells", False
    down, along = _is_series(table.T), _is_series(table)
    if down and (not along or _lost_times(table).any()):
        return None, True
    if width > height and (down or along or is_tall((width, height), density)):
        return None, False
    return "the rows show no order that the columns lack, and are not far fewer", False


def _lost_times(table: Array) -> Array:
    """A flag for each row that has no value, and lies between rows that have."""
    empty = np.asarray(np.isnan(table).all(axis=1, keepdims=True))
    return np.asarray(empty & ~beyond_the_ends(empty, np.ones(len(table), int)))[:, 0]


def _with_lost_times(table: Array, columns: Array, rng: np.random.Generator) -> Array:
    """A copy to learn from, in which these columns have a plausible value in every empty row.

    Transposed, such a row would be an empty column, and so no part of any series. Its values are
    interpolated, with as much noise as interpolation misses the column's other cells by.
    """
    table, empty = table.copy(), np.flatnonzero(np.isnan(table[:, columns]).all(axis=1))
    for j in columns if len(empty) else ():
        if len(times := np.flatnonzero(~np.isnan(table[:, j]))) > 2:
            values = table[times, j]
            noise = root_mean_square(np.diff(values, 2)) / 2 * rng.standard_normal(len(empty))
            drawn = np.interp(empty, times, values) + noise
            table[empty, j] = np.clip(drawn, values.min(), values.max())
    return table


def _is_series(table: Array) -> bool:
    """Whether change along its rows grows with distance, as it does not among sorted classes."""
    if not follows_along(table):
        return False
    changes = (np.abs(table[:, lag:] - table[:, :-lag]) for lag in (1, 2))
    near, far = (np.ma.median(np.ma.masked_invalid(change)) for change in changes)
    return bool(near <= RISING * far)


def _held_out_like(
    table: Array,
    steps: Array,
    sources: Array,
    wanted: Array,
    modelled: Array,
    timed: Array,
    rng: np.random.Generator,
) -> list[Array]:
    """Masks in the pattern of the holes. Empty rows are no part of that pattern."""
    rows, columns = ~np.isnan(table[:, modelled]).all(axis=1), np.flatnonzero(modelled)
    own, series = table[np.ix_(rows, columns)], np.cumsum(steps == 0)[rows]
    steps = np.where(np.diff(series, prepend=-1), 0, steps[rows])
    _, first, which = np.unique(sources[columns], return_index=True, return_inverse=True)
    scored = wanted[columns][first] | (not wanted[columns].any())
    lone = timed[columns][first] & (np.bincount(which) == 1)
    moved = hide_like(np.isnan(own[:, first]), scored, rng, steps, own, lone)
    masks = np.zeros((len(moved), *table.shape), bool)
    masks[np.ix_(np.arange(len(moved)), rows, columns)] = np.array(moved)[:, :, which]
    return list(masks)


def sample_rows(table: Array, dated: bool = False) -> Array:
    """All rows, or runs spread evenly over a long table, and the rows with a column's extreme."""
    if len(table) <= MOST_ROWS:
        return np.arange(len(table))
    count = DATED_RUNS if dated else math.isqrt(MOST_ROWS)  # many, in case the file is sorted
    run = MOST_ROWS // count
    starts = np.linspace(0, len(table) - run, count).astype(int)
    extremes = [np.argmax(table == end.reduce(table), axis=0) for end in (np.fmin, np.fmax)]
    return np.union1d(starts[:, None] + np.arange(run), extremes)


def learnable(
    table: Array, steps: Array, law: Contamination, dated: bool = False
) -> tuple[Array, Array]:
    """The rows to learn from, without gross cells and giant rows, and their steps in time."""
    rows = sample_rows(table, dated)
    sample, steps = table[rows], steps[rows] * (np.diff(rows, prepend=-1) == 1)
    gross, sizes = law.judge_table(sample)
    sample[gross.rows, gross.cols] = sample[sizes > 0] = np.nan
    return sample, steps


def _constant_stderr(table: Array, varies: Array) -> Array:
    """The standard error of a hole in each column whose n observed cells all have one value.

    If other columns mostly have that value too, as sparse counts have zero, this one may leave it
    as they do. By Laplace's rule of succession the chance is 1 / (n + 2). Otherwise it is taken for
    a true constant, unless n is 1, when the spread of the whole table stands in.
    """
    counts, values = np.sum(~np.isnan(table), axis=0), np.fmax.reduce(table)
    stderr = np.where(counts > 1, 0.0, _overall(table)[1])
    constant = ~varies & (counts > 1)
    if not (constant.any() and varies.any()):
        return stderr
    # A value that a column mostly has is its median, so each column is examined for one value only.
    middles = np.full(len(varies), np.nan)
    middles[varies] = np.nanmedian(table[:, varies], axis=0)
    for value in np.intersect1d(values[constant], middles):
        departures = np.nan_to_num(table[:, middles == value] - value)
        departed = np.count_nonzero(departures, axis=0)
        if (alike := 2 * departed < counts[middles == value]).any():
            size = np.median(np.hypot.reduce(departures[:, alike]) / np.sqrt(departed[alike]))
            own = constant & (values == value)
            stderr[own] = size / np.sqrt(counts[own] + 2)
    return stderr


def _overall(table: Array) -> tuple[float, float]:
    values = table[~np.isnan(table)]
    return values.mean(), np.hypot.reduce(values - values.mean()) / np.sqrt(len(values))


def _with_stand_ins(table: Array) -> Array:
    """An empty column gets one cell: the mean of all others."""
    empty = np.isnan(table).all(axis=0)
    return np.vstack([table, np.where(empty, _overall(table)[0], np.nan)]) if empty.any() else table
