"""Ying, Cardoso and Palomar (AISTATS 2021), with their equation numbers.

Penalties count each pair once. A mask marks the allowed pairs, and adds a last constraint.
"""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from .notation import adjoint, inner, laplacian, pairs, per_pair, square, zero_outside


def _is_laplacian(Theta: cp.Variable, mask: ArrayLike | None) -> list[cp.Constraint]:
    p = Theta.shape[0]
    return [Theta @ np.ones(p) == 0, pairs(Theta) <= 0, *zero_outside(mask, pairs(Theta), p)]


def mle(S: ArrayLike, mask: ArrayLike | None = None) -> cp.Problem:
    """(3): min −log det(Θ + J) + tr(ΘS) over Laplacians. Variable ``Theta``."""
    S, p = square(S)
    Theta = cp.Variable((p, p), symmetric=True, name="Theta")
    objective = -cp.log_det(Theta + 1 / p) + inner(S, Theta)
    return cp.Problem(cp.Minimize(objective), _is_laplacian(Theta, mask))


def gle(S: ArrayLike, lam: float, mask: ArrayLike | None = None) -> cp.Problem:
    """(4): the MLE's objective + λ Σ_{i>j} |Θᵢⱼ|. Variable ``Theta``."""
    S, p = square(S)
    Theta = cp.Variable((p, p), symmetric=True, name="Theta")
    objective = -cp.log_det(Theta + 1 / p) + inner(S, Theta) + lam * cp.norm1(pairs(Theta))
    return cp.Problem(cp.Minimize(objective), _is_laplacian(Theta, mask))


def alpe_matrix(
    S: ArrayLike, lam: float, A: ArrayLike, mask: ArrayLike | None = None
) -> cp.Problem:
    """(5): the MLE's objective + λ Σ_{i>j} Aᵢⱼ|Θᵢⱼ|. Variable ``Theta``."""
    S, p = square(S)
    Theta = cp.Variable((p, p), symmetric=True, name="Theta")
    penalty = per_pair(A, p) @ cp.abs(pairs(Theta))
    objective = -cp.log_det(Theta + 1 / p) + inner(S, Theta) + lam * penalty
    return cp.Problem(cp.Minimize(objective), _is_laplacian(Theta, mask))


def alpe_vector(
    S: ArrayLike, lam: float, a: ArrayLike, mask: ArrayLike | None = None
) -> cp.Problem:
    """(8): min −log det(𝓛w + J) + tr(S𝓛w) + λaᵀw subject to w ≥ 0. Variable ``w``."""
    S, p = square(S)
    w = cp.Variable(p * (p - 1) // 2, name="w")
    Lw = laplacian(w, p)
    objective = -cp.log_det(Lw + 1 / p) + inner(S, Lw) + lam * per_pair(a, p) @ w
    return cp.Problem(cp.Minimize(objective), [w >= 0, *zero_outside(mask, w, p)])


def laplacian_dual(
    S: ArrayLike, lam: float = 0.0, a: ArrayLike = 1.0, mask: ArrayLike | None = None
) -> cp.Problem:
    """The dual of (8): max log det(Z + J) + p − 1 subject to 𝓛*Z ≤ 𝓛*S + λa and Z1 = 0.

    Variable ``Z``. The first constraint covers the allowed pairs, and its dual value is w.
    """
    S, p = square(S)
    Z = cp.Variable((p, p), symmetric=True, name="Z")
    cost = adjoint(S) + lam * per_pair(a, p)
    allowed = np.flatnonzero(per_pair(True if mask is None else mask, p))
    constraints = [adjoint(Z)[allowed] <= cost[allowed], Z @ np.ones(p) == 0]
    return cp.Problem(cp.Maximize(cp.log_det(Z + 1 / p) + p - 1), constraints)
