"""The factor model as a contender: grown on a hold-out, judged against baselines, and refitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import norm
from scipy.special import polygamma

from mixnorm.bayes.geometry import examine
from mixnorm.bayes.grower import CHANCE, Grower
from mixnorm.bayes.inference import Holdout
from mixnorm.bayes.model import FactorModel
from mixnorm.bayes.readout import Readout, held_out_errors
from mixnorm.bayes.remainder import Remainder, remainder_shares
from mixnorm.bayes.review import HeldOut, Review, review
from mixnorm.core.arrays import squared_moduli, squared_norm
from mixnorm.measurements import ColumnSketch
from mixnorm.posteriors.outcome import Outcome
from mixnorm.selection.search import Search
from mixnorm.selection.trial import SIGNIFICANT, Trial

ENOUGH_HELD_OUT = 100
UNEVEN = 0.1  # a variance of the columns' log energies
# A factor has stood out from noise in training, and one that did so by chance would predict worse
# than none. So one standard error confirms it.
CONFIRMED = 1.0
DOUBT = 0.07  # in the remainder's share, up to which the error bars need no further fold
STORED_CELLS = 1 << 24  # a remainder is stored whole, so only for matrices up to this size
ZERO, MEAN, RIDGE = "the zero matrix", "the mean column", "ridge regression"


class CrossValidated(NamedTuple):
    """A model fitted without each of some folds, and its errors on them."""

    models: list[FactorModel]
    folds: Sequence[Holdout]
    held: HeldOut

    @classmethod
    def of(cls, trials: list[Trial[Review]], folds: Sequence[Holdout]) -> "CrossValidated":
        held = HeldOut(*map(np.concatenate, zip(*(t.model.held for t in trials), strict=True)))
        return cls([trial.model.model for trial in trials], folds[: len(trials)], held)

    @property
    def trial(self) -> Trial[Any]:
        return Trial(None, self.held.error, self.held.variance, self.models[0].unit)

    @property
    def baseline(self) -> Trial[str]:
        held, unit = self.held, self.models[0].unit
        zero = Trial(ZERO, held.y, held.y_variance, unit)
        mean = Trial(MEAN, held.centred, held.centred_variance, unit)
        return mean if mean.error < zero.error and mean.beats(zero) else zero


@dataclass(eq=False)
class Factors:
    """`trial` is on the first of `folds`. The others serve small problems that leave a doubt.

    With `noisy_cells`, error bars are for a cell as it would be observed, noise included.
    """

    data: ColumnSketch
    search: Search
    folds: Sequence[Holdout]
    noisy_cells: bool = False

    def __post_init__(self) -> None:
        data, first = self.data, self.folds[0]
        unit = float(norm(data.y.ravel(), check_finite=False) / np.sqrt(max(data.count, 1))) or 1.0
        self.empty = FactorModel.empty(data.shape[0], unit, data.dtype)
        self.grower = Grower(data, examine(data), self.search)
        self.trial = self.grower.grow(self.grower.piloted(self.empty, first), first)
        held = self.trial.model.held
        if squared_norm(held.error) > squared_norm(held.y) / 3 and _are_uneven(data, unit):
            # A weak signal in uneven columns passes for uneven noise, so search without that too.
            grower = replace(self.grower, label="shrinkage, common noise", own_noise=False)
            other = grower.grow(grower.piloted(self.empty, first), first)
            if other.model.model.rank and other.advantage(self.trial) > -CHANCE:
                self.grower, self.trial = grower, other

    def finish(self) -> Outcome:
        final = self.grower.refit(self.trial.model.model)
        fitted = self._cross_validated(final)
        baseline, trial = fitted.baseline, self._with_remainder(fitted)
        centred = baseline.model == MEAN
        structured = bool(final.rank) and fitted.trial.advantage(baseline) > CONFIRMED
        if not (structured and self._margin(fitted) > SIGNIFICANT):
            plain = self._without_factors(fitted, centred)
            ridge = self._with_remainder(plain)
            structured &= trial.advantage(ridge) > (
                CONFIRMED if final.rank > centred else SIGNIFICANT
            )
        if structured:
            chosen = _described(final, trial.model)
        else:
            fitted, trial = plain, self._plainest(plain, ridge)
            final = self.grower.settle(final.flattened(centred), None)
            if trial.model.taken.any():
                baseline = Trial(RIDGE, trial.errors, trial.variances, trial.unit)
            chosen = baseline.model
        remainder = trial.model._replace(shares=np.ones(2)) if self.noisy_cells else trial.model
        calibration = fitted.trial.calibration() if self.noisy_cells or not final.outliers else 1.0
        readout = Readout.of(final, self.grower.geometry, remainder, calibration)
        estimate = readout.estimate(self.data)
        return Outcome(
            estimate=estimate._replace(notes=estimate.notes + self.grower.geometry.notes),
            learnt=readout if self.data.source.members == 1 else None,
            chosen=chosen,
            holdout_error=trial.error if structured else baseline.error,
            baseline=baseline.model,
            baseline_error=baseline.error,
            found_structure=structured,
        )

    @cached_property
    def _load(self) -> float:
        """Measurements for each cell of M."""
        return self.data.count / (np.prod(self.data.shape) * self.data.source.members)

    def _margin(self, fitted: CrossValidated) -> float:
        """The advantage over all that ridge regression could gain on independent entries."""
        baseline, left = fitted.baseline, max(1 - self._load, 0.0)
        best = replace(baseline, errors=baseline.errors * left**0.5)
        return fitted.trial.advantage(best)

    def _cross_validated(self, final: FactorModel) -> CrossValidated:
        trials = [self.trial]
        quiet = replace(self.grower, label="")
        while True:
            fitted = CrossValidated.of(trials, self.folds)
            if len(trials) == len(self.folds) or not quiet.cheap or self.search.out_of_time():
                return fitted
            fold = self.folds[len(trials)]
            few = len(fitted.held.y) < ENOUGH_HELD_OUT
            if final.rank and self._margin(fitted) < SIGNIFICANT and (few or self._unclear(fitted)):
                # A start that has seen the fold would carry its chance factors along.
                trials.append(quiet.grow(self.empty, fold))
            elif few or (remainder_shares(fitted.held).doubt > DOUBT and len(trials) < 5):
                trials.append(review(self.data, quiet.settle(final, fold), fold))
            else:
                return fitted

    def _unclear(self, fitted: CrossValidated) -> bool:
        return fitted.trial.advantage(fitted.baseline) < 2 * SIGNIFICANT

    def _without_factors(self, fitted: CrossValidated, centred: bool) -> CrossValidated:
        trials = [
            review(self.data, self.grower.settle(model.flattened(centred), fold), fold)
            for model, fold in zip(fitted.models, fitted.folds, strict=True)
        ]
        return CrossValidated.of(trials, fitted.folds)

    def _tried(self, fitted: CrossValidated, law: Remainder) -> Trial[Remainder]:
        errors = [
            self.data.stack_blocks(held_out_errors, model, law, fold)
            for model, fold in zip(fitted.models, fitted.folds, strict=True)
        ]
        trial = replace(fitted.trial, model=law, errors=np.concatenate(errors))
        label = "shrinkage and remainder" if fitted.models[0].rank else RIDGE
        self.search.record(label, "ridge", law.softening * (1 / law.shares[0] - 1), trial.error)
        return trial

    def _with_remainder(self, fitted: CrossValidated) -> Trial[Remainder]:
        """With the remainder estimated too, if that promises a gain and keeps the promise."""
        shares = remainder_shares(fitted.held)
        storable = self.data.count / self._load <= max(STORED_CELLS, 2 * self.data.count)
        worthwhile = shares.score > CHANCE and shares.promise > self.grower.small_gain
        if not (storable and worthwhile) or self.search.out_of_time():
            return replace(fitted.trial, model=Remainder(shares.mean, np.zeros(2)))
        first = self._tried(fitted, Remainder(shares.mean, shares.mean))
        if self._load < 0.5:
            return first
        return self.search.climb(
            first,
            lambda best: [
                self._tried(fitted, best.model._replace(softening=best.model.softening / 30))
            ],
            lambda new, old: new.error < 0.97 * old.error,
        )

    def _plainest(self, plain: CrossValidated, ridge: Trial[Remainder]) -> Trial[Remainder]:
        """Independent entries of one size are what users call noise, unless they are solvable."""
        shares = ridge.model.shares
        without = replace(plain.trial, model=Remainder(shares, np.zeros(2)))
        if ridge.error**2 < without.error**2 / 2 and len(without.errors) >= 20:
            return ridge
        size = self.data.shape[0] * self.data.source.members
        if self.data.mask.sum(axis=1).min() >= size and shares[0] > 0.25:
            return self._tried(plain, Remainder(shares, shares, 0.0))
        if ridge.model.taken.any() and _are_uneven(self.data, plain.trial.unit):
            return ridge
        return without


def _are_uneven(data: ColumnSketch, unit: float) -> bool:
    """Whether the columns' energies vary by more than chance would make them."""
    counts = np.count_nonzero(data.y, axis=1)
    energies = squared_moduli(data.y / unit).sum(axis=1)[counts > 0] / counts[counts > 0]
    return bool(np.log(energies).var() > UNEVEN + polygamma(1, counts[counts > 0] / 2).mean())


def _described(model: FactorModel, remainder: Remainder) -> str:
    words = [f"shrinkage, rank {model.rank}"]
    words += [f"{model.classes} classes of columns"] * (model.classes > 1)
    words += ["heavy-tailed noise"] * bool(model.outliers)
    words += ["and the remainder"] * bool(remainder.taken.any())
    return ", ".join(words)
