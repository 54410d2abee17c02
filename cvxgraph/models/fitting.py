"""Fit a model by name, choosing whichever parameters were left open.

The estimators and the command line share this.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.linalg

from ..errors import NoSolutionError
from ..numerics.symmetric import correlation, is_definite
from ..problem import inputs
from ..problem.problem import Problem
from ..solvers.result import Result
from .family import Family
from .sample import Sample
from .selection import Selection, choose


def fit(
    data: Any,
    model: str,
    parameters: dict[str, Any],
    *,
    precomputed: bool,
    n: Any,
    center: bool,
    choosing: dict[str, Any],
    definite: bool = False,
    **options: Any,
) -> tuple[Result, Selection | None]:
    """``definite`` asks that a decomposition's Σ_M + Σ_R be a valid covariance."""
    given = {name: value for name, value in parameters.items() if value is not None}
    if len(given) < len(parameters):
        size = n if precomputed else None
        chosen = choose(data, model, n=size, center=center, fixed=given, **choosing, **options)
        return chosen.result, chosen
    family = family_for(data, model, precomputed, n, center, **options)
    result = family.solve(given)
    if (
        definite
        and family.model.name == "decompose"
        and not is_definite(result.covariance + result.residual)
    ):
        result = family.solve(given | {"floor": _safe_floor(result.problem)})
    return result, None


def family_for(
    data: Any, model: str, precomputed: bool, n: Any, center: bool, **options: Any
) -> Family:
    """The model on observations or on covariances. Groups count as their sizes do, if known."""
    if precomputed and n is None:
        return Family.checked(data, model, **options)
    sample = Sample.checked(data, n if precomputed else None, center)
    sized = {"sizes": sample.sizes} if inputs.is_stack(data) else {}
    return Family.checked(sample.S, model, **sized, **options)


def _safe_floor(problem: Problem) -> float:
    """Half the least eigenvalue of S shrunk towards its diagonal, so certain to be feasible."""
    S = problem.S
    kept = max(1 - problem.penalty.slope_at_zero / np.abs(np.triu(S, 1)).max(), 0)
    shrunk = kept * S + (1 - kept) * np.diag(S.diagonal())
    least = float(scipy.linalg.eigvalsh(correlation(shrunk))[0])
    if least < 1e-10:
        raise NoSolutionError(
            "no solution with a valid covariance: S is singular or indefinite, and gamma is too "
            "small to mend that. Raise gamma."
        )
    return least * float(S.diagonal().min()) / 2
