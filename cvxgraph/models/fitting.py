"""Fit a model by name, choosing whichever parameters were left open.

The estimators and the command line share this.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

from ..errors import NoSolutionError
from ..numerics import linalg
from ..problem import inputs
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..solvers.result import Result
from ..solvers.solve import solve
from . import named as models
from .selection import Selection, select


def _m_matrix(
    S: Any, gamma: float, weights: Any = None, mask: Any = None, **options: Any
) -> Result:
    return solve(Problem(S, "m-matrix", L1(gamma, weights), mask=mask), **options)


# Each model's function, and the parameters that it takes after S.
MODELS: dict[str, tuple[Callable[..., Result], tuple[str, ...]]] = {
    "alpe": (models.alpe, ("lam",)),
    "mle": (models.mle, ()),
    "gle": (models.gle, ("lam",)),
    "mcp": (partial(models.ngl, penalty="mcp"), ("lam",)),
    "scad": (partial(models.ngl, penalty="scad"), ("lam",)),
    "glasso": (models.glasso, ("gamma",)),
    "m-matrix": (_m_matrix, ("gamma",)),
    "decompose": (models.decompose, ("gamma", "lam")),
}


def fit(
    data: Any,
    model: str,
    parameters: dict[str, Any],
    *,
    precomputed: bool,
    n: int | None,
    center: bool,
    choosing: dict[str, Any],
    definite: bool = False,
    **options: Any,
) -> tuple[Result, Selection | None]:
    """``definite`` asks that a decomposition's Σ_M + Σ_R be a valid covariance."""
    given = {name: value for name, value in parameters.items() if value is not None}
    if len(given) < len(parameters):
        size = n if precomputed else None
        chosen = select(data, model, n=size, center=center, fixed=given, **choosing, **options)
        return chosen.result, chosen
    S = data if precomputed else inputs.covariance(data, center)
    result = MODELS[model][0](S, **given, **options)
    if definite and linalg.cholesky(result.covariance + result.residual) is None:
        result = models.decompose(S, **given, floor=_safe_floor(result.problem), **options)
    return result, None


def _safe_floor(problem: Problem) -> float:
    """Half the least eigenvalue of S shrunk towards its diagonal, so certain to be feasible."""
    S = problem.S
    kept = max(1 - problem.penalty.slope_at_zero / np.abs(np.triu(S, 1)).max(), 0)
    shrunk = kept * S + (1 - kept) * np.diag(S.diagonal())
    least = float(scipy.linalg.eigvalsh(linalg.correlation(shrunk))[0])
    if least < 1e-10:
        raise NoSolutionError(
            "no solution with a valid covariance: S is singular or indefinite, and gamma is too "
            "small to mend that. Raise gamma."
        )
    return least * float(S.diagonal().min()) / 2
