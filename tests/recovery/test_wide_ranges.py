"""Values that span hundreds of decades, as the tails of computed peaks do."""

import numpy as np
import pandas as pd
import pytest

import mixnorm as mn
from mixnorm.models.cells import dust
from mixnorm.models.identities import Identities


def spectra(seed):
    """(truth, the same with holes) of mixtures of two Gaussian peaks, without noise."""
    rng = np.random.default_rng(seed)
    peaks = np.exp(-(((np.c_[:180] - rng.uniform(0, 180, 2)) / rng.uniform(2, 8, 2)) ** 2))
    truth = peaks @ rng.dirichlet(np.ones(3), 70).T[:2]
    return truth, np.where(rng.random(truth.shape) < 0.4, truth, np.nan)


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_computed_peaks_are_not_taken_for_gross_errors(seed):
    truth, holed = spectra(seed)
    seen = np.nonzero(~np.isnan(holed))
    found = mn.recover(mn.Entries(*seen, holed[seen], holed.shape))
    assert found.matrix() == pytest.approx(truth, abs=1e-3)


@pytest.mark.parametrize("seed, turned", [(1, False), (5, True)])
def test_a_frame_of_computed_peaks_is_filled(seed, turned):
    truth, holed = (each.T if turned else each for each in spectra(seed))
    assert mn.complete(pd.DataFrame(holed)).frame.to_numpy() == pytest.approx(truth, abs=1e-3)


def test_sketched_columns_far_down_a_computed_peak_are_taken_for_zero():
    truth = spectra(3)[0].T[:12]
    found = mn.recover(mn.sketch(truth, 8, seed=0))
    assert found.matrix() == pytest.approx(truth, abs=1e-4)


@pytest.mark.parametrize("unit", [1e-100, 1.0, 1e100])
def test_a_huge_code_makes_no_dust_of_the_values_beside_it(unit):
    assert not dust(unit * np.r_[1:30, [1e37] * 50]).any()
    assert np.flatnonzero(dust(unit * np.r_[1e-20, 1:30])).tolist() == [0]


def test_holes_that_seem_certain_still_move_onto_an_identity():
    total = Identities(np.arange(3), np.array([[1e-3, 1e-3, -1e-3]]), np.zeros(1), 0.0)
    stderr, ends = np.finfo(float).tiny * np.array([[0, 1, 0]]), np.full(3, np.inf)
    moved = total.enforce(np.array([[1.0, 0, 3]]), stderr, -ends, ends, np.zeros(3, bool))
    assert moved == pytest.approx(np.array([[1, 2, 3]]))
