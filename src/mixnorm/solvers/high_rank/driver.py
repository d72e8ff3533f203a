"""The splitting's three stages: settle the tie-break, try for an exact fit, and close the gap.

rho follows the tie-break's floor only in the first. In the others the floor falls away beneath it,
so that slack rows become firm and are fitted at once, however far below the dear rows they lie.
"""

import math
from dataclasses import replace

import numpy as np

from mixnorm.core.arrays import Array, squared_norm
from mixnorm.core.checkpoint import Checkpoint
from mixnorm.solvers.high_rank.audit import Audit, dear_cells
from mixnorm.solvers.high_rank.data_step import RELAXATION, data_step_for
from mixnorm.solvers.high_rank.splitting import Splitting
from mixnorm.solvers.monitor import Monitor
from mixnorm.solvers.program import Outcome, Program, ample_rank, gap_scale
from mixnorm.solvers.reals import inner
from mixnorm.solvers.spectral.anderson import Anderson

PATIENCE = 10  # epochs without progress before giving up

_NUCLEAR_SIZE = 2.5  # a guess at ||M||_* / ||M||_F, for the first multipliers
_FIRST_PRICE = 6e-4  # ... which put about this price on the radius

# Thresholds, as shares of M's root mean square singular value.
_FIRST_THRESHOLDS = (0.8, 0.6, 0.45, 0.34, 0.25)
_LEAST_TIE_THRESHOLD, _LEAST_THRESHOLD, _LARGEST_THRESHOLD = 0.1, 1e-3, 1.0
_BALANCE = 0.8  # the share of T's move that should go to Z, the rest going to the dual

_TIE_STEPS = 300
_TIE_DISTANCE = 1e-2  # of M from Z, as a share of their size
_TIE_REMAINDER = 4e-3  # the share of the tie-break's value that further steps may still gain
_WINDOW = 4  # steps from which that is extrapolated
_DEAR = 10  # with the radius's price this far above the floor's there are no ties
# The squared residual that the floor causes, as a share of its price, is half its effect on the
# tie-break. Above the second share, the radius and not the floor is taken to be the cause.
_EXACT_SHARE, _HELD_SHARE = 3e-3, 4e-2
_SHIFT, _DEEPEST_SHIFT = 0.7, 0.01  # of the floor and rho together: per step, and in all

_FALL = 0.55  # of the floor alone, per step
_CONTRACTION = 0.75  # a window that leaves more of the distance than this ends the try for a fit
_FLOOR_SIZED = 5  # multipliers up to about this many floors fall with the floor
_FLOOR_SHARE, _CUSHION_SHARE = 0.05, 0.3  # of the gap that the tolerance allows
_SLACK_SHARE = 0.5  # of the mean multiplier: what rho takes a slack row's to be, at most
_GAIN = 0.4  # of rho on the multipliers, per step
_CHECK, _EPOCH = 8, 32  # steps between certificates, and between changes of rho


def solve_split(
    program: Program, monitor: Monitor, start: tuple[Array, Array] | None, checkpoint: Checkpoint
) -> Outcome:
    run = _Run(program, monitor, start, checkpoint)
    if run.settle_tie() or not run.fit_exactly():
        run.close_gap()
    return run.best


class _Run:
    def __init__(
        self,
        program: Program,
        monitor: Monitor,
        start: tuple[Array, Array] | None,
        checkpoint: Checkpoint,
    ) -> None:
        self.checkpoint = checkpoint
        self.monitor, data_step = monitor, data_step_for(program)
        data, radius, by_rows = program.data, program.radius, program.norm.left_rows
        rows, columns = data.shape
        self.balls = columns + (rows if by_rows else 0)
        largest = radius * math.sqrt(columns * (rows if by_rows else 1))
        self.size = min(data_step.energy**-0.5, largest)  # about ||M||_F
        self.unit = self.size / math.sqrt(min(rows, columns))
        self.ample_rank = min(rows, columns, ample_rank(program, data_step.count))
        nuclear = _NUCLEAR_SIZE * self.size
        mean, tilt = _FIRST_PRICE / nuclear, 1.0 if by_rows else min(nuclear, largest) / radius
        matrix = np.zeros((columns, rows), data.dtype) if start is None else start[1] @ start[0].T
        threshold = _FIRST_THRESHOLDS[0] * self.unit
        self.splitting = Splitting(
            program, data_step, (mean * tilt, mean / tilt), threshold, matrix, self.ample_rank
        )
        self.best = Outcome(*program.zero(), objective=1.0, lower_bound=data_step.offset)

    @property
    def allowance(self) -> float:
        return self.monitor.tol * gap_scale(self.best.objective)

    def _step(self, exact: bool = False) -> None:
        self.splitting.step(exact)
        self.monitor.iterations += 1
        self.monitor.passes += 1
        if self.checkpoint.due():
            factors = {"left": self.splitting.left.rows, "right": self.splitting.right.rows}
            self.checkpoint.save({"iterations": self.monitor.iterations, "split": True}, factors)

    def _measure(self) -> float:
        """The point's objective; the point is kept if it is the best."""
        left, right, objective = self.splitting.solution()
        if objective < self.best.objective:
            self.best = Outcome(left, right, objective, self.best.lower_bound)
        self.monitor.passes += 1
        return objective

    def _is_over(self) -> bool:
        self.monitor.record(self.best.gap)
        return self.best.gap <= self.monitor.tol or bool(self.monitor.limit())

    def settle_tie(self) -> bool:
        """Solve at a light floor. Return whether the radius is what prevents an exact fit."""
        splitting, history = self.splitting, list[tuple[float, float]]()
        data_step, (left, right) = splitting.data_step, splitting.sides
        curvature = data_step.energy * splitting.point.size / data_step.count
        goal, deepest = splitting.floor, _DEEPEST_SHIFT * splitting.floor
        for taken in range(1, _TIE_STEPS):
            before = splitting.matrix
            self._step(exact=taken == 1)
            floor_price = splitting.floor_price
            if self.monitor.limit() or (taken > 8 and right.price > _DEAR * floor_price):
                break
            shift = max(_SHIFT, goal / splitting.floor)
            if shift < 1 or splitting.distance > 3 * _TIE_DISTANCE * self.size:
                history = []
            else:
                net = splitting.net_pull
                misfit = squared_norm(data_step.residual()) + 2 * inner(net, splitting.move)
                history.append((floor_price + misfit, splitting.distance))
                is_near = splitting.distance <= _TIE_DISTANCE * self.size
                if is_near and _remainder(history) <= _TIE_REMAINDER * floor_price:
                    share = squared_norm(net) / curvature / floor_price
                    if not _EXACT_SHARE < share < _HELD_SHARE or goal < deepest:
                        return share >= _HELD_SHARE
                    goal = splitting.floor * _EXACT_SHARE / share / 2
            if taken < len(_FIRST_THRESHOLDS):
                splitting.threshold = _FIRST_THRESHOLDS[taken] * self.unit
            else:
                moved = math.sqrt(squared_norm(splitting.matrix - before))
                balance = moved / (RELAXATION * splitting.distance + 1e-300) / _BALANCE
                self._scale_threshold(min(max(balance**0.2, 0.9), 1.1), _LEAST_TIE_THRESHOLD)
            if shift < 1:  # an exact fit is the same at any scale of the multipliers
                splitting.floor = max(goal, shift * splitting.floor)
                for side in left, right:
                    side.multipliers, side.scales = shift * side.multipliers, shift * side.scales
            for side in left, right:
                side.follow(0.0, _GAIN)
            splitting.retune(shift)
        return True

    def _scale_threshold(self, factor: float, least: float) -> None:
        share = factor * self.splitting.threshold / self.unit
        self.splitting.threshold = min(max(share, least), _LARGEST_THRESHOLD) * self.unit

    def fit_exactly(self) -> bool:
        """Let all multipliers fall with the floor. Return whether that ends the run."""
        splitting = self.splitting
        distances = [np.inf] * _WINDOW + [splitting.distance]
        while distances[-1] < _CONTRACTION * distances[-1 - _WINDOW]:
            splitting.floor *= _FALL
            for side in splitting.sides:
                side.multipliers = _FALL * side.multipliers
            splitting.scale_dual(_FALL)
            self._step()
            distances.append(splitting.distance)
            if self._has_fitted():
                return True
        return False

    def _has_fitted(self) -> bool:
        """Whether the run is over. The objective is worth a look once M fits and Z is near it."""
        data_step, allowance = (
            self.splitting.data_step,
            self.monitor.tol * gap_scale(self.best.lower_bound),
        )
        is_near = 1.5 * data_step.energy * self.splitting.distance**2 <= allowance
        if (is_near and squared_norm(data_step.residual()) <= allowance) or self.monitor.limit():
            self._measure()
            return self._is_over()
        return False

    def close_gap(self) -> None:
        """Remove the floor from beneath the multipliers, and iterate until the gap is certified."""
        splitting, shortfalls = self.splitting, list[float]()
        splitting.sharpen()
        self.first_scales = [float(side.scales.min()) for side in splitting.sides]
        self.least_scales, self.slack_share = self.first_scales.copy(), _SLACK_SHARE
        self._measure()
        fall = _FALL ** (3 if splitting.right.price > _DEAR * splitting.floor_price else 1)
        while self._floor_matters() and not self.monitor.limit():
            self._release_floor(fall)
            self._step()
            if self._has_fitted():
                return
        self._measure()
        self._certify(dear=dear_cells(splitting))
        while not self._is_over():
            least = min(shortfalls, default=np.inf)
            shortfalls.append(min(least, self._epoch()))
            if len(shortfalls) > PATIENCE and shortfalls[-1] > 0.9 * shortfalls[-1 - PATIENCE]:
                return

    def _floor_matters(self) -> bool:
        splitting = self.splitting
        return (
            splitting.floor * splitting.program.radius * self.balls > _FLOOR_SHARE * self.allowance
        )

    def _release_floor(self, fall: float) -> None:
        splitting, falls = self.splitting, []
        for side in splitting.sides:
            own = splitting.floor * (1 if side.by_rows else self.balls)
            staying = side.multipliers / (side.multipliers + _FLOOR_SIZED * own)
            staying[side.multipliers <= 1.001 * splitting.floor] = 0
            falls.append(fall + (1 - fall) * staying)
            side.multipliers = falls[-1] * side.multipliers
        splitting.floor *= fall
        self._follow(1, _GAIN)
        kept = np.minimum.outer(falls[1], falls[0])
        splitting.retune(kept)

    def _follow(self, steps: int, gain: float) -> None:
        """Slack rows' scales sink slowly, and only to near the mean, so that they stay firm."""
        for number, side in enumerate(self.splitting.sides):
            least = self.least_scales[number]
            goal = self.slack_share * side.multipliers.mean()
            least = max(least * 0.9**steps, min(goal, self.first_scales[number]))
            side.follow(least, gain)
            self.least_scales[number] = least

    def _certify(self, count: int = 1, dear: Array | None = None) -> Audit:
        audit = Audit(self.splitting, _CUSHION_SHARE * self.allowance, count, dear)
        self.best = replace(self.best, lower_bound=max(self.best.lower_bound, audit.bound))
        self.monitor.passes += 1
        return audit

    def _epoch(self) -> float:
        """Steps at a fixed rho; then a new rank, and a rho that favours the side that lags.

        Return how far the optimality conditions are from being met, in units of the objective.
        """
        splitting, rank = self.splitting, self.splitting.right.rows.shape[1]
        while self._floor_matters():
            splitting.floor *= _FALL
        anderson = Anderson(len(splitting.pack()), is_guarded=False)
        for taken in range(1, _EPOCH + 1):
            is_mixed = taken > _CHECK  # new columns must first find their size
            point = splitting.pack() if is_mixed else None
            self._step(exact=is_mixed or taken == 1)
            if taken % _CHECK == 0 or self.monitor.limit():
                objective, dear = self._measure(), dear_cells(splitting)
                if taken < _EPOCH or dear is not None:
                    self._certify(dear=dear)
                if taken == _EPOCH:
                    audit = self._certify(2 * rank + 2)
                if self._is_over():
                    return 0.0
            if point is not None and taken < _EPOCH:
                splitting.unpack(anderson.next(point, splitting.pack()))
        audit.regrow(max(2, rank // 4, self.ample_rank - rank))
        # A firm rho settles the point, and a soft one the dual.
        lag = abs(objective - audit.estimate) + 1e-300
        softening = min(max((audit.excess / lag / 2) ** 0.2, 0.5), 2)
        if softening < 1 or splitting.threshold >= _LARGEST_THRESHOLD * self.unit:
            self.slack_share = min(self.slack_share / softening**2, _SLACK_SHARE)
        self._follow(_EPOCH, 1.0)
        self._scale_threshold(softening, _LEAST_THRESHOLD)
        splitting.retune(most=np.inf)
        return lag + audit.excess


def _remainder(history: list[tuple[float, float]]) -> float:
    """How much further the Lagrangian will move, if it slows as the distance of M from Z does."""
    if len(history) <= _WINDOW:
        return np.inf
    (before, farther), (value, distance) = history[-1 - _WINDOW], history[-1]
    rate = min(distance / (farther + 1e-300), 0.9)
    return abs(value - before) * rate / (1 - rate)
