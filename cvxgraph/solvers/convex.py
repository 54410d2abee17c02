"""One convex problem from start to certificate, by any method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .. import progress
from ..checker import certificate
from ..checker import gap as duality
from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem.problem import Problem
from ..structures import Point
from . import conic, pgd
from .newton import loop as fast
from .result import Result, Step
from .run import Run, Settings, find_fault

_METHODS = {
    "fast": fast.minimise,
    "pgd": pgd.minimise,
    "scs": conic.minimise,
    "clarabel": conic.minimise,
}
_EXISTENCE = Settings("fast", 1e-4, 1e-4, None, np.inf)


def solve(problem: Problem, settings: Settings, warm: Point | None = None) -> tuple[Result, Point]:
    """The result, and its point, whose factorisation a next solve can start from."""
    problem.structure.check(problem)
    if _METHODS[settings.method] is conic.minimise:
        conic.require_memory(settings.method, problem.p)
    if settings.method != "fast":
        require_solution(problem, settings.deadline)
    blocks = problem.structure.blocks(problem) if settings.method == "fast" else []
    with progress.bar(f"{settings.method} solve") as advance:
        if len(blocks) < 2:
            return _solve_block(problem, settings, warm, advance)
        parts = []
        for block in blocks:
            start = warm and problem.structure.at(warm.matrix.restrict(block))
            parts.append(_solve_block(problem.restrict(block), settings, start, advance)[0])
    result = _join(problem, blocks, parts)
    return result, problem.structure.at(result.matrix)


def require_solution(problem: Problem, deadline: float = np.inf) -> None:
    """Raise ``NoSolutionError`` if there is none, which the other methods are slow to notice."""
    if problem.structure.may_be_unbounded(problem):
        final = problem.replace(penalty=problem.penalty.asymptote())
        solve(final, replace(_EXISTENCE, deadline=deadline))


def _solve_block(
    problem: Problem, settings: Settings, warm: Point | None, advance: Callable[[str], None]
) -> tuple[Result, Point]:
    run = Run(problem, settings, advance)
    point = _start(problem, warm)
    point = point if settings.method == "fast" else point.exact()
    point, bound = _METHODS[settings.method](problem, point, run)
    if bound is None:
        bound = duality.best_bound(problem, point, run.enough)
    verdict = certificate.judge(problem, point, bound, settings.tol)
    if not verdict.passed:
        if run.limit_reached:
            reason = f"Stopped at {run.limit_reached}."
        elif warm is not None:
            return _solve_block(problem, settings, None, advance)
        else:
            reason = _diagnose(problem, point, settings.method)
        verdict = replace(verdict, hints=[reason])
    return Result(problem, point.matrix, verdict, settings.method, run.history), point


def _start(problem: Problem, warm: Point | None) -> Point:
    """The warm start, made feasible and brought to scale, or else the structure's own."""
    structure = problem.structure
    if warm is None or structure.has_closed_form(problem):
        return structure.start(problem)
    matrix = warm.matrix
    values = problem.clip(matrix.values) * problem.allowed(matrix.pairs)
    if not np.array_equal(values, matrix.values):
        warm = structure.point(matrix.pairs, values, matrix.diagonal)
    if not problem.objective(warm) < np.inf:
        return structure.start(problem)
    return structure.adapt(problem, warm)


def _diagnose(problem: Problem, point: Point, method: str) -> str:
    """Why a method stalled. Raises if the fault lies with the problem."""
    if method in ("scs", "clarabel"):
        return f"Method {method!r} reached the limit of its accuracy. Use method 'fast'."
    find_fault(problem, point, method)
    return (
        "Rounding error prevents further progress: the answer has a condition number of about "
        f"{point.conditioning:.0e}. Raise tol or the penalty, or drop nearly collinear variables."
    )


def _join(problem: Problem, blocks: Sequence[Array], parts: Sequence[Result]) -> Result:
    verdict = certificate.join(problem, blocks, [part.certificate for part in parts])
    if not verdict.passed:
        hints = [hint for part in parts for hint in part.certificate.hints]
        verdict = replace(verdict, hints=hints[:1])
    between = verdict.objective - sum(part.objective for part in parts)
    history = []
    for k in range(max(len(part.history) for part in parts)):
        steps = [part.history[min(k, len(part.history) - 1)] for part in parts]
        history.append(
            Step(
                max(step.iteration for step in steps),
                sum(step.seconds for step in steps),
                between + sum(step.objective for step in steps),
                problem,
                SparseSymmetric.join(blocks, [step.matrix for step in steps]),
            )
        )
    return Result(problem, history[-1].matrix, verdict, parts[0].method, history)
