"""The factored solver: descend on low-rank factors, certify, grow the rank, and repeat.

The objective carries a small term `floor` * (size of the factors)^2. It makes the problem smooth
and breaks ties towards low rank, and it is lowered whenever it is what holds the gap up.
"""

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.core.checkpoint import Checkpoint
from mixnorm.core.lbfgs import MEMORY, descend
from mixnorm.norms.factored import MIXED
from mixnorm.solvers.eliminated import Eliminated
from mixnorm.solvers.factorisation import Audit, Factorisation
from mixnorm.solvers.joint import Joint
from mixnorm.solvers.monitor import Monitor
from mixnorm.solvers.program import Outcome, Program, gap_scale, relative_gap
from mixnorm.solvers.spectrum import Spectrum, top_spectrum
from mixnorm.solvers.sweeps import sweeps_for
from mixnorm.solvers.switching import Switching

INTERIOR_POINT_SIDE = 80
"""Up to this d1 + d2, a problem on which the descent stalls is finished by Clarabel."""

_TIE_TOLERANCE = 0.15  # a first-order test: the tie-break's value is then good to about 1%
_LIGHT_FLOOR = 5e-3  # a tie-break term this small barely moves the fit
_CUSHION_SHARE, _FLOOR_SHARE = 0.7, 1 / 15  # of the gap that the tolerance allows
_FLOOR_STEP = 10
_PATIENCE = 15  # rounds without progress before giving up
_STEPS, _MAX_STEPS = 20, 300  # per round
_REDUCTION = 1e-2  # of the squared gradient, per round
_SLOW = 3  # long rounds without progress
_MEMORY_ELEMENTS = 1_000_000


def solve_factored(
    program: Program, monitor: Monitor, start: tuple[Array, Array] | None, checkpoint: Checkpoint
) -> Outcome:
    model = _choose_model(program, start)
    if model.is_zero:  # A*(y) = 0, so no matrix fits better than zero
        return Outcome(*program.zero(), objective=1.0, lower_bound=1.0)
    outcome = _Run(model, monitor, checkpoint).solve()
    stalled = outcome.gap > monitor.tol and not monitor.limit()
    if stalled and sum(program.data.shape) <= INTERIOR_POINT_SIDE:
        from mixnorm.solvers.sdp import solve_sdp

        return min(outcome, solve_sdp(program, monitor, "clarabel"), key=lambda found: found.gap)
    return outcome


def _choose_model(program: Program, start: tuple[Array, Array] | None) -> Eliminated | Joint:
    if sweeps := sweeps_for(program.data):
        if program.norm is MIXED:
            return Eliminated(program, sweeps, None if start is None else start[0])
        return Switching(program, sweeps, start)
    return Joint(program, start)


class _Run:
    def __init__(self, model: Factorisation, monitor: Monitor, checkpoint: Checkpoint) -> None:
        self.model, self.monitor, self.checkpoint = model, monitor, checkpoint
        self.bound = 0.0
        self.tie_settled = False
        self.cushion = 0.0
        self.idle_rounds, self.least_shortfall = 0, np.inf
        self.companion_cost = np.inf
        self.step_scale, self.hardness = 1.0, 0
        if saved := checkpoint.load():
            state, arrays = saved
            monitor.iterations = state["iterations"]  # the bound is proved afresh, never trusted
            model.restore(arrays)

    def solve(self) -> Outcome:
        model, monitor = self.model, self.monitor
        best_objective, best_state = np.inf, model.state()
        while True:
            audit, spectrum = self._certify()
            if audit.objective < best_objective:
                best_objective, best_state = audit.objective, model.state()
            gap = relative_gap(audit.objective, self.bound)
            monitor.record(gap)
            # At the optimum for this floor, no direction has an eigenvalue above the level.
            overshoot = max(spectrum.values[0] / audit.level - 1, 0.0)
            excess = audit.norm_support * overshoot
            # The gap cannot see the tie-break. Where the radius is dear there are no ties.
            tie_goal = _TIE_TOLERANCE * max(audit.floor_price / audit.price, 0.1)
            tied = self.tie_settled or overshoot <= tie_goal
            self.tie_settled = tied and audit.floor_price <= _LIGHT_FLOOR
            if (gap <= monitor.tol and tied) or monitor.limit() or self._stalled(audit, excess):
                break

            allowance = monitor.tol * gap_scale(audit.objective)
            lowered = gap > monitor.tol and self._lower_floor(audit, excess, allowance)
            grew = self._grow(audit, spectrum, overshoot)
            lagging = audit.companion_cost > max(excess, allowance / 4, self.companion_cost / 4)
            self.companion_cost = audit.companion_cost
            model.adapt(lagging, is_slow=self.hardness >= _SLOW)
            reduction = _REDUCTION
            if not (grew or lowered):  # aim to finish in this round
                goal = allowance if gap > monitor.tol else tie_goal * audit.norm_support
                reduction = np.clip((goal / max(excess, goal)) ** 2 / 10, _REDUCTION**2, _REDUCTION)
            self._descend(reduction)

        if gap > monitor.tol and best_objective < audit.objective:
            model.restore(best_state)
        monitor.passes += 2  # the start and the solution
        return Outcome(*model.solution(), self.bound)

    def _certify(self) -> tuple[Audit, Spectrum]:
        """Audit the point. On large problems the exact eigenvalue waits until it would count."""
        audit, monitor = self.model.audit(self.cushion), self.monitor
        self.cushion = _CUSHION_SHARE * monitor.tol * gap_scale(audit.objective)
        monitor.passes += 1
        count = 2 * self.model.rank + 2
        spectrum = top_spectrum(audit.operator, audit.guesses, count, None)
        hoped = relative_gap(audit.objective, audit.bound(spectrum.values[0]))
        last = monitor.limit() or self.idle_rounds >= _PATIENCE
        if spectrum.ceiling == np.inf and hoped < 1 and (hoped <= monitor.tol or last):
            room = max(abs(monitor.tol - hoped), monitor.tol / 10) * gap_scale(audit.objective)
            slack = min(room / (2 * audit.norm_support), 1e-2)
            spectrum = top_spectrum(audit.operator, spectrum.vectors, count, slack)
        self.bound = max(self.bound, audit.bound(spectrum.ceiling))
        return audit, spectrum

    def _stalled(self, audit: Audit, excess: float) -> bool:
        if self.idle_rounds >= _PATIENCE:
            return True
        self.idle_rounds += 1
        shortfall = excess + audit.floor_cost + audit.companion_cost
        if shortfall < 0.8 * self.least_shortfall:
            self.idle_rounds, self.least_shortfall = 0, shortfall
        return False

    def _lower_floor(self, audit: Audit, excess: float, allowance: float) -> bool:
        """Lower the floor if it blocks the gap, but not before the present problem is solved."""
        solved = excess <= 0.5 * max(audit.norm_support, audit.floor_cost)
        awaits_tie = audit.floor_price <= _LIGHT_FLOOR and not self.tie_settled
        if audit.floor_cost <= _FLOOR_SHARE * allowance or awaits_tie or not solved:
            return False
        # The gap falls like the floor, or like its square where the fit becomes exact.
        needed = min(
            2 * audit.floor_cost / (_FLOOR_SHARE * allowance),
            2 * np.sqrt(audit.objective / allowance),
        )
        self.model.floor /= float(np.clip(needed, 2, _FLOOR_STEP))
        return True

    def _grow(self, audit: Audit, spectrum: Spectrum, overshoot: float) -> bool:
        """Add the directions outside the span along which the objective falls."""
        # A column too weak to matter would take long to grow or die: drop it, and look afresh.
        kept = audit.strengths > 0.05 * min(overshoot, 1) / 4**self.idle_rounds
        kept[audit.strengths.argmax()] = True
        self.model.keep(kept)
        span = np.linalg.qr(audit.guesses[:, kept])[0]
        rising = spectrum.vectors[:, spectrum.values > audit.level]
        axes, shares, _ = np.linalg.svd(
            rising - span @ (span.conj().T @ rising), full_matrices=False
        )
        axes = axes[:, shares > 0.3]
        values, rotation = np.linalg.eigh(axes.conj().T @ audit.operator.apply(axes))
        wanted = values > audit.level * (1 + 0.1 * overshoot)
        wanted[: -max(2, self.model.rank)] = False
        if wanted.any():
            self.model.grow(values[wanted] / audit.level, axes @ rotation[:, wanted])
        return bool(wanted.any())

    def _descend(self, reduction: float) -> None:
        """Take steps until the squared gradient has fallen by `reduction`."""
        model, monitor = self.model, self.monitor

        def evaluate(point: Array) -> tuple[float, Array]:
            monitor.passes += 1
            return model.evaluate(point)

        # Slow progress means bad conditioning, which longer runs with more memory overcome.
        point, precondition = model.prepare()
        steps = int(min(_STEPS * 1.5**self.hardness, _MAX_STEPS))
        memory = max(MEMORY, min(steps * 3 // 5, _MEMORY_ELEMENTS // len(point)))
        least_steps = 2 * 2 ** max(self.idle_rounds - 1, 0)
        run = descend(evaluate, point, precondition, self.step_scale, memory)
        for taken, step in enumerate(run):
            if taken == 0:
                goal = reduction * step.decrement / 2**self.idle_rounds
            monitor.iterations += taken > 0
            if self.checkpoint.due():
                self.checkpoint.save({"iterations": monitor.iterations}, model.state(step.point))
            if (
                (taken >= least_steps and step.decrement <= goal)
                or taken == steps
                or monitor.limit()
            ):
                break
        model.accept(step.point)
        self.hardness += taken == steps and self.idle_rounds > 0
        self.step_scale = min(step.scale, 1.0)
