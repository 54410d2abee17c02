"""Fit a model, choosing whichever parameters were left open.

The estimators, the command line and ``stability`` share this.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from ..errors import NoSolutionError
from ..numerics.symmetric import correlation, is_definite
from ..problem.problem import Problem
from ..problem.units import typical_entry
from ..solvers.result import Result
from .family import Family
from .grids import Parameters
from .sample import Sample
from .selection import Choice, Selection, choose


class Fit(NamedTuple):
    result: Result
    parameters: Parameters  # as the model's function takes them
    selection: Selection | None


def fit(
    sample: Sample,
    model: Any,
    given: Parameters,
    how: Choice,
    definite: bool = False,
    **options: Any,
) -> Fit:
    """A parameter given as None is chosen. ``definite`` asks that Σ_M + Σ_R be a covariance."""
    fixed = {name: value for name, value in given.items() if value is not None}
    if len(fixed) < len(given):
        chosen = choose(sample, model, replace(how, fixed=fixed), **options)
        return Fit(chosen.result, chosen.parameters, chosen)
    family, fixed = with_parameters(sample, model, fixed, **options)
    result = family.solve(fixed)
    if (
        definite
        and "floor" in family.model.options
        and not is_definite(result.covariance + result.residual)
    ):
        result = family.solve(fixed | {"floor": _safe_floor(result.problem)})
    return Fit(replace(result, n=sample.n or None), family.arguments(fixed), None)


def with_parameters(
    sample: Sample, model: Any, given: Parameters, **options: Any
) -> tuple[Family, Parameters]:
    """A concave penalty's unit comes from the data, as it does when λ is chosen."""
    family = Family.for_sample(sample, model, False, **options)
    needs_unit = "unit" in family.model.options and "unit" not in family.options
    return family, given | ({"unit": typical_entry(family.base)} if needs_unit else {})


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
