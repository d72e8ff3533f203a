"""The search for a factor model: make it richer for as long as the hold-out bears that out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice

import numpy as np

from mixnorm.bayes import growth
from mixnorm.bayes.geometry import Geometry
from mixnorm.bayes.inference import Holdout
from mixnorm.bayes.model import FactorModel
from mixnorm.bayes.remainder import remainder_shares
from mixnorm.bayes.review import Review, review
from mixnorm.bayes.training import FieldPrior, train
from mixnorm.measurements import ColumnSketch
from mixnorm.selection.folds import Fold
from mixnorm.selection.search import Search
from mixnorm.selection.trial import Trial

MAX_STEPS = 300
CHEAP = 2e6  # numbers touched in a pass, so few that hundreds of passes go unnoticed
PILOT_COST = 1 << 25
PILOT_RUNS = 100  # of neighbouring columns, spread evenly over the sketch
SPARE_FACTORS = 3
CHANCE = 2.0  # standard errors by which a hold-out may flatter or wrong a model


@dataclass(eq=False)
class Grower:
    """`label` names the line of the hold-out curve and the checkpoint; without it there is none."""

    data: ColumnSketch
    geometry: Geometry
    search: Search
    label: str = "shrinkage"
    prior: FieldPrior | None = None
    own_noise: bool = True  # whether the columns' noise may differ, once there are factors
    overfitted: bool = False  # the hold-out has rejected a model that training supported
    generations: Iterator[int] = field(default_factory=lambda: count(1))

    @property
    def cheap(self) -> bool:
        return self.data.shape[1] * self.data.source.column_cost <= CHEAP

    @property
    def small_gain(self) -> float:
        """A share of the squared error that is not worth further passes."""
        return 0.01 if self.cheap else 0.03

    def grow(self, start: FactorModel, holdout: Holdout | None) -> Trial[Review]:
        needed: dict[int, float] = {}

        def tried(model: FactorModel) -> Trial[Review]:
            trial = review(self.data, self.settle(model, holdout), holdout)
            if self.label:
                self.search.record(self.label, "rank", trial.model.model.rank, trial.error)
            return trial

        def moves(best: Trial[Review]) -> Iterator[Trial[Review]]:
            self._keep(self.label, best.model.model)
            for model, margin in self._proposals(best.model):
                needed[generation := next(self.generations)] = margin
                yield tried(replace(model, generation=generation, own_noise=self.own_noise))

        def accepts(trial: Trial[Review], best: Trial[Review]) -> bool:
            new, old = trial.model.model, best.model.model
            margin = needed[new.generation] if _is_richer(new, old) else CHANCE
            accepted = trial.advantage(best) > margin
            self.overfitted |= not accepted and margin < 0
            return accepted

        return self.search.climb(tried(self._kept(self.label) or start), moves, accepts)

    def piloted(self, start: FactorModel, holdout: Holdout) -> FactorModel:
        """`start`, grown on some columns from all over if that saves much work."""
        (rows, columns), data = self.data.shape, self.data
        wanted = min(max(20 * rows, 2000), PILOT_COST // data.source.column_cost)
        if wanted < PILOT_RUNS or columns < 3 * wanted or self.search.kept(self.label):
            return start
        width = wanted // PILOT_RUNS
        starts = np.linspace(0, columns - width, PILOT_RUNS).astype(int).tolist()
        pilot = data.take_columns((np.array(starts)[:, None] + np.arange(width)).ravel())
        held = [holdout.among(data.mask[first : first + width], first) for first in starts]
        pilot = pilot.subset(~np.concatenate(held)[pilot.mask])
        grower = replace(self, data=pilot, label=f"{self.label} on {pilot.shape[1]} columns")
        return grower.grow(start, Fold.first(pilot.count, self.search.seed + 1)).model.model

    def refit(self, model: FactorModel) -> FactorModel:
        """Train on everything. Near the fewest measurements that suffice, that may add factors."""
        if self.cheap and not self.overfitted and (model.crowding > 0.3 or not model.rank):
            model = replace(self, label="").grow(model, None).model.model
        return self.settle(self._kept("refit") or model, None, final=True)

    def settle(
        self, model: FactorModel, holdout: Holdout | None, final: bool = False
    ) -> FactorModel:
        """Train until the steps are small beside the error."""
        tolerance = 0.2 / (5 if final else 1) / (20 if self.cheap else 1)
        if self.search.out_of_time():
            return model
        for trained, distance in islice(
            train(self.data, self.geometry, model, holdout, self.prior), MAX_STEPS
        ):
            model = trained
            self._keep("refit" if final else "", model)
            self.search.clock.show(0.9 if final else 0.5, f"rank {model.rank}")
            if distance <= tolerance or self.search.out_of_time():
                break
        return model

    def _proposals(self, found: Review) -> Iterator[tuple[FactorModel, float]]:
        """Each with the advantage that it needs: none, if the residuals call for it."""
        model = found.model
        called_for = -CHANCE if model.rank else -np.inf
        robust = growth.with_outliers(found)
        if robust and model.rank:
            yield robust, called_for
        room = 4 * self.data.y.shape[1] + growth.FIRST_FACTORS - model.rank  # then cost, no gain
        wanted = min(max(growth.FIRST_FACTORS, model.rank), room)
        groups = growth.find_spikes(found, self.geometry, wanted)
        if self.prior:
            groups = islice(groups, 1)  # its columns have no classes
        spikes = max(groups, key=lambda each: each.scores[0], default=None)
        clear = spikes.significant if spikes else 0
        if spikes and clear and spikes.shares[:clear].sum() >= self.small_gain:
            yield growth.with_factors(found, spikes, clear), called_for
        if robust and not model.rank:
            yield robust, called_for
        promising = spikes and spikes.scores[0] > 0 and spikes.promise > 3 * self.small_gain
        if not (spikes and (self.cheap or promising)):
            return
        # Training can find factors that the residuals' spectrum hides, or that make up a tail.
        likely = not (model.rank and self.own_noise) or (
            spikes.scores[0] > -3 and remainder_shares(found.held).mean[0] > 1 / 3
        )
        if likely or spikes.scores[0] > -1 or model.crowding > 0.2:
            wider = growth.with_factors(
                found, spikes, min(clear + SPARE_FACTORS, len(spikes.shares))
            )
            yield wider, called_for if likely else CHANCE

    def _keep(self, name: str, model: FactorModel) -> None:
        if name:
            self.search.keep(name, model.arrays())

    def _kept(self, name: str) -> FactorModel | None:
        arrays = self.search.kept(name) if name else None
        return replace(FactorModel.from_arrays(arrays), generation=0) if arrays else None


def _is_richer(new: FactorModel, old: FactorModel) -> bool:
    return new.rank > old.rank or new.classes > old.classes or new.outliers > 0 == old.outliers
