"""Choosing the rank: add factors while the data support them and the hold-out agrees."""

from dataclasses import dataclass, field, replace
from itertools import islice

from mixnorm.core.checkpoint import Checkpoint
from mixnorm.estimators.recovery import Candidate
from mixnorm.estimators.shrinkage.score import Score
from mixnorm.estimators.sketched.geometry import Geometry
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.probing import Probe, probe
from mixnorm.estimators.sketched.training import train
from mixnorm.measurements import ColumnSketch
from mixnorm.solvers.monitor import Monitor

THOROUGH_ENTRIES = 2e6  # of A; below this a pass is so cheap that hundreds go unnoticed
AFFORDABLE_ENTRIES = 1e8  # below this they are spent on a signal that is hardly above the noise
FIRST_FACTORS = 8
SMALL_GAIN = 0.03  # in squared held-out error: not worth more factors on a large problem
TOLERATED_LOSS = 0.05  # a hold-out is noisy, so the evidence for a factor outweighs this much
UNEVEN = 0.1  # a variance of the columns' log energies that chance does not explain
MAX_STEPS = 300


@dataclass
class Progress:
    """All that a killed search needs to go on."""

    model: Model  # the one in training
    stage: int = 0
    best: Model | None = None
    score: Score | None = None  # of `best`
    overfitted: bool = False  # the hold-out has rejected a larger rank
    candidates: list[Candidate] = field(default_factory=list)

    def outcome(self) -> tuple[Model, Score]:
        assert self.best is not None and self.score is not None, "no rank has been chosen yet"
        return self.best, self.score

    def save(self, checkpoint: Checkpoint) -> None:
        arrays = self.model.arrays("model_") | (self.best.arrays("best_") if self.best else {})
        state = {key: value for key, value in vars(self).items() if key not in ("model", "best")}
        checkpoint.save(state, arrays)

    @classmethod
    def load(cls, checkpoint: Checkpoint) -> "Progress | None":
        saved = checkpoint.load()
        if saved is None:
            return None
        state, arrays = saved
        return cls(
            Model.from_arrays(arrays, "model_"),
            state["stage"],
            Model.from_arrays(arrays, "best_") if "best_left" in arrays else None,
            state["score"] and Score(*state["score"]),
            state["overfitted"],
            [Candidate(*point) for point in state["candidates"]],
        )


@dataclass(eq=False)
class Search:
    """Moves `progress` on, and saves it whenever the checkpoint is due."""

    geometry: Geometry
    progress: Progress
    monitor: Monitor
    checkpoint: Checkpoint
    entries: int  # of A
    timed_out: bool = False

    @property
    def careful(self) -> bool:
        """Whether to converge tightly and give doubtful factors a trial: if cheap, or needed."""
        model, best = self.progress.model, self.progress.best
        return self.thorough or model.common_noise or bool(best and best.rank and self._weak)

    @property
    def _weak(self) -> bool:
        score = self.progress.score
        affordable = self.entries <= AFFORDABLE_ENTRIES
        return affordable and score is not None and score.error > score.zero / 2

    @property
    def thorough(self) -> bool:
        return self.entries <= THOROUGH_ENTRIES

    def choose_rank(self, data: ColumnSketch, holdout: Holdout, label: str) -> None:
        """Leaves the choice in `progress.model`, and its held-out score in `progress.score`."""
        progress = self.progress
        while True:
            moved = self.settle(data, holdout, 0.01 if self.careful else 0.2)
            model, before, rival = progress.model, progress.best, progress.score
            if self.timed_out and not moved and before is not None:
                progress.model = before
                return
            found = self._probe(data, holdout)
            score = found.score
            if score.size:
                error = score.root_mean(score.error, model.unit)
                progress.candidates.append(Candidate(label, "rank", model.rank, error))
            gain = 1 - score.balanced / rival.balanced if rival and rival.balanced else 0.0
            if before is not None and before.rank and gain < -TOLERATED_LOSS:
                progress.model, progress.overfitted = before, True
                return
            progress.best, progress.score = model, score
            if before is not None:
                paid = gain >= SMALL_GAIN or not before.rank
                if model.rank <= before.rank or not (paid or self.careful):
                    return
            if self.timed_out or not self._widen(found):
                return

    def try_common_noise(self, data: ColumnSketch, holdout: Holdout, start: Model) -> None:
        """A weak signal in uneven columns passes for uneven noise, so search without that too."""
        if not (self._weak and start.spreads[1] > UNEVEN) or self.out_of_time():
            return
        own = self.progress
        other = self.afresh(data, start.with_common_noise(), holdout, "shrinkage, common noise")
        own.candidates += other.candidates
        (best, score), rival = other.outcome(), own.outcome()[1]
        if best.rank and score.balanced < (1 + TOLERATED_LOSS) * rival.balanced:
            self.progress = replace(other, stage=own.stage, candidates=own.candidates)

    def afresh(self, data: ColumnSketch, start: Model, holdout: Holdout, label: str) -> Progress:
        """The end of another search, which leaves this one and its checkpoint alone."""
        other = replace(self, progress=Progress(start), checkpoint=Checkpoint(None, data))
        other.choose_rank(data, holdout, label)
        return other.progress

    def refit(self, data: ColumnSketch) -> None:
        """Train on everything. Near the fewest measurements that suffice, that may add factors."""
        progress, before = self.progress, None
        while True:
            self.settle(data, None, 5e-4 if self.careful else 0.04)
            if self.timed_out:
                progress.model = before or progress.model
                return
            grew = before is None or progress.model.rank > before.rank
            before = progress.model
            if not (grew and self.careful) or progress.overfitted:
                return
            if not self._widen(self._probe(data, None)):
                return

    def settle(self, data: ColumnSketch, holdout: Holdout | None, tolerance: float) -> bool:
        """Train until the steps are this small; False if there was no time for any."""
        if self.out_of_time():
            return False
        steps = train(data, self.geometry, self.progress.model, holdout)
        for self.progress.model, length in islice(steps, MAX_STEPS):
            self._count_pass()
            if length <= tolerance or self.out_of_time():
                break
        return True

    def out_of_time(self) -> bool:
        if self.monitor.limit() is not None:
            self.save()
            self.timed_out = True
        return self.timed_out

    def save(self) -> None:
        """What follows a time limit only wraps up, and is no state to go on from."""
        if not self.timed_out:
            self.progress.save(self.checkpoint)

    def _probe(self, data: ColumnSketch, holdout: Holdout | None) -> Probe:
        model = self.progress.model
        room = 4 * data.y.shape[1] + FIRST_FACTORS - model.rank  # beyond it, cost but no gain
        wanted = min(max(FIRST_FACTORS, model.rank), room)
        found = probe(data, self.geometry, model, holdout, wanted)
        self._count_pass()
        return found

    def _widen(self, found: Probe) -> bool:
        share = float(found.shares[: found.significant].sum())
        count = min(found.significant + 2 * self.careful, len(found.shares))
        if not count or not (self.careful or share >= SMALL_GAIN):
            return False
        self.progress.model = self.progress.model.widened(
            found.left[:, :count], found.variance[:count], share
        )
        return True

    def _count_pass(self) -> None:
        self.monitor.passes += 1
        text = f"pass {self.monitor.passes}, rank {self.progress.model.rank}"
        self.monitor.show(self.progress.stage / 3, text)
        if self.checkpoint.due():
            self.save()
