"""Each family draws a problem from a generator. Its name begins with the kind of measurement."""

import os
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.scorecard.problems import (
    between,
    corrupted,
    factored,
    mixed,
    one_hot,
    sampled,
    sketched,
)

FAMILIES = {}
EXACT = np.inf


def family(name, **options):
    def register(function):
        FAMILIES[name] = partial(function, **options)
        return function

    return register


def draw(name, seed):
    return FAMILIES[name](np.random.default_rng([seed, zlib.crc32(name.encode())]))


def flat(rng, shape, rank):
    return factored(rng, shape, np.ones(rank))


def graded(rng, shape, rank):
    return factored(rng, shape, np.geomspace(1, 1 / between(rng, 10, 300), rank + 1))


def power_law(rng, shape, rank):
    return factored(rng, shape, np.arange(1.0, min(shape) + 1) ** -rng.uniform(0.8, 2))


def uneven_columns(rng, shape, rank):
    return flat(rng, shape, rank) * rng.lognormal(0, rng.uniform(0.7, 1.5), shape[1])


def uneven_rows(rng, shape, rank):
    return flat(rng, shape, rank) * rng.lognormal(0, rng.uniform(0.7, 1.3), (shape[0], 1))


def heavy_factors(rng, shape, rank):
    return factored(rng, shape, np.ones(rank), partial(rng.standard_t, 3))


def positive(rng, shape, rank):
    return factored(rng, shape, np.ones(rank + 1), partial(rng.gamma, 0.7, 1.0))


def row_and_column_offsets(rng, shape, rank):
    offsets = rng.normal(2, 2, (shape[0], 1)) + rng.normal(0, 2, shape[1])
    return flat(rng, shape, rank) + offsets


def subspaces(rng, shape, rank):
    """Each column lies in one of a few planes."""
    parts = np.stack([flat(rng, shape, 2) for _ in range(rng.integers(2, 5))])
    return parts[rng.integers(len(parts), size=shape[1]), :, np.arange(shape[1])].T


def _student(rng):
    return lambda shape: rng.standard_t(2.5, shape) / np.sqrt(5)


def _per_column(rng, axis):
    def noise(shape):
        levels = np.expand_dims(rng.lognormal(-1, 1, shape[axis]), 1 - axis)
        return levels * rng.standard_normal(shape)

    return noise


@family("sketch/plain")
@family("sketch/exact", snr=(EXACT,))
@family("sketch/weak", snr=(-3, 0, 3))
@family("sketch/graded", matrix=graded, snr=(30, 50))
@family("sketch/power-law", matrix=power_law)
@family("sketch/uneven-columns", matrix=uneven_columns)
@family("sketch/uneven-rows", matrix=uneven_rows)
@family("sketch/heavy-factors", matrix=heavy_factors)
@family("sketch/positive", matrix=positive)
@family("sketch/offsets", matrix=row_and_column_offsets)
@family("sketch/subspaces", matrix=subspaces)
@family("sketch/heavy-noise", noise=_student)
@family("sketch/uneven-noise", noise=partial(_per_column, axis=0))
@family("sketch/tall", rows=(150, 400), columns=(60, 150))
@family("sketch/small", rows=(8, 25), columns=(20, 60))
@family("sketch/scarce", oversampling=(1.7, 2.3), snr=(20, 40))
@family("sketch/high-rank", ranks=(8, 14), rows=(50, 80))
def random_sketch(
    rng,
    matrix=flat,
    snr=(10, 20, 30),
    noise=None,
    rows=(30, 120),
    columns=(150, 1200),
    ranks=(1, 6),
    oversampling=(3, 6),
):
    shape, rank = (between(rng, *rows), between(rng, *columns)), between(rng, *ranks)
    freedom = rank * (sum(shape) - rank) / shape[1]
    per_column = int(np.clip(rng.uniform(*oversampling) * freedom + 2, 4, 0.75 * shape[0]))
    per_column = max(per_column, 0 if matrix is flat else 14)
    truth = matrix(rng, shape, rank)
    return sketched(rng, truth, per_column, rng.choice(snr), noise=noise and noise(rng))


@family("sketch/masked")
def masked_sketch(rng):
    problem = random_sketch(rng, oversampling=(6, 9))
    shares = rng.uniform(0.1, 1, (len(problem.y), 1))
    return replace(problem, mask=rng.random(problem.y.shape) < shares)


@family("sketch/sparse-design", kind="sparse")
@family("sketch/correlated-design", kind="correlated")
def other_design(rng, kind):
    d1, d2, per_column = between(rng, 30, 80), between(rng, 200, 600), between(rng, 12, 24)
    design = rng.standard_normal((d2, per_column, d1))
    if kind == "sparse":
        design = 1.0 * (design > rng.uniform(0.5, 1.3))
    else:
        lags = abs(np.subtract.outer(np.arange(d1), np.arange(d1)))
        design = design @ np.linalg.cholesky(rng.uniform(0.6, 0.9) ** lags).T
        design *= rng.lognormal(0, 0.5, (d2, per_column, 1))
    return sketched(rng, flat(rng, (d1, d2), between(rng, 2, 4)), per_column, 25, design)


@family("sketch/minority", snr=EXACT)
@family("sketch/minority-noisy", snr=30)
def minority(rng, snr):
    truth = flat(rng, (100, 1200), 3)
    few = rng.choice(1200, rng.integers(60, 121), replace=False)
    truth[:, few] = flat(rng, (100, len(few)), 2)
    return sketched(rng, truth, 20, snr, focus=few)


@family("sketch/near-one-vector")
def near_one_vector(rng):
    right = np.c_[np.ones(2000), np.zeros((2000, 3))] + 1e-3 * rng.standard_normal((2000, 4))
    few = rng.choice(2000, 40, replace=False)
    right[few] = rng.standard_normal((40, 4))
    return sketched(rng, rng.standard_normal((100, 4)) @ right.T, 15, EXACT, focus=few)


@family("sketch/outliers")
def sketch_outliers(rng):
    truth = flat(rng, (between(rng, 50, 100), between(rng, 300, 1000)), 3)
    return corrupted(rng, sketched(rng, truth, 20, rng.choice((20, 30))), rng.choice((0.01, 0.02)))


@family("sketch/unrelated-columns")
def unrelated_columns(rng):
    truth, few = flat(rng, (100, 1200), 3), rng.choice(1200, 5, replace=False)
    truth[:, few] = rng.standard_normal((100, 5))
    return sketched(rng, truth, 20, rng.choice((20, 30)), focus=few)


@family("sketch/fill-new-subspace")
def fill_new_subspace(rng):
    snr = rng.choice((20, 30))
    later = sketched(rng, flat(rng, (100, 100), 3), 20, snr)
    return sketched(rng, flat(rng, (100, 1200), 3), 20, snr, later=later)


@family("sketch/large-offset")
def large_offset(rng):
    truth = flat(rng, (between(rng, 100, 200), between(rng, 1200, 1600)), 3)
    return sketched(rng, truth, 20, 20, offset=rng.choice((300, 1e5)))


@family("sketch/no-structure")
@family("sketch/no-structure-offset", offset=1000.0, columns=(1200, 1600))
def no_structure(rng, offset=0.0, columns=(100, 300)):
    truth = rng.standard_normal((between(rng, 60, 120), between(rng, *columns)))
    return sketched(rng, truth, between(rng, 10, 20), EXACT, offset=offset)


@family("sketch/five-columns")
def five_columns(rng):
    return sketched(rng, flat(rng, (500, 5), 1), 100, EXACT)


@family("sketch/huge-values")
def huge_values(rng):
    return sketched(rng, flat(rng, (50, 300), 3), 15, 20, unit=1e160)


@family("entries/plain")
@family("entries/exact", snr=(EXACT,))
@family("entries/weak", snr=(0, 3))
@family("entries/graded", matrix=graded, snr=(30, 50))
@family("entries/power-law", matrix=power_law)
@family("entries/uneven-columns", matrix=uneven_columns)
@family("entries/heavy-factors", matrix=heavy_factors)
@family("entries/positive", matrix=positive)
@family("entries/offsets", matrix=row_and_column_offsets)
@family("entries/subspaces", matrix=subspaces)
@family("entries/heavy-noise", noise=_student)
@family("entries/uneven-noise", noise=partial(_per_column, axis=1))
@family("entries/uneven-mask", unevenness=0.8)
@family("entries/table", rows=(200, 800), columns=(8, 20), ranks=(1, 3))
@family("entries/large-offset", offset=1e5)
def random_entries(
    rng,
    matrix=flat,
    snr=(10, 20, 30),
    noise=None,
    rows=(50, 200),
    columns=(50, 200),
    ranks=(2, 5),
    unevenness=0.0,
    offset=0.0,
):
    shape, rank = (between(rng, *rows), between(rng, *columns)), between(rng, *ranks)
    chance = np.clip(rng.uniform(4, 7) * rank * sum(shape) / np.prod(shape), 0.25, 0.8)
    rows, columns = (rng.lognormal(0, unevenness, side) for side in shape)
    chances = np.clip(chance * np.outer(rows, columns), 0.04, 0.9)
    truth = matrix(rng, shape, rank)
    return sampled(rng, truth, chances, rng.choice(snr), noise and noise(rng), offset)


@family("entries/outliers")
def entries_outliers(rng):
    return corrupted(rng, random_entries(rng, snr=(20, 30)), rng.choice((0.01, 0.02)))


@family("entries/as-sketch")
def entries_as_sketch(rng):
    problem = random_entries(rng, rows=(40, 80), columns=(60, 150))
    return replace(problem, twin=one_hot(problem))


@family("dense/plain")
@family("dense/exact", snr=(EXACT,))
@family("dense/weak", snr=(0, 5))
@family("dense/power-law", matrix=power_law)
@family("dense/uneven-columns", matrix=uneven_columns)
@family("dense/heavy-noise", noise=_student)
def random_dense(rng, matrix=flat, snr=(10, 20, 30), noise=None):
    shape, rank = (between(rng, 12, 28), between(rng, 12, 28)), between(rng, 1, 3)
    count = round(rng.uniform(2.5, 5) * max(rank, 2) * sum(shape))
    return mixed(rng, matrix(rng, shape, rank), count, rng.choice(snr), noise=noise and noise(rng))


@family("dense/outliers")
def dense_outliers(rng):
    return corrupted(rng, random_dense(rng, snr=(20, 30)), 0.02)


def stored(name, member):
    if "MIXNORM_DATA" not in os.environ:
        raise FileNotFoundError(f"set MIXNORM_DATA to the folder that holds {name}.npz")
    with np.load(Path(os.environ["MIXNORM_DATA"]) / f"{name}.npz") as archive:
        return archive[member].astype(float)


def _patch(rng, cube, side):
    """A random square of an image's pixels, as columns."""
    top, left = (rng.integers(length - side + 1) for length in cube.shape[1:])
    return cube[:, top : top + side, left : left + side].reshape(len(cube), -1)


def wake(rng):
    return stored("wake", "matrix")


def pines(rng):
    from tensorly.datasets import load_indian_pines

    return _patch(rng, np.moveaxis(np.asarray(load_indian_pines().tensor), 2, 0), 35)


def jasper(rng):
    return _patch(rng, stored("jasper", "matrix").reshape(-1, 100, 100), 35)


def ecg(rng):
    start = rng.integers(30_000)
    return stored("ecg", "matrix")[:, start : start + 6000 : 4]


def street(rng):
    frames = stored("street", "images")[rng.integers(200) :][:80]
    return frames.reshape(80, 32, 8, 32, 8).mean(axis=(2, 4)).reshape(80, -1)


@family("sketch/real-wake", source=wake, per_column=15, snr=EXACT)
@family("sketch/real-pines", source=pines, per_column=10, snr=EXACT)
@family("sketch/real-jasper", source=jasper, per_column=10, snr=20)
@family("sketch/real-ecg", source=ecg, per_column=5, snr=40)
@family("sketch/real-street", source=street, per_column=16, snr=40)
def real_sketch(rng, source, per_column, snr):
    return sketched(rng, source(rng), per_column, snr)


@family("entries/real-wake", source=wake, chance=0.3)
@family("entries/real-jasper", source=jasper, chance=0.2)
@family("entries/real-ecg", source=ecg, chance=0.7)
def real_entries(rng, source, chance):
    """A table of up to 400 samples by up to 66 variables."""
    matrix = source(rng)
    table = matrix[:: -(-len(matrix) // 66), :: -(-matrix.shape[1] // 400)].T
    return sampled(rng, table, chance, EXACT)


@family("dense/real-brain")
def real_dense(rng):
    image = stored("brain", "images")[rng.integers(24), 4:124, 4:124]
    return mixed(rng, image.reshape(24, 5, 24, 5).mean(axis=(1, 3)), 280, 30)
