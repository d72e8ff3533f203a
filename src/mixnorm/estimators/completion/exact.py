"""Small tables that are exactly of low rank, which have too few cells to show it on a hold-out.

A fit with no residual and fewer degrees of freedom than cells is its own evidence: noise does not
do that. The fit is by variable projection: the rows' coefficients are solved for exactly, and
Levenberg-Marquardt moves the columns' factors.
"""

from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.estimators.completion.cells import Cells
from mixnorm.estimators.completion.covariance import LEAST_NOISE, Covariance, Gaussian
from mixnorm.estimators.completion.holes import Holes
from mixnorm.solvers.monitor import Monitor

_EXACT = 1e-6  # root mean square residual, which allows for single-precision input
_MOST_RANK = 8
_MOST_WORK = 4e7  # multiplications in one Gauss-Newton matrix
_MOST_UNKNOWNS = 300
_MOST_STEPS = 80
_STARTS = 6
_TIGHT = 0.5  # from this share of degrees of freedom per cell, local minima call for more starts


@dataclass(frozen=True)
class Form:
    """Rows are origin + c B' for a basis B of `rank` columns. With no origin given it is fitted."""

    rank: int
    origin: Array | None

    def freedom(self, holes: Holes) -> int:
        width = holes.table.shape[1]
        return int(np.minimum(holes.counts, self.rank).sum()) + self.column_freedom(width)

    def column_freedom(self, width: int) -> int:
        return (self.rank + (self.origin is None)) * (width - self.rank)


@dataclass(frozen=True, eq=False)
class Exact(Covariance):
    """An exact fit as a singular Gaussian, which also gives rows with too few cells their due."""

    form: Form

    @property
    def point(self) -> tuple[str, str, float]:
        return "exact low rank", "rank", self.form.rank

    @property
    def description(self) -> str:
        offsets = " with column offsets" if self.form.origin is None else ""
        return f"an exact fit of rank {self.form.rank}{offsets}"

    def on_subset(self, cells: Cells, rng: np.random.Generator, monitor: Monitor) -> "Exact":
        """The best fit of the same form to other cells, knowing nothing of this fit."""
        return _best_fit(Holes(cells), self.form, rng, monitor).model()


def find_exact(
    cells: Cells, zero: Array, rng: np.random.Generator, monitor: Monitor
) -> Exact | None:
    """The simplest exact fit that the cells determine. `zero` is where each column's 0 lies."""
    height, width = cells.shape
    if 2 * width > _MOST_UNKNOWNS or height * (2 * width) ** 2 > _MOST_WORK:
        return None
    holes = Holes(cells)
    for rank in range(max(_least_rank(holes), 1), min(_MOST_RANK + 1, width, height)):
        unknowns = (rank + 1) * width
        gaps = width - holes.counts
        too_large = unknowns > _MOST_UNKNOWNS or height * unknowns**2 > _MOST_WORK
        if too_large or gaps[holes.counts < rank].sum() > 0.25 * gaps.sum():
            break
        # Fitted offsets come first: only with them does shifting a column shift its result.
        for form in (Form(rank, None), Form(rank, zero)):
            if monitor.limit() or form.freedom(holes) >= len(cells):
                continue
            fit = _best_fit(holes, form, rng, monitor)
            if fit.is_exact and fit.is_unique():
                return fit.model()
    return None


def _least_rank(holes: Holes) -> int:
    """A lower bound: the rank, once centred, of complete blocks picked greedily."""
    rows = np.ones(len(holes.table), dtype=bool)
    chosen: list[int] = []
    least = 0
    for _ in range(min(holes.table.shape[1], _MOST_RANK + 1)):
        overlap = holes.observed[rows].sum(0)
        overlap[chosen] = -1
        chosen.append(int(overlap.argmax()))
        rows &= holes.observed[:, chosen[-1]]
        if rows.sum() <= least + 1:
            break
        block = holes.table[rows][:, chosen]
        least = max(least, int(np.linalg.matrix_rank(block - block.mean(0), tol=1e-3)))
    return least


class _Projection:
    """The least-squares fit of every row, given the columns' parameters [basis, origin]."""

    def __init__(self, holes: Holes, form: Form, parameters: Array) -> None:
        self.holes, self.form = holes, form
        self.basis, self.origin = np.linalg.qr(parameters[:, :-1])[0], parameters[:, -1]
        self.seen = holes.observed[:, :, None] * self.basis
        transposed = self.seen.transpose(0, 2, 1)
        self.solver = np.linalg.solve(
            transposed @ self.seen + 1e-12 * np.eye(form.rank), transposed
        )
        targets = holes.observed * (holes.table - self.origin)
        self.coefficients = np.einsum("ifj,ij->if", self.solver, targets)
        self.residuals = targets - holes.observed * (self.coefficients @ self.basis.T)
        self.misfit = float(np.sum(self.residuals**2) / max(holes.counts.sum(), 1))

    @property
    def is_exact(self) -> bool:
        return self.misfit < _EXACT**2

    def normal_equations(self) -> tuple[Array, Array]:
        """Gauss-Newton: sum_i Q_i (x) c_i c_i' and sum_i r_i (x) c_i; Q_i projects off row i."""
        height, width = self.residuals.shape
        slopes = np.column_stack([self.coefficients, np.full(height, self.form.origin is None)])
        size = slopes.shape[1]
        projectors = self.holes.observed[:, :, None] * np.eye(width) - self.seen @ self.solver
        outer = slopes[:, :, None] * slopes[:, None, :]
        blocks = projectors.reshape(height, -1).T @ outer.reshape(height, -1)
        matrix = blocks.reshape(width, width, size, size).transpose(0, 2, 1, 3)
        return matrix.reshape(width * size, -1), (self.residuals.T @ slopes).ravel()

    def moved(self, step: Array) -> "_Projection":
        parameters = np.column_stack([self.basis, self.origin])
        return _Projection(self.holes, self.form, parameters + step.reshape(parameters.shape))

    def is_unique(self) -> bool:
        """Whether the cells pin down every direction that is not a mere change of basis."""
        curvatures = np.linalg.eigvalsh(self.normal_equations()[0])
        pinned = np.count_nonzero(curvatures > 1e-9 * curvatures[-1])
        return bool(pinned >= self.form.column_freedom(len(self.basis)))

    def model(self) -> Exact:
        width, determined = len(self.basis), self.holes.counts >= self.form.rank
        coefficients = self.coefficients[determined] if determined.any() else self.coefficients
        centre = coefficients.mean(0)
        spread = (coefficients - centre) @ self.basis.T
        noise = np.full(width, max(LEAST_NOISE, self.misfit))
        covariance = spread.T @ spread / len(spread) + np.diag(noise)
        limits = np.outer([-1, 1], np.full(width, np.inf))
        gaussian = Gaussian(self.origin + self.basis @ centre, covariance, noise, limits)
        return Exact(gaussian, self.holes, 0.0, gaussian.condition(self.holes), self.form)


def _best_fit(holes: Holes, form: Form, rng: np.random.Generator, monitor: Monitor) -> _Projection:
    """The first exact fit, or else the closest, from a spectral start and then random ones."""
    origin = np.zeros(holes.table.shape[1]) if form.origin is None else form.origin
    basis = np.linalg.svd(holes.table - origin, full_matrices=False)[2][: form.rank].T
    fits: list[_Projection] = []
    for _ in range(_STARTS if form.freedom(holes) > _TIGHT * holes.counts.sum() else 2):
        fits.append(_descend(_Projection(holes, form, np.column_stack([basis, origin]))))
        if (fits[-1].is_exact and fits[-1].is_unique()) or monitor.limit():
            return fits[-1]
        basis = rng.standard_normal(basis.shape)
    return min(fits, key=lambda fit: fit.misfit)


def _descend(fit: _Projection) -> _Projection:
    damping, slow_steps = 1.0, 0
    for _ in range(_MOST_STEPS):
        matrix, gradient = fit.normal_equations()
        floor = 1e-12 * np.trace(matrix)
        trial = fit.moved(
            np.linalg.solve(matrix + (damping + floor) * np.eye(len(matrix)), gradient)
        )
        slow_steps = slow_steps + 1 if trial.misfit > 0.98 * fit.misfit else 0
        if trial.misfit < fit.misfit:
            fit, damping = trial, damping / 5
        else:
            damping *= 10
        if fit.misfit < 1e-20 or slow_steps == 5:
            break
    return fit
