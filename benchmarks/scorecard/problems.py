"""A recovery problem with a known answer, and the random parts that families build them from."""

from dataclasses import dataclass, replace

import numpy as np

import mixnorm as mn


@dataclass(frozen=True, eq=False)
class Problem:
    kind: str  # "sketch", "entries" or "dense"
    truth: np.ndarray
    design: np.ndarray | None  # A; entries have none
    y: np.ndarray  # for entries, every cell as it would be observed
    mask: np.ndarray | None = None
    focus: np.ndarray | None = None  # unusual columns, which are also scored apart
    twin: "Problem | None" = None  # the same in another guise, whose error should be matched
    later: "Problem | None" = None  # new columns for `fill`, scored as the focus
    offset: float = 0.0  # errors are relative to the size of truth - offset
    unit: float = 1.0  # `recover` is given y times this

    def data(self, unit=1.0):
        if self.kind == "sketch":
            return mn.ColumnSketch(self.design, self.y * unit, self.mask)
        if self.kind == "dense":
            return mn.DenseMeasurements(self.design, self.y * unit)
        return mn.Entries(*np.nonzero(self.mask), self.y[self.mask] * unit, self.truth.shape)

    @property
    def scored(self):
        """The cells that count: all, or a table's holes."""
        return ~self.mask if self.kind == "entries" else np.ones(self.truth.shape, dtype=bool)

    def error(self, estimate, columns=slice(None)):
        cells, truth = self.scored[:, columns], self.truth[:, columns]
        missed = np.linalg.norm((estimate[:, columns] - truth)[cells])
        return float(missed / np.linalg.norm(truth[cells] - self.offset))


def between(rng, low, high):
    """A whole number, uniform in its logarithm."""
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def factored(rng, shape, spectrum, draw=None):
    """sum_k spectrum[k] u_k v_k' with independent entries in u and v, scaled to mean square 1."""
    draw, rank = draw or rng.standard_normal, len(spectrum)
    matrix = (draw((shape[0], rank)) * spectrum) @ draw((rank, shape[1]))
    return matrix / np.sqrt(np.mean(matrix**2))


def _noisy(rng, clean, snr_db, draw=None):
    level = np.sqrt(np.mean(clean**2)) * 10 ** (-snr_db / 20)
    return clean + level * (draw or rng.standard_normal)(clean.shape)


def sketched(rng, truth, per_column, snr_db, design=None, noise=None, offset=0.0, **fields):
    if design is None:
        design = rng.standard_normal((truth.shape[1], per_column, truth.shape[0]))
    y = _noisy(rng, np.einsum("jli,ij->jl", design, truth), snr_db, noise)
    y += offset * design.sum(axis=2)
    return Problem("sketch", truth + offset, design, y, offset=offset, **fields)


def sampled(rng, truth, chance, snr_db, noise=None, offset=0.0, **fields):
    """Each cell is seen with its `chance`."""
    y, mask = _noisy(rng, truth, snr_db, noise), rng.random(truth.shape) < chance
    return Problem("entries", truth + offset, None, y + offset, mask, offset=offset, **fields)


def mixed(rng, truth, count, snr_db, design=None, noise=None):
    """Dense measurements, each of the whole matrix."""
    design = rng.standard_normal((count, *truth.shape)) if design is None else design
    return Problem("dense", truth, design, _noisy(rng, np.tensordot(design, truth), snr_db, noise))


def corrupted(rng, clean, share):
    """`clean` with a share of its measurements off by 3 to 10 times their typical size."""
    wrong = rng.random(clean.y.shape) < share
    if clean.kind == "entries":
        wrong &= clean.mask
    errors = rng.choice((-1, 1), wrong.shape) * rng.uniform(3, 10, wrong.shape) * clean.y.std()
    return replace(clean, y=clean.y + wrong * errors, twin=clean)


def one_hot(entries):
    """The same entries, as a sketch whose projections are rows of the identity."""
    counts = entries.mask.sum(axis=0)
    rows = np.argsort(~entries.mask.T, axis=1, kind="stable")[:, : counts.max()]
    y, mask = np.take_along_axis(entries.y.T, rows, 1), np.arange(counts.max()) < counts[:, None]
    return Problem("sketch", entries.truth, np.eye(len(entries.truth))[rows], y * mask, mask)
