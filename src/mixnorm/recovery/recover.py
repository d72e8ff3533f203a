"""Recovery with no parameters: the estimator and its strength are chosen on held-out data."""

from __future__ import annotations

from typing import Any

from mixnorm.core.arrays import positive, whole
from mixnorm.core.clock import Clock
from mixnorm.core.storage import PathLike
from mixnorm.estimators.interim import as_outcome
from mixnorm.measurements import ColumnSketch, DenseMeasurements, Entries, Measurements
from mixnorm.recovery.result import Recovery
from mixnorm.selection.search import Search


def recover(
    data: Measurements,
    *,
    seed: int = 0,
    max_time: float | None = None,
    client: Any = None,
    memory: float | None = None,
    checkpoint: PathLike | None = None,
) -> Recovery:
    """Estimate the matrix behind `data`, knowing neither its rank nor its norm.

    `seed` fixes all that is random. After about `max_time` seconds the best estimate so far is
    returned, marked `timed_out`. For sketches, `client` is a Dask client, `memory` the bytes
    allowed for cached projections, and `checkpoint` a file from which a killed run resumes.
    """
    seed = whole("seed", seed, 0)
    if max_time is not None:
        max_time = positive("max_time", max_time, or_zero=True)
    if not isinstance(data, ColumnSketch | Entries | DenseMeasurements):
        raise TypeError(
            f"recover needs a ColumnSketch, Entries or DenseMeasurements, not {type(data).__name__}"
        )
    if not isinstance(data, ColumnSketch):
        for name, value in {"client": client, "memory": memory, "checkpoint": checkpoint}.items():
            if value is not None:
                raise ValueError(f"{name} applies only to sketches, not to {type(data).__name__}")

    # Each branch imports its own estimator, so that none waits for the others to load.
    if isinstance(data, ColumnSketch):
        from mixnorm.estimators.sketched import recover_sketch

        found = recover_sketch(
            data, seed=seed, max_time=max_time, client=client, memory=memory, checkpoint=checkpoint
        )
    elif isinstance(data, Entries):
        from mixnorm.estimators.completion import recover_entries

        found = recover_entries(data, seed=seed, max_time=max_time)
    else:
        from mixnorm.estimators.dense import recover_dense

        found = recover_dense(data, seed=seed, max_time=max_time)
    search = Search(seed, Clock())
    return Recovery.of(as_outcome(found, search), search, type(data).__name__)
