"""Rows as loadings times a few factors, for tables too wide or too empty for a full covariance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mixnorm.bayes.mean_field.cells import Cells
from mixnorm.bayes.mean_field.factors import Factors
from mixnorm.bayes.mean_field.side import OFFSETS
from mixnorm.core.arrays import Array
from mixnorm.core.clock import Clock
from mixnorm.tables.experts.base import LEAST_VARIANCE, row_variances, tail_of


@dataclass(frozen=True, eq=False)
class LowRank:
    """row = [1, factors] @ loadings.T + noise, for standard normal factors."""

    loadings: Array  # (columns, 1 + rank); the first is the column's mean
    doubt: Array  # their posterior variances
    noise: Array
    freedom: Array

    @classmethod
    def means(cls, table: Array) -> Self:
        """The baseline: each column's mean and variance, and no factor."""
        width = table.shape[1]
        blank = cls(np.zeros((width, 1)), np.zeros((width, 1)), np.ones(width), np.array(4.0))
        return blank.refit(table, np.empty(0), np.ones(len(table)))

    @classmethod
    def path(cls, table: Array, rng: np.random.Generator, clock: Clock) -> Iterator[Self]:
        cells = Cells.of(table)
        for factors in Factors.path(cells, False, rng, clock):
            factors = factors.separated(cells)
            left, right = factors.left, factors.right
            sizes = np.sqrt(np.append(1, left.prior[OFFSETS:]))
            noise = right.noise * left.typical_noise
            yield cls(
                right.mean[:, 1:] * sizes, right.variance[:, 1:] * sizes**2, noise, np.array(4.0)
            )

    @property
    def point(self) -> tuple[str, str, float]:
        return "factors", "rank", self.loadings.shape[1] - 1

    def condition(
        self, table: Array, steps: Array, rng: np.random.Generator | None = None
    ) -> tuple[Array, Array]:
        factors, covariances, distances = self._factors(table)
        variance = covariances.reshape(len(table), -1) @ _outer(self.loadings).T + self.noise
        variance += (factors**2 + np.einsum("iff->if", covariances)) @ self.doubt.T
        sizes = row_variances(distances, np.sum(~np.isnan(table), axis=1), self.freedom)
        mean = factors @ self.loadings.T
        if rng is not None:
            roots = np.linalg.cholesky(covariances + LEAST_VARIANCE * np.eye(factors.shape[1]))
            shared = np.matvec(roots, rng.standard_normal(factors.shape)) @ self.loadings.T
            own = np.sqrt(self.noise + factors**2 @ self.doubt.T) * rng.standard_normal(table.shape)
            mean += np.sqrt(sizes) * (shared + own)
        return mean, sizes * variance

    def refit(self, table: Array, steps: Array, weights: Array) -> Self:
        """One step of variational EM, under the prior that the loadings have so far."""
        factors, covariances, distances = self._factors(table)
        seen, size = weights[:, None] * ~np.isnan(table), factors.shape[1]
        moments = _outer(factors) + covariances.reshape(len(table), -1)
        grams = (seen.T @ moments).reshape(-1, size, size)
        prior = np.append(1, np.mean(self.loadings**2 + self.doubt, axis=0)[1:])
        ridge = self.noise[:, None] / prior * (np.arange(size) > 0) + LEAST_VARIANCE
        inverses = np.linalg.inv(grams + ridge[:, :, None] * np.eye(size))
        loadings = np.matvec(inverses, (seen * np.nan_to_num(table)).T @ factors)
        noise, counts = self.noise, seen.sum(0)
        if size == 1:
            noise = (1 + np.sum(seen * np.nan_to_num(table - loadings.T) ** 2, axis=0)) / (
                counts + 1
            )
        doubt = np.minimum(noise[:, None] * np.einsum("jff->jf", inverses), prior)
        freedom = tail_of(distances, np.count_nonzero(seen, axis=1))
        return replace(self, loadings=loadings, doubt=doubt, noise=noise, freedom=freedom)

    def _factors(self, table: Array) -> tuple[Array, Array, Array]:
        """Per row: the mean and covariance of [1, factors], and the squared distance."""
        precisions, slopes = ~np.isnan(table) / self.noise, self.loadings[:, 1:]
        centred, rank = np.nan_to_num(table - self.loadings[:, 0]), slopes.shape[1]
        ridge = 1 + precisions @ self.doubt[:, 1:]
        grams = (precisions @ _outer(slopes)).reshape(len(table), rank, rank)
        inverses = np.linalg.inv(grams + ridge[:, :, None] * np.eye(rank))
        factors = np.matvec(inverses, (precisions * centred) @ slopes)
        distances = np.sum(precisions * (centred - factors @ slopes.T) ** 2, axis=1)
        distances += np.sum(ridge * factors**2, axis=1)
        padded = np.pad(inverses, ((0, 0), (1, 0), (1, 0)))
        return np.column_stack([np.ones(len(table)), factors]), padded, distances


def _outer(rows: Array) -> Array:
    return np.asarray((rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1))
