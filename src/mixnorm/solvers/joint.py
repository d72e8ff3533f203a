"""Any factorisation norm with any measurements: both factors are searched together.

M = radius U V^H, where each factor, or each of its rows, lies in the unit ball.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mixnorm.core.arrays import Array, squared_moduli, squared_norm
from mixnorm.solvers.balls import Side
from mixnorm.solvers.companion_penalty import CompanionPenalty, EntryPenalty
from mixnorm.solvers.factorisation import FIRST_RANK, Audit
from mixnorm.solvers.program import Program
from mixnorm.solvers.reals import inner
from mixnorm.solvers.spectrum import Residual, top_spectrum

_FIRST_FLOOR = 2e-2


class Joint:
    def __init__(self, program: Program, start: tuple[Array, Array] | None) -> None:
        self.program, norm, data = program, program.norm, program.data
        self.y = data.values
        pulled = Residual.of(data.adjoint(self.y))
        spectrum = top_spectrum(pulled, np.empty((data.shape[0], 0)), FIRST_RANK, None)
        self.is_zero = spectrum.values[0] == 0
        if self.is_zero:
            return
        row_energies, column_energies = data.energies()
        self.energy = float(row_energies.sum())
        balanced = norm.left_rows == norm.right_rows
        self.left = Side(norm.left_rows, float(balanced), row_energies)
        self.right = Side(norm.right_rows, 1.0, column_energies)
        self.sides = self.left, self.right
        if start is None:
            start = spectrum.vectors, (pulled.H @ spectrum.vectors).conj()
            fitted = data.forward_factors(*start)
            start = start[0] * inner(fitted, self.y) / squared_norm(fitted), start[1]
        self._start_from(*start)

        # `reach` is about ||A(M)||^2 for a matrix that fills all the balls.
        entry_energy = self.energy / (data.shape[0] * data.shape[1])
        reach = program.radius**2 * entry_energy * self.left.balls * self.right.balls
        tied = sum(side.balls * side.tie_share for side in self.sides)
        self.floor: float = _FIRST_FLOOR * (np.sqrt(reach) if balanced else reach) / tied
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

    def _measure(self) -> tuple[float, Array, Residual, tuple[Array, Array]]:
        """The penalised misfit, the residual, G - H, and its pull on each factor."""
        left, right = self._factors()
        residual, pulled = self.program.data.residual_and_adjoint(left, right)
        value = squared_norm(residual)
        if self.penalty is None:
            net = Residual.of(pulled)
        else:
            value += self.penalty.update(left, right)
            net = self.penalty.subtract_from(pulled, left, right)
        return value, residual, net, (self.program.radius * (net @ self.right.factor), net.H @ left)

    def _tie_term(self) -> float:
        return self.floor * sum(side.tie_share * squared_norm(side.factor) for side in self.sides)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        lengths = self._place(point)
        value, _, _, pulls = self._measure()
        parts = self.left.gradient(pulls[0], self.floor, lengths[0])
        parts += self.right.gradient(pulls[1], self.floor, lengths[1])
        return value + self._tie_term(), np.concatenate(parts)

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

    def audit(self, cushion: float) -> Audit:
        penalty = self.penalty
        if penalty is not None:
            penalty.refresh(*self._factors())
        _, residual, net, pulls = self._measure()
        sums = [side.weigh(pull, self.floor) for side, pull in zip(self.sides, pulls, strict=True)]
        bare_support, price = np.sqrt(np.prod(sums, axis=0))
        for side in self.sides:
            side.weight += side.by_rows * cushion / (2 * side.balls)
        rows, columns = (np.ravel(side.weight) ** -0.5 for side in self.sides)
        self.weighted = net.scaled(self.program.radius * rows, columns)
        guesses = self.left.factor / rows[:, None]
        misfit = squared_norm(residual)
        objective = misfit if penalty is None else self.solution()[2]
        return Audit(
            objective=objective,
            misfit=misfit,
            alignment=inner(residual, self.y),
            operator=self.weighted,
            guesses=guesses,
            level=1.0,
            strengths=self._quartic(self.left.factor, self.right.factor)
            / squared_moduli(guesses).sum(0),
            norm_support=np.sqrt(self.left.weight.sum() * self.right.weight.sum()),
            companion_support=0.0 if penalty is None else penalty.support(),
            price=price,
            floor_price=self._tie_term(),
            floor_cost=2 * max(bare_support - price, 0.0),
            companion_cost=0.0 if penalty is None else max(objective - misfit, penalty.slackness()),
        )

    def _stiffness(self, side: Side, other: Side, other_factor: Array) -> Array:
        """Half the diagonal of the misfit's Hessian in a factor, if A's energy were separable."""
        scale = self.program.radius**2 / self.energy
        return np.outer(scale * side.energies, other.energies @ squared_moduli(other_factor))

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
        point, diagonal = self.left.prepare(left_stiffness, self.floor)
        more_point, more_diagonal = self.right.prepare(right_stiffness, self.floor)
        inverse = 0.5 / np.concatenate(diagonal + more_diagonal)
        return np.concatenate(point + more_point), partial(np.multiply, inverse)

    def keep(self, columns: Array) -> None:
        for side in self.sides:
            side.place(side.factor[:, columns], side.slack)

    def grow(self, ratios: Array, directions: Array) -> None:
        singular = np.sqrt(ratios)
        left = directions / np.sqrt(self.left.weight)
        right = self.weighted.H @ directions / singular / np.sqrt(self.right.weight)
        # Along a pair of columns of length t the value changes by -2 (singular - 1) t^2 + c t^4.
        lengths = np.sqrt((singular - 1) / self._quartic(left, right))
        self.left.extend(left * lengths)
        self.right.extend(right * lengths)
        self._align()

    def adapt(self, companion_lags: bool, is_slow: bool) -> None:
        if self.penalty is not None:
            self.penalty.anchors = self.penalty.nu
            self.penalty.weight *= 3 if companion_lags else 1

    def solution(self) -> tuple[Array, Array, float]:
        left, right = self.program.feasible(*self._factors())
        return left, right, squared_norm(self.program.residual(left, right))

    def state(self, point: Array | None = None) -> dict[str, Array]:
        if point is not None:
            self._place(point)
        return {"left": self.left.factor, "right": self.right.factor, "floor": np.array(self.floor)}

    def restore(self, state: dict[str, Array]) -> None:
        self.floor = float(state["floor"])
        self.left.place_inside(state["left"])
        self.right.place_inside(state["right"])
