"""New rows and new columns under a model that is already fitted."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import distinct_cells
from mixnorm.estimators.completion.covariance import Gaussian
from mixnorm.estimators.completion.factors import Factors
from mixnorm.estimators.completion.model import no_cells
from mixnorm.estimators.completion.regression import regress_columns
from mixnorm.estimators.completion.result import in_data_units
from mixnorm.estimators.completion.strays import Screened
from mixnorm.estimators.completion.units import Units
from mixnorm.estimators.recovery import Recovery
from mixnorm.measurements import Entries

_EVIDENCE = ("chosen", "holdout_error", "baseline_error", "baseline", "found_structure")
_INHERITED = (*_EVIDENCE, "bounds", "timed_out", "candidates", "source")


def fill_rows(found: Recovery, data: Entries) -> Recovery:
    """The recovery of new rows of the same columns, each from its own entries alone."""
    model, units = _restore(found.model)
    if not isinstance(data, Entries):
        raise TypeError(f"new rows must be Entries, not {type(data).__name__}")
    if data.shape[1] != len(units.scale):
        raise ValueError(
            f"the new rows have {data.shape[1]} columns, but the recovery has {len(units.scale)}"
        )
    screened = Screened.against(distinct_cells(data), found.model["bulk"])
    observed = screened.kept
    rows = model.new_rows(units.standardise(observed, np.ones(data.shape[0], dtype=bool)))
    columns = model.columns()
    if units.shared and isinstance(model, Factors):
        columns = columns.placed(units.modelled, model.new_columns(no_cells((0, 1))))
    filled = in_data_units(rows, columns, units, observed, float(found.model["calibration"]))
    never_seen = tuple(found.model["empty_columns"].tolist())
    unobserved = filled.unobserved._replace(cols=never_seen)
    return _inheriting(replace(filled, unobserved=unobserved, notes=screened.notes), found)


def fill_entries(found: Recovery, data: Entries) -> Recovery:
    """The recovery of new columns of the same rows, each from its own entries alone."""
    model, fitted = _restore(found.model)
    observed, kept_rows = distinct_cells(data), found.model["kept_rows"]
    if fitted.shared and isinstance(model, Factors):
        units = replace(
            Units.common(observed, fitted.overall), modelled=np.ones(data.shape[1], bool)
        )
        rows = model.rows().placed(kept_rows, model.new_rows(no_cells((1, 0))))
        columns = model.new_columns(units.standardise(observed, kept_rows))
        calibration = float(found.model["calibration"])
    else:
        # A column in units of its own may be far noisier or cleaner than those seen so far.
        units = Units.separate(observed, fitted.overall)
        cells = units.standardise(observed, np.ones(data.shape[0], dtype=bool))
        (rows, columns), calibration = regress_columns(found.left, cells), 1.0
    return _inheriting(in_data_units(rows, columns, units, observed, calibration), found)


def _restore(saved: Mapping[str, Array]) -> tuple[Factors | Gaussian, Units]:
    if "kept_rows" not in saved:
        raise ValueError("only what `recover` returned for Entries can fill from new Entries")
    model = Gaussian.from_arrays(saved) if "covariance" in saved else Factors.from_arrays(saved)
    mean, spread = saved["overall"]
    per_column = saved["offset"], saved["scale"], saved["modelled"]
    return model, Units(bool(saved["shared"]), *per_column, (mean, spread))


def _inheriting(filled: Recovery, found: Recovery) -> Recovery:
    return replace(filled, **{name: getattr(found, name) for name in _INHERITED})
