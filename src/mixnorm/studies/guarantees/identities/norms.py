"""The inequalities between norms of sections 3 to 6, on one matrix at a time."""

from collections.abc import Iterator
from math import log, sqrt

import numpy as np
from scipy.linalg import block_diag

from mixnorm.core.arrays import Array, row_norms
from mixnorm.norms.factored import max_norm, mixed_norm
from mixnorm.studies.guarantees.identities.comparisons import Comparison
from mixnorm.studies.guarantees.identities.matrices import Case
from mixnorm.theory.complexity import dual_regulariser
from mixnorm.theory.projective import (
    projective_max_norm,
    projective_mixed_norm,
    sign_decomposition,
    sign_vectors,
)

GROTHENDIECK = 1.79  # the paper's upper estimate of K_G


def compare_norms(case: Case) -> Iterator[Comparison]:
    """Lemmas 3.1, 3.2, 4.1 and 4.4 and Corollaries 4.2 and 4.5."""
    matrix, root = case.matrix, sqrt(case.rank)
    entry, column = np.abs(matrix).max(), row_norms(matrix.T).max()
    max_, mixed = max_norm(matrix), mixed_norm(matrix)
    over_signs, over_vectors = projective_max_norm(matrix), projective_mixed_norm(matrix)
    for claim, statement, left, right in (
        ("Lemma 3.1", "entry ≤ max", entry, max_),
        ("Lemma 3.1", "max ≤ √r entry", max_, root * entry),
        ("Lemma 3.2", "column ≤ mixed", column, mixed),
        ("Lemma 3.2", "mixed ≤ √r column", mixed, root * column),
        ("Lemma 4.1", "max ≤ projective", max_, over_signs),
        ("Lemma 4.1", "projective ≤ K max", over_signs, GROTHENDIECK * max_),
        ("Corollary 4.2", "entry ≤ projective", entry, over_signs),
        ("Corollary 4.2", "projective ≤ K √r entry", over_signs, GROTHENDIECK * root * entry),
        ("Lemma 4.4", "mixed ≤ projective", mixed, over_vectors),
        ("Lemma 4.4", "projective ≤ √2 mixed", over_vectors, sqrt(2) * mixed),
        ("Corollary 4.5", "column ≤ mixed", column, mixed),
        ("Corollary 4.5", "mixed ≤ projective", mixed, over_vectors),
        ("Corollary 4.5", "projective ≤ √(2r) column", over_vectors, sqrt(2) * root * column),
    ):
        yield Comparison(
            claim, statement, case.name, left, "==" if statement in case.tight else "<=", right
        )
    if known := case.known.get("projective max"):
        yield Comparison(
            "Lemma 4.1", "projective = known value", case.name, over_signs, "==", known
        )
        rows, cols = map(sign_vectors, matrix.shape)
        printed = np.abs(rows @ matrix @ cols.T).max()
        yield Comparison("Lemma 4.1", "(21) / projective", case.name, printed, "printed", known)
    if known := case.known.get("projective mixed"):
        yield Comparison(
            "Lemma 4.4", "projective = known value", case.name, over_vectors, "==", known
        )
        yield Comparison(
            "Lemma 4.4",
            "projective / mixed (section 1.1)",
            case.name,
            over_vectors,
            "printed",
            mixed,
        )


def compare_proof_steps(case: Case, rng: np.random.Generator) -> Iterator[Comparison]:
    """The exact ingredients of Definition 4.3, Proposition 5.2, Theorem 6.2 and Lemma 6.3."""
    matrix, name, columns = case.matrix, case.name, row_norms(case.matrix.T)
    frobenius = float(np.linalg.norm(matrix))
    moment = sqrt(np.mean(row_norms(sign_vectors(len(columns)) @ matrix.T) ** 2))
    yield Comparison("Definition 4.3", "type 2 with constant 1", name, moment, "==", frobenius)

    error, bound = _sampled(matrix, rng)
    yield Comparison("Proposition 5.2", "sampling error ≤ bound", name, error, "<=", bound)

    per_column = 3
    chaos = block_diag(*np.repeat(matrix.T, per_column, axis=0)) / sqrt(per_column)
    for statement, size, radius in (
        ("Frobenius radius", np.linalg.norm(chaos), frobenius),
        ("spectral radius", np.linalg.norm(chaos, 2), columns.max() / sqrt(per_column)),
    ):
        yield Comparison("Theorem 6.2", statement, name, float(size), "==", radius)

    attained = dual_regulariser(matrix, "mixed", 1).lower
    yield Comparison("Lemma 6.3", "dual ≤ sum of columns", name, attained, "<=", columns.sum())
    # The sum is attained at r = min(d1, d2) just when the unit columns lie in the ball.
    directions, radius = mixed_norm(matrix / columns), sqrt(min(matrix.shape))
    yield Comparison("Lemma 6.3", "attained at full rank", name, directions, "<=", radius)


def _sampled(matrix: Array, rng: np.random.Generator, atoms_drawn: int = 16) -> tuple[float, float]:
    """Maurey's step: the mean largest-entry error of an average of atoms, and its bound."""
    weights, atoms = sign_decomposition(matrix)
    total = weights.sum()
    drawn = rng.multinomial(atoms_drawn, weights / total, size=400)
    averages = total * np.tensordot(drawn, atoms, 1) / atoms_drawn
    error = np.abs(averages - matrix).max(axis=(1, 2)).mean()
    return error, total * sqrt(2 * log(2 * matrix.size) / atoms_drawn)
