"""The factored solver: descend on low-rank factors, certify, grow the rank, and repeat.

The objective carries a small term `floor` * (size of the factors)^2. It makes the problem smooth
and breaks ties towards low rank, and it is lowered whenever it is what holds the gap up.
"""

from dataclasses import replace

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.core.checkpoint import Checkpoint
from mixnorm.core.lbfgs import MEMORY, descend
from mixnorm.norms.factored import MIXED
from mixnorm.solvers.eliminated import Eliminated
from mixnorm.solvers.factorisation import FIRST_RANK, Audit, Factorisation, Progress
from mixnorm.solvers.joint import Joint
from mixnorm.solvers.monitor import Monitor
from mixnorm.solvers.polish import polish
from mixnorm.solvers.program import Outcome, Program, gap_scale, relative_gap
from mixnorm.solvers.spectrum import Spectrum, top_spectrum
from mixnorm.solvers.sweeps import sweeps_for
from mixnorm.solvers.switching import Switching

INTERIOR_POINT_SIDE = 80
"""Up to this d1 + d2, a problem on which the descent stalls is finished by Clarabel."""

_TIE_TOLERANCE = 0.15  # a first-order test: the tie-break's value is then good to about 1%
_TIE_GAIN = 4e-3  # ... or else a round gains no more than this share of it
_TIE_LAG = 8e-3  # a larger lag, as a share of it, would be polished into the matrix
_LIGHT_FLOOR = 1.5e-3  # a tie-break term this small barely moves the fit
_CUSHION_SHARE, _FLOOR_SHARE = 0.7, 1 / 15  # of the gap that the tolerance allows
_FLOOR_STEP = 10
_LAG_RATE = 0.4  # a round should leave no more of the lag than this
_LAG_LEAD = 30  # with a lag this far above ||z||^2, a lower floor would not lower the gap
_PATIENCE = 15  # rounds without progress before giving up
_STEPS, _MAX_STEPS = 20, 300  # per round
_SLACK_STEPS, _GROWING_STEPS = 12, 7  # while the multipliers, or the rank, are far from settled
_REDUCTION = 1e-2  # of the squared gradient, per round
_SLOW = 3  # long rounds without progress
_STUCK = 6  # rounds without progress
_MEMORY_ELEMENTS = 1_000_000


def solve_factored(
    program: Program, monitor: Monitor, start: tuple[Array, Array] | None, checkpoint: Checkpoint
) -> Outcome:
    model = _choose_model(program, start)
    if model.is_zero:  # A*(y) = 0, so no matrix fits better than zero
        return Outcome(*program.zero(), objective=1.0, lower_bound=1.0)
    outcome = _Run(model, monitor, checkpoint, _ample_rank(program)).solve()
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


def _ample_rank(program: Program) -> int:
    """With three unknowns to a measurement, further columns gain the tie-break about 0.1%."""
    return max(32, 3 * program.data.count // sum(program.data.shape))


def _tie_goal(audit: Audit) -> float:
    """The overshoot that the tie-break allows. Where the radius is dear there are no ties."""
    return _TIE_TOLERANCE * max(audit.floor_price / audit.price, 0.1)


class _Run:
    def __init__(
        self, model: Factorisation, monitor: Monitor, checkpoint: Checkpoint, ample_rank: int
    ) -> None:
        self.ample_rank = ample_rank
        self.model, self.monitor, self.checkpoint = model, monitor, checkpoint
        self.bound = 0.0
        self.tie_settled, self.is_growing = False, True
        self.cushion = 0.0
        self.last: Audit | None = None  # the round before, unless the floor has fallen since
        self.companion_cost = np.inf
        self.idle_rounds, self.least_shortfall = 0, np.inf
        self.step_scale, self.hardness = 1.0, 0
        self.polished: Outcome | None = None
        self.polishes, self.rounds_to_polish = 0, 0
        if saved := checkpoint.load():
            state, arrays = saved
            monitor.iterations = state["iterations"]  # the bound is proved afresh, never trusted
            model.restore(arrays)

    def solve(self) -> Outcome:
        monitor, best_objective = self.monitor, np.inf
        while True:
            audit, spectrum = self._certify()
            if audit.objective < best_objective:
                best_objective, best_model = audit.objective, self.model
                best_state = best_model.state()
            gap = relative_gap(audit.objective, self.bound)
            monitor.record(gap)
            # At the optimum for this floor, no direction has an eigenvalue above the level.
            overshoot = max(spectrum.values[0] / audit.level - 1, 0.0)
            tied = self._is_tied(audit, overshoot)
            if gap <= monitor.tol and tied:
                break
            if (found := self._polish(audit)) and found.gap <= monitor.tol:
                monitor.record(found.gap)
                return found
            if monitor.limit() or self._stalled(audit, overshoot):
                break
            self._advance(audit, spectrum, overshoot, gap)

        monitor.passes += 2  # the start and the solution
        if gap > monitor.tol and found and found.objective < best_objective:
            return found
        if gap > monitor.tol and best_objective < audit.objective:
            self.model = best_model
            self.model.restore(best_state)
        return Outcome(*self.model.solution(), self.bound)

    def _advance(self, audit: Audit, spectrum: Spectrum, overshoot: float, gap: float) -> None:
        """Set up the next problem, and descend on it."""
        allowance = self.monitor.tol * gap_scale(audit.objective)
        excess, floor = audit.norm_support * overshoot, self.model.floor
        # Waiting for a round to converge must not become the reason for a stall.
        lenience = 2**self.idle_rounds / 2
        if gap > self.monitor.tol and excess <= lenience * max(
            audit.norm_support, audit.floor_cost
        ):
            floor = self._next_floor(audit, allowance)
        last_lag = self.last.lag if self.last and overshoot <= lenience else 0.0
        progress = Progress(
            misfit_lags=last_lag > 0 and audit.lag > max(_LAG_RATE * last_lag, allowance / 4),
            companion_lags=audit.companion_cost
            > max(excess, allowance / 4, self.companion_cost / 4),
            is_slow=self.hardness >= _SLOW,
            is_stuck=self.idle_rounds >= _STUCK,
        )
        lowered = floor < self.model.floor
        self.last, self.companion_cost = None if lowered else audit, audit.companion_cost
        self.model.adapt(floor, progress)
        # If even the last eigenvalue found is well above the level, the rank is far too low.
        is_short = self.model.rank >= 2 * FIRST_RANK and spectrum.values[-1] > 1.5 * audit.level
        limit = max(self.model.rank + 2, (4 if is_short else 2) * self.model.rank)
        if audit.is_slack and self.idle_rounds < 2:
            limit = min(limit, self.ample_rank)
        grew = self._grow(audit, spectrum, overshoot, limit)
        self.is_growing = self.model.rank > 1.5 * len(audit.strengths)
        if (successor := self.model.successor(audit, progress)) is not self.model:
            self.model, self.step_scale, self.hardness = successor, 1.0, 0
            self.idle_rounds, self.least_shortfall = 0, np.inf
        reduction = _REDUCTION
        if not (grew or lowered):  # aim to finish in this round
            goal = allowance if gap > self.monitor.tol else _tie_goal(audit) * audit.norm_support
            reduction = np.clip((goal / max(excess, goal)) ** 2 / 10, _REDUCTION**2, _REDUCTION)
        is_rough = audit.is_slack and audit.floor_cost > max(allowance, audit.floor_price / 30)
        steps = (_SLACK_STEPS if is_rough else _STEPS) * 1.5**self.hardness
        if is_short and grew and not self.idle_rounds:
            steps = _GROWING_STEPS
        self._descend(reduction, int(min(steps, _MAX_STEPS)))

    def _is_tied(self, audit: Audit, overshoot: float) -> bool:
        """The gap cannot see the tie-break: it is met once stationary or no longer falling."""
        tied = self.tie_settled or overshoot <= _tie_goal(audit)
        if (
            self.last
            and self.last.lag <= audit.floor_price / 10
            and overshoot < 2**self.idle_rounds
        ):
            tied |= abs(audit.lagrangian - self.last.lagrangian) <= _TIE_GAIN * audit.floor_price
        if audit.is_slack and not self.tie_settled:
            tied &= audit.lag <= _TIE_LAG * audit.floor_price
        self.tie_settled = tied and audit.floor_price <= _LIGHT_FLOOR
        return tied

    def _polish(self, audit: Audit) -> Outcome | None:
        """The best polished point so far. Each failed try waits longer, and then works longer."""
        self.rounds_to_polish -= 1
        hoped = relative_gap(audit.lagrangian - audit.floor_price, self.bound)
        promising = hoped <= self.monitor.tol or audit.is_slack
        is_due = self.tie_settled and self.rounds_to_polish <= 0 and not self.monitor.limit()
        if is_due and promising and isinstance(self.model, Joint):
            self.rounds_to_polish = self.polishes = self.polishes + 1
            steps = _STEPS * (1 + self.polishes) // 2
            found = polish(self.model, audit.objective, self.bound, steps, self.monitor)
            self.bound = found.lower_bound
            if self.polished is None or found.objective < self.polished.objective:
                self.polished = found
        return self.polished and replace(self.polished, lower_bound=self.bound)

    def _certify(self) -> tuple[Audit, Spectrum]:
        """Audit the point. On large problems the exact eigenvalue waits until it would count."""
        audit, monitor = self.model.audit(self.cushion), self.monitor
        self.cushion = _CUSHION_SHARE * monitor.tol * gap_scale(audit.objective)
        monitor.passes += 1
        is_short = self.model.rank >= 2 * FIRST_RANK and self.is_growing
        count = (4 if is_short else 2) * self.model.rank + 2
        spectrum = top_spectrum(audit.operator, audit.guesses, count, None)
        hoped = relative_gap(audit.objective, audit.bound(spectrum.values[0]))
        last = monitor.limit() or self.idle_rounds >= _PATIENCE
        self.bound = max(self.bound, audit.offset)
        helps = audit.bound(spectrum.values[0]) > self.bound
        if spectrum.ceiling == np.inf and helps and (hoped <= monitor.tol or last):
            room = max(abs(monitor.tol - hoped), monitor.tol / 10) * gap_scale(audit.objective)
            slack = min(room / (2 * audit.norm_support), 1e-2)
            spectrum = top_spectrum(audit.operator, spectrum.vectors, count, slack)
        self.bound = max(self.bound, audit.bound(spectrum.ceiling))
        return audit, spectrum

    def _stalled(self, audit: Audit, overshoot: float) -> bool:
        if self.idle_rounds >= _PATIENCE:
            return True
        self.idle_rounds += 1
        costs = audit.lag + audit.floor_cost + audit.companion_cost
        shortfall = audit.norm_support * overshoot + costs
        if shortfall < 0.8 * self.least_shortfall:
            self.idle_rounds, self.least_shortfall = 0, shortfall
        return False

    def _next_floor(self, audit: Audit, allowance: float) -> float:
        """Lower the floor if it, and not the tie-break or the lag, is what blocks the gap."""
        awaits_tie = audit.floor_price <= _LIGHT_FLOOR and not self.tie_settled
        lags = audit.lag > _LAG_LEAD * audit.misfit
        if audit.floor_cost <= _FLOOR_SHARE * allowance or awaits_tie or lags:
            return self.model.floor
        # The gap falls like the floor, or like its square where the fit becomes exact.
        needed = min(
            2 * audit.floor_cost / (_FLOOR_SHARE * allowance),
            2 * np.sqrt(audit.objective / allowance),
        )
        # A longer step saves a round where it reaches the last floor, or else a light one.
        if needed <= 4 * _FLOOR_STEP:
            return self.model.floor / max(float(needed), 2)
        step = np.clip(1.3 * audit.floor_price / _LIGHT_FLOOR, _FLOOR_STEP, 4 * _FLOOR_STEP)
        return self.model.floor / float(min(needed, step))

    def _grow(self, audit: Audit, spectrum: Spectrum, overshoot: float, limit: int) -> bool:
        """Add the directions outside the span along which the objective falls, up to a rank."""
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
        wanted[: max(len(wanted) + self.model.rank - limit, 0)] = False
        if wanted.any():
            self.model.grow(values[wanted] / audit.level, axes @ rotation[:, wanted])
        return bool(wanted.any())

    def _descend(self, reduction: float, steps: int) -> None:
        """Take steps until the squared gradient has fallen by `reduction`."""
        model, monitor = self.model, self.monitor
        # Slow progress means bad conditioning, which longer runs with more memory overcome.
        point, precondition = model.prepare()
        memory = max(MEMORY // 2, min(steps * 3 // 5, _MEMORY_ELEMENTS // len(point)))
        least_steps = 2 * 2 ** max(self.idle_rounds - 1, 0)
        run = descend(
            monitor.counting(model.evaluate), point, precondition, self.step_scale, memory
        )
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
