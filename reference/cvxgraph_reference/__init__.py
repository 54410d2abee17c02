"""The papers' programs in CVXPY. Each function returns an unsolved ``cvxpy.Problem``.

Read variables by name from ``problem.var_dict`` and duals from ``problem.constraints``.
This package shares no code with the solvers and the certifier that it checks.
"""

from .coupled import joint_glasso, latent_glasso, low_rank_decomposition
from .laplacian import alpe_matrix, alpe_vector, gle, laplacian_dual, mle
from .precision import decomposition_dual, decomposition_primal, glasso, m_matrix

__all__ = [
    "alpe_matrix",
    "alpe_vector",
    "decomposition_dual",
    "decomposition_primal",
    "glasso",
    "gle",
    "joint_glasso",
    "laplacian_dual",
    "latent_glasso",
    "low_rank_decomposition",
    "m_matrix",
    "mle",
]
