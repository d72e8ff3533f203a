"""Programs whose bounds are mostly slack, so that much of the data is fitted exactly.

The limits on iterations are what make these tests fail when a part of the method is removed.
"""

import conic_oracle as oracle
import numpy as np
import pytest
from conic_oracle import NORMS, draw
from scipy import sparse

import mixnorm as mn
from mixnorm.norms.factored import BY_NAME
from mixnorm.solvers.descent import misfit


@pytest.fixture
def without_splitting(monkeypatch):
    """The descent alone, as on programs that are too large or too sparse for the splitting."""
    monkeypatch.setattr("mixnorm.solvers.route.MAX_CELLS", 0)


def least_misfit_within_alpha(data, norm, alpha):
    """With no radius, each group's cell means are shrunk by one ridge, found by bisection."""
    counts, sums = np.zeros(data.shape), np.zeros(data.shape, data.dtype)
    np.add.at(counts, (data.rows, data.cols), 1)
    np.add.at(sums, (data.rows, data.cols), data.values)
    axes = {"max": (), "mixed": (0,), "nuclear": (0, 1)}[norm]
    low, high = 0.0, 1e3
    for _ in range(60):
        ridge = (low + high) / 2
        matrix = sums / (counts + ridge)
        outside = np.sum(abs(matrix) ** 2, axis=axes, keepdims=True) > alpha**2
        low, high = np.where(outside, ridge, low), np.where(outside, high, ridge)
    return np.sum(abs(matrix[data.rows, data.cols] - data.values) ** 2)


@pytest.mark.parametrize("field", [float, complex])
@pytest.mark.parametrize(
    ("norm", "may_split"), [*((norm, False) for norm in NORMS), ("mixed", True), ("max", True)]
)
@pytest.mark.parametrize("alpha_share", [None, 0.35])
def test_repeats_and_alpha_are_certified_where_the_radius_is_slack(
    norm, may_split, alpha_share, field, request
):
    if not may_split:
        request.getfixturevalue("without_splitting")
    truth, data, _ = draw("entries", (45, 40), 14, noise=0.01, field=field)
    radius = 3 * BY_NAME[norm].bracket(truth, 1e-2).upper
    alpha = alpha_share and alpha_share * oracle.companion(truth, norm)
    optimum = least_misfit_within_alpha(data, norm, alpha or np.inf)
    fit = mn.solve(data, norm, radius, alpha, max_iterations=600)
    assert fit.converged
    assert fit.lower_bound <= optimum * (1 + 1e-9)
    assert fit.objective == pytest.approx(optimum, rel=1e-3)


@pytest.mark.parametrize("kind", ["entries", "sketch", "dense"])
def test_softened_weights_keep_the_bound_honest(kind, monkeypatch, without_splitting):
    least, adapt = [], misfit.Misfit.adapt

    def watched(self, *args):
        adapt(self, *args)
        least.append(self.weights.min(initial=1.0))

    monkeypatch.setattr(misfit.Misfit, "adapt", watched)
    truth, data, design = draw(kind, (10, 12), 5, seed=1, noise=0.05)
    radius = {"entries": 0.4, "sketch": 0.55, "dense": 0.6}[kind] * mn.max_norm(truth)
    optimum = oracle.optimum(design, data.values, (10, 12), "max", radius)
    fit = mn.solve(data, "max", radius)
    assert min(least) < 1
    assert not fit.details
    assert fit.lower_bound <= optimum * (1 + 1e-6) + 1e-9
    assert fit.objective == pytest.approx(optimum, rel=1e-3, abs=1e-9 * data.values @ data.values)


def test_an_exact_fit_of_high_rank_ties_as_admm_does(without_splitting):
    truth, data, _ = draw("sketch", (50, 60), 16, noise=0.1)
    radius = 1.2 * mn.mixed_norm(truth)
    fit = mn.solve(data, radius=radius, max_iterations=200)
    lifted = mn.solve(data, radius=radius, solver="admm", max_iterations=600)
    assert fit.converged
    assert lifted.converged
    assert np.sum(fit.right**2) == pytest.approx(np.sum(lifted.right**2), rel=0.01)


@pytest.mark.parametrize("is_single", [False, True])
@pytest.mark.parametrize("is_soft", [False, True])
@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("kind", ["entries", "sketch", "dense"])
def test_the_fused_passes_are_the_gradient(kind, is_compiled, is_soft, is_single, monkeypatch):
    monkeypatch.setattr(misfit, "prefers_compiled", lambda: is_compiled)
    rng, whole = np.random.default_rng(0), draw(kind, (5, 7), 4)[1]
    data = whole.subset(np.arange(whole.count) % 5 > 0).compacted(1.0)[0]
    model, design = misfit.misfit_for(data, 1.0), sparse.csr_array(data.design_matrix()).toarray()
    weights, shift = np.ones(data.count), np.zeros(data.count)
    if is_soft:
        model.weights, model.shift = weights, shift = rng.random((2, data.count))
        if kind == "dense":  # they all share one weight
            weights[:] = weights[0]
    left, right = (rng.standard_normal((side, 3)) for side in data.shape)
    shifted = data.values - design @ (left @ right.T).ravel() + shift
    pulled = ((weights * shifted) @ design).reshape(data.shape)
    value, on_left, on_right = model.measure(left, right, is_single)
    assert value == pytest.approx(weights @ shifted**2)
    assert on_left == pytest.approx(pulled @ right, abs=1e-4)
    assert on_right == pytest.approx(pulled.T @ left, abs=1e-4)


@pytest.mark.parametrize("norm", BY_NAME.values(), ids=BY_NAME)
def test_a_sparse_companion_dual_adds_up_repeats(norm):
    matrix = sparse.csc_array(([3.0, -1.0, 2j, 1.0], [0, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    assert norm.companion_dual(matrix) == pytest.approx(norm.companion_dual(matrix.toarray()))
    assert matrix.nnz == 4
