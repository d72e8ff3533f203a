"""The posterior mean that `recover` samples when a small sketch leaves the factors in doubt."""

import numpy as np
import pytest

import mixnorm as mn
from mixnorm.estimators.sketched.chain import Chain, Rotated
from mixnorm.solvers.monitor import Monitor
from mixnorm.studies.instances import draw_sketch, low_rank, relative_error, with_spectrum


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def coverage(found, truth):
    reach = 1.645 * found.stderr(*np.indices(truth.shape))
    return np.mean(np.abs(found.matrix() - truth) <= reach)


def test_a_draw_is_the_normal_law_of_a_column_given_its_measurements(rng):
    mask = np.arange(5) < np.array([5, 3, 5, 4])[:, None]
    data = mn.ColumnSketch(rng.standard_normal((4, 5, 7)), rng.standard_normal((4, 5)), mask)
    rotated = Rotated.of(data)
    chain = Chain(rotated, rng.standard_normal((7, 2)), rng)
    chain.sweep(tune=True)
    draw, (common, own, remainder) = chain.draw(), chain.levels
    factors = chain.left * chain.amplitudes
    for j, size in enumerate(np.exp(chain.logs)):
        A, y = data.A[j, mask[j]] / rotated.row_norm, data.y[j, mask[j]] / rotated.unit
        prior = size * (factors @ factors.T + remainder * np.eye(7))
        joint = A @ prior @ A.T + (common + size * own) * np.eye(len(y))
        gain = np.linalg.solve(joint, A @ prior).T
        np.testing.assert_allclose(draw.mean[j], gain @ y)
        np.testing.assert_allclose(draw.variance[j], np.diag(prior - gain @ A @ prior))
        weights = np.linalg.solve(joint[1:, 1:], joint[1:, 0])
        assert draw.surprise[j, 0] == pytest.approx(y[0] - weights @ y[1:])
        assert 1 / draw.precision[j, 0] == pytest.approx(joint[0, 0] - weights @ joint[1:, 0])


@pytest.mark.parametrize("unevenness", [0, 1])
@pytest.mark.parametrize("seed", range(2))
def test_at_the_edge_of_detection_it_matches_the_tuned_nuclear_norm(seed, unevenness):
    rng = np.random.default_rng(seed)
    truth = low_rank((80, 80), 3, rng) * np.exp(unevenness * rng.standard_normal(80))
    data = draw_sketch(truth, 12, 0, rng)
    radii = np.linalg.norm(truth, "nuc") * np.array([0.25, 0.4, 0.55, 0.7])
    fits = [mn.solve(data, "nuclear", radius, tol=1e-2) for radius in radii]
    rival = min(relative_error(fit.matrix(), truth) for fit in fits)
    assert relative_error(mn.recover(data).matrix(), truth) < min(1.1 * rival, 1)


def test_uneven_noise_and_uneven_independent_entries_are_no_structure(rng):
    sizes = np.exp(rng.standard_normal(60))
    truth = rng.standard_normal((60, 60)) * sizes
    data = draw_sketch(truth, 12, np.inf, rng)
    found = mn.recover(data)
    assert not found.found_structure and found.chosen == found.baseline == "ridge regression"
    # Each column is seen in 12 of its 60 directions.
    assert relative_error(found.matrix(), truth) == pytest.approx(np.sqrt(1 - 12 / 60), abs=0.05)
    found = mn.recover(mn.ColumnSketch(data.A, rng.standard_normal((60, 12)) * sizes[:, None]))
    assert not found.found_structure and not found.matrix().any()


@pytest.fixture(scope="module")
def case():
    """Uneven columns of approximate rank: 80 to fit, and 80 more."""
    rng = np.random.default_rng(0)
    truth = with_spectrum((50, 160), np.r_[1, 1, 0.4 / np.arange(1, 49)], rng)
    truth *= np.exp(rng.standard_normal(160))
    data = draw_sketch(truth[:, :80], 10, 30, rng)
    return truth, data, mn.recover(data)


def test_intervals_cover_uneven_columns_of_approximate_rank(case, rng):
    """One sketch's coverage varies by a few hundredths, so this takes the mean of four."""
    truth, _, found = case
    assert "averaged" in found.chosen
    others = [mn.recover(draw_sketch(truth[:, :80], 10, 30, rng)) for _ in range(3)]
    assert 0.85 < np.mean([coverage(each, truth[:, :80]) for each in (found, *others)]) < 0.95


def test_new_columns_are_filled_after_saving(case, rng, tmp_path):
    truth, _, found = case
    found.save(tmp_path / "found.npz")
    new = truth[:, 80:]
    filled = mn.Recovery.load(tmp_path / "found.npz").fill(draw_sketch(new, 10, 30, rng))
    own = relative_error(found.matrix(), truth[:, :80])
    assert relative_error(filled.matrix(), new) < 1.4 * own
    assert 0.8 < coverage(filled, new) < 0.97


def test_units_do_not_matter(case):
    _, data, found = case
    scaled = mn.recover(mn.ColumnSketch(1e-12 * data.A, 1e100 * data.y))
    assert relative_error(scaled.matrix() / 1e112, found.matrix()) < 1e-3


def test_what_is_unmeasured_or_zero_stays_zero(case):
    truth, data, _ = case
    A, mask = data.A.copy(), data.mask.copy()
    A[:, :, 7], mask[0], mask[2, 5:] = 0, False, False
    y = np.einsum("jli,ij->jl", A, truth[:, :80])
    y[1] = 0
    found = mn.recover(mn.ColumnSketch(A, y, mask))
    assert "averaged" in found.chosen and found.unobserved == ((7,), (0,))
    assert not found.matrix(0, 2).any() and not found.matrix()[7].any()
    assert found.stderr(0, 0) > found.stderr(0, 1) == 0


def test_a_time_limit_during_sampling_gives_the_fit_before_it(case, monkeypatch):
    truth, data, _ = case
    sweep = Chain.sweep

    def last_sweep(self, tune):
        sweep(self, tune)
        monkeypatch.setattr(Monitor, "limit", lambda self: "time")

    monkeypatch.setattr(Chain, "sweep", last_sweep)
    cut = mn.recover(data)
    assert cut.timed_out and cut.chosen.startswith("shrinkage, rank")
    assert relative_error(cut.matrix(), truth[:, :80]) < 0.7
