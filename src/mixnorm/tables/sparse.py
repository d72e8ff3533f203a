"""The model of a table of which few cells are known, such as ratings. It is never made dense."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from mixnorm.bayes.mean_field.cells import LARGE, Cells, chunks, column_moments
from mixnorm.bayes.mean_field.factors import Factors
from mixnorm.core.arrays import Array
from mixnorm.selection.folds import ENOUGH_HELD_OUT, Fold
from mixnorm.selection.search import Search
from mixnorm.selection.trial import Trial
from mixnorm.tables.margins import FAR_APART, Margins
from mixnorm.tables.race import is_exact
from mixnorm.tables.screen import Screen

_SAMPLE = 20_000  # cells from which a margin is learnt
_NEVER = 1e-10  # a probability


def pooled_margin(cells: Cells) -> tuple[Margins, Screen]:
    """One margin for all columns."""
    values = cells.values[:: max(len(cells) // _SAMPLE, 1)]
    sample = np.append(
        values, [cells.values.min(), cells.values.max()] * (len(values) < len(cells))
    )
    return _screened_margins(sample[:, None], np.zeros(cells.shape[1], int))


def own_margins(cells: Cells) -> tuple[Margins, Screen]:
    """A margin per column, from its sorted cells, thinned evenly where they are many."""
    counts = cells.column_counts.astype(int)
    ordered = np.append(cells.values[np.lexsort((cells.values, cells.cols))], cells.values.mean())
    slots = np.arange(min(counts.max(), max(4 * len(cells) // len(counts), 2)))[:, None]
    ranks = np.where(counts > len(slots), slots * (counts - 1) // max(len(slots) - 1, 1), slots)
    table = np.where(
        ranks < counts, ordered.take(np.cumsum(counts) - counts + ranks, mode="clip"), np.nan
    )
    table[0, counts == 0] = ordered[-1]
    margins, screen = _screened_margins(table, slice(None))
    # One cell says nothing of its column's spread, so the whole table's stands in.
    spread = np.hypot.reduce(cells.values - ordered[-1]) / np.sqrt(len(cells)) or 1.0
    return replace(margins, scale=np.where(counts > 1, margins.scale, spread)), screen


def _screened_margins(table: Array, cols: Any) -> tuple[Margins, Screen]:
    fences = Screen.fit(table).fences
    margins = Margins.fit(np.where((table < fences[0]) | (table > fences[-1]), np.nan, table))
    return margins[cols], Screen(fences[:, cols])


def share_units(cells: Cells, screen: Screen) -> bool:
    """Whether no column is evidently in other units than the rest, under this common screen."""
    far = cells[screen.beyond(cells, 0)].column_counts
    if np.any((far > 2) & (2 * far > cells.column_counts)):
        return False
    cells = cells[~screen.beyond(cells, 0)] if far.any() else cells
    means, spreads = column_moments(cells)
    if not (varying := spreads > 0).any():
        return True
    means, spreads, counts = means[varying], spreads[varying], cells.column_counts[varying]
    # n cells have a spread of t times the usual, for a small t, with odds of about t^(n - 1).
    ratios = spreads / np.median(spreads)
    narrow = ratios < np.minimum(_NEVER ** (1 / (counts - 1)), 1 / FAR_APART**2)
    apart = np.median(np.abs(means - np.median(means))) > FAR_APART * np.median(spreads)
    return not (narrow.any() or apart)


def latent_cells(cells: Cells, margins: Margins) -> Cells:
    values = np.empty(len(cells), np.float32 if len(cells) > LARGE else np.float64)
    for chunk in chunks(len(cells)):
        values[chunk] = margins.latent(cells.values[chunk], cells.cols[chunk])
    return replace(cells, values=values)


@dataclass(frozen=True, eq=False)
class SparseFit:
    """Errors are in the data's units."""

    factors: Factors
    margins: Margins
    calibration: float
    error: float
    baseline_error: float
    found_structure: bool

    @classmethod
    def run(cls, cells: Cells, margins: Margins, shared: bool, search: Search) -> Self:
        """Factors under the skewed margins and under straight ones; the better is refitted."""
        rng = np.random.default_rng(search.seed)
        used = [cells.row_counts > 0, cells.column_counts > 0]
        size = round(len(cells) / Fold.first(len(cells), search.seed).count)
        size = max(size, min(len(cells) // 6, ENOUGH_HELD_OUT // 4))
        views = [margins, straightened(margins, cells, shared)][: 1 + bool(margins.knee.any())]
        drawn = rng.choice(len(cells), size, replace=False)
        truth, scale = cells[drawn], views[-1].scale[cells.cols[drawn]]

        def trial(model: Factors, view: Margins, latent: Cells) -> Trial[Any]:
            mean, variance = model.predict(latent[:size])
            guess, stderr = view.moments(mean, variance, truth.cols)
            errors = (truth.values - guess) / scale
            latent_trial = Trial(None, latent.values[:size] - mean, variance)
            return Trial((model, view, latent, latent_trial), errors, (stderr / scale) ** 2)

        def error(found: Trial[Any]) -> float:
            return replace(found, errors=found.errors * scale).error

        def recorded(found: Trial[Any]) -> Trial[Any]:
            estimator, setting, value = found.model[0].point
            search.record(estimator, setting, value, error(found))
            search.clock.show(
                1 - 0.8 ** len(search.candidates), f"held-out error {error(found):.4g}"
            )
            return found

        finalists = []
        for view in views:
            latent = _drawn_first(latent_cells(cells, view).within(*used), drawn)
            best = baseline = trial(Factors.baseline(latent.shape), view, latent)
            if size and min(latent.shape) > 1:
                models = Factors.path(latent[size:], shared, rng, search.clock)
                trials = (recorded(trial(model, view, latent)) for model in models)
                best = search.climb(
                    next(trials),
                    lambda _, trials=trials: islice(trials, 2),  # type: ignore[misc]
                    lambda new, old: new.advantage(old) > 0.5,
                )
            finalists.append(best if best.model[3].beats(baseline.model[3]) else None)
        best = min(filter(None, finalists), key=lambda trial: trial.error, default=baseline)
        found, (factors, view, latent, latent_trial) = best is not baseline, best.model
        if found:
            factors = factors.refit(latent, search.clock).separated(latent, rng, search.clock)
        return cls(
            factors.placed(*used),
            view,
            max(latent_trial.calibration(), is_exact(latent_trial)),
            error(best),
            error(baseline),
            found,
        )


def straightened(margins: Margins, cells: Cells, shared: bool) -> Margins:
    means, spreads = column_moments(replace(cells, cols=0 * cells.cols) if shared else cells)
    if shared:
        means[:], spreads[:] = means[0], spreads[0]
    location, scale = np.where(spreads > 0, [means, spreads], [margins.location, margins.scale])
    return replace(margins, knee=0 * margins.knee, location=location, scale=scale)


def _drawn_first(cells: Cells, drawn: Array) -> Cells:
    """Reordered in place, so that the training cells are a view and not a copy."""
    front = np.arange(len(drawn))
    displaced, vacated = np.setdiff1d(front, drawn, assume_unique=True), drawn[drawn >= len(drawn)]
    for array in (cells.rows, cells.cols, cells.values):
        array[front], array[vacated] = array[drawn], array[displaced]
    if len(cells) > LARGE:
        cells[len(drawn) :].group_for_cache()
    return cells
