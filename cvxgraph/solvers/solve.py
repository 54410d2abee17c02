"""``solve``, and the methods behind it."""

from __future__ import annotations

import warnings
from typing import Any

from ..errors import ConvergenceWarning
from ..numerics.sparse import SparseSymmetric
from ..problem import inputs
from ..problem.problem import Problem
from ..structures import Point
from . import convex, reweighting
from .result import Result
from .run import Settings


def solve(
    problem: Problem,
    method: str = "fast",
    tol: float | None = None,
    *,
    warm_start: Any = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
) -> Result:
    """Solve a problem, and certify the answer.

    ``method`` is "fast", "pgd", "scs" or "clarabel". ``tol`` bounds the gap divided by p. Without
    it the verdict needs 1e-8 (1e-6 for the conic methods) and the solver aims a hundred times
    lower. ``warm_start`` is a result or a matrix. A solve that ends uncertified warns, and returns
    its last iterate with the verdict "suboptimal".
    """
    require_problem(problem)
    settings = Settings.checked(method, tol, max_iter, time_limit)
    return announce(attempt(problem, settings, as_point(problem, warm_start))[0])


def attempt(
    problem: Problem, settings: Settings, warm: Point | None = None
) -> tuple[Result, Point]:
    """``solve`` without the checks and the warning."""
    return (convex if problem.penalty.convex else reweighting).solve(problem, settings, warm)


def require_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise ValueError(f"expected a cvxgraph.Problem, not {type(problem).__name__}")


def as_point(problem: Problem, start: Any) -> Point | None:
    if start is None:
        return None
    if isinstance(start, Result) and start.labels == problem.labels:
        return problem.structure.at(start.matrix)
    if isinstance(start, Result):
        start = start.to_frame()
    array = inputs.square_array(start, "warm_start")
    array = inputs.aligned(array, inputs.labels_of(start), "warm_start", problem.labels)
    inputs.require_finite(array, "warm_start")
    return problem.structure.at(SparseSymmetric.from_dense((array + array.T) / 2))


def announce(result: Result) -> Result:
    """Warn, from the caller's line, if a result is not certified."""
    verdict = result.certificate
    if not verdict.passed:
        message = (
            f"not certified: the gap per variable is {verdict.gap / result.problem.p:.2e}, "
            f"against tol = {verdict.tol:g}. {' '.join(verdict.hints)}"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return result
