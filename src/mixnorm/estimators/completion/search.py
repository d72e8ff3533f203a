"""Choose a model for a table on held-out cells, and refit it on all of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import LARGE, Cells, Fold, distinct_cells, draw_folds
from mixnorm.estimators.completion.covariance import Covariance
from mixnorm.estimators.completion.exact import find_exact
from mixnorm.estimators.completion.factors import Factors
from mixnorm.estimators.completion.model import Model
from mixnorm.estimators.completion.result import assemble
from mixnorm.estimators.completion.strays import screen
from mixnorm.estimators.completion.units import DENSE, MOST_VARIABLES, Units, rating_scale
from mixnorm.estimators.recovery import Candidate, Recovery
from mixnorm.measurements import Entries
from mixnorm.solvers.monitor import Monitor

_SIGNIFICANT = 2.5  # standard errors by which a model must beat the baseline
_CERTAIN, _CLEAR_GAIN = 4.0, 0.98  # the same in absolute errors, given this ratio of RMSEs
_WORTH_A_STEP = 0.5  # standard errors by which a freer model must beat a plainer one
_NORMAL_90 = 1.6448536269514722
_TRUST_IN_MODEL = 20  # held-out cells that a model's own error bars are worth
_ROUNDING = 1e-6  # a standardised variance
_FEW_CELLS = 600  # up to here a hold-out can miss that a table is exactly of low rank
_NEARLY_EXACT = 0.2  # of the baseline's error
_MOST_EMPTY_LINES = 5_000_000  # each takes a few hundred bytes, and tells nothing
_MOST_MISSING_PER_ROW = 64  # a row costs the cube of this


@dataclass(frozen=True, eq=False)
class Trial:
    """A model (the first fold's) and its standardised errors on the held-out cells of all folds."""

    model: Model
    errors: Array
    variances: Array

    @classmethod
    def score(cls, models: Sequence[Model], folds: Sequence[Fold]) -> "Trial":
        errors, variances = [], []
        for model, fold in zip(models, folds, strict=True):
            mean, variance = model.predict(fold.held)
            errors.append((fold.held.values - mean) * fold.scales)
            variances.append(variance * fold.scales**2)
        return cls(models[0], np.concatenate(errors), np.concatenate(variances))

    @property
    def error(self) -> float:
        return _root_mean_square(self.errors)

    def beats(self, other: "Trial", standard_errors: float, power: int = 2) -> bool:
        """A paired test on this power of the errors' sizes."""
        gains = np.abs(other.errors) ** power - np.abs(self.errors) ** power
        return bool(gains.mean() * math.sqrt(len(gains) - 1) > standard_errors * gains.std())

    def shows_structure(self, baseline: "Trial") -> bool:
        """One huge cell leaves squared errors inconclusive however well it is predicted."""
        return self.beats(baseline, _SIGNIFICANT) or (
            self.error < _CLEAR_GAIN * baseline.error and self.beats(baseline, _CERTAIN, power=1)
        )

    def calibration(self) -> float:
        """The factor on the variances at which 90% intervals cover 90% of the held-out cells."""
        count = len(self.errors)
        level = min(0.9 * (count + 1) / count, 1.0)
        ratio = np.quantile(self.errors**2 / self.variances, level) / _NORMAL_90**2
        # A nearly exact fit ends in rounding errors, which say little about those of a refit.
        least = 1.0 if np.median(self.variances) < _ROUNDING else 1e-4
        return float(max(ratio, least) ** (count / (count + _TRUST_IN_MODEL)))


def recover_entries(data: Entries, *, seed: int = 0, max_time: float | None = None) -> Recovery:
    """`recover` for entries: see there."""
    if data.count == 0:
        raise ValueError("there is nothing to recover from: no entry is observed")
    if sum(data.shape) - 2 * data.count > _MOST_EMPTY_LINES:
        raise ValueError(
            f"shape {data.shape} with {data.count:,} entries has more than {_MOST_EMPTY_LINES:,} "
            "empty rows and columns, which is the limit. If the positions are ids, renumber them "
            "from 0, for example with numpy.unique(ids, return_inverse=True)."
        )
    with Monitor(max_time=max_time, label="recover") as monitor:
        screened, units = screen(distinct_cells(data))
        observed = screened.fitted
        kept_rows = units.informative_rows(observed)
        cells = units.standardise(observed, kept_rows)
        search = _Search(cells, units, np.random.default_rng(seed), monitor)
        model, winner = search.run()
        timed_out = monitor.limit() is not None

    found = assemble(model, units, screened, kept_rows, winner.calibration() if winner else 1.0)
    baseline = "the overall mean" if units.shared else "column means"
    structured = winner is not None and winner is not search.baseline
    notes = list(found.notes)
    if (distinct := len(screened.kept) + len(screened.strays)) < data.count:
        notes.append(f"Repeated positions were averaged: {data.count} entries, {distinct} cells.")
    if structured and winner and search.baseline and search.scales.max() > 3 * search.scales.min():
        notes.append(
            "Columns differ in scale, so models were compared in column standard deviations: "
            f"held-out error {winner.error:.3g} against {search.baseline.error:.3g} for {baseline}."
        )
    return replace(
        found,
        chosen=model.description if structured else baseline,
        holdout_error=search.in_data_units(winner),
        baseline_error=search.in_data_units(search.baseline),
        baseline=baseline,
        found_structure=structured,
        bounds=rating_scale(observed.values) if units.shared else None,
        timed_out=timed_out,
        candidates=tuple(search.candidates),
        notes=tuple(notes),
    )


class _Search:
    def __init__(
        self, cells: Cells, units: Units, rng: np.random.Generator, monitor: Monitor
    ) -> None:
        self.cells, self.units, self.rng, self.monitor = cells, units, rng, monitor
        self.candidates: list[Candidate] = []
        self.baseline: Trial | None = None
        self.scales = np.empty(0)  # of the held-out cells

    def run(self) -> tuple[Model, Trial | None]:
        """The model fitted to all cells, and the trial that speaks for it if there was one."""
        cells, trivial = self.cells, Factors.baseline(self.cells.shape)
        if len(cells) < 2:
            return trivial, None
        if len(cells) > LARGE:
            cells.group_for_cache()
        as_given = draw_folds(cells, self.rng)
        folds = as_given if self.units.shared else [fold.standardised() for fold in as_given]
        held_columns = np.concatenate([fold.held.cols for fold in folds])
        self.scales = self.units.scale[self.units.modelled][held_columns]
        self.baseline = best = Trial.score([trivial] * len(folds), folds)
        if min(cells.shape) == 1:
            return trivial, best

        few = len(cells) <= _FEW_CELLS
        if few and (exact := self._exact(as_given)):
            return exact
        for paths in self._paths(folds):
            best = min(best, self._walk(paths, folds), key=lambda trial: trial.error)
        nearly_exact = best.error < _NEARLY_EXACT * self.baseline.error
        if not few and nearly_exact and (exact := self._exact(as_given)):
            return exact
        # With heavy tails, column offsets alone can beat column means, but they relate no cells.
        plain = isinstance(best.model, Factors) and not (best.model.rank or self.units.shared)
        if plain or not best.shows_structure(self.baseline):
            return trivial, self.baseline
        self.monitor.show(0.9, "refitting")
        return best.model.refit(cells, self.monitor), best

    def in_data_units(self, trial: Trial | None) -> float:
        return math.nan if trial is None else _root_mean_square(trial.errors * self.scales)

    def _paths(self, folds: list[Fold]) -> Iterator[list[Iterator[Model]]]:
        """For each family of models that suits the table's shape, its path on every fold."""
        (height, width), density = self.cells.shape, self.cells.density
        suits_covariance = (
            not self.units.shared
            and density >= DENSE / 2
            and width <= min(MOST_VARIABLES, 2 * height)
            and width * (1 - density) <= _MOST_MISSING_PER_ROW
        )
        if suits_covariance:
            yield [Covariance.path(fold.train, self.monitor) for fold in folds]
            # With enough rows the covariance is well determined, and factors are its special case.
            # Running them on many folds is dear, so a small table gets the benefit of the doubt.
            enough = (5.0 if len(folds) == 1 else 1.5) * width
            if self.monitor.limit() or (height * density**2 >= enough and density >= 0.6):
                return
        shared = self.units.shared
        yield [Factors.path(fold.train, shared, self.rng, self.monitor) for fold in folds]

    def _walk(self, paths: list[Iterator[Model]], folds: list[Fold]) -> Trial:
        """The best trial along one path, which is left after two steps in vain."""
        assert self.baseline is not None
        best, setbacks = None, 0
        for models in _in_step(paths):
            trial = self._record(Trial.score(models, folds))
            if best is None or trial.beats(best, _WORTH_A_STEP):
                best, setbacks = trial, 0
            else:
                setbacks += 1
            if setbacks == 2 or self.monitor.limit():
                break
        return best or self.baseline

    def _exact(self, folds: list[Fold]) -> tuple[Model, Trial] | None:
        if self.cells.density < DENSE:
            return None
        units = self.units
        zero = -units.offset[units.modelled] / units.scale[units.modelled]
        model = find_exact(self.cells, zero, self.rng, self.monitor)
        if model is None:
            return None
        refits = [model.on_subset(fold.train, self.rng, self.monitor) for fold in folds]
        trial = self._record(Trial.score(refits, folds))
        # The whole table vouches for the fit, so what its parts miss must not widen the intervals.
        return model, replace(trial, variances=(trial.errors / _NORMAL_90) ** 2 + 1e-300)

    def _record(self, trial: Trial) -> Trial:
        error = self.in_data_units(trial)
        self.candidates.append(Candidate(*trial.model.point, error))
        self.monitor.show(1 - 0.8 ** len(self.candidates), f"held-out error {error:.4g}")
        return trial


def _in_step(paths: list[Iterator[Model]]) -> Iterator[list[Model]]:
    """Follow the first fold's path; a fold whose own path ends sooner stays at its last model."""
    models = [next(path) for path in paths]
    yield models
    for model in paths[0]:
        others = zip(paths[1:], models[1:], strict=True)
        models = [model, *(next(path, last) for path, last in others)]
        yield models


def _root_mean_square(values: Array) -> float:
    return float(np.hypot.reduce(values, initial=0.0) / math.sqrt(len(values)))
