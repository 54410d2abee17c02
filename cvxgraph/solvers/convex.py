"""One convex problem from start to certificate, by any method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import progress
from ..checker.certificate import Certificate
from ..checker.check import check
from ..errors import NoFeasiblePointError
from ..numerics import threads
from ..problem import existence, points
from ..problem.penalties import L1
from ..problem.points import Point
from ..problem.problem import Problem
from . import conic, duals, pgd, splitting
from .newton import blocks
from .run import Offer, Offers, Run, Settings, require_progress_possible
from .solved import Solved

# Where a solve begins: a plain problem's point, with its factorisation, or any other's answer.
Start = Point | Offer

METHODS: dict[str, Callable[[Problem, Any, Run], Offers]] = {
    "fast": blocks.offers,
    "pgd": pgd.offers,
    "scs": conic.offers,
    "clarabel": conic.offers,
}
_EXISTENCE = Settings("fast", 1e-4, 1e-4, None, np.inf)


def solve(problem: Problem, settings: Settings, warm: Start | None = None) -> tuple[Solved, Start]:
    """The result, and the start that it gives to a next solve."""
    existence.require_data(problem)
    method = METHODS[settings.method]
    if method is conic.offers:
        conic.require_memory(settings.method, problem)
    elif not problem.plain:
        if settings.method != "fast":
            raise ValueError(
                f"method {settings.method!r} takes one matrix and no term: "
                "use 'fast', 'scs' or 'clarabel'"
            )
        method = splitting.offers
    if settings.method != "fast" and problem.plain:
        _require_solution(problem, settings.deadline)
    if problem.plain and isinstance(warm, Offer):
        warm = points.at(problem, warm.matrix)

    with progress.bar(f"{settings.method} solve") as show, threads.suited_to(problem.p) as watch:

        def advance(text: str) -> None:
            watch()
            show(text)

        run = Run(problem, settings, advance)
        certificate = _best_offer(method(problem, warm, run), run)
    if not certificate.passed:
        if warm is not None and not run.limit_reached:
            return solve(problem, settings)
        certificate = replace(certificate, hints=[_reason(run)])
    result = Solved(certificate, settings.method, tuple(run.history))
    if not problem.plain:
        return result, result.offer
    fresh = run.point and np.array_equal(run.point.matrix.values, result.matrix.values)
    return result, run.point if run.point and fresh else points.at(problem, result.matrix)


def _best_offer(offers: Offers, run: Run) -> Certificate:
    problem, tol, best = run.problem, run.settings.tol, None
    for primal, dual in offers:
        found = check(problem, primal, dual, tol, run.aim)
        best = duals.tightest(found, best or found)
        if best.gap <= run.enough:
            return best
    if run.point is not None and problem.plain:
        found = duals.judge(problem, run.point.exact(), tol, run.aim)
        best = duals.tightest(found, best or found)
    if best is None or best.primal is None:
        cause = f"before {run.limit_reached}" if run.limit_reached else "at all"
        raise NoFeasiblePointError(
            f"method {run.settings.method!r} offered nothing feasible {cause}"
        )
    return best


def _require_solution(problem: Problem, deadline: float) -> None:
    """Raise ``NoSolutionError`` if there is none, which the other methods are slow to notice."""
    if existence.may_be_unbounded(problem) and problem.penalty.final_slope >= 0:
        asymptote = L1(problem.penalty.final_slope, problem.weights)
        solve(problem.replace(penalty=asymptote), replace(_EXISTENCE, deadline=deadline))


def _reason(run: Run) -> str:
    """Why a method ended uncertified. Raises if the fault lies with the problem."""
    method = run.settings.method
    if run.limit_reached:
        return f"Stopped at {run.limit_reached}."
    if method in ("scs", "clarabel"):
        return f"Method {method!r} reached the limit of its accuracy. Use method 'fast'."
    if run.point is None or not run.problem.plain:
        return "Splitting made no further progress. Raise tol."
    point = run.point.exact()
    require_progress_possible(run.problem, point)
    return (
        f"No step made further progress. The answer has a condition number of about "
        f"{point.conditioning:.0e}. Raise tol or the penalty, or drop nearly collinear variables."
    )
