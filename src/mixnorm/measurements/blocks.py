"""Adding up and joining what a function returns for each block of columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def add_up(parts: Iterable[Any]) -> Any:
    """The sum of numbers or arrays, or of tuples of them place by place."""
    remaining = iter(parts)
    total = next(remaining)
    for part in remaining:
        if isinstance(total, tuple):
            total = tuple(a + b for a, b in zip(total, part, strict=True))
        else:
            total = total + part
    return total


def stack_up(parts: Iterable[Any]) -> Any:
    """Arrays joined along their first axis, or tuples of them place by place."""
    collected = list(parts)
    if isinstance(collected[0], tuple):
        return tuple(np.concatenate(place) for place in zip(*collected, strict=True))
    return np.concatenate(collected)
