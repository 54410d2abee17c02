"""Solve the reference programs with SCS or Clarabel. The certifier decides when to stop."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

from .. import duality, memory
from ..linalg import Array
from ..problem import Problem
from ..structures import Point
from ..structures.programs import Program
from .rounding import rounded
from .run import Run, Settings

_SCS_ITERATIONS = 30_000  # for each accuracy tried


def require_memory(method: str, p: int) -> None:
    """log det needs a semidefinite cone of order 2p. Clarabel holds its dense Hessian."""
    cone = p * (2 * p + 1)
    size = 20.0 * cone**2 if method == "clarabel" else 4000.0 * cone
    others = "'fast' or 'scs'" if method == "clarabel" else "'fast'"
    memory.require(size, f"method {method!r} at p = {p}", f"Use method {others}.")


def answers(program: Program, settings: Settings) -> Iterator[tuple[int, Array]]:
    """Ever more accurate answers, each with the iterations spent so far."""
    import cvxpy as cp

    spent, scs = 0, settings.method == "scs"
    for eps in (1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-11) if scs else (1e-9, 1e-12):
        limit = _SCS_ITERATIONS if scs else 200
        limit = limit if settings.max_iter is None else settings.max_iter - spent
        seconds = min(settings.seconds_left, 1e9)
        if limit <= 0 or seconds <= 0:
            return
        options: dict[str, Any] = (
            {"eps": eps, "max_iters": limit, "time_limit_secs": seconds, "warm_start": True}
            if scs
            else {"max_iter": limit, "time_limit": seconds, "warm_start": False}
            | dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], eps)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the solver's status, which plays no part
            try:
                program.conic.solve(settings.method.upper(), **options)
            except cp.SolverError:
                continue
        used = program.conic.solver_stats.num_iters
        spent += used
        if program.conic.status in cp.settings.SOLUTION_PRESENT:
            yield spent, program.answer()
        if used >= limit:
            return


def minimise(problem: Problem, point: Point, run: Run) -> tuple[Point, duality.Bound | None]:
    """``point`` is not passed on. It is returned only if the solver gives nothing feasible."""
    best, iterations = None, 0
    program = problem.structure.program(problem) if problem.p > 1 else None
    for iterations, answer in answers(program, run.settings) if program else ():
        for candidate in rounded(problem, answer):
            bound = duality.best_bound(problem, candidate, run.enough)
            if best is None or bound.gap < best.gap:
                point, best = candidate, bound
            if best.gap <= run.enough:
                break
        run.record(iterations, point, problem.objective(point))
        if best is not None and best.gap <= run.enough:
            return point, best
    run.record(iterations, point, problem.objective(point))
    run.must_stop(iterations, 6 * _SCS_ITERATIONS)
    return point, best
