"""``solve``: any problem, by any method."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checker.points import Primal
from ..numerics.sparse import SparseSymmetric
from ..problem import inputs, points, scaling
from ..problem.problem import Problem
from ..problem.structures import PRECISION
from ..problem.terms.named import Floor
from . import convex, floor, reweighting
from .convex import Start
from .result import JointResult, Result, announce
from .run import Offer, Settings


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
    return announce(attempt(problem, settings, as_start(problem, warm_start))[0])


def attempt(
    problem: Problem, settings: Settings, warm: Start | None = None
) -> tuple[Result, Start]:
    """``solve`` without the checks and the warning."""
    if warm is None and isinstance(problem.term, Floor) and problem.structure == PRECISION:
        warm = floor.start(problem, problem.term, settings)
    majorised = problem.penalty.concave and not problem.penalty.convex
    solved, start = (reweighting if majorised else convex).solve(problem, settings, warm)
    return Result.of(solved), start


def require_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise ValueError(f"expected a cvxgraph.Problem, not {type(problem).__name__}")


def as_start(problem: Problem, start: Any) -> Start | None:
    if start is None:
        return None
    if isinstance(start, Result):
        alike = start.labels == problem.labels and start.problem.S.shape == problem.S.shape
        if alike and np.array_equal(scaling.factor(start.problem), scaling.factor(problem)):
            return points.at(problem, start.matrix) if problem.plain else start.offer
        start = (
            [each.to_frame() for each in start]
            if isinstance(start, JointResult)
            else start.to_frame()
        )
    matrices = []
    for each in inputs.one_for_each(start, "warm_start", problem.S):
        array = inputs.square_array(each, "warm_start")
        array = inputs.aligned(array, inputs.labels_of(each), "warm_start", problem.labels)
        inputs.require_finite(array, "warm_start")
        matrices.append(SparseSymmetric.from_dense((array + array.T) / 2 * scaling.factor(problem)))
    if problem.plain:
        return points.at(problem, matrices[0])
    return Offer(Primal(matrices))
