"""The stages of a recovery: a pilot on some columns, the search, the refit and the verdict."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import norm
from scipy.special import polygamma

from mixnorm.arrays import Array
from mixnorm.estimators.recovery import Candidate, Recovery
from mixnorm.estimators.sketched import remainder
from mixnorm.estimators.sketched.geometry import examine
from mixnorm.estimators.sketched.holdout import Holdout
from mixnorm.estimators.sketched.model import Model
from mixnorm.estimators.sketched.probing import Score
from mixnorm.estimators.sketched.readout import Readout, row_profile
from mixnorm.estimators.sketched.search import THOROUGH_ENTRIES, Progress, Search
from mixnorm.measurements import ColumnSketch
from mixnorm.solvers.checkpoint import Checkpoint
from mixnorm.solvers.monitor import Monitor
from mixnorm.storage import PathLike

PILOT_ENTRIES = 1 << 25  # of A
PILOT_RUNS = 100  # of neighbouring columns, which are cheaper to rebuild than scattered ones
CONVINCING, DOUBTLESS = 2.5, 5.0  # standard errors of `Score.certainty`
FOLDS_FOR_ERROR_BARS = 5
DENSE_CELLS = 1 << 24  # the remainder is stored whole, so only for matrices up to this size
REMAINDER_GAIN = 0.06  # in squared error: what the remainder must promise, to be worth storing
PILOT, SEARCH, REFIT, DONE = range(4)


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
        thorough = data.y.size * data.shape[0] <= THOROUGH_ENTRIES
        search = Search(examine(run), progress, monitor, store, thorough)
        holdout = Holdout.of(data.count, seed)

        if progress.stage == PILOT:
            if pilot := _pilot(data, holdout):
                label = f"shrinkage on {pilot.shape[1]} columns"
                search.choose_rank(pilot, Holdout.of(pilot.count, seed + 1), label)
                del pilot
            progress.stage, progress.best, progress.score = SEARCH, None, None
        if progress.stage == SEARCH:
            search.choose_rank(run, holdout, "shrinkage")
            progress.stage = REFIT
        if progress.stage == REFIT:
            search.refit(run)
            if not search.timed_out:
                progress.stage = DONE
        if not search.timed_out:
            progress.save(store)
        return _conclude(run, search, holdout, _cross_validated(run, search, holdout, start))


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
    A = np.concatenate([data.projections.block(start, start + width, 0) for start in starts])
    chosen = (np.array(starts)[:, None] + np.arange(width)).ravel()
    held = [holdout.among(data.mask[start : start + width], start) for start in starts]
    return ColumnSketch(A, data.y[chosen], data.mask[chosen] & ~np.concatenate(held))


def _cross_validated(data: ColumnSketch, search: Search, holdout: Holdout, start: Model) -> Score:
    """The search's score; on a small problem, joined by further folds while it leaves a doubt."""
    score = search.progress.score
    assert score is not None
    if search.thorough and search.progress.model.rank:
        for fold in range(1, holdout.folds):
            vague = score.remainder_stderr > 0.1 and fold < FOLDS_FOR_ERROR_BARS
            if (score.certainty >= DOUBTLESS and not vague) or search.out_of_time():
                break
            again = replace(search, progress=Progress(start), checkpoint=Checkpoint(None, data))
            again.choose_rank(data, replace(holdout, fold=fold), "")
            assert again.progress.score is not None
            score = score.plus(again.progress.score)
    return score


def _conclude(data: ColumnSketch, search: Search, holdout: Holdout, score: Score) -> Recovery:
    progress, geometry = search.progress, search.geometry
    model = progress.model

    def root_mean(squares: float) -> float:
        return float(model.unit * np.sqrt(squares / score.size)) if score.size else np.nan

    structured = bool(
        model.rank and score.certainty >= CONVINCING and score.balanced < score.balanced_baseline
    )
    centred = bool(model.rank and score.baseline < 0.9 * score.zero)
    baseline = "the mean column" if centred else "the zero matrix"
    baseline_error = score.baseline if centred else score.zero
    chosen = f"shrinkage, rank {model.rank}" if structured else baseline
    error = score.error if structured else baseline_error

    ridge = 0.0
    factors = _remainder_factors(data, search, holdout, score)
    if factors is not None:
        progress.candidates += [
            Candidate("shrinkage and remainder", "ridge", float(value), root_mean(score.error * f))
            for value, f in zip(remainder.RIDGES, factors, strict=True)
        ]
        if factors.min() < (1.0 if structured else 0.5):
            ridge, error = float(remainder.RIDGES[factors.argmin()]), score.error * factors.min()
            if structured:
                chosen += f", and each column's remainder at ridge {ridge:.2g}"
            else:
                chosen = baseline = "ridge regression on each column"
                baseline_error = error

    first_rows = data.projections.block(0, 1, 0)[0]
    readout = Readout(
        model=model,
        varies=structured or bool(ridge),
        centred=centred,
        remainder_share=score.remainder,
        ridge=ridge,
        row_profile=row_profile(model, geometry),
        unmeasured=np.array(geometry.unmeasured, dtype=int),
        row_energy=float(np.vecdot(first_rows, first_rows).max()) or 1.0,
    )
    return Recovery(
        **readout.recovered(data),
        chosen=chosen,
        holdout_error=root_mean(error),
        baseline_error=root_mean(baseline_error),
        baseline=baseline,
        found_structure=structured,
        timed_out=search.timed_out,
        candidates=tuple(progress.candidates),
        model=readout.arrays(),
    )


def _remainder_factors(
    data: ColumnSketch, search: Search, holdout: Holdout, score: Score
) -> Array | None:
    """The factor by which each ridge changes the squared held-out error, if any could pay."""
    rows, columns = data.shape
    best, own_score = search.progress.best, search.progress.score
    assert best is not None and own_score is not None
    seen = data.count / columns * (1 - best.spent[0]) / rows
    promising = seen >= 0.5 or seen * score.remainder**2 >= REMAINDER_GAIN
    storable = rows * columns <= max(DENSE_CELLS, 2 * data.count)
    if not (promising and storable and own_score.error) or search.out_of_time():
        return None
    return data.sum_blocks(remainder.held_out_errors, best, holdout) / own_score.error
