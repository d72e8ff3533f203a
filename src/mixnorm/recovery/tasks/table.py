"""A table that is held as an array: a row is a case, and a column a variable in its own units.

Each model is an `Expert` on the latent table. It is fitted once for each fold, under the skewed
margins and under straight ones, and its errors are measured in column standard deviations.

| Constant | Reason |
| --- | --- |
| MIXTURE_SIZES | The mean of coarse and fine mixtures beats any one of them. |
| TALL | From this `overlap` on, factors are but a special case of the covariance. |
| GROSS_TAILS | For `has_heavy_tails`. Published tables without gross errors stay above it. |
| VARIABLES | With so many rows for each column, the columns are taken to have their own units. |
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.models.autoregression import WIDEST_WINDOW, Series
from mixnorm.models.blend import Member
from mixnorm.models.covariance import WIDEST, Gaussian
from mixnorm.models.expert import Expert
from mixnorm.models.low_rank import LowRank
from mixnorm.models.margins import FAR_APART, Margins
from mixnorm.models.mean_field.model import has_heavy_tails
from mixnorm.models.mixture import PRIOR_ROWS, Mixture
from mixnorm.models.ordering import common_course, follows, follows_along
from mixnorm.models.seasons import Seasonal
from mixnorm.selection.patterns import AT_THE_ENDS, beyond_the_ends
from mixnorm.selection.race import Standings
from mixnorm.selection.rules import is_better, walk
from mixnorm.selection.search import Search
from mixnorm.selection.trial import WILD, Trial, root_mean_square

MIXTURE_SIZES = (4, 8, 16, 32)
TALL = 4.0
GROSS_TAILS = 0.4
VARIABLES = 10


class Entrant(NamedTuple):
    """An expert as fitted to each fold, and its moments at the held-out cells in data units."""

    members: list[Member]
    mean: Array
    stderr: Array


@dataclass(eq=False)
class Table:
    values: Array  # with NaN in the holes
    steps: Array  # the time from the row before; 0 at a series' start
    hidden: list[Array]  # a mask of held-out cells for each fold
    margins: Margins
    search: Search
    changing: Array  # the columns that may follow time
    dated: bool  # whether a column gives the time
    peak_rows: float | None = None  # if it has peaks, only their rows can show a covariance
    refitted: dict[int, Member] = field(default_factory=dict)  # by the id of the entrant
    form = "the entries are taken as a table of variables"

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.search.seed)
        self.cells = [np.nonzero(mask) for mask in self.hidden]
        self.rows, self.cols = map(np.concatenate, zip(*self.cells, strict=True))
        self.truth = self.values[self.rows, self.cols]
        self.folds = [np.where(mask, np.nan, self.values) for mask in self.hidden]
        self.plain = replace(self.margins, knee=0 * self.margins.knee).standardising(self.values)
        self.views = [self.margins, self.plain][: 1 + bool(self.margins.knee.any())]
        counts = np.count_nonzero(~np.isnan(self.values), axis=1)
        width = self.values.shape[1]
        self.shape = int(np.count_nonzero(counts)), width  # empty rows decide nothing
        self.density = float(counts[counts > 0].mean() / width)
        self.overlap = overlap((self.peak_rows or self.shape[0], width), self.density)

    @cached_property
    def ordered_down(self) -> bool:
        """Whether all cells, held out or not, show an order in time from row to row."""
        fits = 0 < 2 * len(self.changing) <= WIDEST_WINDOW
        return fits and follows(self.values[:, self.changing], self.steps, self.dated)

    @cached_property
    def seasons(self) -> Seasonal | None:
        """The periods that all cells show, in the columns that are scored."""
        columns = np.intersect1d(self.changing, self.cols)
        return Seasonal.with_periods(self.margins.latent(self.values), self.steps, columns)

    @cached_property
    def ordered_along(self) -> bool:
        """Whether the columns follow one another, as years or wavelengths do."""
        return len(self.changing) > 2 and follows_along(self.values[:, self.changing])

    def means(self, _: Standings) -> list[Trial[Entrant]]:
        views = zip(self._by_fold(self.plain), self.folds, strict=True)
        return [self._scored([Member(LowRank.means(m.latent(t)), m) for m, t in views])]

    def covariance(self, _: Standings) -> Iterator[Trial[Entrant] | None]:
        return self._in_each_view(lambda table, _: Gaussian.path(table))

    def mean_field(self, _: Standings) -> Iterator[Trial[Entrant] | None]:
        settings = self.rng, self.search.clock, not self.margins.mostly_bounded
        return self._in_each_view(lambda table, _: LowRank.path(table, *settings))

    def series_down(self, _: Standings) -> Iterator[Trial[Entrant] | None]:
        return self._in_each_view(
            lambda t, _: Series.path(t, self.steps, self.changing, False, self.dated)
        )

    def seasonal(self, _: Standings) -> Iterator[Trial[Entrant] | None]:
        start, weights = cast(Seasonal, self.seasons), np.ones(len(self.values))
        return self._in_each_view(lambda t, _: iter([start.refit(t, self.steps, weights)]))

    def series_along(self, _: Standings) -> Iterator[Trial[Entrant] | None]:
        """Neighbouring columns are comparable only under one margin.

        Where holes lie past the ends of rows, it is also tried less the rows' common course.
        """
        pooled = Margins.fit(self.values[:, self.changing].reshape(-1, 1))
        view = pooled[np.zeros(self.shape[1], int)]
        view = replace(view, low=self.margins.low, high=self.margins.high)

        def centred(fold: Array) -> Margins:
            course = np.zeros(self.shape[1])
            course[self.changing] = common_course(view.latent(fold)[:, self.changing])
            return replace(view, location=view.location + view.scale * (course - course.mean()))

        def path(table: Array, _: int) -> Iterator[Series]:
            return Series.path(table, self.steps, self.changing, True)

        yield self._walk([view] * len(self.folds), path)
        holes = np.isnan(self.values[:, self.changing]).T
        if beyond_the_ends(holes, np.ones(len(holes))).sum() > AT_THE_ENDS * holes.sum():
            yield self._walk(list(map(centred, self.folds)), path)

    def factors(self, _: Standings) -> Iterator[Trial[Entrant] | None]:
        """Where columns are on one scale they are not centred, which would cost a factor.

        Variables are put on one by their own standard deviations, so that no unit matters.
        """
        plain = self.plain
        unit = np.where(holds_variables(self.shape), plain.scale, np.median(plain.scale))
        ratios = [plain.scale / unit, unit / plain.scale, plain.location / unit]
        common = replace(plain, location=0 * plain.location, scale=unit)
        apart = np.abs(ratios).max() > FAR_APART
        views = self._by_fold(plain) if apart else [common] * len(self.folds)
        yield self._walk(views, lambda table, _: LowRank.of_factor_model(table, self.search))

    @property
    def mixture_sizes(self) -> tuple[int, ...]:
        """A component needs rows that outweigh its prior, and costs the square of the width."""
        height, width = self.shape
        affordable = max(WIDEST**2 / 4 / width**2, MIXTURE_SIZES[1])
        return tuple(s for s in MIXTURE_SIZES if s <= min(height / PRIOR_ROWS / 2, affordable))

    def mixtures(self, gaussian: Trial[Entrant]) -> Iterator[Trial[Entrant]]:
        """One small mixture first: if it adds nothing to the Gaussian, relations are straight."""
        starts: list[Any] = [member.expert for member in gaussian.model.members]
        margins = [member.margins for member in gaussian.model.members]
        for sizes in filter(None, (self.mixture_sizes[:1], self.mixture_sizes[1:])):

            def path(table: Array, fold: int, sizes: tuple[int, ...] = sizes) -> Iterator[Mixture]:
                yield Mixture.around(starts[fold].as_mixture, table, sizes, self.rng)

            if self.search.out_of_time() or not (found := self._walk(margins, path)):
                return
            if not is_better(replace(found, errors=(found.errors + gaussian.errors) / 2), gaussian):
                return
            yield found

    def trial(self, model: Any, mean: Array, stderr: Array) -> Trial[Any]:
        """Of these moments of the held-out cells."""
        scale = self.plain.scale[self.cols]
        return Trial(model, (self.truth - mean) / scale, (stderr / scale) ** 2)

    def shows_gross_errors(self, trial: Trial[Entrant]) -> bool:
        """Whether a few held-out cells hold nearly all of this model's error, skew aside."""
        middle, spread = self.margins.gaussian(trial.model.mean, trial.model.stderr, self.cols)
        scores = (self.margins.latent(self.truth, self.cols) - middle) / (spread + 1e-150)
        return not self.margins.mostly_bounded and has_heavy_tails(scores**2, GROSS_TAILS)

    def _by_fold(self, margins: Margins) -> list[Margins]:
        """Standardised on all its cells, a short column would betray those that are held out."""
        return [margins.standardising(fold) for fold in self.folds]

    def _in_each_view(
        self, path: Callable[[Array, int], Iterator[Any]]
    ) -> Iterator[Trial[Entrant] | None]:
        """A view that falls far behind the other is not tried with later models."""
        trials = []
        for view in self.views:
            trials.append(self._walk(self._by_fold(view), path))
            yield trials[-1]
            if self.search.out_of_time():
                return
        self.views = [
            view
            for view, own in zip(self.views, trials, strict=True)
            if not any(own and t and t.beats(own) and own.error > WILD * t.error for t in trials)
        ]

    def _walk(
        self, margins: list[Margins], path: Callable[[Array, int], Iterator[Any]]
    ) -> Trial[Entrant] | None:
        """The best expert along a path, which each fold follows."""
        paths = [path(view.latent(self.folds[fold]), fold) for fold, view in enumerate(margins)]
        members = (list(map(Member, experts, margins)) for experts in _in_step(paths))
        return walk(self.search, map(self._recorded, map(self._scored, members)))

    def _scored(self, members: list[Member]) -> Trial[Entrant]:
        parts = [
            np.array(member.moments(fold, self.steps, *cells))
            for member, fold, cells in zip(members, self.folds, self.cells, strict=True)
        ]
        mean, stderr = np.hstack(parts)
        return self.trial(Entrant(members, mean, stderr), mean, stderr)

    def _recorded(self, trial: Trial[Entrant]) -> Trial[Entrant]:
        point = trial.model.members[0].point
        self.search.record(*point, root_mean_square(self.truth - trial.model.mean))
        self.search.clock.show(1 - 0.9 ** len(self.search.candidates), point[0])
        return trial


def holds_variables(shape: tuple[int, int]) -> bool:
    """Whether it is so tall that its columns must be variables, whose units may not matter."""
    return shape[0] >= VARIABLES * shape[1]


def overlap(shape: tuple[float, int], density: float) -> float:
    """The rows that two columns share, per column. A few determine the covariance well."""
    return shape[0] * density**2 / shape[1]


def is_tall(shape: tuple[int, int], density: float) -> bool:
    return overlap(shape, density) >= TALL or holds_variables(shape)


def _in_step(paths: list[Iterator[Expert]]) -> Iterator[list[Expert]]:
    """Follow the first fold's path; a fold whose own path ends sooner stays at its last expert."""
    experts: list[Any] = [None] * len(paths)
    for expert in paths[0]:
        others = zip(paths[1:], experts[1:], strict=True)
        experts = [expert, *(next(path, last) for path, last in others)]
        if None in experts:
            return
        yield experts
