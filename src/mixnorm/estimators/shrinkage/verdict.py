"""The choice between the baseline, the factors, and the factors with their remainder."""

from typing import Any, NamedTuple

from mixnorm.core.arrays import Array
from mixnorm.estimators.recovery import Candidate
from mixnorm.estimators.shrinkage.remainder import RIDGES
from mixnorm.estimators.shrinkage.score import ROUNDING, Score

SLIGHT = 0.25  # a remainder that is no larger a share of the residual may be noise
FEW = 20  # held-out measurements, too few to tune a ridge on
ALONE = 0.5  # such a remainder, or one without structure, must leave less than this of the error


class Verdict(NamedTuple):
    centred: bool  # the baseline is the mean column, not zero
    setting: int | None  # the remainder's, if it is used
    fields: dict[str, Any]  # of a `Recovery`


def decide(score: Score, rank: int, errors: Array | None, unit: float, determined: bool) -> Verdict:
    """`errors` holds the remainder's squared held-out errors, if tried: rounds of `RIDGES`.

    `determined` says that there are as many measurements as unknowns throughout.
    """
    structured = rank > 0 and score.shows_structure
    centred = bool(rank and score.baseline < 0.9 * score.zero)
    baseline = "the mean column" if centred else "the zero matrix"
    baseline_error = score.baseline if centred else score.zero
    chosen = f"shrinkage, rank {rank}" if structured else baseline
    error = score.error if structured else baseline_error

    setting, curve, notes = None, [], []
    if errors is not None:
        lowest = errors.reshape(-1, len(RIDGES)).min(axis=0)
        curve = [
            Candidate("shrinkage and remainder", "ridge", ridge, score.root_mean(squares, unit))
            for ridge, squares in zip(RIDGES.tolist(), lowest, strict=True)
            if score.size
        ]
        exact = score.size and error <= ROUNDING * score.zero
        by_chance = 1 - 5 / max(score.size, 10)  # one setting among many gains about this much
        needed = by_chance if structured and score.remainder > SLIGHT else ALONE
        solvable = determined and not structured and score.remainder > SLIGHT
        tunable = errors.min() < needed * error and not (solvable and score.size < FEW)
        if tunable and not exact:
            setting = int(errors.argmin())
        elif solvable and not exact:
            setting = len(RIDGES) - 1
            notes.append(
                "The hold-out cannot tell noise from signal here. The estimate is the least-"
                "squares solution, and its standard errors miss any noise that it has absorbed."
            )
        if setting is not None:
            error = errors[setting]
            if structured:
                chosen += f", and the remainder at ridge {RIDGES[setting % len(RIDGES)]:.2g}"
            else:
                chosen = baseline = "ridge regression"
                baseline_error = error
    fields = {
        "chosen": chosen,
        "holdout_error": score.root_mean(error, unit),
        "baseline": baseline,
        "baseline_error": score.root_mean(baseline_error, unit),
        "found_structure": structured,
        "candidates": tuple(curve),
        "notes": tuple(notes),
    }
    return Verdict(centred, setting, fields)
