"""Inputs on which the search, the training or the error bars once went astray."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import mixnorm as mn
from mixnorm.studies.instances import draw_dense, low_rank, relative_error, with_spectrum


def error(found, truth):
    return relative_error(found.matrix(), truth)


def coverage(found, truth):
    low, high = found.interval(*np.indices(truth.shape))
    return np.mean((low <= truth) & (truth <= high))


def with_noise(data, noise):
    return data.with_values((data.y + noise).ravel())


class TestSeries:
    @pytest.mark.parametrize("seed", range(4))
    def test_a_few_sharp_beats_are_not_taken_for_noise(self, seed):
        rng = np.random.default_rng(seed)
        phase = np.arange(1500)[:, None] % 500 - rng.uniform(200, 260, 6)
        waves = np.exp(-((phase / rng.uniform(8, 25, 6)) ** 2)) + 0.02 * np.sin(phase / 80)
        truth = rng.standard_normal((12, 6)) @ waves.T
        assert error(mn.recover(mn.sketch(truth, 3, seed, noise=0.01)), truth) < 0.02

    @pytest.fixture
    def series(self):
        rng = np.random.default_rng(0)
        truth = rng.standard_normal((30, 3)) @ gaussian_filter(rng.normal(size=(3, 1200)), (0, 8))
        return rng, truth / truth.std(), mn.sketch(truth / truth.std(), 6)

    def test_loud_columns_count_less(self, series):
        """Weights that are inverse to the variances leave the noise of their harmonic mean."""
        rng, truth, clean = series
        levels, noise = rng.lognormal(0, 1, (1200, 1)), rng.standard_normal((1200, 6))
        uneven = mn.recover(with_noise(clean, levels * noise))
        assert error(uneven, truth) < error(mn.recover(with_noise(clean, noise)), truth)

    def test_gross_errors_cost_little(self, series):
        rng, truth, clean = series
        noise, slips = rng.standard_normal((1200, 6)), 50 * (rng.random((1200, 6)) < 0.02)
        found, usual = (mn.recover(with_noise(clean, each)) for each in (noise + slips, noise))
        assert error(found, truth) < 1.2 * error(usual, truth)


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_columns_can_still_turn_its_subspace_once_it_fits_well(seed):
    rng = np.random.default_rng(seed)
    truth = low_rank((60, 900), 3, rng)
    truth[:, :85] = low_rank((60, 85), 2, rng) * np.sqrt(85 / 900)
    found = mn.recover(mn.sketch(truth, 20, seed))
    assert relative_error(found.matrix(0, 85), truth[:, :85]) < 1e-6


@pytest.mark.parametrize("seed", [2, 9])
def test_a_huge_factor_that_fits_too_few_measurements_is_refused(seed):
    rng = np.random.default_rng(seed)
    truth = np.outer(rng.standard_normal(150), rng.standard_normal(5))
    assert error(mn.recover(mn.sketch(truth, 30, seed)), truth) <= 1


class TestDenseTails:
    @staticmethod
    def draws(shape, count, seeds):
        for seed in seeds:
            rng = np.random.default_rng(seed)
            truth = with_spectrum(shape, np.arange(1.0, min(shape) + 1) ** -1.5, rng)
            yield truth, mn.recover(draw_dense(truth, count, 30, rng))

    def test_intervals_hold_near_one_measurement_per_cell(self):
        draws = self.draws((14, 16), 230, range(4))
        assert np.mean([coverage(found, truth) for truth, found in draws]) > 0.8

    def test_weak_factors_survive_their_first_step(self):
        errors = [error(found, truth) for truth, found in self.draws((24, 24), 280, range(4))]
        print(errors)
        assert np.mean(errors) < 0.3
