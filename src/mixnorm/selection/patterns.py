"""Held-out cells of a table in the pattern of its real holes, such as runs and blocks."""

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.selection.folds import FEWEST_FOLDS

_ENOUGH_CELLS, _MOST_FOLDS = 300, 6  # folds are added until so many cells are held out


def hide_like(holes: Array, wanted: Array, rng: np.random.Generator) -> list[Array]:
    """Disjoint masks, each of about a tenth of the observed cells in the `wanted` columns.

    The holes are moved down the table by random offsets, and whole runs of them are taken until
    there are enough. Scattered holes thus give scattered cells, and gaps give gaps. Single cells
    make up for a pattern that has too few holes, or that would leave a row with nothing.
    """
    free = ~holes & wanted
    count = int(free.sum())
    size = max(count // FEWEST_FOLDS, min(count // _MOST_FOLDS, _MOST_FOLDS), 1)
    quotas = free.sum(0) * size / max(count, 1)  # or one gappy column would take nearly all
    starts = holes & ~np.vstack([np.zeros_like(holes[:1]), holes[:-1]])
    # Runs that start in the same row, as those of a block do, stay together.
    runs = np.maximum.accumulate(starts * np.arange(len(holes))[:, None], axis=0)
    masks = []
    for _ in range(min(-(-_ENOUGH_CELLS // size), _MOST_FOLDS)):
        hidden = np.zeros_like(holes)
        for offset in rng.integers(len(holes), size=FEWEST_FOLDS if holes.any() else 0):
            moved = np.roll(holes, offset, axis=0) & free & ~hidden
            moved &= (~(holes | hidden | moved)).any(axis=1, keepdims=True) | (len(wanted) == 1)
            needed, offered = np.maximum(quotas - hidden.sum(0), 0), moved.sum(0)
            turns = np.roll(rng.random(len(holes))[runs], offset, axis=0)
            hidden |= moved & (turns * offered < needed)
            if hidden.sum() >= 0.9 * size:
                break
        else:
            spare = np.flatnonzero(free & ~hidden)
            hidden.put(rng.permutation(spare)[: max(size - hidden.sum(), 0)], True)
        # No column may lose all that is known of it.
        hidden &= (~(holes | hidden)).any(axis=0)
        free &= ~hidden
        masks.append(hidden)
    return masks
