"""What holds exactly in a table's observed cells holds in its fills and draws."""

import numpy as np
import pandas as pd
import pytest

import mixnorm as mn
from mixnorm.models.identities import Identities

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def spending(rng):
    parts = np.rint(
        np.exp([6, 5, 4, 3] + rng.normal(size=(200, 1)) / 3 + rng.normal(size=(200, 4)) / 2)
    )
    return pd.DataFrame(parts, columns=list("abcd"))


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_parts_add_up_to_their_total(rng, dtype):
    truth = spending(rng).eval("total = a + b + c + d")
    holes = rng.random(truth.shape) < 0.25
    done = mn.complete(truth.mask(holes).astype(dtype))
    for frame in (done.frame, done.expected, *done.draws(2)):
        np.testing.assert_allclose(frame.eval("a + b + c + d - total").astype(float), 0, atol=1e-8)
        assert (frame > 0).all(axis=None)
    alone = holes.sum(axis=1) == 1
    assert (done.frame[alone] == truth[alone]).all(axis=None)
    assert done.stderr[alone].max(axis=None) < 1e-9


def test_rounded_shares_add_up_to_the_whole(rng):
    parts = spending(rng)
    frame = (100 * parts.div(parts.sum(axis=1), axis=0)).round(1).mask(rng.random((200, 4)) < 0.25)
    done = mn.complete(frame)
    for filled in (done.frame, *done.draws(2)):
        np.testing.assert_allclose(filled.sum(axis=1), 100, atol=0.11)


def test_dummies_stay_one_category(rng):
    level = rng.integers(4, size=300)
    frame = pd.DataFrame(np.eye(4)[level], columns=list("nesw"))
    frame = frame.mask((rng.random((300, 1)) < 0.2) | (rng.random((300, 4)) < 0.1))
    frame["x"] = level + 0.3 * rng.normal(size=300)
    done = mn.complete(frame)
    for filled in (done.frame, *done.draws(2), mn.LowRankImputer().fit_transform(frame)):
        dummies = filled[list("nesw")].to_numpy()
        assert np.isin(dummies, [0, 1]).all() and (dummies.sum(axis=1) == 1).all()
        assert np.mean(dummies.argmax(axis=1) == level) > 0.9


def test_a_close_relation_is_not_made_exact(rng):
    truth = pd.DataFrame({"x": rng.normal(size=300)})
    truth["y"] = truth.x + 0.01 * rng.normal(size=300)
    done = mn.complete(truth.assign(y=truth.y.mask(truth.index % 5 == 0)))
    assert done.stderr.y[::5].median() == pytest.approx(0.01, rel=0.3) and not done.notes


def test_a_trait_stays_constant_within_each_patient(rng):
    who = np.repeat(np.arange(60), 5)
    truth = pd.DataFrame({"patient": who, "sex": rng.choice(["f", "m"], 60)[who]})
    truth["birth"], truth["pulse"] = rng.normal(size=60)[who], rng.normal(size=300)
    holes = (rng.random(truth.shape) < 0.2) | (who < 6)[:, None]
    holes[:, 0] = False
    done = mn.complete(truth.mask(holes).sample(frac=1, random_state=0))
    for frame in (done.frame, *done.draws(3)):
        assert (frame.groupby("patient")[["sex", "birth"]].nunique() == 1).all(axis=None)
        traits = frame.sort_index()[["sex", "birth"]]
        pd.testing.assert_frame_equal(traits[who >= 6], truth[["sex", "birth"]][who >= 6])


@pytest.mark.parametrize("effect", [0, 1])
def test_labels_with_many_levels_do_no_harm_and_help_if_they_can(rng, effect):
    levels = rng.integers(50, size=(600, 5))
    truth = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 6)) + 0.5 * rng.normal(size=(600, 6))
    truth += effect * rng.normal(size=(50, 6))[levels[:, 0]]
    numbers = pd.DataFrame(truth).mask(holes := rng.random(truth.shape) < 0.2)
    labels = pd.DataFrame(levels).map("L{}".format).add_prefix("label")
    labels["label1"] = labels.label1.mask(holes[:, 0])
    filled = [mn.complete(frame).frame for frame in (numbers, numbers.join(labels))]
    without, beside = (np.std((f.iloc[:, :6].to_numpy() - truth)[holes]) for f in filled)
    assert beside < (0.75 if effect else 1.01) * without and filled[1].label1.notna().all()


def test_a_total_is_found_from_a_few_complete_rows(rng):
    truth = pd.DataFrame(rng.integers(100, 600, (12, 12)).astype(float))
    truth["total"] = truth.sum(axis=1)
    frame = truth.mask(np.eye(12, 13, -4, dtype=bool))
    np.testing.assert_allclose(mn.complete(frame).frame, truth)


def test_those_who_do_not_work_have_no_hours_in_any_draw(rng):
    works = rng.random(400) < 0.6
    hours = pd.Series(works * rng.gamma(3, 400, 400)).mask(rng.random(400) < 0.3)
    done = mn.complete(pd.DataFrame({"works": np.where(works, "yes", "no"), "hours": hours}))
    for frame in (done.frame, *done.draws(3)):
        assert not frame.hours[~works].any() and frame.hours[works].mean() > 1000


def test_rounding_draws_no_bystander_into_an_identity(rng):
    a, b, c, d = rng.normal(size=(4, 80))
    near = {f"near {k}": c + 0.01 * rng.normal(size=80) for k in range(6)}
    truth = pd.DataFrame({"a": a + 12, "b": b, "mix": a + 12 + 0.37 * b, "d": d, **near})
    truth = truth.astype(np.float32).astype(float)
    done = mn.complete(truth.mask(np.eye(*truth.shape, dtype=bool)))
    (note,) = (note for note in done.notes if "add up" in note)
    assert note.columns == (0, 1, 2)


def test_a_sum_that_fails_in_a_late_row_leaves_no_trace_in_another_identity():
    for seed in range(5):
        a, b, flag = np.random.default_rng(seed).integers([[20], [30], [2]], size=(3, 700))
        table = np.column_stack([a, b, a + b + flag, 78 + 7 * flag, flag]).astype(float)
        table[-1, 2] += 9
        found = Identities.find(table, table)
        assert [each.columns.tolist() for each in found if 3 in each.columns] == [[3, 4]]


@pytest.mark.parametrize("seed", range(3))
def test_a_few_huge_rows_do_not_make_a_close_relation_exact(seed):
    rng = np.random.default_rng(seed)
    table = np.exp(2 * rng.normal(size=(200, 1)) + 0.02 * rng.normal(size=(200, 4)))
    table[:6] = 1e9 * rng.uniform(1, 2, (6, 4))
    holed = table.copy()
    holed[range(6), [0, 1, 2, 3, 0, 1]] = np.nan
    assert not Identities.find(holed, table)
    table[:, 3] = np.float32(table[:, :3] @ [0.3, 1.7, 2.9])
    (found,) = Identities.find(table, table)
    slopes = -found.coefficients[0, :3] / found.coefficients[0, 3]
    np.testing.assert_allclose(slopes, [0.3, 1.7, 2.9], rtol=1e-3)


def test_a_column_of_zeros_is_certain_only_if_it_is_not_among_sparse_counts(rng):
    counts = pd.DataFrame(4.0 * (rng.random((102, 5)) < 0.1)).assign(none=0.0, year=2020.0)
    counts.loc[:3, ["none", "year"]] = np.nan
    stderr = mn.complete(counts).stderr[:4]
    np.testing.assert_allclose(stderr["none"], 4 / np.sqrt(98 + 2))
    assert (stderr["year"] == 0).all()
