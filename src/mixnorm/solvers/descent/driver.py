"""Descend on low-rank factors, check the certificate, grow the rank, and repeat.

Each round minimises, by preconditioned L-BFGS,

    ||y - A(U V^T)||^2 + tie_weight (size of the factors)^2    over U and V in their balls.

The second term makes the problem smooth and breaks ties towards low rank. Its weight is lowered
whenever it is what holds the gap open. A stationary point is optimal if the certificate's matrix
has no eigenvalue above a known level; the eigenvectors that lie above it become new columns of U.
The factorisation is Burer and Monteiro's (2003), and the growth that of Journee, Bach, Absil and
Sepulchre (2010). The constants are in `constants`.
"""

import math
from dataclasses import replace

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.core.checkpoint import Checkpoint
from mixnorm.core.lbfgs import MEMORY, descend
from mixnorm.norms.factored import MIXED
from mixnorm.solvers.descent import constants as c
from mixnorm.solvers.descent.eliminated import Eliminated
from mixnorm.solvers.descent.factorisation import Factorisation, Optimality, rounding
from mixnorm.solvers.descent.joint import Joint
from mixnorm.solvers.descent.polish import polish
from mixnorm.solvers.descent.schedule import Schedule, tie_goal
from mixnorm.solvers.descent.sweeps import sweeps_for
from mixnorm.solvers.monitor import Monitor
from mixnorm.solvers.program import Program, Solution, ample_rank, gap_scale, relative_gap
from mixnorm.solvers.spectrum import Spectrum, top_spectrum


class Descent:
    """From the factors `start`, or the state `saved` in a checkpoint, or else from A*(y)."""

    model: Factorisation

    def __init__(
        self,
        program: Program,
        monitor: Monitor,
        checkpoint: Checkpoint,
        start: tuple[Array, Array] | None,
        saved: dict[str, Array] | None,
    ) -> None:
        self.program, self.monitor, self.checkpoint = program, monitor, checkpoint
        self.start, self.saved = start, saved
        self.schedule, self.ample_rank = Schedule(), ample_rank(program, program.data.count)
        self.bound, self.margin = 0.0, 0.0
        self.step_scale, self.candidates = 1.0, c.FIRST_RANK + 2
        self.polished: Solution | None = None
        self.polishes, self.rounds_to_polish = 0, 0

    def run(
        self, patience: float = math.inf, minds_rank: bool = False, rival: Solution | None = None
    ) -> Solution:
        """Descend until the gap closes, a limit is reached or progress stalls; it can be resumed.

        After `patience` passes it also stops if it is slow or, with `minds_rank`, of high rank.
        `rival` is another method's result, whose point may only lack a bound.
        """
        if not self.schedule.gaps:
            self.model = self._first_model()
        if self.model.is_zero:  # A*(y) = 0, so no matrix fits better than zero
            return Solution(*self.program.zero(), objective=1.0, lower_bound=1.0)
        monitor, best_objective = self.monitor, np.inf
        self.bound = max(self.bound, rival.lower_bound if rival else 0.0)
        while True:
            point, spectrum = self._certify()
            if point.objective < best_objective:
                best_objective, best_model = point.objective, self.model
                best_state = best_model.state()
            gap = relative_gap(point.objective, self.bound)
            monitor.record(gap)
            violation = max(spectrum.values[0] / point.level - 1, 0.0)
            # A start that fits exactly leaves no residual by which to judge its tie-break.
            is_untried = point.is_slack and not self.schedule.gaps
            tied = not is_untried and self.schedule.is_tied(point, violation)
            if gap <= monitor.tol and tied:
                break
            if (found := self._polish(point)) and found.gap <= monitor.tol:
                monitor.record(found.gap)
                return found
            least_gap = min(relative_gap(best_objective, self.bound), found.gap if found else 1.0)
            if least_gap <= monitor.tol and self.schedule.tie_settled:
                monitor.record(least_gap)
                break
            if monitor.limit() or self.schedule.has_stalled(point, violation, least_gap):
                break
            if rival and relative_gap(rival.objective, self.bound) <= monitor.tol:
                break
            may_stop = monitor.passes >= patience and least_gap > monitor.tol
            if may_stop and self._is_costly(point, spectrum, violation, minds_rank):
                break
            self._advance(point, spectrum, violation, gap)
            del point  # its operator can be as large as M, and the next check makes another

        monitor.passes += 2  # the start and the solution
        if gap > monitor.tol and found and found.objective < best_objective:
            return found
        if gap > monitor.tol and best_objective < point.objective:
            self.model = best_model
            self.model.restore(best_state)
        return Solution(*self.model.solution(), self.bound)

    def _first_model(self) -> Factorisation:
        program, model = self.program, None
        if program.norm is MIXED and (sweeps := sweeps_for(program.data)):
            model = Eliminated(program, sweeps, self.start and self.start[0])
        first: Factorisation = model or Joint(program, self.start)
        if self.saved and not first.is_zero:
            first.restore(self.saved)
        return first

    def _is_short(self, point: Optimality, spectrum: Spectrum) -> bool:
        """Whether the rank is far too low: many more eigenvalues lie well above the level."""
        rank, level = self.model.rank, c.SHORT_LEVEL * point.level
        return rank >= 2 * c.FIRST_RANK and spectrum.values[: 3 * rank][-1] > level

    def _is_costly(
        self, point: Optimality, spectrum: Spectrum, violation: float, minds_rank: bool
    ) -> bool:
        """Whether the splitting is likely to finish sooner."""
        allowed_gap = self.monitor.tol * gap_scale(point.objective)
        if point.shortfall(violation) <= c.NEAR * allowed_gap and not self.schedule.is_stuck:
            return False
        rank = self.model.rank * (4 if self._is_short(point, spectrum) else 1)
        is_high = 2 * rank >= max(min(self.ample_rank, *self.program.data.shape), 32)
        return self.schedule.is_slow or (minds_rank and is_high and point.is_slack)

    def _advance(self, point: Optimality, spectrum: Spectrum, violation: float, gap: float) -> None:
        """Set up the next round's problem, and descend on it."""
        allowed_gap = self.monitor.tol * gap_scale(point.objective)
        progress = self.schedule.plan(point, violation, allowed_gap, gap > self.monitor.tol)
        self.model.adapt(progress)

        is_short = self._is_short(point, spectrum)
        limit = max(self.model.rank + 2, (4 if is_short else 2) * self.model.rank)
        if point.is_slack and self.schedule.idle_rounds < 2:
            limit = min(limit, self.ample_rank)
        added = self._grow(point, spectrum, violation, limit)
        rank = self.model.rank
        is_leaping = 2 * c.FIRST_RANK <= rank < c.LEAP_RANK and rank >= 1.5 * len(point.strengths)
        self.candidates = (3 * rank if is_leaping else min(2 * added, rank)) + c.SPARE_CANDIDATES
        if (successor := self.model.successor(point, progress)) is not self.model:
            self.model, self.step_scale = successor, 1.0
            self.schedule.restart()

        reduction = c.REDUCTION
        if not added and progress.tie_reduction == 1:  # aim to finish in this round
            goal = allowed_gap if gap > self.monitor.tol else tie_goal(point) * point.norm_support
            excess = max(point.norm_support * violation, goal)
            reduction = np.clip((goal / excess) ** 2 / 10, c.REDUCTION**2, c.LEAST_REDUCTION)
        is_rough = point.is_slack and point.tie_gap > max(allowed_gap, point.tie_term / 30)
        steps = (c.SLACK_STEPS if is_rough else c.STEPS) * 1.5**self.schedule.hardness
        # In an exact fit with V eliminated, the best U hardly depends on the tie-break's weight.
        is_eliminated = isinstance(self.model, Eliminated)
        is_settled = is_eliminated and point.is_slack and progress.tie_reduction > 1
        is_growing = added and (is_short or (is_eliminated and len(self.schedule.gaps) == 1))
        if (is_growing or is_settled) and not self.schedule.idle_rounds:
            steps = c.GROWING_STEPS
        if is_settled and point.is_interpolating and self.schedule.tie_settled:
            steps = 1
        # Many new columns disturb the old ones. Mending that soon lowers the gradient, but a check
        # so early would find many more directions that only seem to be missing.
        least_steps = c.GROWING_STEPS if added >= c.HIGH_RANK else 0
        self._descend(reduction, least_steps, int(min(steps, c.MAX_STEPS)))

    def _polish(self, point: Optimality) -> Solution | None:
        """The best polished point so far. Each failed try waits longer, and then works longer."""
        self.rounds_to_polish -= 1
        expected_gap = relative_gap(point.lagrangian - point.tie_term, self.bound)
        promising = expected_gap <= self.monitor.tol or point.is_slack
        is_due = (
            self.schedule.tie_settled and self.rounds_to_polish <= 0 and not self.monitor.limit()
        )
        if is_due and promising and isinstance(self.model, Joint):
            self.rounds_to_polish = self.polishes = self.polishes + 1
            steps = c.STEPS * (1 + self.polishes) // 2
            found = polish(self.model, point.objective, self.bound, steps, self.monitor)
            self.bound = found.lower_bound
            if self.polished is None or found.objective < self.polished.objective:
                self.polished = found
        return self.polished and replace(self.polished, lower_bound=self.bound)

    def _certify(self) -> tuple[Optimality, Spectrum]:
        """Check the point. On large problems the eigenvalue is proved only once it would count."""
        point, monitor = self.model.check(self.margin), self.monitor
        self.margin = c.MARGIN_SHARE * monitor.tol * gap_scale(point.objective)
        monitor.passes += 1
        count = self.model.rank + self.candidates
        spectrum = top_spectrum(point.operator, point.guesses, count, None)
        expected_gap = relative_gap(point.objective, point.bound(spectrum.values[0]))
        last = monitor.limit() or self.schedule.idle_rounds >= c.PATIENCE
        self.bound = max(self.bound, point.offset)
        helps = point.bound(spectrum.values[0]) > self.bound
        if spectrum.upper_bound == np.inf and helps and (expected_gap <= monitor.tol or last):
            spare = max(abs(monitor.tol - expected_gap), monitor.tol / 10)
            slack = spare * gap_scale(point.objective) / (2 * point.norm_support)
            slack = np.clip(slack, 1e-14, 1e-2)
            spectrum = top_spectrum(point.operator, spectrum.vectors, count, slack)
        self.bound = max(self.bound, point.bound(spectrum.upper_bound))
        return point, spectrum

    def _grow(self, point: Optimality, spectrum: Spectrum, violation: float, limit: int) -> int:
        """Add the directions along which the objective falls, up to a rank; return how many."""
        # A column too weak to matter is dropped, and its direction is judged afresh.
        kept = point.strengths > c.WEAK_COLUMN * min(violation, 1) / 4**self.schedule.idle_rounds
        kept[point.strengths.argmax()] = True
        self.model.keep(kept)
        span = np.linalg.qr(point.guesses[:, kept])[0]
        rising = spectrum.vectors[:, spectrum.values > point.level]
        outside = rising - span @ (span.conj().T @ rising)
        shares, turn = np.linalg.eigh(outside.conj().T @ outside)
        axes = outside @ (turn / np.sqrt(np.maximum(shares, c.NEW_SHARE)))[:, shares > c.NEW_SHARE]
        values, rotation = np.linalg.eigh(axes.conj().T @ point.operator.apply(axes))
        wanted = values > point.level * (1 + 0.1 * violation)
        wanted[: max(len(wanted) + self.model.rank - limit, 0)] = False
        is_joint = isinstance(self.model, Joint)
        if wanted.any():
            self.model.grow(values[wanted] / point.level, axes @ rotation[:, wanted])
        elif 0 < violation < c.LATE_VIOLATION and is_joint and self.model.rank < limit:
            # The top eigenvectors then lie mostly among U's weak columns, which steps turn only
            # slowly. A new column along each makes that turn at once, as in Frank and Wolfe's step.
            excess = spectrum.values[: c.SPARE_CANDIDATES] / point.level - 1
            top = np.flatnonzero(excess > violation / 2)
            self.model.grow(1 + c.OVERSHOOT * excess[top], spectrum.vectors[:, top])
        return int(wanted.sum())

    def _descend(self, reduction: float, least_steps: int, steps: int) -> None:
        """Take steps until the squared gradient has fallen by `reduction`."""
        model, monitor, idle = self.model, self.monitor, self.schedule.idle_rounds
        is_loose = monitor.tol >= c.SINGLE_TOL and not self.schedule.is_stuck
        model.is_single = model.suits_single and is_loose
        start, precondition = model.prepare()
        # Slow progress means bad conditioning, which longer runs with more memory overcome.
        memory = max(MEMORY // 2, min(steps * 3 // 5, c.MEMORY_ELEMENTS // len(start)))
        least_steps = max(least_steps, 2 * 2 ** max(idle - 1, 0))
        evaluate = monitor.counting(model.evaluate)
        run = descend(evaluate, start, precondition, self.step_scale, memory, rounding(model))
        for taken, step in enumerate(run):
            if taken == 0:
                goal = reduction * step.decrement / 2**idle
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
        self.schedule.hardness += taken == steps and idle > 0
        self.step_scale = min(step.scale, 1.0)
