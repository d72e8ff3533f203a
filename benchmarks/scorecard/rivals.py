"""The baselines. Each is tuned on the truth, which no user could do."""

import warnings

import numpy as np

import mixnorm as mn

EXACT = 1e-6
"""Errors below this count as this."""
CONVEX_ABOVE = 0.1  # a norm's bias loses to least squares wherever the error is smaller than this
RADII = 0.2, 0.4, 0.55, 0.7, 0.85, 1.0  # as shares of the truth's norm
RANKS = 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24


def best_rival(problem):
    """(name, error) of the best baseline."""
    errors = {"zero": problem.error(np.zeros(problem.truth.shape))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        errors |= {"sketch": _sketch, "entries": _entries, "dense": _dense}[problem.kind](problem)
        if min(errors.values()) > CONVEX_ABOVE and not problem.offset:
            errors |= _convex(problem)
    return min(errors.items(), key=lambda pair: pair[1])


def _least_along(problem, estimates, patience=2):
    """The least error along a path, which is followed until it has stopped falling."""
    best, since = np.inf, 0
    for estimate in estimates:
        error = problem.error(estimate)
        best, since = min(best, error), 0 if error < 0.995 * best else since + 1
        if since == patience or best < EXACT:
            break
    return best


def _ranks(problem, most):
    """Down from the true rank if that is low, and otherwise up from 1."""
    true = np.linalg.matrix_rank(problem.truth)
    return range(true, 0, -1) if true <= min(most, 16) else [r for r in RANKS if r <= most]


def _convex(problem):
    data, truth = problem.data(), problem.truth
    norms = {"nuclear": np.linalg.norm(truth, "nuc")}
    if problem.kind == "sketch":
        norms["mixed"] = mn.mixed_norm(truth)

    def path(norm, fit=None):
        for share in RADII:
            fit = mn.solve(data, norm, share * norms[norm], tol=1e-2, max_time=1, start=fit)
            yield fit.matrix()

    return {f"{norm} norm": _least_along(problem, path(norm), 1) for norm in norms}


def _ridge(design, y):
    """Ridge regressions of a stack of systems, from a heavy penalty to none."""
    values, vectors = np.linalg.eigh(design @ design.mT)
    rotated, pulled = np.vecmat(y, vectors), design.mT @ vectors
    for penalty in values.mean() * np.r_[np.geomspace(30, 1e-3, 12), 1e-9]:
        yield np.matvec(pulled, rotated / (values + penalty))


def _sketch(problem):
    data = problem.data()
    design, mean = problem.design * data.mask[:, :, None], mn.baselines.mean_column(data)
    ranks = _ranks(problem, min(*data.shape, data.y.shape[1]) - 1)
    errors = {
        "mean column": problem.error(np.outer(mean, np.ones(data.shape[1]))),
        "ridge": min(
            problem.error((centre + columns).T)
            for centre in (0 * mean, mean)
            for columns in _ridge(design, data.y - design @ centre)
        ),
    }
    for name, method, centre in (
        ("AltMin", mn.baselines.altmin, False),
        ("centred AltGDmin", mn.baselines.altgdmin, True),
    ):
        if min(errors.values()) > EXACT:
            fits = (method(data, rank, centre, tol=2e-3, max_iterations=60) for rank in ranks)
            errors[name] = _least_along(problem, (fit.matrix() for fit in fits))
    return errors


def _alternating(problem, start, regress, finish):
    """Alternating ridge regressions: the best over ranks and, for each, over falling penalties.

    `regress(side, other, penalty)` gives the factor of that side; `start` is a rough estimate.
    """
    left, values, _ = np.linalg.svd(start, full_matrices=False)

    def path(rank):
        rows = left[:, :rank] * np.sqrt(values[:rank])
        for penalty in values[0] * np.r_[np.geomspace(0.3, 1e-3, 8), 1e-4, 1e-5, 1e-7, 1e-9]:
            for _ in range(6):
                columns = regress(1, rows, penalty)
                rows = regress(0, columns, penalty)
            yield finish(rows @ columns.T)
            # A factor that a heavy penalty has removed could never return.
            rows = rows + 0.1 * np.sqrt(penalty) * left[:, :rank]

    ranks = _ranks(problem, min(start.shape))
    return _least_along(problem, (min(path(rank), key=problem.error) for rank in ranks))


def _entries(problem):
    mask, table = problem.mask, np.ma.masked_array(problem.y, ~problem.mask)
    means = table.mean(axis=0).filled(table.mean())
    spreads = np.maximum(table.std(axis=0).filled(0), 1e-3 * table.std())
    errors = {"column means": problem.error(np.broadcast_to(means, mask.shape))}
    for name, centre, scale in (
        ("ridge ALS", problem.offset, 1.0),
        ("standardised ridge ALS", means, spreads),
    ):
        seen = ((table - centre) / scale).filled(0)

        def regress(side, other, penalty, seen=seen):
            weights, values = (mask.T, seen.T) if side else (mask, seen)
            rank = other.shape[1]
            pairs = (other[:, :, None] * other[:, None]).reshape(len(other), -1)
            grams = (weights @ pairs).reshape(-1, rank, rank) + penalty * np.eye(rank)
            return np.linalg.solve(grams, (values @ other)[:, :, None])[:, :, 0]

        errors[name] = _alternating(
            problem, seen, regress, lambda fit, centre=centre, scale=scale: centre + scale * fit
        )
    return errors


def _dense(problem):
    design, y, shape = problem.design, problem.y, problem.truth.shape

    def regress(side, other, penalty):
        features = ((design.mT if side else design) @ other).reshape(len(y), -1)
        gram = features.T @ features + penalty * np.eye(features.shape[1])
        return np.linalg.solve(gram, y @ features).reshape(shape[side], -1)

    ridges = _ridge(design.reshape(len(y), -1), y)
    return {
        "ridge": min(problem.error(fit.reshape(shape)) for fit in ridges),
        "ridge ALS": _alternating(problem, np.tensordot(y, design, 1), regress, lambda fit: fit),
    }
