"""The projective tensor norms of section 4, by listing every sign vector: small matrices only."""

from itertools import product

import numpy as np
from scipy.optimize import linprog

from mixnorm.core.arrays import Array, real_array

__all__ = ["projective_max_norm", "projective_mixed_norm"]

GROTHENDIECK = 1.79  # the paper's upper estimate of K_G
MOST_SIGNS = 16


def sign_vectors(length: int) -> Array:
    """The 2^(length - 1) vectors of +-1 that start with 1, as rows."""
    return np.array([(1.0, *rest) for rest in product((1.0, -1.0), repeat=length - 1)])


def sign_decomposition(matrix: Array) -> tuple[Array, Array]:
    """(c, atoms) with M = sum_i c_i atoms_i, rank-one sign matrices, c >= 0 and least sum(c)."""
    matrix, scale = _unit(matrix)
    if sum(matrix.shape) > MOST_SIGNS:
        raise ValueError(f"matrix is {matrix.shape}; its sides may add up to {MOST_SIGNS} at most.")
    atoms: Array = np.kron(*map(sign_vectors, matrix.shape))
    atoms = np.vstack([atoms, -atoms])
    solved = linprog(np.ones(len(atoms)), A_eq=atoms.T, b_eq=matrix.ravel())
    if not solved.success:
        raise RuntimeError(f"The linear program for the projective norm failed: {solved.message}")
    used = solved.x > 0
    return scale * solved.x[used], atoms[used].reshape(-1, *matrix.shape)


def projective_max_norm(matrix: Array) -> float:
    """The projective norm on l_inf (x) l_inf: the least sum |c_i| with M = sum c_i s_i t_i'.

    s_i and t_i are sign vectors. The paper's (21) is the dual of this norm.
    """
    return float(sign_decomposition(matrix)[0].sum())


def projective_mixed_norm(matrix: Array) -> float:
    """The projective norm on l_inf (x) l_2: the least sum ||u_i|| with M = sum u_i s_i'.

    s_i are sign vectors. It lies between the mixed norm and sqrt(2) times it.
    """
    import cvxpy as cp

    matrix, scale = _unit(matrix)
    if matrix.shape[1] > MOST_SIGNS - 4:
        raise ValueError(f"matrix is {matrix.shape}; it may have {MOST_SIGNS - 4} columns at most.")
    matrix = np.linalg.qr(matrix).R  # the norm ignores rotations of the columns
    signs = sign_vectors(matrix.shape[1])
    vectors = cp.Variable((len(matrix), len(signs)))
    problem = cp.Problem(
        cp.Minimize(cp.sum(cp.norm(vectors, 2, axis=0))), [vectors @ signs == matrix]
    )
    return scale * float(problem.solve(cp.CLARABEL))


def _unit(matrix: Array) -> tuple[Array, float]:
    matrix = real_array("matrix", matrix, 2)
    scale = float(np.abs(matrix).max()) or 1.0
    return matrix / scale, scale
