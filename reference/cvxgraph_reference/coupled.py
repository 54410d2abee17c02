"""Programs whose penalty couples entries. ‖·‖₁,off counts both triangles, hence each 2."""

from collections.abc import Sequence
from itertools import pairwise

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from .notation import inner, pairs, square
from .precision import glasso


def latent_glasso(S: ArrayLike, gamma: float, mu: float) -> cp.Problem:
    """Chandrasekaran, Parrilo and Willsky (2012): with Θ = K − L and L ⪰ 0,

    min ⟨S, Θ⟩ − log det Θ + γ‖K‖₁,off + μ tr L. Variables ``K`` and ``L``.
    """
    S, p = square(S)
    K = cp.Variable((p, p), symmetric=True, name="K")
    L = cp.Variable((p, p), PSD=True, name="L")
    penalty = 2 * gamma * cp.norm1(pairs(K)) + mu * cp.trace(L)
    return cp.Problem(cp.Minimize(inner(S, K - L) - cp.log_det(K - L) + penalty))


def joint_glasso(
    S: Sequence[ArrayLike],
    gamma: float,
    lam: float,
    penalty: str = "group",
    sizes: ArrayLike | None = None,
) -> cp.Problem:
    """After Danaher, Wang and Witten (2014): with nₖ the sizes over their mean,

    min Σₖ nₖ(⟨Sₖ, Θₖ⟩ − log det Θₖ) + γ Σₖ‖Θₖ‖₁,off + λ·coupling. Variables ``Theta0``, ….
    "group" is Σ_{i≠j} ‖(Θ₁ᵢⱼ, …, Θ_Kᵢⱼ)‖₂, and "fused" is Σₖ‖Θₖ − Θₖ₋₁‖₁,off.
    """
    covariances, p = [square(each)[0] for each in S], square(S[0])[1]
    n = np.ones(len(S)) if sizes is None else np.divide(sizes, np.mean(np.asarray(sizes)))
    Theta = [cp.Variable((p, p), symmetric=True, name=f"Theta{k}") for k in range(len(S))]
    fit = sum(n[k] * (inner(covariances[k], T) - cp.log_det(T)) for k, T in enumerate(Theta))
    coupling = {
        "group": cp.sum(cp.norm(cp.vstack([pairs(T) for T in Theta]), axis=0)),
        "fused": sum(cp.norm1(pairs(B - A)) for A, B in pairwise(Theta)),
    }[penalty]
    lasso = sum(cp.norm1(pairs(T)) for T in Theta)
    return cp.Problem(cp.Minimize(fit + 2 * gamma * lasso + 2 * lam * coupling))


def low_rank_decomposition(S: ArrayLike, gamma: float, lam: float) -> cp.Problem:
    """The graphical lasso subject to J ⪰ λI. Variable ``J``. The constraint's dual value is Σ_R."""
    lasso = glasso(S, gamma)
    J = lasso.var_dict["J"]
    return cp.Problem(lasso.objective, [J >> lam * np.eye(J.shape[0])])
