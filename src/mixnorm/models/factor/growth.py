"""Richer models, proposed from what a model leaves unexplained.

A missing factor u shows as a spike in the second moment of the back-projected residuals A_j' r_j.
For n unit vectors in d dimensions, noise alone gives eigenvalues up to (1 + sqrt(d / n))^2 times
their mean (Marchenko and Pastur), and the largest follows the law of Tracy and Widom (Johnstone,
2001). A spike's size gives the factor's strength (Baik, Ben Arous and Peche, 2005).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixnorm.core.arrays import Array, row_norms
from mixnorm.core.eigen import top_eigenpairs
from mixnorm.models.factor.constants import (
    FEWEST_COLUMNS,
    FIRST_FACTORS,
    LEAST_NOISE,
    NARROWING,
    STARK,
    TINY,
    TRACY_WIDOM,
)
from mixnorm.models.factor.geometry import Geometry
from mixnorm.models.factor.model import NOISE, FactorModel
from mixnorm.models.factor.review import Review, Sample
from mixnorm.selection.trial import SIGNIFICANT


class Spikes(NamedTuple):
    """The leading directions in the residuals of a group of columns, strongest first."""

    group: Array  # rows of the sample
    left: Array  # (d1, m)
    shares: Array  # (m,), of the group's residual that each would explain
    scores: Array  # (m,), in Tracy-Widom deviations above the edge of pure noise
    gains: Array  # (m,), of all columns' squared error that each would remove

    @property
    def significant(self) -> int:
        return int(np.sum(self.scores > TRACY_WIDOM))


def strongest_spikes(found: Review, geometry: Geometry) -> Spikes | None:
    """Of all columns, or of a group of those that fit worst, where a factor of few may hide."""
    # Where a design favours some directions, one factor shows as several spikes, so go slowly.
    fewest = FIRST_FACTORS if geometry.basis is None else 1
    groups = _spikes(found, geometry, max(fewest, found.model.rank))
    return max(groups, key=lambda each: max(each.scores[0], TRACY_WIDOM), default=None)


def _spikes(found: Review, geometry: Geometry, wanted: int) -> Iterator[Spikes]:
    model, sample = found.model, found.sample
    roots = np.sqrt(geometry.shares)
    whiten = np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)
    pulled = (geometry.rotate(sample.pulled.T).T * whiten).astype(sample.pulled.dtype)
    span = np.linalg.qr(geometry.rotate(model.left) * roots[:, None])[0].astype(pulled.dtype)
    pulled -= (pulled @ span.conj()) @ span.T
    pulled /= np.maximum(row_norms(pulled), 1e-30)[:, None]
    free = int(np.count_nonzero(roots)) - model.rank
    for group in _groups(sample):
        count = min(wanted, free, len(group) - model.rank * (len(group) == len(pulled)))
        if count < 1:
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
        # Directions with less than one measurement's energy would swamp the others.
        left = geometry.unrotate(vectors * (roots / (roots**2 + 1 / sample.freedom.sum()))[:, None])
        left *= np.sqrt(len(left)) / np.maximum(row_norms(left.T), TINY)
        shares = np.minimum(strength / sample.freedom[group].mean(), 1.0)
        part = max(sample.misfit[group].sum() / sample.misfit.sum(), len(group) / len(pulled))
        # A column sees its coefficient at that signal-to-noise ratio, and recovers Wiener's share.
        gains = part * shares * strength / (1 + strength)
        yield Spikes(group, left, shares, (values - edge) / deviation, gains)


def _groups(sample: Sample) -> Iterator[Array]:
    """All columns, then ever fewer of those that fit worst."""
    group = np.flatnonzero(row_norms(sample.pulled))
    yield group
    group = group[np.argsort(-sample.misfit[group], kind="stable")]
    while len(group := group[: len(group) // NARROWING]) >= FEWEST_COLUMNS:
        yield group


def with_factors(found: Review, spikes: Spikes, count: int) -> FactorModel:
    """With `count` of the spikes as factors, for a class of their own if few columns show them."""
    model, sample, group = found.model, found.sample, spikes.group
    left, shares = spikes.left[:, :count], spikes.shares[:count]
    part = len(group) / len(sample.noise)
    # Under the old noise, which includes them, weak factors would be dropped at once.
    quieter = replace(model, noise=model.noise * max(1 - part * shares.sum(), LEAST_NOISE))
    if not model.rank:
        # So far the columns' sizes have passed for their noise.
        size = np.mean(np.log(sample.deviation[group]) - sample.surprise[group] / 2)
        spreads, centres = model.spreads[[NOISE, NOISE]], model.centres * [0.0, 1.0]
        model = replace(quieter, centres=centres, spreads=spreads)
        return model.widened(left, np.sqrt(shares[None]) * np.exp(size))
    sizes = np.log(sample.deviation / np.sqrt(sample.scale))
    if part > 1 / 2 or len(model.field):
        sizes = sample.membership.T @ sizes / np.maximum(sample.membership.sum(axis=0), TINY)
        return quieter.widened(left, np.sqrt(shares) * np.exp(sizes)[:, None])
    parent = int(sample.membership[group].sum(axis=0).argmax())
    classes = [*range(model.classes), parent]
    model = model.with_classes(classes, np.append(model.shares * (1 - part), part))
    sizes = np.append(
        np.full(model.classes - 1, np.median(sizes) + np.log(part)), np.median(sizes[group])
    )
    return model.widened(left, np.sqrt(shares) * np.exp(sizes)[:, None])


def with_wide_class(found: Review) -> FactorModel | None:
    """With a class of wide prior, if the factors could fit columns that now pass for noise."""
    model, sample = found.model, found.sample
    unfitted = sample.within_factors
    if not unfitted.any() or len(model.field):  # a field has one class
        return None
    part = min(unfitted.mean(), 1 - 1 / (len(unfitted) + 1))  # the old classes keep a share
    model = model.with_classes(
        [*range(model.classes), 0], np.append(model.shares * (1 - part), part)
    )
    size = np.median(sample.deviation[unfitted] / np.sqrt(sample.scale[unfitted]))
    model.roots[-1] = size * np.eye(model.rank)
    return model


def with_outliers(found: Review, least_gain: float = 0.0) -> FactorModel | None:
    """With heavy-tailed noise, if that makes the residuals significantly more likely.

    Twice the log evidence per measurement is about the share of the squared error to be gained.
    """
    evidence, outlying = found.sample.tails.sum(axis=0)
    needed = max(SIGNIFICANT**2, least_gain * found.sample.freedom.sum())
    if found.model.outliers or found.model.crowded or 2 * evidence <= needed:
        return None
    return replace(found.model, outliers=outlying / (found.sample.freedom.sum() + outlying))


def with_even_noise(found: Review) -> FactorModel | None:
    """With one normal noise for all, if now a few columns have nearly all the noise."""
    model, sample = found.model, found.sample
    stark = sample.surprise.max(initial=0.0) > np.log(STARK)
    if not (model.rank and model.own_noise and stark) or model.outliers:
        return None
    centres = model.centres * [1.0, 0.0]
    return replace(model, own_noise=False, noise=sample.noise.mean(), centres=centres, slope=0.0)
