"""Each verdict holds on real trials, and changes when one thing that it reads is made wrong."""

import pandas as pd
import pytest

from mixnorm.studies.ledger import Verdict
from mixnorm.studies.seeds import Seeds
from mixnorm.studies.selector import geometry, identities, summaries, trials, verdicts


@pytest.fixture(scope="module")
def tables():
    seeds = Seeds(0)
    rows = {
        "identities": identities.check_identities(seeds=seeds, shape=[3, 4], trials=2),
        "geometry": geometry.measure_geometry(
            seeds=seeds, shape=[8, 10], ranks=[2], conditions=[2], draws=40
        ),
        "bound": trials.run_bound(
            seeds=seeds, shape=[4, 5], rank=2, counts=[18, 80], noise=0.1, trials=1
        ),
        "curvature": geometry.measure_curvature(
            seeds=seeds, shape=[5, 6], rank=1, counts=[500, 16000], trials=4
        ),
        "noise": geometry.measure_noise(
            seeds=seeds, shape=[6, 8], counts=[50, 800], noises=[0.1, 10], trials=4
        ),
        "rate": trials.run_rate(
            seeds=seeds,
            cases=[[8, 10, 2], [6, 12, 1]],
            oversampling=[8, 64],
            noises=[0.1, 0.001],
            trials=4,
        ),
        "transition": trials.run_transition(
            seeds=seeds,
            shape="30x30",
            ranks={"30x30": [3]},
            offsets=[-0.06, -0.03, 0, 0.03, 0.06],
            trials=4,
        ),
    }
    return {name: pd.DataFrame(list(table)) for name, table in rows.items()}


def verdicts_of(tables):
    return {claim.claim: claim.verdict for claim in verdicts.judge_all(**tables)}


def test_real_trials_support_every_checkable_claim(tables):
    others = {name: v for name, v in verdicts_of(tables).items() if v is not Verdict.HOLDS}
    assert others == dict.fromkeys(["Theorem 2", "Theorem 5"], Verdict.NOT_CHECKABLE)


def test_recovery_at_30x30_sets_in_at_the_statistical_dimension(tables):
    (measured,) = summaries.half_points(tables["transition"])["measured"]
    assert measured == pytest.approx(0.3511, abs=0.03)


TRACE, SUPPORT = "Example 5.1, trace norm", "Example 5.2, spectral k-support"
OVERALL, SEMINORM = "Section 5, overall rate", "Definition 1, Lemma 2"


@pytest.mark.parametrize(
    ("claim", "table", "rows", "column", "wrong"),
    [
        ("Theorem 1", "bound", "count == 80", "error", "1.1 * certified_bound"),
        ("Theorem 1", "bound", "count == 18", "norm_ratio", "1.01"),
        ("Theorem 1", "bound", "count == 18", "step_ratio", "1.01"),
        ("Lemma 1", "identities", "statement == 'polar point'", "left", "0.99 * right"),
        (SEMINORM, "identities", "statement == 'S <= R'", "left", "1.01 * right"),
        ("(19), (20)", "identities", "statement == 'b <= norm'", "left", "1.01 * right"),
        ("Theorem 3", "geometry", "quantity == 'compatibility'", "measured", "1.01 * bound"),
        ("Theorem 4", "curvature", "design == 'rademacher'", "loss", "loss * count**0.25"),
        ("Theorem 4", "transition", "rank == 3", "predicted", "predicted + 0.07"),
        ("Theorem 4", "transition", "rank == 3", "success", "count > 0"),
        ("Theorem 6", "geometry", "quantity == 'cone_width'", "measured", "1.2 * bound"),
        ("Theorem 7", "noise", "design == 'uniform'", "correlation", "1.3 * correlation"),
        ("Theorem 7", "noise", "count > 0", "correlation", "expected * (count / 200)**0.2"),
        ("Theorem 8", "geometry", "quantity == 'ball_width'", "measured", "1.2 * bound"),
        (OVERALL, "rate", "sweep == 'uniform'", "error", "error * count**0.4"),
        (OVERALL, "rate", "sweep == 'noise'", "error", "error + 0.01"),
        (TRACE, "geometry", "norm == 'nuclear'", "example_bound", "measured / 2"),
        (TRACE, "rate", "rank == 1", "error", "2 * error"),
        (SUPPORT, "geometry", "norm == 'k-support'", "example_bound", "measured / 2"),
        (SUPPORT, "identities", "claim == 'Example 5.2'", "left", "1.01 * right"),
        (SUPPORT, "rate", "sweep == 'k-support'", "error", "error * count**0.4"),
    ],
)
def test_a_wrong_result_fails_its_claim(tables, claim, table, rows, column, wrong):
    changed = tables[table].copy()
    changed.loc[changed.eval(rows), column] = changed.eval(wrong)
    assert verdicts_of(tables | {table: changed})[claim] is Verdict.FAILS_AS_PRINTED


def test_a_weak_search_does_not_confirm_theorem_3(tables):
    weak = tables["geometry"].assign(measured=1.0)
    assert verdicts.theorem_3(weak).verdict is Verdict.NOT_CHECKABLE
