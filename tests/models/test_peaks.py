"""Narrow peaks are signal; totals, codes and rows in another unit are not peaks."""

import numpy as np
import pandas as pd
import pytest

import mixnorm as mn
from mixnorm.models.peaks import find_peaks


def spectra(seed, noise=1e-3):
    """(truth, a noisy copy with holes) of two narrow peaks, with a wavelength in each row."""
    rng = np.random.default_rng(seed)
    shapes = np.exp(-((np.c_[:400] - rng.uniform([50, 250], [150, 350])) ** 2) / 2)
    truth = shapes @ rng.uniform(0, 1, (2, 20))
    noisy = truth + noise * rng.standard_normal(truth.shape)
    return truth, np.where(rng.random(truth.shape) < 0.85, noisy, np.nan)


def amounts(rng):
    return rng.lognormal(0, 0.3, (300, 1)) * rng.lognormal(0, 0.2, (300, 8))


@pytest.mark.parametrize("seed", range(4))
def test_narrow_peaks_in_noise_are_filled_within_their_error_bars(seed):
    truth, holed = spectra(seed)
    found, holes = mn.complete(pd.DataFrame(holed)), np.isnan(holed)
    error = np.linalg.norm((found.frame.to_numpy() - truth)[holes])
    assert error < 0.1 * np.linalg.norm(truth[holes])
    assert error < 2 * np.linalg.norm(found.stderr)


def test_a_code_far_beyond_the_peaks_is_still_set_aside():
    holed = spectra(0)[1]
    holed[10, 3] = 9999
    assert [note.cells for note in mn.complete(pd.DataFrame(holed)).notes] == [((10, 3),)]


def test_peaks_do_not_depend_on_the_columns_units():
    holed, units = spectra(0)[1], np.geomspace(1e-100, 1e100, 20)
    assert find_peaks(holed * units).reach / units == pytest.approx(find_peaks(holed).reach)


@pytest.mark.parametrize("kind", ["totals", "codes", "unit", "block", "sorted"])
def test_other_far_rows_are_no_peaks(kind):
    table = amounts(rng := np.random.default_rng(0))
    if kind == "totals":
        table[100:102] = table[50:100].sum(axis=0), table[:100].sum(axis=0)
    elif kind == "codes":
        table[100:103] = 999 * 10.0 ** rng.integers(0, 3, 8)
    elif kind == "unit":
        table[[20, 100, 200]] *= 1000
    elif kind == "block":
        table[100:130] *= 1000
    else:
        table *= np.sort(rng.lognormal(0, 2, (300, 1)), axis=0)
    assert find_peaks(table) is None
