"""What the factored solver's outer loop asks of a parametrisation of M."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mixnorm.arrays import Array
from mixnorm.solvers.certificate import lower_bound
from mixnorm.solvers.spectrum import Operator


@dataclass(frozen=True, eq=False)
class Audit:
    """The state of the optimality conditions. Costs and prices are in units of the objective."""

    objective: float  # of the nearest feasible point
    misfit: float  # ||z||^2 for the residual z before that repair
    alignment: float  # <z, y>
    operator: Operator  # T T^T for the certificate's weighted matrix T
    guesses: Array  # at the optimum, these span its top eigenspace
    level: float  # ... whose eigenvalue is this
    strengths: Array  # by what share that eigenvalue would rise without each column
    norm_support: float  # the support of the norm ball is this times sqrt(top eigenvalue / level)
    companion_support: float
    price: float  # what the radius is worth: <G - H, M>
    floor_price: float  # the tie-break term

    companion_cost: float  # the gap that unsettled companion multipliers cause

    @property
    def floor_cost(self) -> float:
        """The gap that the floor causes even at a stationary point."""
        return 2 * max(self.norm_support - self.price, 0.0)

    def bound(self, top_eigenvalue: float) -> float:
        support = self.norm_support * np.sqrt(top_eigenvalue / self.level) + self.companion_support
        return lower_bound(self.alignment, self.misfit, support)


class Factorisation(Protocol):
    floor: float  # weight of the tie-break term, and least multiplier of a row

    @property
    def rank(self) -> int: ...

    def prepare(self) -> tuple[Array, Callable[[Array], Array]]:
        """The current point as a vector, and a preconditioner for the next run of steps."""

    def evaluate(self, point: Array) -> tuple[float, Array]: ...

    def accept(self, point: Array) -> None: ...

    def audit(self) -> Audit: ...

    def keep(self, columns: Array) -> None: ...

    def grow(self, ratios: Array, directions: Array) -> None:
        """Add columns along eigenvectors whose eigenvalues are `ratios` times the level."""

    def tighten(self, lagging: bool) -> None:
        """Update the companion bound's multipliers; `lagging` if they hold the gap up."""

    def solution(self) -> tuple[Array, Array, float]:
        """Feasible factors and their objective."""

    def state(self, point: Array | None = None) -> dict[str, Array]:
        """What `restore` needs to carry on from here, or from `point`."""

    def restore(self, state: dict[str, Array]) -> None: ...
