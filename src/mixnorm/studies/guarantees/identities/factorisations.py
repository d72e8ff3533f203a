"""The semidefinite programs (23) and (27) as printed, and the factors read from their solutions."""

from collections.abc import Iterator
from functools import partial

import cvxpy as cp
import numpy as np

from mixnorm.core.arrays import Array, row_norms
from mixnorm.norms.factored import max_norm, mixed_norm
from mixnorm.studies.checks.exact import Comparison
from mixnorm.studies.guarantees.identities.matrices import Case
from mixnorm.theory.projective import projective_mixed_norm


def solve_norm_program(matrix: Array, norm: str) -> tuple[float, Array, Array, Array]:
    """The value of (23) or (27), factors U and V, and the multipliers of diag W2, summing to 1."""
    d1 = len(matrix)
    lifted, value = cp.Variable((sum(matrix.shape),) * 2, PSD=True), cp.Variable()
    rows, cols = cp.diag(lifted)[:d1], cp.diag(lifted)[d1:] <= value
    bounds = [
        lifted[:d1, d1:] == matrix,
        (cp.sum(rows) if norm == "mixed" else rows) <= value,
        cols,
    ]
    optimum = cp.Problem(cp.Minimize(value), bounds).solve(cp.CLARABEL)
    values, vectors = np.linalg.eigh(np.asarray(lifted.value))
    factor = vectors * np.sqrt(np.maximum(values, 0))
    weights = np.maximum(cols.dual_value, 0)
    return float(optimum), factor[:d1], factor[d1:], weights / weights.sum()


def compare_factorisations(case: Case, rng: np.random.Generator) -> Iterator[Comparison]:
    """(23), (27), Lemma 3.3 and Lemma C.1."""
    matrix = case.matrix
    compare = partial(Comparison, "(23), (27)", case=case.name, relation="==")
    for norm, routine in (("max", max_norm), ("mixed", mixed_norm)):
        value, left, right, weights = solve_norm_program(matrix, norm)
        left_size = np.linalg.norm(left) if norm == "mixed" else row_norms(left).max()
        attained = float(left_size * row_norms(right).max())
        misfit = float(np.abs(left @ right.T - matrix).max())
        yield compare("program = norm", left=value, right=case.known.get(norm) or routine(matrix))
        yield compare("factors attain it", left=attained, right=value)
        yield compare("factors rebuild M", left=value + misfit, right=value)
    yield compare("(27) for the max norm", left=value, right=max_norm(matrix), form="control")
    yield from _two_summing(case, attained, weights, rng)

    compare = partial(Comparison, "Lemma C.1", case=case.name, relation="==")
    mixed = mixed_norm(matrix)
    if case.name == "identity":  # for which no other factors give T2 a smaller nuclear norm
        nuclear = projective_mixed_norm(right.T / row_norms(right).max())
        yield compare("T₂ has nuclear norm 1", left=nuclear, right=1)
    yield compare("π₂(T₁) = π₂(T) at ‖T₂‖ = 1", left=attained, right=mixed, form="corrected")
    _, values, vectors = np.linalg.svd(matrix, full_matrices=False)
    by_svd = np.sqrt(values.sum() * (values @ vectors**2).max())
    yield compare("factors from the SVD", left=by_svd, right=mixed, form="control")


def _two_summing(
    case: Case, factorised: float, weights: Array, rng: np.random.Generator
) -> Iterator[Comparison]:
    """Lemma 3.3: no vectors x_k show a 2-summing norm above a factorisation's, and some reach it.

    Those are the columns of the polar factor of M diag(w), for the optimal w.
    """
    left, values, right = np.linalg.svd(case.matrix * np.sqrt(weights), full_matrices=False)
    compare = partial(Comparison, "Lemma 3.3", case=case.name, right=factorised)
    yield compare("weighted nuclear norm = factorisation", left=values.sum(), relation="==")
    best = _summing_ratio(case.matrix, left @ right)
    yield compare("best vectors = factorisation", left=best, relation="==")
    other = _summing_ratio(case.matrix, rng.standard_normal((len(case.matrix), 8)))
    yield compare("random vectors ≤ factorisation", left=other, relation="<=")
    even = np.linalg.norm(case.matrix, "nuc") / np.sqrt(len(weights))
    yield compare("equal weights on the columns", left=even, relation="==", form="control")


def _summing_ratio(matrix: Array, vectors: Array) -> float:
    """sqrt(sum_k ||M' x_k||_inf^2) / ||X||_op, whose supremum is the 2-summing norm of M'."""
    images = np.abs(matrix.T @ vectors).max(axis=0)
    return float(np.linalg.norm(images) / np.linalg.norm(vectors, 2))
