"""Any factorisation norm with any measurements: both factors are searched together.

M = radius U V^H, where each factor, or each of its rows, lies in the unit ball (`balls`). The value
is the misfit (`misfit`), plus the tie-break term, plus a penalty for alpha (`companion_penalty`).
With G - H as in the certificate, its gradients are -2 radius (G - H) V and -2 radius (G - H)^H U,
projected on the spheres. "Stiffness" is half the diagonal of a Hessian.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from mixnorm.core.arrays import Array, squared_moduli, squared_norm
from mixnorm.solvers.certificate import lower_bound
from mixnorm.solvers.descent import constants as c
from mixnorm.solvers.descent.balls import Side
from mixnorm.solvers.descent.companion_penalty import CompanionPenalty, EntryPenalty
from mixnorm.solvers.descent.compliance import Compliance
from mixnorm.solvers.descent.factorisation import Optimality, Progress
from mixnorm.solvers.descent.misfit import misfit_for
from mixnorm.solvers.descent.precision import suits_single
from mixnorm.solvers.program import Program
from mixnorm.solvers.reals import inner
from mixnorm.solvers.spectrum import Residual, top_spectrum


class Joint:
    is_single = False

    def __init__(self, program: Program, start: tuple[Array, Array] | None) -> None:
        self.program, norm, data = program, program.norm, program.data
        pulled = Residual.of(data.adjoint(data.values))
        spectrum = top_spectrum(pulled, np.empty((data.shape[0], 0)), c.FIRST_RANK, None)
        row_energies, column_energies = data.energies()
        self.energy = float(row_energies.sum())
        self.is_zero = spectrum.values[0] <= c.CANCELLED * self.energy / data.count
        if self.is_zero:
            return
        self.misfit, self.firmness = misfit_for(data, self.energy / data.count), c.FIRMNESS
        self.suits_single = suits_single(program, self.energy / data.count)
        self.left = Side(norm.left_rows, float(norm.is_balanced), row_energies)
        self.right = Side(norm.right_rows, 1.0, column_energies)
        self.sides = self.left, self.right
        if start is None:
            start = spectrum.vectors, (pulled.H @ spectrum.vectors).conj()
            fitted = data.forward_factors(*start)
            start = start[0] * inner(fitted, data.values) / squared_norm(fitted), start[1]
        self._start_from(*start)

        # `reach` is about ||A(M)||^2 for a matrix that fills all the balls.
        entry_energy = self.energy / (data.shape[0] * data.shape[1])
        reach = program.radius**2 * entry_energy * self.left.balls * self.right.balls
        tied = sum(side.balls * side.tie_share for side in self.sides)
        self.tie_weight: float = (
            c.JOINT_FIRST_TIE * (np.sqrt(reach) if norm.is_balanced else reach) / tied
        )
        self.penalty: CompanionPenalty | None = None
        if program.alpha is not None:
            kind = EntryPenalty if norm.left_rows else CompanionPenalty
            self.penalty = kind(norm, program.alpha, entry_energy * program.alpha**2)

    def _start_from(self, left: Array, right: Array) -> None:
        """Balance the factors, so that typical rows are equally far into their balls."""
        (q_left, r_left), (q_right, r_right) = np.linalg.qr(left), np.linalg.qr(right)
        u, values, vt = np.linalg.svd(r_left @ r_right.T, full_matrices=False)
        roots = np.sqrt(values / self.program.radius)
        left, right = q_left @ u * roots, (q_right @ vt.T * roots).conj()
        sizes = squared_norm(left) / self.left.balls, squared_norm(right) / self.right.balls
        balance = (sizes[1] / sizes[0]) ** 0.25 if self.left.tie_share else sizes[0] ** -0.5
        self.left.place_inside(left * balance)
        self.right.place_inside(right / balance)
        self._align()

    @property
    def rank(self) -> int:
        return self.left.factor.shape[1]

    def _factors(self) -> tuple[Array, Array]:
        return self.program.radius * self.left.factor, self.right.factor.conj()

    def _place(self, point: Array) -> tuple[Any, ...]:
        left_length, rest = self.left.read(point)
        return left_length, self.right.read(rest)[0]

    def _measure(self, is_single: bool = False) -> tuple[float, tuple[Array, Array]]:
        """The penalised misfit, and the pull of G - H on each factor."""
        left, right = self._factors()
        value, on_left, on_right = self.misfit.measure(left, right, is_single)
        if self.penalty is not None:
            value += self.penalty.update(left, right)
            if self.penalty.nu.any():
                held_left, held_right = self.penalty.pulls(left, right)
                on_left, on_right = on_left - held_left, on_right - held_right
        on_left *= self.program.radius
        return value, (on_left, on_right)

    def _tie_term(self) -> float:
        left, right = squared_norm(self.left.factor), squared_norm(self.right.factor)
        return self.tie_weight * (self.left.tie_share * left + right)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        lengths = self._place(point)
        value, pulls = self._measure(self.is_single)
        gradient = np.empty_like(point)
        rest = self.left.write_gradient(pulls[0], self.tie_weight, lengths[0], gradient)
        self.right.write_gradient(pulls[1], self.tie_weight, lengths[1], rest)
        return value + self._tie_term(), gradient

    def accept(self, point: Array) -> None:
        self._place(point)
        self._align()

    def _align(self) -> None:
        """Turn to principal axes, where a diagonal preconditioner works, and drop dead columns."""
        grams = [side.factor.conj().T @ side.factor for side in self.sides]
        values, axes = np.linalg.eigh(sum(gram / np.trace(gram) for gram in grams))
        axes = axes[:, values > 1e-11 * values[-1]]
        for side in self.sides:
            side.place(side.factor @ axes, abs(side.slack))

    def check(self, margin: float) -> Optimality:
        vars(self).pop("weighted", None)  # as large as M, so it goes before the next is made
        penalty = self.penalty
        if penalty is not None:
            penalty.refresh(*self._factors())
        _, pulls = self._measure()
        net = Residual.of(self.program.data.adjoint(self.misfit.residual))
        if penalty is not None and penalty.nu.any():
            net = penalty.subtract_from(net.matrix, *self._factors())
        residual, offset = self.misfit.residual, self.misfit.offset
        sums = [
            side.weigh(pull, self.tie_weight) for side, pull in zip(self.sides, pulls, strict=True)
        ]
        bare_support, sensitivity = np.sqrt(np.prod(sums, axis=0))
        for side in self.sides:
            side.weight += side.by_rows * margin / (2 * side.balls)
        rows, columns = (np.ravel(side.weight) ** -0.5 for side in self.sides)
        self.weighted = net.scaled(self.program.radius * rows, columns)
        guesses = self.left.factor / rows[:, None]
        unrepaired = squared_norm(self.misfit.error) + offset
        is_feasible = penalty is None or penalty.sizes.max(initial=0.0) <= 1
        objective = unrepaired if is_feasible else self.solution()[2]
        lag = squared_norm(self.misfit.error - residual) if self.misfit.weights.size else 0.0
        slackness = 0.0 if penalty is None else penalty.slackness()
        quartic = self._quartic(self.left.factor, self.right.factor)
        return Optimality(
            objective=objective,
            misfit=squared_norm(residual),
            alignment=inner(residual, self.misfit.y),
            operator=self.weighted,
            guesses=guesses,
            level=1.0,
            strengths=quartic / squared_moduli(guesses).sum(axis=0),
            norm_support=np.sqrt(self.left.weight.sum() * self.right.weight.sum()),
            companion_support=0.0 if penalty is None else penalty.support(),
            sensitivity=sensitivity,
            tie_term=self._tie_term(),
            tie_gap=2 * max(bare_support - sensitivity, 0.0),
            companion_gap=max(objective - unrepaired, slackness),
            lag=lag,
            offset=offset,
            lagrangian=unrepaired - lag + self._tie_term(),
        )

    def _stiffness(self, side: Side, other: Side, other_factor: Array) -> Array:
        """Half the diagonal of the misfit's Hessian in a factor, if A's energy were separable."""
        data, weights = self.program.data, self.misfit.weights
        squares = squared_moduli(other_factor)
        energies = [self.left.energies, self.right.energies]
        if weights.size and data.entrywise:
            spread = data.adjoint(weights)
            return self.program.radius**2 * ((spread if side is self.left else spread.T) @ squares)
        if weights.size:
            energies[1] = energies[1] * self.misfit.part_weights
        own, others = energies if side is self.left else energies[::-1]
        return np.outer(self.program.radius**2 / self.energy * own, others @ squares)

    def _quartic(self, left: Array, right: Array) -> Array:
        """About ||A(radius u v^T)||^2 for each pair of columns."""
        return (self._stiffness(self.left, self.right, right) * squared_moduli(left)).sum(axis=0)

    def prepare(self) -> tuple[Array, Callable[[Array], Array]]:
        left_stiffness = self._stiffness(self.left, self.right, self.right.factor)
        right_stiffness = self._stiffness(self.right, self.left, self.left.factor)
        if self.penalty is not None:
            factors = self._factors()
            self.penalty.refresh(*factors)
            self.penalty.update(*factors)
            on_left, on_right = self.penalty.stiffness(*factors)
            left_stiffness += self.program.radius**2 * on_left
            right_stiffness += on_right
        parts, diagonal = self.left.prepare(left_stiffness, self.tie_weight)
        more_parts, more_diagonal = self.right.prepare(right_stiffness, self.tie_weight)
        inverse = 0.5 / np.concatenate(diagonal + more_diagonal)
        point = np.concatenate(parts + more_parts)
        is_soft = self.misfit.weights.size and self.misfit.weights.mean() < c.MOSTLY_FIRM
        if is_soft or self.rank < c.HIGH_RANK:
            return point, partial(np.multiply, inverse)
        return point, self._two_level(inverse, left_stiffness)

    def _two_level(self, inverse: Array, left_stiffness: Array) -> Callable[[Array], Array]:
        """The diagonal preconditioner, plus a Newton step along the moves (U S, V S), S Hermitian.

        These change only the core of M. The multipliers' curvature cancels along them, so for weak
        columns they are far softer than the diagonal says, and they set the top eigenvalue.
        """
        dtype = np.float32 if self.is_single else self.left.factor.dtype
        left, right = (side.factor.astype(dtype) for side in self.sides)
        quartic = squared_moduli(self.left.factor).T @ left_stiffness
        sizes = sum((side.weight * squared_moduli(side.factor)).sum(axis=0) for side in self.sides)
        gains = 1 / (
            8 * (quartic + quartic.T) + c.LEAST_CORE_STIFFNESS * np.add.outer(sizes, sizes)
        )

        def factors_of(vector: Array) -> tuple[Array, Array]:
            on_left, _, rest = self.left.split(vector)
            return on_left, self.right.split(rest)[0]

        def precondition(vector: Array) -> Array:
            on_left, on_right = (part.astype(dtype, copy=False) for part in factors_of(vector))
            core = left.conj().T @ on_left + right.conj().T @ on_right
            core, scaled = (gains * (core + core.conj().T)).astype(dtype), inverse * vector
            for part, factor in zip(factors_of(scaled), (left, right), strict=True):
                part += factor @ core
            return scaled

        return precondition

    def keep(self, columns: Array) -> None:
        """What a row loses goes to its slack, since a weak column may be all that the row has."""
        for side in self.sides:
            lost = side.factor[:, ~columns]
            side.place(side.factor[:, columns], np.sqrt(side.slack**2 + side.total(lost, lost)))

    def grow(self, ratios: Array, directions: Array) -> None:
        singular = np.sqrt(ratios)
        left = directions / np.sqrt(self.left.weight)
        right = self.weighted.H @ directions / singular / np.sqrt(self.right.weight)
        # Along a pair of columns of length t the value changes by -2 (singular - 1) t^2 + c t^4.
        lengths = np.sqrt((singular - 1) / self._quartic(left, right))
        self.left.extend(left * lengths)
        self.right.extend(right * lengths)
        self._align()

    def adapt(self, progress: Progress) -> None:
        compliance = Compliance(
            self.sides, self.program.radius, self.tie_weight, progress.tie_reduction
        )
        self.tie_weight /= progress.tie_reduction
        self.firmness *= 3 if progress.misfit_lags else 1
        if progress.is_too_firm:  # firm penalties settle the point, and soft ones the multipliers
            self.firmness = c.FIRMNESS
        self.misfit.adapt(compliance, self.firmness)
        if self.penalty is not None:
            self.penalty.adapt(compliance, progress)

    def successor(self, optimality: Optimality, progress: Progress) -> Self:
        return self

    @property
    def is_held(self) -> bool:
        return self.penalty is not None and bool(self.penalty.anchors.any())

    def bound_at_any_radius(self) -> float:
        """Update alpha's multipliers, and return the bound that holds for any radius.

        It takes H = G, and so z = 0 wherever alpha is slack.
        """
        misfit, penalty = self.misfit, self.penalty
        if penalty is None:
            return misfit.offset
        self._measure()
        penalty.anchors = penalty.nu
        penalty.boost *= 2
        residual = misfit.error * penalty.binds(self.program.data)
        pulled = self.program.data.adjoint(residual)
        support = penalty.alpha * self.program.norm.companion_dual(pulled)
        return misfit.offset + lower_bound(
            inner(residual, misfit.y), squared_norm(residual), support
        )

    def hardened(self) -> Self:
        """A copy that minimises the misfit alone, to remove from the point what lags."""
        other = copy.copy(self)
        other.misfit, other.penalty = copy.copy(self.misfit), copy.copy(self.penalty)
        other.sides = other.left, other.right = copy.copy(self.left), copy.copy(self.right)
        other.misfit.harden()
        other.tie_weight = 0.0
        if other.penalty is not None:
            other.penalty.compliance = None
        return other

    def solution(self) -> tuple[Array, Array, float]:
        left, right = self.program.feasible(*self._factors())
        return left, right, squared_norm(self.program.residual(left, right))

    def state(self, point: Array | None = None) -> dict[str, Array]:
        if point is not None:
            self._place(point)
        return {
            "left": self.left.factor,
            "right": self.right.factor,
            "tie_weight": np.array(self.tie_weight),
        }

    def restore(self, state: dict[str, Array]) -> None:
        self.tie_weight = float(state["tie_weight"])
        self.left.place_inside(state["left"])
        self.right.place_inside(state["right"])
