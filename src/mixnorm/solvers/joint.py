"""Any factorisation norm with any measurements: both factors are searched together.

M = radius U V^T, where each factor, or each of its rows, lies in the unit ball. A ball is written
as a sphere with one slack coordinate, which leaves a smooth problem without constraints.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mixnorm.arrays import Array, squared_norm
from mixnorm.solvers.companion_penalty import CompanionPenalty, EntryPenalty
from mixnorm.solvers.eliminated import P
from mixnorm.solvers.factorisation import Audit
from mixnorm.solvers.program import Program
from mixnorm.solvers.spectrum import Residual, top_spectrum

_FIRST_RANK = 4
_FIRST_FLOOR = P("JF0", 2e-2)
_WEIGHT = P("JW", 1.0)


@dataclass(eq=False)
class _Side:
    """One factor. Per-ball quantities are columns: one number for each row, or one in all."""

    by_rows: bool
    tie_share: float  # 1 if the tie-break counts this factor, else 0
    energies: Array
    factor: Array
    slack: Array

    def total(self, a: Array, b: Array) -> Array:
        """<a, b> within each ball."""
        return (
            np.einsum("ij,ij->i", a, b)[:, None] if self.by_rows else np.full((1, 1), np.vdot(a, b))
        )

    def place(self, factor: Array, slack: Array) -> Array:
        """Move to the sphere's point in this direction; return the length divided by."""
        length = np.sqrt(self.total(factor, factor) + slack**2)
        self.factor, self.slack = factor / length, slack / length
        return length

    def place_inside(self, factor: Array) -> None:
        self.place(factor, np.sqrt(np.maximum(1 - self.total(factor, factor), 0)))

    def gradient(self, pull: Array, floor: float, length: Array) -> list[Array]:
        """The gradient in factor and slack, given minus half the gradient of the misfit."""
        pull = pull - self.tie_share * floor * self.factor
        radial = self.total(pull, self.factor)
        return [2 * (radial * self.factor - pull) / length, 2 * radial * self.slack / length]


class Joint:
    def __init__(self, program: Program, start: tuple[Array, Array] | None) -> None:
        self.program, norm, data = program, program.norm, program.data
        self.y = data.values
        pulled = Residual.of(data.adjoint(self.y))
        spectrum = top_spectrum(pulled, np.empty((data.shape[0], 0)), _FIRST_RANK, None)
        self.is_zero = spectrum.values[0] == 0
        if self.is_zero:
            return
        energies = data.energies()
        self.energy = float(energies[0].sum())
        shares = (float(norm.left_rows == norm.right_rows), 1.0)
        self.sides = [
            _Side(rows, share, energy, np.empty(0), np.empty(0))
            for rows, share, energy in zip(norm.sides, shares, energies, strict=True)
        ]
        if start is None:
            start = spectrum.vectors, pulled.T @ spectrum.vectors
            fitted = data.forward_factors(*start)
            start = start[0] * (fitted @ self.y) / squared_norm(fitted), start[1]
        self._start_from(*start)

        balls = [len(side.slack) for side in self.sides]
        entry_energy = self.energy / (data.shape[0] * data.shape[1])
        reach = program.radius**2 * entry_energy * balls[0] * balls[1]
        tied = sum(count * share for count, share in zip(balls, shares, strict=True))
        self.floor = _FIRST_FLOOR * (reach if shares[0] == 0 else np.sqrt(reach)) / tied
        self.penalty: CompanionPenalty | None = None
        if program.alpha is not None:
            kind = EntryPenalty if norm.left_rows else CompanionPenalty
            self.penalty = kind(norm, program.alpha, _WEIGHT * entry_energy * program.alpha**2)

    def _start_from(self, left: Array, right: Array) -> None:
        """Balance the factors, so that typical rows are equally far into their balls."""
        (q_left, r_left), (q_right, r_right) = np.linalg.qr(left), np.linalg.qr(right)
        u, values, vt = np.linalg.svd(r_left @ r_right.T, full_matrices=False)
        roots = np.sqrt(values / self.program.radius)
        factors = q_left @ u * roots, q_right @ vt.T * roots
        sizes = [np.sqrt(s.total(f, f).mean()) for s, f in zip(self.sides, factors, strict=True)]
        balance = np.sqrt(sizes[1] / sizes[0]) if self.sides[0].tie_share else 1 / sizes[0]
        self.sides[0].place_inside(factors[0] * balance)
        self.sides[1].place_inside(factors[1] / balance)

    @property
    def rank(self) -> int:
        return self.sides[0].factor.shape[1]

    def _factors(self) -> tuple[Array, Array]:
        return self.program.radius * self.sides[0].factor, self.sides[1].factor

    def _place(self, point: Array) -> list[Array]:
        lengths, start, rank = [], 0, self.rank
        for side in self.sides:
            middle = start + len(side.factor) * rank
            stop = middle + len(side.slack)
            factor = point[start:middle].reshape(-1, rank)
            lengths.append(side.place(factor, point[middle:stop, None]))
            start = stop
        return lengths

    def _measure(self) -> tuple[float, Array, Residual, list[Array]]:
        """The penalised misfit, the residual, G - H, and its pull on each factor."""
        left, right = self._factors()
        residual = self.y - self.program.data.forward_factors(left, right)
        value, pulled = squared_norm(residual), self.program.data.adjoint(residual)
        if self.penalty is None:
            net = Residual.of(pulled)
        else:
            value += self.penalty.update(left, right)
            net = self.penalty.subtract_from(pulled, left, right)
        return value, residual, net, [self.program.radius * (net @ right), net.T @ left]

    def _tie_size(self) -> float:
        return sum(side.tie_share * squared_norm(side.factor) for side in self.sides)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        lengths = self._place(point)
        value, _, _, pulls = self._measure()
        parts = [
            part.ravel()
            for side, pull, length in zip(self.sides, pulls, lengths, strict=True)
            for part in side.gradient(pull, self.floor, length)
        ]
        return value + self.floor * self._tie_size(), np.concatenate(parts)

    def accept(self, point: Array) -> None:
        self._place(point)
        self._align()

    def _align(self) -> None:
        """Turn to principal axes, where a diagonal preconditioner works, and drop dead columns."""
        grams = [side.factor.T @ side.factor for side in self.sides]
        values, axes = np.linalg.eigh(sum(gram / np.trace(gram) for gram in grams))
        axes = axes[:, values > 1e-11 * values[-1]]
        for side in self.sides:
            side.place(side.factor @ axes, abs(side.slack))

    def audit(self) -> Audit:
        penalty, (left, right) = self.penalty, self._factors()
        if penalty is not None:
            penalty.refresh(left, right)
        _, residual, net, pulls = self._measure()
        self.outward = [side.total(pull, side.factor) for side, pull in zip(self.sides, pulls)]
        self.weights = []
        for side, pull in zip(self.sides, pulls, strict=True):
            length = np.sqrt(side.total(pull, pull))
            self.weights.append(np.maximum(length, max(side.tie_share * self.floor, 1e-300)))
        rows, columns = (weight[:, 0] ** -0.5 for weight in self.weights)
        self.weighted = net.scaled(self.program.radius * rows, columns)
        misfit = objective = squared_norm(residual)
        if penalty is not None:
            objective = self.solution()[2]
        support = float(np.sqrt(self.weights[0].sum() * self.weights[1].sum()))
        prices = [
            weight.sum() - self.floor * side.tie_share * squared_norm(side.slack)
            for side, weight in zip(self.sides, self.weights, strict=True)
        ]
        return Audit(
            objective=objective,
            misfit=misfit,
            alignment=float(residual @ self.y),
            operator=self.weighted,
            guesses=self.sides[0].factor / rows[:, None],
            level=1.0,
            strengths=self._quartic([side.factor for side in self.sides])
            / (self.weights[0] * self.sides[0].factor ** 2).sum(axis=0),
            norm_support=support,
            companion_support=0.0 if penalty is None else penalty.support(),
            price=float(np.sqrt(np.prod(prices))),
            floor_price=self.floor * self._tie_size(),
            companion_cost=0.0 if penalty is None else max(objective - misfit, penalty.slackness()),
        )

    def _stiffness(self, factors: list[Array]) -> list[Array]:
        """Half the diagonal of the misfit's Hessian in each factor, taking A's energy as separable."""
        scale = self.program.radius**2 / self.energy
        return [
            np.outer(scale * side.energies, other.energies @ factor**2)
            for side, other, factor in zip(self.sides, self.sides[::-1], factors[::-1], strict=True)
        ]

    def prepare(self) -> tuple[Array, Callable[[Array], Array]]:
        stiffness = self._stiffness([side.factor for side in self.sides])
        if self.penalty is not None:
            left, right = self._factors()
            self.penalty.refresh(left, right)
            self.penalty.update(left, right)
            extra = self.penalty.stiffness(left, right)
            stiffness = [stiffness[0] + self.program.radius**2 * extra[0], stiffness[1] + extra[1]]
        point, diagonal = [], []
        for side, stiff, weight, outward in zip(
            self.sides, stiffness, self.weights, self.outward, strict=True
        ):
            radial = side.total(stiff * side.factor, side.factor) + weight
            # Zero slack is a stationary point, so a row that is pulled inwards needs a nudge.
            inward = side.tie_share * self.floor - outward
            nudge = np.sqrt(np.clip(inward / radial, 0, 0.25))
            side.place(side.factor, np.maximum(side.slack, nudge))
            point += [side.factor.ravel(), side.slack.ravel()]
            slack_stiffness = abs(inward) + side.slack**2 * radial + P("SL", 0.03) * weight
            diagonal += [(stiff + weight).ravel(), slack_stiffness.ravel()]
        inverse = 0.5 / np.concatenate(diagonal)
        return np.concatenate(point), lambda vector: inverse * vector

    def _quartic(self, columns: list[Array]) -> Array:
        """About ||A(radius u v^T)||^2 for each pair of columns."""
        return (self._stiffness(columns)[0] * columns[0] ** 2).sum(axis=0)

    def keep(self, columns: Array) -> None:
        for side in self.sides:
            side.place(side.factor[:, columns], side.slack)

    def grow(self, ratios: Array, directions: Array) -> None:
        singular = np.sqrt(ratios)
        vectors = [directions, self.weighted.T @ directions / singular]
        columns = [v / np.sqrt(w) for v, w in zip(vectors, self.weights, strict=True)]
        # Along a pair of columns of length t the value changes by -2 (singular - 1) t^2 + c t^4.
        lengths = np.sqrt((singular - 1) / self._quartic(columns))
        for side, column in zip(self.sides, columns, strict=True):
            added = column * lengths
            added /= np.sqrt(np.maximum(1, 2 * side.total(added, added)))
            room = np.maximum(side.slack**2 - side.total(added, added), side.slack**2 / 4)
            side.place(np.hstack([side.factor, added]), np.sqrt(room))
        self._align()

    def tighten(self, lagging: bool) -> None:
        if self.penalty is not None:
            self.penalty.anchors = self.penalty.nu
            self.penalty.weight *= 3 if lagging else 1

    def solution(self) -> tuple[Array, Array, float]:
        left, right = self.program.feasible(*self._factors())
        return left, right, squared_norm(self.program.residual(left, right))

    def state(self, point: Array | None = None) -> dict[str, Array]:
        if point is not None:
            self._place(point)
        left, right = (side.factor for side in self.sides)
        return {"left": left, "right": right, "floor": np.array(self.floor)}

    def restore(self, state: dict[str, Array]) -> None:
        self.floor = float(state["floor"])
        self.sides[0].place_inside(state["left"])
        self.sides[1].place_inside(state["right"])
