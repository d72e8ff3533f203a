"""The choice between a baseline, the factors, and the factors with their remainder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mixnorm.bayes.grower import CHANCE, Grower
from mixnorm.bayes.inference import Holdout
from mixnorm.bayes.model import FactorModel
from mixnorm.bayes.readout import held_out_errors
from mixnorm.bayes.remainder import Remainder, remainder_shares
from mixnorm.bayes.review import HeldOut, Review, review
from mixnorm.selection.trial import SIGNIFICANT, Trial

ZERO, MEAN, RIDGE = "the zero matrix", "the mean column", "ridge regression"
# A factor has stood out from noise in training, and one that did so by chance would predict worse
# than none. So one standard error confirms it.
CONFIRMED = 1.0
FEW_HELD_OUT = 100
DOUBT = 0.1  # in the remainder's share, up to which the error bars need no further fold
STORED_CELLS = 1 << 24  # a remainder is stored whole, so only for matrices up to this size


class Verdict(NamedTuple):
    structured: bool
    model: FactorModel  # fitted to all measurements; without structure it has no factors
    remainder: Remainder
    calibration: float
    error: float
    baseline: str
    baseline_error: float


class CrossValidated(NamedTuple):
    """A model fitted without each of the first folds, and its errors on them."""

    models: list[FactorModel]
    held: HeldOut

    @classmethod
    def of(cls, trials: list[Trial[Review]]) -> "CrossValidated":
        held = HeldOut(*map(np.concatenate, zip(*(t.model.held for t in trials), strict=True)))
        return cls([trial.model.model for trial in trials], held)

    @property
    def trial(self) -> Trial[Any]:
        return Trial(None, self.held.error, self.held.variance, self.models[0].unit)

    @property
    def baseline(self) -> Trial[str]:
        held, unit = self.held, self.models[0].unit
        zero = Trial(ZERO, held.y, held.y_variance, unit)
        mean = Trial(MEAN, held.centred, held.centred_variance, unit)
        return mean if mean.error < zero.error and mean.advantage(zero) > CHANCE else zero


@dataclass(eq=False)
class Judge:
    grower: Grower
    folds: Sequence[Holdout]
    empty: FactorModel
    uneven: Callable[[], bool]

    def __post_init__(self) -> None:
        self.data, self.search = self.grower.data, self.grower.search
        self.size = self.data.shape[0] * self.data.source.members
        self.load = self.data.count / (self.size * self.data.shape[1])  # measurements per cell

    def verdict(self, first: Trial[Review], final: FactorModel) -> Verdict:
        fitted = self._cross_validated(first, final)
        baseline, trial = fitted.baseline, self._with_remainder(fitted)
        found = Verdict(
            True, final, trial.model, fitted.trial.calibration(), trial.error, baseline.model,
            baseline.error,
        )  # fmt: skip
        predicts = final.rank and fitted.trial.improves(baseline, CONFIRMED)
        if predicts and self._margin(fitted) > SIGNIFICANT:
            return found
        # Factors predict a little of any matrix, so they must do better than ridge regression.
        centred = baseline.model == MEAN
        plain = CrossValidated.of(
            [
                review(self.data, self.grower.settle(model.flattened(centred), fold), fold)
                for model, fold in zip(fitted.models, self.folds, strict=False)
            ]
        )
        ridge = self._with_remainder(plain)
        over_baseline, over_ridge = fitted.trial.advantage(baseline), trial.advantage(ridge)
        needed = CONFIRMED * (over_baseline < SIGNIFICANT) if final.rank > centred else SIGNIFICANT
        if predicts and over_ridge > needed:
            return found
        trial = self._plainest(plain, ridge)
        name, error = (RIDGE, trial.error) if trial.model.taken.any() else found[-2:]
        final = self.grower.settle(final.flattened(centred), None)
        return Verdict(False, final, trial.model, plain.trial.calibration(), error, name, error)

    def _margin(self, fitted: CrossValidated) -> float:
        """The advantage over the most that ridge regression could gain on independent entries."""
        baseline, unseen = fitted.baseline, max(1 - self.load, 0.0)
        return fitted.trial.advantage(replace(baseline, errors=baseline.errors * unseen**0.5))

    def _cross_validated(self, first: Trial[Review], final: FactorModel) -> CrossValidated:
        """With further folds, where they are cheap, while the verdict or its bars are in doubt."""
        trials, grower = [first], replace(self.grower, label="")
        for fold in self.folds[1:] if grower.cheap else ():
            fitted = CrossValidated.of(trials)
            few = len(fitted.held.y) < FEW_HELD_OUT
            clear = self._margin(fitted) > SIGNIFICANT or not final.rank
            unclear = not clear and (
                few or fitted.trial.advantage(fitted.baseline) < 2 * SIGNIFICANT
            )
            vague = (
                (shares := remainder_shares(fitted.held)).doubt > DOUBT
                and shares.promise > 0
                and len(trials) < len(self.folds) / 2
            )
            if not (few or unclear or vague) or self.search.out_of_time():
                break
            # A start that has seen the fold keeps its chance factors, and all of it if crowded.
            afresh = (unclear or final.crowding > 1 / 2) and not len(final.field)
            trials.append(grower.grow(self.empty, fold) if afresh else grower.tried(final, fold))
        return CrossValidated.of(trials)

    def _tried(self, fitted: CrossValidated, law: Remainder) -> Trial[Remainder]:
        errors = [
            self.data.stack_blocks(held_out_errors, model, law, fold)
            for model, fold in zip(fitted.models, self.folds, strict=False)
        ]
        trial = replace(fitted.trial, model=law, errors=np.concatenate(errors))
        label = "shrinkage and remainder" if fitted.models[0].rank else RIDGE
        self.search.record(label, "ridge", law.softening * (1 / law.shares[0] - 1), trial.error)
        return trial

    def _with_remainder(self, fitted: CrossValidated) -> Trial[Remainder]:
        """With the remainder estimated too, if the held-out errors show it and it would pay."""
        shares, gain = remainder_shares(fitted.held), self.grower.worthwhile(fitted.models[0])
        storable = self.data.count / self.load <= max(STORED_CELLS, 2 * self.data.count)
        worthwhile = shares.score > CHANCE and shares.promise > gain
        without = replace(fitted.trial, model=Remainder(shares.mean, np.zeros(2)))
        if not (storable and worthwhile) or self.search.out_of_time():
            return without

        def softer(best: Trial[Remainder]) -> list[Trial[Remainder]]:
            """Only near one measurement per cell does the exact size of a small ridge matter."""
            law = best.model._replace(softening=best.model.softening / 30)
            return [self._tried(fitted, law)] if self.load > 1 / 2 else []

        first = self._tried(fitted, Remainder(shares.mean, shares.mean))
        if first.error > without.error:
            return without
        return self.search.climb(first, softer, lambda new, old: new.error < (1 - gain) * old.error)

    def _plainest(self, plain: CrossValidated, ridge: Trial[Remainder]) -> Trial[Remainder]:
        """Independent entries of one size are what users call noise, unless they are solvable."""
        shares = ridge.model.shares
        without = replace(plain.trial, model=Remainder(shares, np.zeros(2)))
        if ridge.error < 0.9 * without.error and ridge.advantage(without) > CONFIRMED:
            return ridge
        if self.data.mask.sum(axis=1).min() >= self.size:
            # Too few or orthogonal measurements cannot tell noise from signal: take them as exact.
            blind = remainder_shares(plain.held).doubt > 2 * DOUBT
            return self._tried(plain, Remainder(shares, shares, 0.0)) if blind else ridge
        return ridge if self.uneven() else without
