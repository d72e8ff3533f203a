"""The stages of a recovery: a pilot on some columns, the search, the refit and the verdict."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import norm
from scipy.special import polygamma

from mixnorm.core.arrays import Array
from mixnorm.core.checkpoint import Checkpoint
from mixnorm.core.storage import PathLike
from mixnorm.estimators.recovery import Recovery
from mixnorm.estimators.shrinkage.score import Score
from mixnorm.estimators.shrinkage.verdict import decide
from mixnorm.estimators.sketched.averaging import averaged, worth_sampling
from mixnorm.estimators.sketched.geometry import examine
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.readout import (
    REMAINDER_SETTINGS,
    Readout,
    remainder_errors,
    row_profile,
)
from mixnorm.estimators.sketched.search import Progress, Search
from mixnorm.measurements import ColumnSketch
from mixnorm.solvers.monitor import Monitor

PILOT_ENTRIES = 1 << 25  # of A
PILOT_RUNS = 100  # of neighbouring columns, spread evenly over the sketch
DENSE_CELLS = 1 << 24  # the remainder is stored whole, so only for matrices up to this size
REMAINDER_GAIN = 0.06  # in squared error: what the remainder must promise, to be worth storing
PILOT, SEARCH, REFIT, DONE = range(4)

Trials = list[tuple[Model, Holdout]]


def recover_sketch(
    data: ColumnSketch,
    *,
    seed: int,
    max_time: float | None,
    client: Any,
    memory: float | None,
    checkpoint: PathLike | None,
) -> Recovery:
    with (
        Monitor(max_time=max_time, label="recover") as monitor,
        data.running(client, memory) as run,
    ):
        store = Checkpoint(checkpoint, data, ("recover", seed))
        start = _empty_model(data)
        progress = Progress.load(store) or Progress(start)
        progress.save(store)
        search = Search(examine(run), progress, monitor, store, data.y.size * data.shape[0])
        holdout = Holdout.of(data.count, seed)

        if progress.stage == PILOT:
            if pilot := _pilot(data, holdout):
                label = f"shrinkage on {pilot.shape[1]} columns"
                search.choose_rank(pilot, Holdout.of(pilot.count, seed + 1), label)
                del pilot
            if not search.timed_out:
                progress.stage, progress.best, progress.score = SEARCH, None, None
        if progress.stage == SEARCH:
            search.choose_rank(run, holdout, "shrinkage")
            search.try_common_noise(run, holdout, start)
            search.progress.stage = REFIT
        if search.progress.stage == REFIT and not search.timed_out:
            search.refit(run)
            search.progress.stage = DONE
        search.save()
        return _conclude(run, search, *_cross_validated(run, search, holdout, start), seed)


def fill_sketch(found: Recovery, data: ColumnSketch) -> Recovery:
    with data.running() as run:
        return replace(found, **Readout.from_arrays(found.model).recovered(run))


def _empty_model(data: ColumnSketch) -> Model:
    """Rank 0, with the unit of y, and with the spread of the columns' log energies."""
    unit = float(norm(data.y.ravel(), check_finite=False) / np.sqrt(max(data.count, 1))) or 1.0
    stride = max(1, len(data.y) // 100_000)
    y, counts = data.y[::stride] / unit, data.mask[::stride].sum(axis=1)
    energies = np.vecdot(y, y)
    live = energies > 0
    if not live.any():
        return Model.empty(data.shape[0], unit, 1.0, 1.0)
    logs = np.log(energies[live] / counts[live])
    spread = max(logs.var() - polygamma(1, counts[live] / 2).mean(), 0.05)
    return Model.empty(data.shape[0], unit, float(np.exp(logs.mean())), spread)


def _pilot(data: ColumnSketch, holdout: Holdout) -> ColumnSketch | None:
    """The training measurements of some columns from all over, if that saves much work."""
    rows, columns = data.shape
    wanted = min(max(20 * rows, 2000), PILOT_ENTRIES // (rows * data.y.shape[1]))
    if wanted < PILOT_RUNS or columns < 3 * wanted:
        return None
    width = wanted // PILOT_RUNS
    starts = np.linspace(0, columns - width, PILOT_RUNS).astype(int).tolist()
    pilot = data.take_columns((np.array(starts)[:, None] + np.arange(width)).ravel())
    held = [holdout.among(data.mask[start : start + width], start) for start in starts]
    return pilot.subset(~np.concatenate(held)[pilot.mask])


def _cross_validated(
    data: ColumnSketch, search: Search, holdout: Holdout, start: Model
) -> tuple[Score, Trials]:
    """The search's score; on a small problem, joined by further folds while it leaves a doubt."""
    best, score = search.progress.outcome()
    trials = [(best, holdout)]
    start = start.with_common_noise() if best.common_noise else start
    for fold in range(1, holdout.folds if search.thorough else 1):
        if not score.wants_fold(fold, search.progress.model.rank) or search.out_of_time():
            break
        other = replace(holdout, fold=fold)
        best, more = search.afresh(data, start, other, "").outcome()
        score, trials = score.plus(more), [*trials, (best, other)]
    return score, trials


def _conclude(
    data: ColumnSketch, search: Search, score: Score, trials: Trials, seed: int
) -> Recovery:
    model, geometry = search.progress.model, search.geometry
    errors = _remainder_errors(data, search, score, trials)
    determined = bool(data.mask.sum(axis=1).min() >= data.shape[0])
    verdict = decide(score, model.rank, errors, model.unit, determined)
    ridge, tilt = (0.0, 0.0) if verdict.setting is None else REMAINDER_SETTINGS[verdict.setting]
    first_rows = data.source.block(0, 1, 0).dense()[0]
    readout = Readout(
        model=model,
        varies=verdict.fields["found_structure"] or bool(ridge),
        centred=verdict.centred,
        remainder_share=score.remainder,
        ridge=ridge,
        tilt=tilt,
        row_profile=row_profile(model, geometry),
        unmeasured=np.array(geometry.unmeasured, dtype=int),
        row_energy=float(np.vecdot(first_rows, first_rows).max()) or 1.0,
    )
    verdict.fields["candidates"] = (*search.progress.candidates, *verdict.fields["candidates"])
    found = Recovery(
        **readout.recovered(data),
        **verdict.fields,
        timed_out=search.timed_out,
        model=readout.arrays(),
    )
    if search.timed_out or not worth_sampling(data, model, score, verdict.centred):
        return found
    held = np.any([holdout.among(data.mask, 0) for _, holdout in trials], axis=0)
    return averaged(data, search, found, score, held, seed)


def _remainder_errors(
    data: ColumnSketch, search: Search, score: Score, trials: Trials
) -> Array | None:
    """The squared held-out error at each setting of the remainder, if it could pay."""
    rows, columns = data.shape
    seen = data.count / columns * (1 - search.progress.model.spent[0]) / rows
    promising = search.thorough or seen >= 0.5 or seen * score.remainder**2 >= REMAINDER_GAIN
    storable = rows * columns <= max(DENSE_CELLS, 2 * data.count)
    if not (promising and storable and data.y.any()) or search.out_of_time():
        return None
    return np.sum([data.sum_blocks(remainder_errors, *trial) for trial in trials], axis=0)
