"""What the studies share: seeds, instances, slopes, tables, the ledger and notebooks."""

import numpy as np
import pandas as pd
import pytest

from mixnorm.studies import instances
from mixnorm.studies.comparison import models
from mixnorm.studies.ledger import Claim, Paper, Verdict, as_markdown, collect
from mixnorm.studies.notebooks import execute
from mixnorm.studies.seeds import Seeds
from mixnorm.studies.slopes import fit_slope
from mixnorm.studies.sources import source_files
from mixnorm.studies.tables import read_table, write_table


def test_streams_differ_by_seed_job_and_key_and_rivals_can_share_one():
    first, second = Seeds(0, ("rule", "a")), Seeds(0, ("rule", "b"))
    streams = [first.integer(1, 23), first.integer(12, 3), second.integer(1, 23)]
    assert len({*streams, Seeds(1, first.job).integer(1, 23)}) == 4
    assert first.shared().integer(7) == second.shared().integer(7)
    assert first.integer(np.int64(3), np.float64(0.5)) == first.integer(3, 0.5)


@pytest.mark.parametrize(
    ("draw", "count"),
    [(instances.draw_sketch, 1000), (instances.draw_entries, 20000), (instances.draw_dense, 20000)],
)
def test_measurements_have_the_requested_snr(draw, count):
    rng = np.random.default_rng(0)
    truth = 7 * instances.low_rank((5, 20), 2, rng, equal_columns=False)
    data = draw(truth, count, 13, rng)
    clean = data.forward(truth)
    snr = 10 * np.log10(np.sum(clean**2) / np.sum((data.values - clean) ** 2))
    assert snr == pytest.approx(13, abs=0.3)


def test_truths_have_the_features_that_their_sweeps_vary():
    rng = np.random.default_rng(0)
    assert instances.spikiness(models.spiky((10, 60), 3, 2.5, rng)) == pytest.approx(2.5)
    hidden = models.with_hidden_column((10, 60), 3, 1e-3, rng)
    assert np.linalg.matrix_rank(hidden) == 3
    assert instances.spikiness(hidden) == pytest.approx(np.sqrt(60 / 59))
    assert models.conditioning(hidden, 3)["incoherence"] == pytest.approx(np.sqrt(60 / 3))


def test_slope_intervals_cover_the_truth_when_the_spread_varies():
    rng = np.random.default_rng(0)
    x = np.repeat([1.0, 2, 4, 8, 16], 6)
    fits = [fit_slope(x, 3 * x**-0.5 * rng.lognormal(0, 0.5 / x)) for _ in range(1000)]
    assert np.mean([fit.low <= -0.5 <= fit.high for fit in fits]) == pytest.approx(0.95, abs=0.03)
    assert np.median([fit.constant for fit in fits]) == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize(("x", "y"), [([1, 2, 3], [1, 0, 1]), ([2, 2, 2], [1, 2, 3])])
def test_a_slope_that_does_not_exist_is_refused(x, y):
    with pytest.raises(ValueError, match="slope"):
        fit_slope(x, y)


def test_the_ledger_orders_papers_and_keeps_formulas_inside_their_cells(tmp_path):
    claims = [
        Claim(Paper.CHEN, "Theorem 2", Verdict.NOT_CHECKABLE, "unknown\nconstant", "None"),
        Claim(Paper.LEE, "Lemma 3.2", Verdict.of(False), "|x| <b> 2*3*4", "1", "some_figure"),
    ]
    write_table(claims, tmp_path / "claims.csv")
    *_, first, second = as_markdown(collect(read_table(tmp_path / "claims.csv"))).splitlines()
    assert first.endswith(
        r"| Lemma 3.2 | fails as printed | \|x\| \<b> 2\*3\*4 | 1 "
        r"| [some\_figure](../figures/some_figure.png) |"
    )
    assert second == "| Chen, Banerjee | Theorem 2 | not checkable | unknown constant | None |  |"
    with pytest.raises(ValueError, match=r"two rows for Theorem 2"):
        collect(pd.DataFrame([*claims, claims[0]]))


def test_a_row_from_another_group_joins_its_section():
    names = ["Lemma 6.5", "(40)", "Lemma 7.2", "Lemma C.1", "Appendix E", "Lemma 7.1"]
    rows = pd.DataFrame([Claim(Paper.LEE, name, Verdict.HOLDS, "", "") for name in names])
    assert list(collect(rows)["claim"]) == [*names[:2], "Lemma 7.1", *names[2:5]]


def test_a_step_depends_on_what_a_lazy_public_name_loads():
    files = " ".join(source_files("mixnorm.studies.sketching.trials"))
    assert "solvers/solve.py" in files
    assert "solvers/certificate.py" in files
    assert "figures.py" not in files


def test_a_notebook_that_warns_is_refused(tmp_path):
    source = tmp_path / "noisy.py"
    source.write_text("# %%\nimport warnings\nwarnings.warn('careful')\n")
    with pytest.raises(RuntimeError, match="careful"):
        execute(source, folder=str(tmp_path))
