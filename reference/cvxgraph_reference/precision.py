"""Janzamin and Anandkumar (JMLR 2014), with Σ = J_M⁻¹ + Σ_R, and the M-matrix program.

Norms count both triangles and skip the diagonal, hence the 2 before each sum over pairs.
γ and λ are numbers or p × p matrices. A mask marks the allowed pairs.
"""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from .notation import inner, pairs, per_pair, square, zero_outside


def decomposition_primal(
    S: ArrayLike, gamma: ArrayLike, lam: ArrayLike = np.inf, mask: ArrayLike | None = None
) -> cp.Problem:
    """min ⟨S, J⟩ − log det J + γ‖J‖₁,off subject to ‖J‖∞,off ≤ λ. Variable ``J``.

    λ = ∞ is the graphical lasso. Otherwise the first constraint's dual value is 2|Σ_R|.
    """
    S, p = square(S)
    J = cp.Variable((p, p), symmetric=True, name="J")
    objective = inner(S, J) - cp.log_det(J) + 2 * per_pair(gamma, p) @ cp.abs(pairs(J))
    box = [] if np.isinf(lam).all() else [cp.abs(pairs(J)) <= per_pair(lam, p)]
    return cp.Problem(cp.Minimize(objective), box + zero_outside(mask, pairs(J), p))


def glasso(S: ArrayLike, gamma: ArrayLike, mask: ArrayLike | None = None) -> cp.Problem:
    """The graphical lasso, which is the primal with no bound. Variable ``J``."""
    return decomposition_primal(S, gamma, np.inf, mask)


def decomposition_dual(
    S: ArrayLike,
    gamma: ArrayLike,
    lam: ArrayLike = np.inf,
    mask: ArrayLike | None = None,
    floor: float | None = None,
) -> cp.Problem:
    """max log det Σ_M − λ‖Σ_R‖₁,off subject to ‖S − Σ_M − Σ_R‖∞,off ≤ γ and the diagonals.

    Variables ``Sigma_M`` and ``Sigma_R``. The value is the primal's minus p.
    ``floor`` = ε adds the journal's constraint Σ_M + Σ_R ⪰ εI.
    """
    S, p = square(S)
    Sigma_M = cp.Variable((p, p), symmetric=True, name="Sigma_M")
    Sigma_R = cp.Variable((p, p), symmetric=True, name="Sigma_R")
    allowed = np.flatnonzero(per_pair(True if mask is None else mask, p))
    constraints = [
        cp.abs(pairs(S - Sigma_M - Sigma_R))[allowed] <= per_pair(gamma, p)[allowed],
        cp.diag(Sigma_M) == np.diag(S),
        cp.diag(Sigma_R) == 0,
    ]
    objective = cp.log_det(Sigma_M)
    if np.isinf(lam).all():
        constraints.append(pairs(Sigma_R) == 0)
    else:
        objective -= 2 * per_pair(lam, p) @ cp.abs(pairs(Sigma_R))
        constraints += zero_outside(mask, pairs(Sigma_R), p)
    if floor is not None:
        constraints.append(Sigma_M + Sigma_R >> floor * np.eye(p))
    return cp.Problem(cp.Maximize(objective), constraints)


def m_matrix(
    S: ArrayLike, gamma: ArrayLike = 0.0, lam: ArrayLike = np.inf, mask: ArrayLike | None = None
) -> cp.Problem:
    """The decomposition's primal with a last constraint, Jᵢⱼ ≤ 0. Variable ``J``."""
    primal = decomposition_primal(S, gamma, lam, mask)
    return cp.Problem(primal.objective, [*primal.constraints, pairs(primal.var_dict["J"]) <= 0])
