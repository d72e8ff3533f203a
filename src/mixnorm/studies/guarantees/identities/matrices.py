"""Small matrices to test inequalities on: random ones, and those with known norms."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import sqrt

import numpy as np
from scipy.linalg import circulant, hadamard

from mixnorm.core.arrays import Array
from mixnorm.studies.seeds import Seeds


@dataclass(frozen=True, eq=False)
class Case:
    """`known` maps a norm's name to its closed form; `tight` lists statements met with equality."""

    name: str
    matrix: Array
    rank: int
    known: dict[str, float] = field(default_factory=dict)
    tight: tuple[str, ...] = ()


def random_cases(seeds: Seeds, count: int) -> Iterator[Case]:
    """Sides from 2 to 5, every rank, and entries or column norms of three kinds."""
    for index in range(count):
        rng = seeds.rng("matrix", index)
        d1, d2 = rng.integers(2, 6, 2)
        rank = int(rng.integers(1, min(d1, d2) + 1))
        product = rng.standard_normal((d1, rank)) @ rng.standard_normal((rank, d2))
        kinds = (product, product / np.linalg.norm(product, axis=0), np.sign(product))
        matrix = kinds[index % len(kinds)]
        yield Case(f"random matrix {index}", matrix, int(np.linalg.matrix_rank(matrix)))


def special_cases() -> list[Case]:
    cycle = np.array([3.0, -1, 0, 2])
    return [
        Case(
            "rank one",
            np.outer([3.0, -4], [1, -2, 0.5]),
            1,
            {"mixed": 10, "max": 8},
            ("entry ≤ max", "column ≤ mixed", "max ≤ projective", "entry ≤ projective"),
        ),
        Case(
            "identity",
            np.eye(4),
            4,
            {"mixed": 2, "max": 1},
            ("entry ≤ max", "mixed ≤ √r column", "mixed ≤ projective"),
        ),
        Case(
            "Hadamard 2",
            hadamard(2, float),
            2,
            {"mixed": 2, "max": sqrt(2), "projective max": 2},
            ("max ≤ √r entry", "mixed ≤ √r column"),
        ),
        Case("Hadamard 4", hadamard(4, float), 4, {"mixed": 4, "max": 2}, ("max ≤ √r entry",)),
        Case("all ones", np.ones((3, 3)), 1, {"mixed": sqrt(3), "max": 1, "projective max": 1}),
        Case("diagonal", np.diag([1.0, -2, 2]), 3, {"mixed": 3, "max": 2}),
        Case("triangle", np.tri(2).T, 2, {"mixed": (1 + sqrt(5)) / 2, "max": 2 / sqrt(3)}),
        Case("ones - identity", 1 - np.eye(5), 5, {"max": 8 / 5}),
        Case("circulant", circulant(cycle), 4, {"max": np.abs(np.fft.fft(cycle)).mean()}),
        Case("3 columns in a fan", _fan(3), 2, {"mixed": sqrt(2), "projective mixed": 1.5}),
        Case("8 columns in a fan", _fan(8), 2, {"mixed": sqrt(2), "projective mixed": 1.560723}),
    ]


def _fan(count: int) -> Array:
    """Unit columns at the angles pi j / count."""
    angles = np.pi * np.arange(count) / count
    return np.array([np.cos(angles), np.sin(angles)])
