"""Recovery with no parameters: the estimators that apply are raced on held-out measurements."""

from collections.abc import Sequence
from typing import Any

from mixnorm.core.arrays import grid_shape, whole
from mixnorm.core.checkpoint import Checkpoint
from mixnorm.core.clock import Clock
from mixnorm.core.storage import PathLike
from mixnorm.measurements import Measurements
from mixnorm.measurements.redundancy import without_repeats
from mixnorm.recovery.candidates import CANDIDATES
from mixnorm.recovery.entries import recover_entries, within_range
from mixnorm.recovery.result import Recovery
from mixnorm.recovery.tasks.sketch import Grids, Sketch, without_dust
from mixnorm.selection.race import race
from mixnorm.selection.search import Search


def recover(
    data: Measurements,
    *,
    row_grid: Sequence[int] | None = None,
    column_grid: Sequence[int] | None = None,
    seed: int = 0,
    max_time: float | None = None,
    client: Any = None,
    memory: float | None = None,
    checkpoint: PathLike | None = None,
) -> Recovery:
    """Estimate the matrix behind `data`, knowing neither its rank nor its norm.

    Args:
        data: a `ColumnSketch`, `Entries` or `DenseMeasurements`, real or complex.
        row_grid: the shape of the image that each column is, row-major, with any number of axes.
            It lets a locally low-rank prior compete. A `FourierSketch` knows its own.
        column_grid: the shape of the image whose pixels the columns are, row-major. It lets a prior
            compete that is smooth over it. Without it, the plain order of the columns is tried.
        seed: fixes all that is random.
        max_time: seconds after which the best estimate so far is returned, marked `timed_out`.
        client: for sketches, a Dask client.
        memory: for sketches, the bytes allowed for cached projections.
        checkpoint: for sketches, a file from which a killed run resumes.
    """
    seed, source = whole("seed", seed, 0), type(data).__name__
    if not isinstance(data, Measurements):
        raise TypeError(f"recover needs a ColumnSketch, Entries or DenseMeasurements, not {source}")
    if not data.columnwise:
        for name, value in {"client": client, "memory": memory, "checkpoint": checkpoint}.items():
            if value is not None:
                raise ValueError(f"{name} applies only to sketches, not to {source}")
    grids = Grids(
        data.row_grid if row_grid is None else grid_shape("row_grid", row_grid, data.shape[0]),
        data.column_grid
        if column_grid is None
        else grid_shape("column_grid", column_grid, data.shape[1]),
    )
    if any(grids) and not (data.columnwise or data.entrywise):
        raise ValueError(f"a grid applies only to sketches and entries, not to {source}")
    with Clock(max_time, "recover") as clock:
        search = Search(seed, clock, Checkpoint(checkpoint, data, ("recover", seed, grids)))
        if data.entrywise and not data.is_complex and not any(grids):
            outcome = recover_entries(data, search)
        else:
            merged = without_repeats(without_dust(data.as_sketch()), apart=bool(grids.rows))
            with merged.running(client, memory) as sketch:
                task = Sketch(sketch, search, grids, noisy_cells=data.entrywise)
                outcome = race(CANDIDATES, task).leader.model.finish()
            if data.entrywise and not data.is_complex:
                outcome = within_range(outcome, data)
    return Recovery.of(outcome, search, source)
