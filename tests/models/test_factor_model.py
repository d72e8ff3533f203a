"""The parts of the factor model and of the search, each against a closed form."""

from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import mixnorm as mn
from mixnorm.core.clock import Clock
from mixnorm.core.eigen import top_eigenpairs
from mixnorm.models.factor.column import DesignVariance, Regression, column_posterior
from mixnorm.models.factor.geometry import examine
from mixnorm.models.factor.growth import with_wide_class
from mixnorm.models.factor.inference import infer
from mixnorm.models.factor.model import FactorModel
from mixnorm.models.factor.remainder import Remainder, remainder_shares, solve_remainder
from mixnorm.models.factor.review import HeldOut
from mixnorm.models.factor.scales import update_laws
from mixnorm.models.factor.secants import Secants
from mixnorm.models.factor.stationary import DAMPING, Stationary
from mixnorm.models.factor.training import ClassSums, _with_classes_learnt, train
from mixnorm.models.tails import outlier_probability, tail_evidence
from mixnorm.selection.folds import Fold
from mixnorm.selection.search import Search
from mixnorm.selection.trial import Trial


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normal(rng, shape, dtype):
    return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if dtype is complex else 0)


@pytest.mark.parametrize(("dtype", "compiled"), [(float, False), (float, True), (complex, False)])
def test_a_column_posterior_is_gaussian_conditioning(dtype, compiled, rng):
    design, y = normal(rng, (40, 6, 3), dtype), normal(rng, (40, 6), dtype)
    weights, scale, noise = rng.uniform(0.1, 1, (40, 6)), *rng.uniform(0.5, 2, (2, 40))
    certain = DesignVariance(np.zeros((3, 3)), np.zeros((1, 3)), np.zeros(1))
    regression = Regression.of(design, y, weights)
    found = column_posterior(regression, scale, noise, certain, noise, noise, compiled)
    for j, B in enumerate(design):
        gain = scale[j] * B.conj().T
        gain = gain @ np.linalg.inv(B @ gain + np.diag(noise[j] / weights[j]))
        np.testing.assert_allclose(found.mean[j], gain @ y[j])
        np.testing.assert_allclose(found.covariance[j], scale[j] * (np.eye(3) - gain @ B))
        assert found.volume[j] == pytest.approx(np.linalg.slogdet(np.eye(3) - gain @ B)[1])


@pytest.mark.parametrize("compiled", [False, True])
def test_an_uncertain_design_penalises_the_mean_and_adds_to_the_noise(compiled, rng):
    design, y = rng.standard_normal((40, 6, 3)), rng.standard_normal((40, 6))
    (scale, noise, coupling), spread = rng.uniform(0.5, 2, (3, 40)), np.cov(design[0].T)
    uncertain = DesignVariance(spread, np.zeros((1, 3)), np.zeros(1))
    regression = Regression.of(design, y, np.ones((40, 6)))
    found = column_posterior(regression, scale, noise, uncertain, np.ones(40), coupling, compiled)
    for j, (B, mean) in enumerate(zip(design, found.mean, strict=True)):
        penalty = mean / scale[j] + coupling[j] * spread @ mean
        np.testing.assert_allclose(B.T @ (y[j] - B @ mean) / noise[j], penalty)
        precision = B.T @ B / (noise[j] + mean @ spread @ mean) + np.eye(3) / scale[j]
        np.testing.assert_allclose(found.covariance[j] @ precision, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("share", [0.3, 0.99])
def test_the_remainder_is_the_joint_posterior_mean(share, rng):
    A, left = rng.standard_normal((5, 6, 9)), rng.standard_normal((9, 2))
    A *= 3 / np.linalg.norm(A, axis=2, keepdims=True)
    data = mn.ColumnSketch(A, rng.standard_normal((5, 6)))
    model = FactorModel.empty(9, 1.0, float).widened(left, np.full((1, 2), 0.2))

    def solved(block):
        columns = infer(block, model, None)
        law = Remainder(np.full(2, share), np.full(2, share))
        rest, shift, *_ = solve_remainder(block.operator, columns, law)
        return (columns.mean("right") + shift) @ left.T + rest, columns.mean("scale"), columns.noise

    for j, (column, scale, noise) in enumerate(zip(*data.stack_blocks(solved), strict=True)):
        prior = 0.04 * scale * left @ left.T + share * noise / 9 * np.eye(9)
        total = A[j] @ prior @ A[j].T + (1 - share) * noise * np.eye(6)
        expected = prior @ A[j].T @ np.linalg.solve(total, data.y[j])
        assert np.linalg.norm(column - expected) < 0.02 * np.linalg.norm(expected)


def test_the_probability_of_an_outlier_is_bayes_rule():
    z = np.array([0.0, 1.0, 3.0, 6.0])
    wild = 0.02 * stats.cauchy.pdf(z)
    np.testing.assert_allclose(
        outlier_probability(z**2, 0.02), wild / (wild + 0.98 * stats.norm.pdf(z))
    )
    plane, shape = np.c_[z, 0 * z], np.eye(2) / 2
    wild = 0.02 * stats.multivariate_t(shape=shape, df=1).pdf(plane)
    expected = wild / (wild + 0.98 * stats.multivariate_normal(cov=shape).pdf(plane))
    np.testing.assert_allclose(outlier_probability(z**2, 0.02, order=2), expected)


def test_weak_factors_are_shrunk_as_random_matrix_theory_says(rng):
    """With every direction seen once, the best shrinker of a singular value y is sqrt(y^2 - 4)."""
    size, strength = 120, 2.0
    left, right = (side / np.linalg.norm(side) for side in rng.standard_normal((2, size)))
    truth = strength * np.outer(left, right)
    noisy = truth + rng.standard_normal((size, size)) / size**0.5
    rotations = np.linalg.qr(rng.standard_normal((size, size, size)))[0]
    found = mn.recover(mn.ColumnSketch(rotations, np.einsum("jli,ij->jl", rotations, noisy)))
    best = np.sqrt(np.linalg.norm(noisy, 2) ** 2 - 4)
    assert found.rank == 1 and found.spectrum[0] == pytest.approx(best, rel=0.05)


def test_training_drops_the_factors_that_only_fit_noise(rng):
    left = rng.standard_normal((50, 5))
    data = mn.sketch(left[:, :2] @ rng.standard_normal((2, 100)), 20, noise=3.0)
    model = FactorModel.empty(50, 10.0, float).widened(left, np.full((1, 5), 0.05))
    *_, (model, _) = islice(train(data, examine(data), model, None), 60)
    assert model.rank == 2 and 100 * model.usual_noise == pytest.approx(9, rel=0.1)


def test_a_field_expects_of_a_column_what_its_neighbours_alone_say(rng):
    smooth = np.sin(np.arange(4000) / 3)[:, None]
    model = FactorModel.empty(3, 1.0, float).widened(np.ones((3, 1)), np.ones((1, 1)))
    model, noise = model.with_field(0 * smooth, 4000), 0.3 * rng.standard_normal((4000, 1))
    field = Stationary((4000,)).updated(model, (smooth + noise) / 1.09, np.eye(1) / 1.09)[0].field
    assert np.corrcoef(field.T, smooth.T)[0, 1] > 0.98
    assert abs(np.corrcoef((field - DAMPING * smooth).T, noise.T)[0, 1]) < 0.05


@pytest.mark.parametrize("shape", [(900, 40), (40, 900), (400, 400)])
def test_top_eigenpairs_are_those_of_the_second_moment(shape, rng):
    rows = normal(rng, shape, complex) + 3 * normal(rng, (shape[0], 2), complex) @ normal(
        rng, (2, shape[1]), complex
    )
    values, vectors = top_eigenpairs(rows, 2)
    moment = rows.T @ rows.conj()
    np.testing.assert_allclose(values, np.linalg.eigvalsh(moment)[:-3:-1])
    np.testing.assert_allclose(moment @ vectors, vectors * values, rtol=1e-5)


def test_folds_partition_the_measurements_evenly_whatever_the_blocks(rng):
    mask, first = rng.random((300, 60)) < 0.7, Fold.first(12_000, seed=3, bundle=1)
    held = np.array([fold.among(mask) for fold in (first, *first.others())])
    np.testing.assert_array_equal(held.sum(axis=0), mask)
    assert np.abs(held.sum(axis=2) - mask.sum(axis=1) / first.count).max() < 3
    np.testing.assert_array_equal(first.among(mask[100:], 100), held[0, 100:])
    coils = Fold(0, 10, bundle=4).among(np.ones((9, 80), bool)).reshape(9, 20, 4)
    assert coils.any() and (coils == coils[:, :, :1]).all()


def test_the_paired_test_keeps_its_size_and_ignores_units_and_wild_values(rng):
    noise, first, second = rng.standard_normal((3, 2000, 200))
    ones = np.ones(200)
    scores = [
        Trial(None, e + a, ones).advantage(Trial(None, e + b, ones))
        for e, a, b in zip(noise, first, second, strict=True)
    ]
    assert np.std(scores) == pytest.approx(1, abs=0.05) and abs(np.mean(scores)) < 0.1
    better, worse = noise[0].copy(), noise[0] + 2 * first[0]
    better[0] = 1e9
    assert Trial(None, better / 50, ones / 2500, unit=50).beats(Trial(None, worse, 5 * ones))


@pytest.mark.parametrize("dtype", [float, complex])
def test_calibration_finds_the_missing_variance(dtype, rng):
    errors = 3 * normal(rng, 20_000, dtype)
    found = Trial(None, errors, np.ones(len(errors))).calibration()
    assert found == pytest.approx(np.mean(np.abs(errors) ** 2), rel=0.05)


def test_a_climb_has_the_patience_that_it_is_given():
    def walked(patience):
        path = (Trial(e, np.array([e]), np.ones(1)) for e in (4.0, 5.0, 2.0, 3.0, 3.0, 1.0))
        first = Trial(9.0, np.array([9.0]), np.ones(1))
        return Search(0, Clock()).climb(first, lambda _: islice(path, patience)).model

    assert [walked(patience) for patience in (1, 2, 3)] == [4.0, 2.0, 1.0]


def test_the_evidence_for_gross_errors_is_a_likelihood_ratio():
    z = np.array([0.0, 2.0, 5.0])
    ratio = 0.99 + 0.01 * stats.cauchy.pdf(z) / stats.norm.pdf(z)
    np.testing.assert_allclose(tail_evidence(z**2), np.log(ratio))


def test_calibration_follows_the_variance_only_where_there_are_enough_errors(rng):
    variances = np.geomspace(1e-6, 1, 20_000)
    errors = rng.standard_normal(20_000) * np.sqrt(variances) * np.where(variances > 0.25, 3, 1)
    curve = Trial(None, errors, variances).calibrated()
    np.testing.assert_allclose(curve.at(np.array([1e-5, 1e-2, 0.9])), [1, 1, 9], rtol=0.15)
    assert len(Trial(None, errors[::100], variances[::100]).calibrated().factors) == 1


def test_a_handful_of_errors_moves_the_calibration_little():
    assert 0.5 < Trial(None, np.full(3, 0.2), np.ones(3)).calibration() < 1


def test_many_small_gains_do_not_excuse_a_wild_prediction(rng):
    errors, ones = rng.standard_normal(400), np.ones(400)
    wild, usual = Trial(None, np.r_[100, errors[1:] / 2], ones), Trial(None, errors, ones)
    assert wild.beats(usual) and not wild.improves(usual, 0.0)


def test_a_smaller_share_of_very_many_measurements_is_held_out():
    assert Fold.first(10_000, 0).count == 10 and 10**8 / Fold.first(10**8, 0).count < 10**6


class TestSecants:
    def test_they_solve_a_quadratic_sooner_than_plain_steps(self):
        curvatures, place, secants = np.geomspace(0.05, 1, 6)[:, None], np.ones((6, 1)), Secants()
        for _ in range(25):
            place = place + secants.step(-curvatures * place, lambda rows: rows)
        assert np.abs(place).max() < 1e-5 < (1 - 0.05) ** 25

    def test_no_step_is_as_long_as_a_factor(self):
        assert np.abs(Secants().step(np.full((9, 2), 50.0), lambda rows: rows)).max() < 1

    def test_an_objective_that_seems_flat_does_not_cause_a_leap(self):
        secants = Secants()
        steps = [
            secants.step(np.full((4, 1), size), lambda rows: rows) for size in (1e-3, 0.999e-3)
        ]
        assert steps[1].max() < 1e-2


def test_errors_that_show_no_remainder_count_as_noise(rng):
    """A flat prior would leave the mean of a half-normal: 0.8 standard errors of 0.1."""
    error, carried = rng.standard_normal((2, 400))
    error -= carried * (error @ carried) / (carried @ carried)
    held = HeldOut(*[error] * 5, variance=np.ones(400), carried=carried / 2, excess=np.zeros(400))
    assert remainder_shares(held).mean[0] < 0.02
    assert remainder_shares(held._replace(error=error + 0.8 * held.carried)).mean[0] > 0.5


def test_columns_that_say_almost_nothing_of_their_scales_move_the_laws_little():
    sums = np.array([[0, 0], [1e-3, -1e-3], [1e-9, 1e-9], [0, 0], [0, 0]])
    spreads = update_laws(FactorModel.empty(3, 1.0, float), sums, 10)[1]
    assert 1 < spreads[0] < 10 and 0.1 < spreads[1] < 1


def test_a_class_survives_a_sum_that_rounding_has_made_indefinite():
    model = FactorModel.empty(5, 1.0, float).widened(np.ones((5, 2)), np.ones((1, 2)))
    sums = ClassSums(*[np.ones(1)] * len(ClassSums._fields))._replace(
        latent=np.zeros((1, 2)),
        information=np.eye(2)[None],
        scatter=np.eye(2)[None],
        determined=np.diag([1.0, -0.01])[None],
    )
    assert np.isfinite(_with_classes_learnt(model, sums)[0].roots).all()


def test_a_wide_class_for_every_column_leaves_the_old_class_a_share():
    model = FactorModel.empty(5, 1.0, float).widened(np.ones((5, 1)), np.ones((1, 1)))
    sample = SimpleNamespace(
        within_factors=np.ones(9, bool), deviation=np.ones(9), scale=np.ones(9)
    )
    shares = with_wide_class(SimpleNamespace(model=model, sample=sample)).shares
    np.testing.assert_allclose(shares, [0.1, 0.9])
