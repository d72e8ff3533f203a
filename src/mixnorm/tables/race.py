"""Fit the experts that suit a table, score them on held-out cells, and blend them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.selection.search import Search
from mixnorm.selection.trial import Trial
from mixnorm.tables.blend import Blend, Member, by_column, stacking_weights
from mixnorm.tables.experts.base import Expert
from mixnorm.tables.experts.low_rank import LowRank
from mixnorm.tables.experts.mixture import Gaussian, Mixture
from mixnorm.tables.experts.series import WIDEST_WINDOW, Series, follows, follows_along
from mixnorm.tables.margins import FAR_APART, Margins

WIDEST_COVARIANCE = 256
MOST_HOLES_IN_ROW = 64  # a row costs the cube of this
MIXTURE_SIZES = (5, 8, 12, 18, 27)
PATIENCE = 2  # steps in vain after which a path is left
FEW_FACTORS = 6  # with more, the general factor model takes several times as long as all else
_ROUNDING = 1e-4  # in latent units
_NOTICEABLE = 0.99  # of the baseline's error; a slighter blend passes the test by its weights
_MIXTURE_WORK = 20_000  # components x columns^2
TALL = 4.0  # the `overlap` from which factors are but a special case of the covariance
FAR_BEHIND = 1.7  # times the least held-out error


class Entrant(NamedTuple):
    """An expert as fitted to each fold, and its moments at the held-out cells in data units."""

    members: list[Member]
    mean: Array
    stderr: Array


@dataclass(frozen=True, eq=False)
class Verdict:
    """A blend and its record on the held-out cells, in the data's units."""

    blend: Blend
    found_structure: bool
    cols: Array
    truth: Array
    scales: Array  # the standard deviations of the cells' columns
    errors: Array
    baseline_errors: Array
    covered: Array  # by the 90% interval

    @classmethod
    def none(cls) -> "Verdict":
        nothing = np.empty(0)
        blend = Blend((), np.empty((0, 0)), Margins(*[nothing] * 7), nothing)
        return cls(blend, False, np.empty(0, int), *[nothing] * 5)


@dataclass(eq=False)
class Race:
    table: Array
    steps: Array  # the time from the row before; 0 at a series' start
    hidden: list[Array]  # a mask per fold
    margins: Margins
    search: Search

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.search.seed)
        self.cells = [np.nonzero(mask) for mask in self.hidden]
        self.rows, self.cols = map(np.concatenate, zip(*self.cells, strict=True))
        self.truth = self.table[self.rows, self.cols]
        self.folds = [np.where(mask, np.nan, self.table) for mask in self.hidden]
        self.plain = replace(self.margins, knee=0 * self.margins.knee).standardising(self.table)
        views = zip(self._own(self.plain), self.folds, strict=True)
        self.baseline = self._scored([Member(LowRank.means(m.latent(t)), m) for m, t in views])
        self.entrants = [self.baseline]
        self._refitted: dict[int, Member] = {}

    def run(self, changing: Array) -> None:
        """`changing` are the columns that may follow time."""
        if not len(self.cols):
            return
        width, rows_per_column = (
            self.table.shape[1],
            overlap(self.table.shape, float(np.mean(~np.isnan(self.table)))),
        )
        narrow = (
            width <= WIDEST_COVARIANCE and np.isnan(self.table).sum(1).mean() <= MOST_HOLES_IN_ROW
        )
        views = [self.margins, self.plain][: 1 + bool(self.margins.knee.any())]
        gaussians = []
        tall, factors = narrow and rows_per_column >= TALL, None
        for view in map(self._own, views):
            if narrow and (rows_per_column >= 1 or width <= 2):
                gaussians.append(self._walk(view, lambda table, _: Gaussian.path(table)))
            # On the many folds of a small table, factors are dear beside a covariance.
            if width > 1 and not tall and not (gaussians and len(self.folds) > 2):
                factors = self._walk(
                    view, lambda t, _: LowRank.path(t, self.rng, self.search.clock)
                )
        self._in_time(views, changing)
        # The dearer experts may mend one that is somewhat behind, but not one that is far behind.
        limit = FAR_BEHIND * min(self._trial(entrant).error for entrant in self.entrants)
        for gaussian in gaussians:
            if gaussian and gaussian.error < limit and tall:
                self._mixtures(gaussian)
        promising = (
            factors and factors.error < limit and factors.advantage(self._trial(self.baseline)) > 1
        )
        # Its fixed cost, paid in each of a small table's folds, would be most of the time.
        promising = promising and len(self.folds) <= 2 and not holds_variables(self.table.shape)
        if factors and promising and factors.model.members[0].point[2] <= FEW_FACTORS:
            self._walk(self._uncentred(), lambda table, _: LowRank.general(table, self.search))

    def verdict(self, admits: Callable[[Expert], bool] = lambda _: True) -> Verdict:
        """The best blend of the admitted experts, refitted; the baseline if it is no better."""
        entrants, width = (
            [e for e in self.entrants if admits(e.members[0].expert)],
            self.table.shape[1],
        )
        entrants[1:] = [entrant for entrant in entrants[1:] if not entrant.members[0].is_plain]
        means = np.array([entrant.mean for entrant in entrants])
        errors = [
            margins.latent(means, self.cols) - margins.latent(self.truth, self.cols)
            for margins in (self.plain, self.margins)
        ]
        trial = self._blended(entrants, stacking_weights(errors, self.cols, width))
        plain = self._blended([self.baseline], np.ones((1, width)))
        # Among sizes of many magnitudes, only relative errors can show a gain beyond doubt.
        pairs = (trial, plain), (self._relative(*trial.model), self._relative(*plain.model))
        if not (found := any(_shows_structure(*pair) for pair in pairs)):
            trial = plain
        blend, chosen = trial.model
        blend = replace(blend, widening=self._widening(blend, chosen))
        spare = tuple(e.members[0] for e in entrants if isinstance(e.members[0].expert, Gaussian))[
            -1:
        ]
        mean, stderr = self._moments(blend, chosen)
        low, high = self.margins.interval(mean, stderr, 0.9, self.cols)
        blend = replace(blend, members=tuple(map(self._refit, chosen)), spare=spare)
        misses = self.truth - mean, self.truth - self.baseline.mean
        covered = (low <= self.truth) & (self.truth <= high)
        return Verdict(
            blend, found, self.cols, self.truth, self.plain.scale[self.cols], *misses, covered
        )

    def _own(self, margins: Margins) -> list[Margins]:
        """Standardised on all its cells, a short column would betray those that are held out."""
        return [margins.standardising(fold) for fold in self.folds]

    def _uncentred(self) -> list[Margins]:
        """Where columns are on one scale, a low-rank matrix would gain a factor by centring."""
        plain, typical = self.plain, np.median(self.plain.scale)
        ratios = [plain.scale / typical, typical / plain.scale, plain.location / typical]
        if np.abs(ratios).max() > FAR_APART:
            return self._own(plain)
        common = replace(plain, location=0 * plain.location, scale=0 * plain.scale + typical)
        return [common] * len(self.folds)

    def _mixtures(self, gaussian: Trial[Entrant]) -> None:
        """One small mixture first: if it adds nothing to the Gaussian, relations are straight."""
        # A component needs some rows, and costs the square of the width.
        height, width = self.table.shape
        most = min(height / 16, max(_MIXTURE_WORK / width**2, MIXTURE_SIZES[1]))
        sizes = tuple(size for size in MIXTURE_SIZES if size <= most)
        starts: list[Any] = [member.expert for member in gaussian.model.members]
        margins = [member.margins for member in gaussian.model.members]
        for some in filter(None, (sizes[:1], sizes[1:])):
            found = self._walk(
                margins,
                lambda table, fold, some=some: iter(
                    [Mixture.around(starts[fold], table, some, self.rng)]
                ),  # type: ignore[misc]
            )
            if not found:
                return
            if replace(found, errors=(found.errors + gaussian.errors) / 2).advantage(gaussian) < 0:
                self.entrants.pop()
                return

    def _in_time(self, views: list[Margins], changing: Array) -> None:
        """Down the rows, and along them where the columns are years or wavelengths."""
        if 0 < 2 * len(changing) <= WIDEST_WINDOW:
            for view in views:
                if follows(view.latent(self.table)[:, changing], self.steps):
                    self._walk(
                        self._own(view),
                        lambda table, _: Series.path(table, self.steps, changing, False),
                    )
        if len(changing) > 2 and follows_along(self.table[:, changing]):
            pooled = Margins.fit(self.table[:, changing].reshape(-1, 1))[
                0 * self.margins.knee.astype(bool)
            ]
            pooled = replace(pooled, low=self.margins.low, high=self.margins.high)
            self._walk(
                [pooled] * len(self.folds),
                lambda table, _: Series.path(table, self.steps, changing, True),
            )

    def _walk(
        self, margins: list[Margins], path: Callable[[Array, int], Iterator[Any]]
    ) -> Trial[Entrant] | None:
        """Enter the best expert along a path, which each fold follows."""
        if len(self.entrants) > 1 and self.search.out_of_time():
            return None
        paths = [path(view.latent(self.folds[fold]), fold) for fold, view in enumerate(margins)]
        members = (list(map(Member, experts, margins)) for experts in _in_step(paths))
        trials = map(self._recorded, map(self._scored, members))
        if (first := next(trials, None)) is None:
            return None
        best = self.search.climb(
            first, lambda _: islice(trials, PATIENCE), lambda new, old: new.advantage(old) > 1
        )
        self.entrants.append(best.model)
        return best

    def _scored(self, members: list[Member]) -> Entrant:
        parts = [
            np.array(member.moments(fold, self.steps, *cells))
            for member, fold, cells in zip(members, self.folds, self.cells, strict=True)
        ]
        return Entrant(members, *np.hstack(parts))

    def _trial(self, entrant: Entrant) -> Trial[Entrant]:
        scale = self.plain.scale[self.cols]
        return Trial(entrant, (self.truth - entrant.mean) / scale, (entrant.stderr / scale) ** 2)

    def _recorded(self, entrant: Entrant) -> Trial[Entrant]:
        point, errors = entrant.members[0].point, self.truth - entrant.mean
        self.search.record(*point, Trial(None, errors, errors).error)
        self.search.clock.show(1 - 0.9 ** len(self.search.candidates), point[0])
        return self._trial(entrant)

    def _blended(self, entrants: list[Entrant], weights: Array) -> Trial[Any]:
        used = np.asarray(weights.any(axis=1))
        chosen = [entrant for entrant, flag in zip(entrants, used, strict=True) if flag]
        blend = Blend((), weights[used], self.margins, np.ones(weights.shape[1]))
        mean, stderr = self._moments(blend, chosen)
        scale = self.plain.scale[self.cols]
        return Trial((blend, chosen), (self.truth - mean) / scale, (stderr / scale) ** 2)

    def _moments(self, blend: Blend, chosen: list[Entrant]) -> tuple[Array, Array]:
        means, errors = np.array([e.mean for e in chosen]), np.array([e.stderr for e in chosen])
        return blend.combined(means, errors, self.cols)

    def _relative(self, blend: Blend, chosen: list[Entrant]) -> Trial[None]:
        """Its errors in latent units."""
        middle, spread = self.margins.gaussian(*self._moments(blend, chosen), self.cols)
        return Trial(None, self.margins.latent(self.truth, self.cols) - middle, spread**2)

    def _widening(self, blend: Blend, chosen: list[Entrant]) -> Array:
        """The table's calibration, and then each column's, which counts as far as it has cells."""
        trial = self._relative(blend, chosen)
        # Indicators are bounded on both sides, and their errors say little of a measurement's.
        free = np.isinf(self.margins.high - self.margins.low)[self.cols]
        free |= not free.any()
        overall = Trial(None, trial.errors[free], trial.variances[free]).calibration()
        own = [
            Trial(None, trial.errors[cells], overall * trial.variances[cells]).calibration()
            for cells in by_column(self.cols, self.table.shape[1])
        ]
        return np.sqrt(np.maximum(overall * np.array(own), is_exact(trial)))

    def _refit(self, entrant: Entrant) -> Member:
        if id(entrant) not in self._refitted:
            member, weights = entrant.members[0], np.ones(len(self.table))
            expert = member.expert.refit(member.margins.latent(self.table), self.steps, weights)
            self._refitted[id(entrant)] = replace(member, expert=expert)
        return self._refitted[id(entrant)]


def _shows_structure(trial: Trial[Any], baseline: Trial[Any]) -> bool:
    """A few held-out cells cannot pass the paired test, but they can be predicted closely."""
    close = trial.error < baseline.error / 4 and trial.advantage(baseline) > 2
    return close or (trial.beats(baseline) and trial.error < _NOTICEABLE * baseline.error)


def is_exact(trial: Trial[Any]) -> bool:
    """Rounding errors may not narrow the intervals of the cells that an exact fit leaves open."""
    return bool(len(trial.errors) and np.median(np.abs(trial.errors)) < _ROUNDING)


def holds_variables(shape: tuple[int, int]) -> bool:
    """Whether it is so tall that its columns must be variables, whose units may not matter."""
    return shape[0] >= 10 * shape[1]


def overlap(shape: tuple[int, int], density: float) -> float:
    """The rows that two columns share, per column. A few determine the covariance well."""
    return shape[0] * density**2 / shape[1]


def _in_step(paths: list[Iterator[Expert]]) -> Iterator[list[Expert]]:
    """Follow the first fold's path; a fold whose own path ends sooner stays at its last expert."""
    experts: list[Any] = [None] * len(paths)
    for expert in paths[0]:
        others = zip(paths[1:], experts[1:], strict=True)
        experts = [expert, *(next(path, last) for path, last in others)]
        if None in experts:
            return
        yield experts
