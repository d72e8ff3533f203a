"""From a model of standardised cells to a `Recovery` of the user's whole table."""

import math
from dataclasses import replace

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.estimators.completion.factors import Factors
from mixnorm.estimators.completion.model import Lines, Model, no_cells
from mixnorm.estimators.completion.strays import Screened
from mixnorm.estimators.completion.units import Units
from mixnorm.estimators.recovery import Recovery, Unobserved


def assemble(
    model: Model, units: Units, screened: Screened, kept_rows: Array, calibration: float
) -> Recovery:
    """The estimate with its error bars. The evidence for it is left for the caller to fill in."""
    observed, columns = screened.kept, model.columns()
    blank_row = model.new_rows(no_cells((1, len(columns.offset))))
    rows = model.rows().placed(kept_rows, blank_row)
    if screened.giant.any():
        rows = rows.overwritten(
            screened.giant, model.new_rows(units.standardise(observed, screened.giant))
        )
    if units.shared and isinstance(model, Factors):
        columns = columns.placed(units.modelled, model.new_columns(no_cells((0, 1))))
    saved = model.arrays() | {
        "shared": np.array(units.shared),
        "offset": units.offset,
        "scale": units.scale,
        "modelled": units.modelled,
        "overall": np.array(units.overall),
        "bulk": screened.bulk,
        "kept_rows": kept_rows,
        "empty_columns": np.flatnonzero(observed.column_counts == 0),
        "calibration": np.array(calibration),
    }
    found = in_data_units(rows, columns, units, observed, calibration)
    return replace(found, model=saved, notes=found.notes + screened.notes)


def in_data_units(
    rows: Lines, columns: Lines, units: Units, observed: Cells, calibration: float
) -> Recovery:
    """`rows` are all of the table's; `columns` are all of them, or else the modelled ones."""
    variance_left, variance_right = calibration * rows.variance, columns.variance
    if len(columns.offset) < len(units.modelled):
        # A column left out of the model is its offset, give or take its scale.
        blank = Lines(*(np.zeros((1, *array.shape[1:])) for array in vars(columns).values()))
        columns = columns.placed(units.modelled, blank)
        variance_left = np.column_stack([variance_left, np.ones(len(variance_left))])
        variance_right = np.column_stack([columns.variance, ~units.modelled])
    empty_rows, empty_columns = (
        tuple(np.flatnonzero(counts == 0).tolist())
        for counts in (observed.row_counts, observed.column_counts)
    )
    return Recovery(
        left=rows.factors,
        right=columns.factors,
        variance_left=variance_left,
        variance_right=variance_right,
        row_offset=rows.offset * units.overall[1] if units.shared else None,
        column_offset=units.offset + units.scale * columns.offset,
        column_scale=units.scale,
        unobserved=Unobserved(empty_rows, empty_columns),
        notes=_notes(units, observed),
        chosen="",
        holdout_error=math.nan,
        baseline_error=math.nan,
        baseline="",
        found_structure=False,
    )


def _notes(units: Units, observed: Cells) -> tuple[str, ...]:
    lonely = np.count_nonzero((observed.column_counts == 1) & ~units.modelled)
    if not lonely or observed.shape[0] == 1:
        return ()
    return (f"Columns with a single observed cell, whose value is repeated: {lonely}.",)
