"""Checks of the parameters that the bounds share."""

from mixnorm.core.arrays import positive, whole

LARGEST_ARRAY = 10**8


def check_counts(**counts: int) -> None:
    for name, count in counts.items():
        whole(name, count, 1)


def check_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        positive(name, number)


def check_nonnegative(**numbers: float) -> None:
    for name, number in numbers.items():
        positive(name, number, or_zero=True)


def check_probability(zeta: float) -> None:
    if not 0 < zeta < 1:
        raise ValueError(f"zeta is a failure probability, between 0 and 1, not {zeta!r}.")


def check_room(shape: tuple[int, ...], numbers: int) -> None:
    """Refuse a computation on a matrix of this shape if it needs an array of this many numbers."""
    if numbers > LARGEST_ARRAY:
        raise ValueError(
            f"At {shape[0]} x {shape[1]} this needs arrays of {numbers:,} numbers, past the limit "
            f"of {LARGEST_ARRAY:,}. Measure a smaller shape and extrapolate by the rate."
        )
