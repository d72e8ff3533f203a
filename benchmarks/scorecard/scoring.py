"""One row of the scorecard: what `recover` did on one problem."""

import re
import time
import warnings

import numpy as np

import mixnorm as mn
from benchmarks.scorecard.rivals import EXACT

LEVEL, NORMAL_QUANTILE = 0.9, 1.645


def score(problem):
    """Errors are relative. A crash counts as an infinite error."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _score(problem)
    except Exception as error:
        return {"error": np.inf, "chosen": f"{type(error).__name__}: {error}"[:200]}


def _score(problem):
    data, started = problem.data(problem.unit), time.process_time()
    found = mn.recover(data)
    row = {"seconds": time.process_time() - started}
    estimate, spread, covered = _read(found, problem)
    row |= {"error": problem.error(estimate), "structure": int(found.found_structure)}
    if row["error"] > EXACT:  # below that, an interval measures rounding
        scored, misfit = problem.scored, _misfit(problem, estimate)
        row |= {
            "coverage": covered[scored].mean(),
            "cover_estimate": _in_top_tenth(
                covered[scored], abs(estimate - problem.offset)[scored]
            ),
            "cover_stderr": _in_top_tenth(covered[scored], spread[scored]),
        }
        if misfit is not None:
            worst = _top_tenth(misfit)
            row["cover_misfit"] = covered[:, worst][scored[:, worst]].mean()
    if problem.focus is not None:
        row["focus_error"] = problem.error(estimate, problem.focus)
        row["focus_coverage"] = covered[:, problem.focus].mean()
        if (misfit := getattr(found, "column_misfit", None)) is not None:
            flagged = np.argsort(misfit)[-len(problem.focus) :]
            row["focus_flagged"] = np.isin(problem.focus, flagged).mean()
    if problem.later is not None:
        filled, _, covered = _read(found.fill(problem.later.data()), problem.later)
        row |= {"focus_error": problem.later.error(filled), "focus_coverage": covered.mean()}
    if problem.twin is not None:
        twin = mn.recover(problem.twin.data())
        row["over_twin"] = row["error"] / problem.error(twin.matrix())
        row["noted"] = int(bool(_counting_notes(found) - _counting_notes(twin)))
    if problem.offset and problem.kind == "sketch":
        mean = mn.baselines.mean_column(data)
        trivial = np.sqrt(np.mean((problem.y - problem.design @ mean) ** 2))
        row["baseline_ratio"] = found.baseline_error / trivial
    return row | {"chosen": found.chosen}


def _counting_notes(found):
    """The notes that hold a number, without their numbers."""
    return {re.sub(r"[\d.,%-]+", "", note) for note in found.notes if re.search(r"\d", note)}


def _read(found, problem):
    """The estimate, its standard errors, and where its intervals hold the truth.

    A table's intervals are for the value that would be observed, noise included.
    """
    cells, unit = np.indices(problem.truth.shape), problem.unit
    estimate, spread = found.matrix() / unit, found.stderr(*cells) / unit
    if hasattr(found, "interval"):
        low, high = (end / unit for end in found.interval(*cells, level=LEVEL))
    else:
        low, high = estimate - NORMAL_QUANTILE * spread, estimate + NORMAL_QUANTILE * spread
    target = problem.y if problem.kind == "entries" else problem.truth
    return estimate, spread, (low <= target) & (target <= high)


def _misfit(problem, estimate):
    """Each column's mean squared residual.

    Ranking columns by their true error instead would fail even an exact posterior.
    """
    if problem.kind == "dense":
        return None
    if problem.kind == "entries":
        residual, mask = (problem.y - estimate).T, problem.mask.T
    else:
        residual = problem.y - np.einsum("jli,ij->jl", problem.design, estimate)
        mask = np.ones(residual.shape) if problem.mask is None else problem.mask
    return np.sum(mask * residual**2, axis=1) / np.maximum(mask.sum(axis=1), 1)


def _top_tenth(values):
    return np.argsort(values, kind="stable")[-max(1, len(values) // 10) :]


def _in_top_tenth(covered, values):
    return covered[_top_tenth(values)].mean()
