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

MAX_STEPS, FIELD_STEPS = 200, 6
COLUMN_COST = 1000  # numbers that could be touched in the time of a column's regression
CHEAP = 2.5e6  # numbers touched in a pass, so few that hundreds of passes go unnoticed
PILOT_COST = 1 << 25
PILOT_RUNS = 100  # of neighbouring columns, spread evenly over the sketch
SPARE_FACTORS = 3
SMALL_GAIN = 0.03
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
        return self.data.shape[1] * (self.data.source.column_cost + COLUMN_COST) <= CHEAP

    def worthwhile(self, model: FactorModel) -> float:
        """The share of the squared error that is worth further passes, which grow with size."""
        size = max(1.0, model.rank * model.classes / growth.FIRST_FACTORS)
        return SMALL_GAIN / 3 if self.cheap else SMALL_GAIN * size / (4 if self.prior else 1)

    def grow(self, start: FactorModel, holdout: Holdout | None) -> Trial[Review]:
        needed: dict[int, float] = {}
        paid = True  # the last factors gained enough to try for more

        def moves(best: Trial[Review]) -> Iterator[Trial[Review]]:
            self._keep(self.label, best.model.model)
            for model, margin in self._proposals(best.model, holdout, paid):
                trial = self.tried(replace(model, own_noise=self.own_noise), holdout)
                needed[id(trial)] = margin
                yield trial

        def accepts(trial: Trial[Review], best: Trial[Review]) -> bool:
            nonlocal paid
            new, old = trial.model.model, best.model.model
            margin, pays = needed[id(trial)], trial.gain(best) > self.worthwhile(new)
            accepted = trial.improves(best, margin)
            if new.outliers > 0 == old.outliers:
                # Real gross errors are missed either way. Large but predictable values are not.
                return accepted and not trial.error > 1.05 * best.error
            if holdout is None and new.crowding > 0.9:
                return False  # it could fit anything, and nothing is left to check it
            if new.rank <= old.rank:
                return trial.improves(best, CHANCE) and pays
            self.overfitted |= margin < 0 and not accepted
            paid = pays or self.cheap or not old.rank or not accepted
            return accepted

        first = self.tried(self._kept(self.label) or start, holdout)
        return self.search.climb(first, moves, accepts)

    def tried(self, model: FactorModel, holdout: Holdout | None) -> Trial[Review]:
        model = self.settle(replace(model, generation=next(self.generations)), holdout)
        trial = review(self.data, model, holdout)
        if self.label:
            self.search.record(self.label, "rank", model.rank, trial.error)
        return trial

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
        return self.settle(self._kept(f"refit of {self.label}") or model, None, final=True)

    def settle(
        self, model: FactorModel, holdout: Holdout | None, final: bool = False
    ) -> FactorModel:
        """Train until the steps are small beside the error."""
        tolerance = 0.2 / (5 if final else 1) / (20 if self.cheap else 1)
        if self.search.out_of_time():
            return model
        steps = train(self.data, self.geometry, model, holdout, self.prior)
        # A field can trade noise for a white factor for many steps, which leaves the fit as it is.
        most = FIELD_STEPS if self.prior and not self.cheap else MAX_STEPS
        for trained, distance in islice(steps, most):
            model = trained
            self._keep(f"refit of {self.label}" if final else "", model)
            self.search.clock.show(0.9 if final else 0.5, f"rank {model.rank}")
            if distance <= tolerance or self.search.out_of_time():
                break
        return model

    def _proposals(
        self, found: Review, holdout: Holdout | None, widen: bool
    ) -> Iterator[tuple[FactorModel, float]]:
        """Each with the advantage that it needs: none, if the residuals call for it."""
        called_for = -CHANCE if found.model.rank else -np.inf
        if self.cheap and (even := growth.with_even_noise(found)):
            # What training has yet to fit can pass for gross errors, and is then never fitted.
            yield self.settle(replace(even, generation=next(self.generations)), holdout), CHANCE
        if widen:
            yield from self._wider(found, called_for)
        # Last, since what further factors would explain can look like gross errors too.
        if robust := growth.with_outliers(found):
            yield robust, called_for

    def _wider(self, found: Review, called_for: float) -> Iterator[tuple[FactorModel, float]]:
        model, enough = found.model, self.worthwhile(found.model)
        room = 4 * self.data.y.shape[1] + growth.FIRST_FACTORS - model.rank  # then cost, no gain
        wanted = min(max(growth.FIRST_FACTORS, model.rank), room)
        groups = growth.find_spikes(found, self.geometry, wanted)
        if not (spikes := max(groups, key=lambda each: each.scores[0], default=None)):
            return
        if (clear := spikes.significant) and spikes.gains[:clear].sum() >= enough:
            yield growth.with_factors(found, spikes, clear), called_for
        if not (self.cheap or (spikes.scores[0] > 0 and spikes.gains[0] > 3 * enough)):
            return
        # Training can find factors that the residuals' spectrum hides, or that make up a tail.
        rest = remainder_shares(found.held)
        tail = spikes.scores[0] > -3 and rest.mean[0] > 1 / 3 and rest.score > 0
        likely = tail or not (model.rank and self.own_noise)
        if likely or spikes.scores[0] > -1 or model.crowding > 0.2:
            spare = min(clear + SPARE_FACTORS, len(spikes.shares))
            needed = called_for if likely else CHANCE - max(spikes.scores[0], 0.0)
            yield growth.with_factors(found, spikes, spare), needed

    def _keep(self, name: str, model: FactorModel) -> None:
        if name:
            self.search.keep(name, model.arrays())

    def _kept(self, name: str) -> FactorModel | None:
        arrays = self.search.kept(name) if name else None
        return FactorModel.from_arrays(arrays) if arrays else None
