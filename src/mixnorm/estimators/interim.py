"""The first release's estimators, seen as outcomes, for as long as they remain."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.posteriors.factored import Factored
from mixnorm.posteriors.outcome import Estimate, Outcome, Unobserved
from mixnorm.selection.search import Candidate, Search

_EVIDENCE = ("chosen", "holdout_error", "baseline_error", "baseline", "found_structure")


@dataclass(frozen=True)
class Interim:
    model: dict[str, Array]

    def arrays(self) -> dict[str, Array]:
        return self.model

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(dict(arrays))

    def _found(self) -> Any:
        names = (*_EVIDENCE, "bounds", "timed_out", "candidates", "source")
        return SimpleNamespace(
            model=self.model, left=self.model.get("left"), **dict.fromkeys(names)
        )

    def fill(self, data: Any) -> Estimate:
        from mixnorm.estimators.completion import fill_entries

        return _estimate(fill_entries(self._found(), data))

    def fill_rows(self, data: Any) -> Estimate:
        from mixnorm.estimators.completion import fill_rows

        return _estimate(fill_rows(self._found(), data))


def _estimate(old: Any) -> Estimate:
    posterior = Factored.from_arrays(
        {
            n: np.asarray(a)
            for n, a in vars(old).items()
            if isinstance(a, np.ndarray) or (n == "bounds" and a)
        }
    )
    misfit = np.full(posterior.shape[1], np.nan)
    return Estimate(posterior, misfit, Unobserved(*old.unobserved), getattr(old, "notes", ()))


def as_outcome(old: Any, search: Search) -> Outcome:
    search.candidates, search.timed_out = [Candidate(*c) for c in old.candidates], old.timed_out
    model = dict(old.model) | ({"left": old.left} if "kept_rows" in old.model else {})
    learnt = Interim(model) if model else None
    return Outcome(
        estimate=_estimate(old), learnt=learnt, **{n: getattr(old, n) for n in _EVIDENCE}
    )
