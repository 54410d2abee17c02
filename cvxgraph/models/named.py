"""The named models. Each takes ``mask`` and the options of ``solve``."""

from __future__ import annotations

from typing import Any, TypedDict, Unpack

from ..problem import inputs
from ..solvers.result import Result
from ..solvers.solve import announce
from .family import Family


class Options(TypedDict, total=False):
    method: str
    tol: float | None
    warm_start: Any
    max_iter: int | None
    time_limit: float | None


def _solve(S: Any, model: str, parameters: dict[str, Any], **options: Any) -> Result:
    warm_start = options.pop("warm_start", None)
    return Family.checked(S, model, **options).solve(parameters, warm_start)


def mle(S: Any, *, mask: Any = None, **options: Unpack[Options]) -> Result:
    """The maximum-likelihood Laplacian: min −log det*(Θ) + tr(ΘS)."""
    return announce(_solve(S, "mle", {}, mask=mask, **options))


def gle(
    S: Any, lam: float, *, weights: Any = None, mask: Any = None, **options: Unpack[Options]
) -> Result:
    """The ℓ1 Laplacian estimator: the MLE's objective + λ Σ_{i>j} weightsᵢⱼ |Θᵢⱼ|."""
    return announce(_solve(S, "gle", {"lam": lam}, weights=weights, mask=mask, **options))


def alpe(
    S: Any,
    lam: float,
    q: float = 2,
    eps: float | None = None,
    rounds: int = 4,
    *,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The MLE, then ``rounds`` of ``gle`` with weights 1/(|Θᵢⱼ| + ε)^q from the round before.

    ε defaults to 1e-4 of a typical edge weight. ``result.rounds`` holds the MLE and each round.
    The result's problem and certificate are the last round's.
    """
    arguments = {"lam": lam, "q": q, "eps": eps, "rounds": rounds}
    return announce(_solve(S, "alpe", arguments, mask=mask, **options))


def ngl(
    S: Any,
    lam: float,
    penalty: str = "mcp",
    *,
    unit: float = 1.0,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """NGL-MCP or NGL-SCAD: a concave penalty on a Laplacian, reweighted from the MLE."""
    model = inputs.choice(penalty, "penalty", ("mcp", "scad"))
    return announce(_solve(S, model, {"lam": lam}, unit=unit, mask=mask, **options))


def glasso(
    S: Any, gamma: float, *, weights: Any = None, mask: Any = None, **options: Unpack[Options]
) -> Result:
    """The graphical lasso: min −log det Θ + ⟨S, Θ⟩ + γ Σ_{i≠j} weightsᵢⱼ |Θᵢⱼ|."""
    return announce(_solve(S, "glasso", {"gamma": gamma}, weights=weights, mask=mask, **options))


def decompose(
    S: Any,
    gamma: float,
    lam: float,
    *,
    floor: float | None = None,
    weights: Any = None,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The graphical lasso with every off-diagonal |Θᵢⱼ| ≤ λ, which splits S into Σ_M + Σ_R.

    The result has J_M as ``precision``, Σ_M as ``covariance`` and Σ_R as ``residual``.
    ``floor`` = ε adds the constraint Σ_M + Σ_R ⪰ εI.
    """
    arguments = {"gamma": gamma, "lam": lam, "floor": floor, "weights": weights}
    return announce(_solve(S, "decompose", arguments, mask=mask, **options))
