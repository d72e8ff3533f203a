"""Programs for the suites that time `mn.solve`."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

import mixnorm as mn
from mixnorm.norms.factored import BY_NAME
from mixnorm.studies.instances import draw_dense, draw_entries, draw_sketch, relative_error

SNR_DB = 20
RADIUS_SHARE = 0.9


@dataclass
class Case:
    """Radius and alpha are shares of the truth's norm and companion, unless `radius` is given."""

    bench: object
    name: str
    truth: np.ndarray
    data: object
    norm: str = "mixed"
    alpha_share: float | None = None
    radius: float | None = None

    def __post_init__(self):
        norm = BY_NAME[self.norm]
        self.radius = self.radius or RADIUS_SHARE * norm.bracket(self.truth, 1e-3).upper
        self.alpha = self.alpha_share and self.alpha_share * norm.companion(self.truth)
        self.feature = f"solve, {self.norm} norm"

    def time(self, solver="auto", repeats=5, **options):
        call = partial(mn.solve, self.data, self.norm, self.radius, self.alpha, solver, **options)
        timed = self.bench.measure(self.feature, self.name, solver, call, repeats=repeats)
        fit = timed.result
        accuracy = f"gap {fit.gap:.0e}" + ("" if fit.converged else f" ({fit.status})")
        if fit.objective <= 1e-6 * self.data.values @ self.data.values:
            accuracy += ", exact fit"
        if solver == "auto":
            accuracy += f", rank {fit.left.shape[1]}"
        return timed.note(fit.passes or None, relative_error(fit.matrix(), self.truth), accuracy)


def cpu_seconds(call, repeats=3):
    """(result, median CPU time); a call of over a second is not repeated."""
    times = []
    while len(times) < repeats and sum(times) < 1:
        started = time.process_time()
        result = call()
        times.append(time.process_time() - started)
    return result, float(np.median(times))


def certified_seconds(timed):
    """A run that is not certified meets no target."""
    return timed.seconds if timed.result.converged else np.inf


def unit_rows(shape, rank, rng):
    """A product of factors whose rows all have norm 1: the even case for the max norm."""
    left, right = (rng.standard_normal((side, rank)) for side in shape)
    return (left / np.linalg.norm(left, axis=1)[:, None]) @ (
        right.T / np.linalg.norm(right, axis=1)
    )


def warm_up():
    """Load or compile every kernel, and import CVXPY, before anything is timed."""
    mn.kernels.prefer_compiled()
    rng, truth = np.random.default_rng(0), np.tri(6)
    for data in (draw(truth, 20, SNR_DB, rng) for draw in (draw_sketch, draw_entries, draw_dense)):
        for norm in BY_NAME:
            mn.solve(data, norm, 1.0, 0.5)
    for solver in ("auto", "admm", "sdp"):
        mn.solve(mn.sketch(truth, 3), radius=1, solver=solver)
