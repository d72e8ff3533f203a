"""`Recovery`: its formulas, its memory and its files."""

import tracemalloc
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import mixnorm as mn
from mixnorm.core.storage import write_archive
from mixnorm.estimators.recovery import Candidate, Unobserved

FIRST_FORMAT = Path(__file__).parent / "fixtures" / "recovery-v1.npz"


def bare(rng, rows, columns, rank):
    return mn.Recovery(
        left=rng.standard_normal((rows, rank)),
        right=rng.standard_normal((columns, rank)),
        variance_left=rng.random((rows, 1)),
        variance_right=rng.random((columns, 1)),
        chosen="by chance",
        holdout_error=np.float64(1.0),
        baseline_error=2.0,
        baseline="zero",
        found_structure=np.True_,
    )


@pytest.fixture
def found():
    rng = np.random.default_rng(0)
    roots = rng.standard_normal((9, 2, 2))
    return replace(
        bare(rng, 4, 5, 2),
        row_offset=rng.standard_normal(4),
        column_offset=rng.standard_normal(5),
        row_scale=rng.standard_normal(4),
        column_scale=rng.random(5),
        left_covariance=(roots @ roots.mT)[:4],
        right_covariance=(roots @ roots.mT)[4:],
        bounds=(-1.0, 1.5),
        unobserved=Unobserved(rows=(3,)),
        candidates=(Candidate("shrinkage", "rank", 2, 1.0),),
        notes=("A note.",),
        model={"left": np.arange(3.0)},
    )


def test_every_cell_follows_the_documented_formulas(found):
    for i, j in np.ndindex(4, 5):
        u, v, scale = found.left[i], found.right[j], found.row_scale[i] * found.column_scale[j]
        value = np.clip(found.row_offset[i] + found.column_offset[j] + scale * u @ v, -1, 1.5)
        variance = found.variance_left[i] @ found.variance_right[j]
        variance += u @ found.right_covariance[j] @ u + v @ found.left_covariance[i] @ v
        assert found.matrix()[i, j] == pytest.approx(value)
        assert found.predict(i, j) == pytest.approx(value)
        assert found.stderr([i], [j]) == pytest.approx([np.sqrt(scale**2 * variance)])


def test_column_ranges_and_broadcast_cells_agree_with_the_whole(found):
    np.testing.assert_allclose(found.matrix(1, 4), found.matrix()[:, 1:4])
    np.testing.assert_allclose(found.predict(*np.ogrid[:4, :5]), found.matrix())
    assert found.predict([], []).shape == (0,)


def test_spectrum_is_that_of_the_factors(found):
    expected = np.linalg.svd(found.left @ found.right.T, compute_uv=False)[:2]
    np.testing.assert_allclose(found.spectrum, expected)
    assert bare(np.random.default_rng(0), 3, 3, 0).spectrum.size == 0


@pytest.mark.parametrize("rows", [[4], [-1], [0.5]])
def test_a_cell_outside_the_matrix_is_refused(found, rows):
    with pytest.raises(ValueError, match="rows"):
        found.predict(rows, [0])


def test_cells_of_a_huge_matrix_need_no_dense_array():
    huge = bare(np.random.default_rng(0), 100_000, 100_000, 3)
    cells = np.arange(100_000)
    tracemalloc.start()
    values, errors = huge.predict(cells, cells), huge.stderr(cells, cells)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and errors.shape == cells.shape
    np.testing.assert_allclose(values, np.sum(huge.left * huge.right, axis=1), atol=1e-12)


def test_every_field_survives_a_file(found, tmp_path):
    found.save(tmp_path / "found.npz")
    loaded = mn.Recovery.load(tmp_path / "found.npz")
    for item in fields(found):
        np.testing.assert_equal(getattr(loaded, item.name), getattr(found, item.name))
    assert loaded.unobserved.rows == (3,) and loaded.candidates[0].setting == "rank"


def test_damaged_and_newer_files_are_refused_by_name(found, tmp_path):
    path = tmp_path / "found.npz"
    found.save(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match=r"found\.npz is damaged"):
        mn.Recovery.load(path)
    write_archive(path, "recovery", 1, {}, {"left": found.left})
    with pytest.raises(ValueError, match=r"found\.npz is not a whole"):
        mn.Recovery.load(path)
    write_archive(path, "recovery", 2, {}, {})
    with pytest.raises(ValueError, match="format version 2"):
        mn.Recovery.load(path)


def test_a_file_of_the_first_format_still_predicts_and_fills():
    """It holds the recovery of columns 0 to 29 of the matrix cos(i + j), which has rank 2."""
    truth = np.cos(np.add.outer(np.arange(12), np.arange(35)))
    found = mn.Recovery.load(FIRST_FORMAT)
    np.testing.assert_allclose(found.matrix(), truth[:, :30], atol=0.01)
    assert 0 < found.stderr(0, 0) < 0.01
    filled = found.fill(mn.sketch(truth[:, 30:], 8, seed=5))
    np.testing.assert_allclose(filled.matrix(), truth[:, 30:], atol=0.01)
