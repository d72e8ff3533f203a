"""Fixed-point iterations for the two programs.

Each is built from a `Point`, which also sets its step sizes, and hands one back. The first two
need the eigenbasis of Q = A*A; the last two need only products with Q.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.norms.spectral import SpectralNorm
from mixnorm.solvers.spectral.programs import Program, Selector

RELAXATION, BOLD_RELAXATION = 1.6, 1.3


@dataclass(frozen=True, eq=False)
class Point:
    """At the selector's optimum, Q(multiplier) = subgradient, a subgradient of R at `estimate`."""

    estimate: Array
    subgradient: Array
    multiplier: Array
    step: float  # the length of R's prox step, in units of the estimate over the subgradient


class Method(ABC):
    state: Array
    point: Point

    @abstractmethod
    def advance(self, state: Array) -> Array:
        """The image of `state`; also sets `point`."""

    @abstractmethod
    def certify(self) -> None:
        """Offer the last step's primal and dual points to the program."""


def shrink(norm: SpectralNorm, matrix: Array, step: float) -> Array:
    """The prox from the smaller Gram matrix, in half the time of an SVD.

    That blurs singular values below 1e-8 of the largest, which only a certificate would mind.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return shrink(norm, matrix.T, step).T
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    values = np.sqrt(np.maximum(squares[::-1], 0.0))
    shrunk = values - norm.clip_spectrum(values, step)
    kept = np.flatnonzero((shrunk > 0) & (values > 0))
    vectors = vectors[:, -1 - kept]
    return (vectors * (shrunk[kept] / values[kept])) @ (vectors.T @ matrix)


class Splitting(Method):
    """Douglas-Rachford on R(M) + ||y - A(M)||^2 / (2 lam); at lam = 0, the selector too."""

    def __init__(self, program: Program, start: Point) -> None:
        self.program, self.step = program, start.step
        weights = self.step * program.design.basis.eigenvalues
        self.pull = weights / (weights + program.lam)
        self.state = start.estimate + self.step * start.subgradient

    def advance(self, state: Array) -> Array:
        basis = self.program.design.basis
        self.program.design.passes += 2  # the basis is as large as A
        estimate = shrink(self.program.norm, state, self.step)
        reflected = 2 * estimate - state
        self.move = self.pull * (basis.solution - basis.analyse(reflected))
        self.fitted = reflected + basis.synthesise(self.move)
        subgradient = (state - estimate) / self.step
        self.point = Point(estimate, subgradient, subgradient, self.step)
        return state + RELAXATION * (self.fitted - estimate)

    def certify(self) -> None:
        self.program.offer(self.point.estimate)
        if self.program.lam:
            self.program.offer(self.fitted)
        self.program.offer_subgradient(self.move / self.step)


class SelectorSplitting(Method):
    """Douglas-Rachford on pairs (M, W): R(M) and the ball R*(W) <= lam, against W = b - QM.

    W is stored times `weight`, which makes it about as large as its multiplier.
    """

    def __init__(self, program: Selector, start: Point, lam: float) -> None:
        self.program, self.step = program, start.step
        basis = program.design.basis
        shortfall = basis.solution - basis.analyse(start.estimate)
        correlation = basis.synthesise(basis.eigenvalues * shortfall)
        correlation = program.norm.project_dual(correlation, lam)
        ratio = np.linalg.norm(start.multiplier) / (np.linalg.norm(correlation) or lam)
        self.weight = float(np.sqrt(self.step * ratio))
        self.radius, self.gains = self.weight * lam, self.weight * basis.eigenvalues
        self.state = np.array(
            [
                start.estimate + self.step * start.subgradient,
                self.weight * correlation + self.step / self.weight * start.multiplier,
            ]
        )

    def advance(self, state: Array) -> Array:
        basis, norm = self.program.design.basis, self.program.norm
        self.program.design.passes += 4
        estimate, excess = shrink(norm, state[0], self.step), shrink(norm, state[1], self.radius)
        reflected, self.correlation = 2 * estimate - state[0], state[1] - 2 * excess
        shortfall = basis.solution - basis.analyse(reflected)
        seen = basis.analyse(self.correlation)
        mismatch = (self.gains * shortfall - seen) / (1 + self.gains**2)
        self.move = self.gains * mismatch
        self.fitted = reflected + basis.synthesise(self.move)
        self.reached = basis.synthesise(seen + mismatch)
        subgradient = (state[0] - estimate) / self.step
        self.point = Point(estimate, subgradient, excess * (self.weight / self.step), self.step)
        change = np.array([self.fitted - estimate, self.reached - state[1] + excess])
        return state + RELAXATION * change

    def certify(self) -> None:
        # Both sides of the split give a candidate, and which is better depends on Q and lam.
        self.program.offer(self.point.estimate)
        self.program.offer(self.fitted)
        self.program.offer_multiplier(self.point.multiplier)
        self.program.offer_subgradient(self.move / self.weight, self.reached - self.correlation)


class ProximalGradient(Method):
    """Gradient steps on the misfit, each followed by the prox of the penalty."""

    def __init__(self, program: Program, start: Point) -> None:
        self.program, self.next_step = program, start.step
        self.rate = 1.5 / program.design.top_eigenvalue
        self.state = self._descend(start.estimate)

    def _descend(self, matrix: Array) -> Array:
        design = self.program.design
        return matrix + self.rate * (design.target - design.rough_normal(matrix))

    def advance(self, state: Array) -> Array:
        step = self.rate * self.program.lam
        estimate = shrink(self.program.norm, state, step)
        subgradient = (state - estimate) / step
        self.point = Point(estimate, subgradient, subgradient, self.next_step)
        return self._descend(estimate)

    def certify(self) -> None:
        self.program.offer(self.point.estimate)


class PrimalDual(Method):
    """Chambolle and Pock's steps on the saddle function R(M) + <Z, b - QM> - lam R(Z).

    Z is stored times step ||Q||, which makes it about as large as M.
    """

    def __init__(self, program: Selector, start: Point, lam: float, is_bold: bool) -> None:
        self.program, self.lam, self.next_step = program, lam, start.step
        # Low-rank iterates seldom lie along the top eigenvector, so the steps can be longer. They
        # do meet the mean eigenvalue.
        self.top, self.is_bold = 0.9 * program.design.top_eigenvalue, is_bold
        if is_bold:
            self.top = min(self.top, max(0.55 * self.top, 1.9 * program.design.mean_eigenvalue))
        ratio = np.linalg.norm(start.subgradient) / np.linalg.norm(start.multiplier)
        self.step = float(start.step * ratio / self.top)
        self.state = np.array([start.estimate, self.step * self.top * start.multiplier])

    def advance(self, state: Array) -> Array:
        design, norm = self.program.design, self.program.norm
        pushed = state[0] + design.rough_normal(state[1]) / self.top
        estimate = shrink(norm, pushed, self.step)
        correlation = design.target - design.rough_normal(2 * estimate - state[0])
        dual = shrink(norm, state[1] + correlation / self.top, self.lam / self.top)
        subgradient, multiplier = (pushed - estimate) / self.step, dual / (self.step * self.top)
        self.point = Point(estimate, subgradient, multiplier, self.next_step)
        relaxation = BOLD_RELAXATION if self.is_bold else RELAXATION
        return state + relaxation * (np.array([estimate, dual]) - state)

    def certify(self) -> None:
        self.program.offer(self.point.estimate)
        self.program.offer_multiplier(self.point.multiplier)
