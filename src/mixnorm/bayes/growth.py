"""Richer models, proposed from what a model leaves unexplained."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from mixnorm.bayes.geometry import Geometry
from mixnorm.bayes.model import NOISE, FactorModel
from mixnorm.bayes.review import Review, Sample
from mixnorm.core.arrays import Array, row_norms
from mixnorm.selection.trial import SIGNIFICANT

FIRST_FACTORS = 8
TRACY_WIDOM = 2.0  # noise alone passes this once in a hundred tries
FEWEST_COLUMNS = 8  # in a group that is examined by itself
_POWER_STEPS = 5


class Spikes(NamedTuple):
    """The leading directions in the residuals of a group of columns, strongest first."""

    group: Array  # rows of the sample
    left: Array  # (d1, m)
    shares: Array  # (m,), of the group's residual that each would explain
    scores: Array  # (m,), in Tracy-Widom deviations above the edge of pure noise
    promise: float  # the share of all columns' residual that the first would explain

    @property
    def significant(self) -> int:
        return int(np.sum(self.scores > TRACY_WIDOM))


def find_spikes(found: Review, geometry: Geometry, wanted: int) -> Iterator[Spikes]:
    """In all columns, then in ever fewer of those that fit worst, where they may hide."""
    model, sample = found.model, found.sample
    roots = np.sqrt(geometry.shares)
    whiten = np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)
    span = np.linalg.qr(geometry.rotate(model.left) * roots[:, None])[0]
    pulled = geometry.rotate(sample.pulled.T).T * whiten
    pulled -= (pulled @ span.conj()) @ span.T
    pulled /= np.maximum(row_norms(pulled), 1e-300)[:, None]
    pulled = pulled.astype(np.complex64 if model.order == 2 else np.float32)
    free = int(np.count_nonzero(roots)) - model.rank
    for group in _groups(sample):
        if (count := min(wanted, free, len(group) - model.rank * (len(group) == len(pulled)))) < 1:
            continue
        values, vectors = top_eigenpairs(pulled[group], count)
        values *= free / len(group)
        # Without structure the top value is at the Marchenko-Pastur edge; a factor that holds the
        # share h of the residual raises one variance by strength = h * (measurements per column).
        ratio = np.sqrt(free / len(group))
        edge = (1 + ratio) ** 2
        deviation = (1 + ratio) ** (4 / 3) * ratio / free ** (2 / 3)
        excess = np.maximum(values, edge) - 1 - ratio**2
        strength = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio**2, 0.0))) / 2
        left = geometry.unrotate(vectors * whiten[:, None])
        left *= np.sqrt(len(left)) / np.maximum(row_norms(left.T), 1e-300)
        shares = np.minimum(strength / sample.freedom[group].mean(), 1.0)
        promise = shares[0] * sample.noise[group].sum() / sample.noise.sum()
        yield Spikes(group, left, shares, (values - edge) / deviation, promise)


def _groups(sample: Sample) -> Iterator[Array]:
    """All columns, then ever fewer of those that fit worst, for their size and absolutely."""
    live = np.flatnonzero(row_norms(sample.pulled))
    yield live
    for misfit in (sample.surprise, np.log(sample.noise)):
        group = live[np.argsort(-misfit[live], kind="stable")]
        while len(group := group[: len(group) // 4]) >= FEWEST_COLUMNS and np.ptp(misfit) > 0.5:
            yield group
        if np.ptp(misfit - np.log(sample.noise)) < 0.5:
            return


def top_eigenpairs(rows: Array, count: int) -> tuple[Array, Array]:
    """Of sum_j r_j r_j', by subspace iteration: only values that stand out need be accurate."""
    adjoint, size = rows.conj(), min(rows.shape)
    if size <= _POWER_STEPS * 4 * (count + FIRST_FACTORS) / 2:
        gram = rows.T @ adjoint if size == rows.shape[1] else adjoint @ rows.T
        values, vectors = eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
        vectors = vectors if size == rows.shape[1] else rows.T @ vectors
        return 1.0 * values[::-1].astype(float), vectors[:, ::-1].astype(
            np.result_type(rows, float)
        )
    basis = np.random.default_rng(0).standard_normal(
        (rows.shape[1], count + FIRST_FACTORS), dtype=np.float32
    )
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(rows.T @ (adjoint @ basis))[0]
    image = (adjoint @ basis).astype(np.result_type(rows, np.float64))
    values, vectors = np.linalg.eigh(image.conj().T @ image)
    return values[::-1][:count], basis @ vectors[:, ::-1][:, :count]


def with_factors(found: Review, spikes: Spikes, count: int) -> FactorModel:
    """With `count` of the spikes as factors, for a class of their own if few columns show them."""
    model, sample, group = found.model, found.sample, spikes.group
    left, shares = spikes.left[:, :count], spikes.shares[:count]
    quieter = model.noise * max(1 - shares.sum(), 0.1)
    if not model.rank:
        # So far the columns' sizes have passed for their noise.
        size = np.mean(np.log(sample.deviation[group]) - sample.surprise[group] / 2)
        spreads, centres = model.spreads[[NOISE, NOISE]], model.centres * [0.0, 1.0]
        model = replace(model, noise=quieter, centres=centres, spreads=spreads)
        return model.widened(left, np.sqrt(shares[None]) * np.exp(size))
    sizes = np.log(sample.deviation / np.sqrt(sample.scale))
    part = len(group) / len(sizes)
    if part > 1 / 2:
        deviations = (
            np.sqrt(shares)
            * np.exp(sample.membership.T @ sizes / sample.membership.sum(axis=0))[:, None]
        )
        return replace(model, noise=quieter).widened(left, deviations)
    parent = int(sample.membership[group].sum(axis=0).argmax())
    model = model.with_classes(
        [*range(model.classes), parent], np.append(model.shares * (1 - part), part)
    )
    deviations = np.tile(np.sqrt(shares) * np.exp(np.median(sizes)) / 10, (model.classes, 1))
    deviations[-1] = np.sqrt(shares) * np.exp(np.median(sizes[group]))
    return model.widened(left, deviations)


def with_outliers(found: Review) -> FactorModel | None:
    """The model with heavy-tailed noise, if normal noise leaves too many residuals far out."""
    model, sample = found.model, found.sample
    far, count = sample.far.sum(), sample.freedom.sum()
    expected = 1e-3 * count
    if model.outliers or far <= expected + SIGNIFICANT * np.sqrt(expected):
        return None
    return replace(model, outliers=min(far / count, 0.1))
