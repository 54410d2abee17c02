"""The named models. Each takes ``mask`` and the options of ``solve``."""

from __future__ import annotations

from typing import Any, TypedDict, Unpack

from ..problem import inputs
from ..problem.problem import Problem
from ..solvers import adaptive
from ..solvers.result import Result, announce
from ..solvers.solve import as_start
from . import catalogue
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
    initial: Any = None,
    weight_function: adaptive.WeightFunction | None = None,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The MLE, then ``rounds`` of ``gle`` with weights 1/(|Θᵢⱼ| + ε)^q from the round before.

    ε defaults to 1e-4 of a typical edge weight. ``result.rounds`` holds each solve, the MLE first.
    The result's problem and certificate are the last round's.

    ``initial``, a result or a symmetric matrix, takes the MLE's place: the sizes of its entries
    off the diagonal weight the first round. ``weight_function`` takes the place of q and ε. It maps
    an array of sizes |Θᵢⱼ|, each on its own, to weights that are non-negative and do not increase.
    An infinite weight holds its pair at zero.
    """
    arguments: dict[str, Any] = {"lam": lam, "q": q, "eps": eps, "rounds": rounds}
    arguments["weight_function"] = weight_function
    if initial is None:
        return announce(_solve(S, "alpe", arguments, mask=mask, **options))
    warm_start = options.pop("warm_start", None)
    family = Family.checked(S, "alpe", mask, **options)
    warm = as_start(family.base, warm_start)
    return announce(adaptive.solve_from(initial, family.base, family.settings, warm, **arguments))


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
    S: Any,
    gamma: float,
    *,
    weights: Any = None,
    penalise_diagonal: bool = False,
    scaled: bool = False,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The graphical lasso: min −log det Θ + ⟨S, Θ⟩ + γ Σ_{i≠j} weightsᵢⱼ |Θᵢⱼ|.

    With ``penalise_diagonal`` the sum covers i = j too, as R's glasso has it. With ``scaled``
    the program is that of the correlation matrix, and the answer is still in the units of S.
    """
    arguments = {"gamma": gamma, "weights": weights, "penalise_diagonal": penalise_diagonal}
    return announce(_solve(S, "glasso", arguments, scaled=scaled, mask=mask, **options))


def m_matrix(
    S: Any,
    gamma: float,
    *,
    weights: Any = None,
    penalise_diagonal: bool = False,
    scaled: bool = False,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The graphical lasso with no negative partial correlation: every off-diagonal Θᵢⱼ ≤ 0."""
    arguments = {"gamma": gamma, "weights": weights, "penalise_diagonal": penalise_diagonal}
    return announce(_solve(S, "m-matrix", arguments, scaled=scaled, mask=mask, **options))


def decompose(
    S: Any,
    gamma: float,
    lam: float,
    *,
    residual: str = "sparse",
    floor: float | None = None,
    weights: Any = None,
    penalise_diagonal: bool = False,
    scaled: bool = False,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The graphical lasso with every off-diagonal |Θᵢⱼ| ≤ λ, which splits S into Σ_M + Σ_R.

    The result has J_M as ``precision``, Σ_M as ``covariance`` and Σ_R as ``residual``.
    ``floor`` = ε adds the constraint Σ_M + Σ_R ⪰ εI. With ``residual="low-rank"`` the constraint
    is Θ ⪰ λI in place of the bound, and Σ_R is semidefinite and of low rank.
    """
    arguments = {
        "gamma": gamma,
        "lam": lam,
        "weights": weights,
        "penalise_diagonal": penalise_diagonal,
    }
    floored = {} if floor is None else {"floor": floor}
    return announce(
        _solve(
            S,
            "decompose",
            arguments,
            scaled=scaled,
            residual=residual,
            mask=mask,
            **floored,
            **options,
        )
    )


def latent_glasso(
    S: Any,
    gamma: float,
    mu: float,
    *,
    weights: Any = None,
    penalise_diagonal: bool = False,
    scaled: bool = False,
    mask: Any = None,
    **options: Unpack[Options],
) -> Result:
    """The graphical lasso with hidden variables: ``precision`` = ``sparse`` − ``low_rank``.

    The penalty is γ‖sparse‖₁,off + μ tr(low_rank). The edges, ``weights`` and ``mask`` are those
    of the sparse part.
    """
    arguments = {
        "gamma": gamma,
        "mu": mu,
        "weights": weights,
        "penalise_diagonal": penalise_diagonal,
    }
    return announce(_solve(S, "latent", arguments, scaled=scaled, mask=mask, **options))


def joint_glasso(
    S: Any,
    gamma: float,
    lam: float,
    penalty: str = "group",
    *,
    sizes: Any = None,
    weights: Any = None,
    penalise_diagonal: bool = False,
    scaled: bool = False,
    mask: Any = None,
    **options: Unpack[Options],
) -> Any:
    """A graphical lasso for each covariance in a list, coupled by a penalty of weight λ.

    "group" is Σ_{i≠j} ‖(Θ₁ᵢⱼ, …, Θ_Kᵢⱼ)‖₂, and "fused" is Σₖ‖Θₖ − Θₖ₋₁‖₁,off. ``sizes`` weights
    the likelihoods, after scaling to a mean of one. Iterate over the result for each group's.
    """
    arguments = {
        "gamma": gamma,
        "lam": lam,
        "weights": weights,
        "penalise_diagonal": penalise_diagonal,
    }
    return announce(
        _solve(
            S, "joint", arguments, scaled=scaled, penalty=penalty, sizes=sizes, mask=mask, **options
        )
    )


def problem_for(S: Any, model: str, **arguments: Any) -> Problem:
    """A named model's program, for ``certify``: ``problem_for(S, "latent", gamma=0.1, mu=1)``."""
    names = catalogue.find(model, residual=arguments.get("residual", "sparse")).parameters
    if missing := [name for name in names if name not in arguments]:
        raise ValueError(f"model {model!r} needs {' and '.join(missing)}")
    if model == "alpe":  # its weights take a solve to find
        return alpe(S, **arguments).problem
    parameters = {name: arguments.pop(name) for name in names}
    return Family.checked(S, model, **arguments).problem(parameters)
