"""Every checker of the first paper passes on real results and fails on wrong ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from mixnorm.norms.factored import mixed_norm
from mixnorm.studies.guarantees.claims import judge_paper
from mixnorm.studies.guarantees.geometry import embedding
from mixnorm.studies.guarantees.geometry import trials as geometry
from mixnorm.studies.guarantees.identities import norms, programs
from mixnorm.studies.guarantees.identities import trials as identities
from mixnorm.studies.guarantees.identities.matrices import special_cases
from mixnorm.studies.guarantees.identities.verdicts import judge_exact
from mixnorm.studies.guarantees.minimax import counterexample, sandwich, testing
from mixnorm.studies.guarantees.rates import trials as rates
from mixnorm.studies.guarantees.rates.verdicts import check_rate, tabulate_slopes
from mixnorm.studies.ledger import Verdict
from mixnorm.studies.seeds import Seeds
from mixnorm.theory import MODELS

CONFIG = Path(__file__).parents[1] / "workflow" / "config" / "guarantees.yaml"
FAILING = {Verdict.FAILS_AS_PRINTED, Verdict.FAILS_AS_CORRECTED}
THEOREM = "Theorem 1.3, (19), (20)"
CASES = {case.name: case for case in special_cases()}


@pytest.fixture(scope="module")
def results():
    quick = yaml.safe_load(CONFIG.read_text())["quick"]

    def run(study, step, **chosen):
        return pd.DataFrame(list(step(seeds=Seeds(0), **quick[study], **chosen)))

    def each_model(study, step):
        return pd.concat([run(study, step, model=model) for model in MODELS], ignore_index=True)

    return {
        "rates": each_model("rates", rates.run_trials),
        "sandwich": run("sandwich", sandwich.run_trials),
        "counterexample": run("counterexample", counterexample.run_trials),
        "testing": run("testing", testing.run_trials),
        "geometry": each_model("geometry", geometry.run_trials),
        "embedding": run("embedding", embedding.run_trials),
        "identities": run("identities", identities.run_comparisons),
    }


def verdicts(results, **changed):
    return {claim.claim: claim.verdict for claim in judge_paper(**{**results, **changed})}


def newly_failing(results, **changed):
    found = verdicts(results, **changed)
    return {claim for claim, verdict in found.items() if verdict in FAILING} - {THEOREM}


def scaled(table, where, columns, factor):
    """`table` with `columns` multiplied by the expression `factor` in the rows `where`."""
    table, rows = table.copy(), table.eval(where)
    factors = pd.Series(table.eval(factor), index=table.index)[rows]
    table.loc[rows, columns] = table.loc[rows, columns].mul(factors, axis=0)
    return table


def test_only_the_printed_lower_bound_fails(results):
    found = verdicts(results)
    assert len(found) == 31  # the paper's 32 entries, less Lemma 7.1
    assert found[THEOREM] == Verdict.FAILS_AS_PRINTED
    assert not newly_failing(results)


def test_hard_matrices_attain_the_predicted_slopes(results):
    slopes = pd.DataFrame(tabulate_slopes(results["rates"]))
    slopes = slopes.query("truth == 'hard' & sweep != 'side'")  # in the size, logarithms matter
    assert len(slopes) == 9
    assert slopes["slope"].to_numpy() == pytest.approx(slopes["predicted"].to_numpy(), abs=0.2)


@pytest.mark.parametrize("model", MODELS.values())
@pytest.mark.parametrize("energy", [0.01, 0.3, 5])
def test_hard_matrices_satisfy_the_constraints(model, energy):
    matrix = rates.hard_matrix(model, 12, 2, energy, np.random.default_rng(0))
    companion = model.part_norms(matrix).max()
    assert companion <= 1 + 1e-12
    assert np.linalg.matrix_rank(matrix) * companion**2 <= 2 + 1e-12


@pytest.mark.parametrize(
    ("where", "factor", "failing"),
    [
        ("model == 'sketch' & sweep == 'per_column'", "x ** 0.5", {"Theorem 1.2, (16)"}),
        ("model == 'sketch' & sweep == 'rank'", "x ** 0.5", {"Theorem 1.2, (16)"}),
        ("model == 'sketch' & sweep == 'side'", "x / 24", {"Theorem 1.2, (16)"}),
        ("model == 'sketch' & sweep == 'snr'", "x ** -0.5", {"Theorem 1.2, (16)", "(17), (18)"}),
        ("model == 'sketch' & sweep == 'spikiness'", "x ** 2", {"Theorem 1.2, (16)", "(17), (18)"}),
        ("model == 'sketch'", "1000", {"Theorem 1.2, (16)", "(17), (18)"}),
        ("model == 'dense' & sweep == 'per_column'", "x ** 0.5", {"Example: dense Gaussian, (12)"}),
    ],
)
def test_a_wrong_exponent_or_constant_of_the_error_is_caught(results, where, factor, failing):
    wrong = scaled(results["rates"], where, ["error"], factor)
    assert newly_failing(results, rates=wrong) == failing


def test_a_wrong_exponent_of_the_completion_rate_is_caught(results):
    wrong = scaled(results["rates"], "sweep == 'per_column'", ["rate", "power"], "x ** -0.5")
    assert check_rate(results["rates"], "entries").holds
    assert not check_rate(wrong, "entries").holds


@pytest.mark.parametrize(
    ("model", "quantity", "claim"),
    [
        ("sketch", "theta", "Lemma 6.1"),
        ("sketch", "gamma", "Lemma 6.3"),
        ("entries", "theta", "Lemma 6.5, (40), (42)"),
        ("dense", "theta", "Appendix F, (54), (58)"),
        ("dense", "gamma", "Appendix F, (54), (58)"),
    ],
)
@pytest.mark.parametrize(
    ("sweep", "columns", "factor"),
    [
        ("per_column", ["lower", "upper"], "(x / 256) ** 0.5"),
        ("per_column", ["upper"], "(x / 16) ** 0.5"),
        ("rank", ["power"], "1 / x"),
        ("side", ["rate"], "1e-4"),
        ("side", ["lower"], "9"),  # the ends of the bracket cross
    ],
)
def test_wrong_geometry_is_caught(results, model, quantity, claim, sweep, columns, factor):
    where = f"model == '{model}' & quantity == '{quantity}' & sweep == '{sweep}'"
    wrong = scaled(results["geometry"], where, columns, factor)
    assert newly_failing(results, geometry=wrong) == {claim}


@pytest.mark.parametrize(
    ("table", "column", "factor", "claim"),
    [
        ("sandwich", "proposition", "0.02", "Proposition 1.1"),
        ("sandwich", "optimality_step", "4", "Proposition 1.1"),
        ("sandwich", "isometry_step", "4", "Proposition 1.1"),
        ("testing", "least_misled_error", "0.01", "Lemma 7.2"),
        ("testing", "midpoint_error", "0.5", "Lemma 7.2"),
        ("testing", "test_error", "0.5", "Lemma 7.3"),
        ("testing", "mean_divergence", "1 / n", "Lemma 7.4"),
        ("testing", "given_design", "2", "Lemma 7.4"),
    ],
)
def test_a_wrong_constant_around_the_lower_bound_is_caught(results, table, column, factor, claim):
    wrong = scaled(results[table], "noise > 0", [column], factor)
    assert newly_failing(results, **{table: wrong}) == {claim}


def test_fano_fails_with_the_printed_divergence(results):
    wrong = results["testing"].eval("fano = printed_fano")
    assert newly_failing(results, testing=wrong) == {"Lemma 7.3"}


def test_the_verdict_on_the_lower_bound_follows_the_evidence(results):
    widths = results["counterexample"]
    for harmless in (widths.eval("printed = printed / 16"), widths.assign(applies=False)):
        assert verdicts(results, counterexample=harmless)[THEOREM] == Verdict.HOLDS
    for table in ("counterexample", "sandwich"):
        too_high = {table: results[table].eval("fano = 100 * fano")}
        assert verdicts(results, **too_high)[THEOREM] == Verdict.FAILS_AS_CORRECTED


def test_a_wrong_constant_in_any_exact_statement_is_caught(results):
    table = results["identities"]
    assert table["claim"].nunique() == 17
    for claim in table["claim"].unique():
        wrong = scaled(table, f"claim == '{claim}'", ["right"], "0.5")
        assert newly_failing(results, identities=wrong) == {claim}


def test_a_missing_value_never_passes(results):
    wrong = results["identities"].assign(left=np.nan)
    assert judge_exact(wrong, "Lemma 3.1", "").verdict in FAILING


def failing_comparisons(comparisons):
    table = pd.DataFrame(list(comparisons))
    return {name for name in table["claim"] if judge_exact(table, name, "").verdict in FAILING}


def test_a_matrix_of_higher_rank_than_stated_is_caught():
    found = failing_comparisons(norms.compare_norms(replace(CASES["Hadamard 4"], rank=1)))
    assert found == {"Lemma 3.1", "Lemma 3.2", "Corollary 4.2", "Corollary 4.5"}


def test_grothendiecks_constant_cannot_be_dropped(monkeypatch):
    monkeypatch.setattr(norms, "GROTHENDIECK", 1)
    found = failing_comparisons(norms.compare_norms(CASES["Hadamard 2"]))
    assert found == {"Lemma 4.1", "Corollary 4.2"}


def test_the_mixed_norm_cannot_stand_in_for_the_projective_norm(monkeypatch):
    monkeypatch.setattr(norms, "projective_mixed_norm", mixed_norm)
    assert failing_comparisons(norms.compare_norms(CASES["fan of 3"])) == {"Lemma 4.4"}


def test_a_matrix_without_its_stated_norm_is_caught():
    wrong = replace(CASES["triangle"], matrix=np.array([[1.0, 1], [0, 2]]))
    comparisons = identities.compare_case(wrong, np.random.default_rng(0))
    assert failing_comparisons(comparisons) == {"(23), (27)"}


def test_a_wrong_penalty_or_multiplier_is_caught(monkeypatch):
    solve, ridge = programs.solve_penalised, programs.ridge_in_ball
    monkeypatch.setattr(
        programs,
        "solve_penalised",
        lambda data, one, two, **rest: solve(data, 4 * one, two, **rest),
    )
    monkeypatch.setattr(programs, "ridge_in_ball", lambda A, y, alpha: ridge(A, y, alpha**2))
    comparisons = identities.compare_programs("", np.random.default_rng(0))
    assert failing_comparisons(comparisons) == {"Algorithm 1, (30)", "Appendix E"}


def test_each_erratum_in_a_formula_shows_up(results):
    printed = results["identities"].query("relation == 'printed'")
    misses = (printed["left"] / printed["right"] - 1).abs().groupby(printed["statement"]).max()
    assert len(misses) == 7
    assert (misses > 0.05).all()
