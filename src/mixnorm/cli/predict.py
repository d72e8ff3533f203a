"""`mixnorm complete --predict`: a line for each pair of ids."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.io.messages import counted
from mixnorm.io.observed import Observed
from mixnorm.io.pairs import Pairs
from mixnorm.io.triples import STATUSES, write_triples
from mixnorm.reports.summary import Summary


def write_predictions(
    options: Namespace, observed: Observed, pairs: Pairs, moments: Sequence[Array], summary: Summary
) -> None:
    """`moments` are the pairs' estimates and standard errors."""
    unseen_row, unseen_column = (
        np.append(empty, True)[positions]
        for empty, positions in zip(observed.empty, (pairs.rows, pairs.cols), strict=True)
    )
    statuses = unseen_row + 2 * unseen_column
    known, known_values = observed.look_up(pairs.rows, pairs.cols)
    statuses[known] = STATUSES.index("observed")

    values = moments[0].copy()
    values[known] = known_values
    write_triples(options.output, observed, pairs, values, statuses)
    if options.stderr:
        errors = np.where(known, 0.0, moments[1])
        write_triples(options.stderr, observed, pairs, errors, statuses, "stderr")

    unseen = int(np.count_nonzero(unseen_row | unseen_column))
    summary.counts |= {"predicted": values.size, "unseen": unseen}
    summary.without_data_fate = "given the fallback if asked for"
    if unseen:
        summary.caveats.append(
            f"{unseen:,} of {counted(values.size, 'pair')} had an id that is not in the data: "
            "they get the fallback, and their status says 'unseen'"
        )
