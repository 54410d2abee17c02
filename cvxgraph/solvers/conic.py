"""Solve the reference programs with SCS or Clarabel. The certifier decides when to stop."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

from ..checker import gap as duality
from ..numerics import memory
from ..numerics.linalg import Array
from ..problem.problem import Problem
from ..structures import Point
from .programs import Program
from .run import Run, Settings
from .snapping import rounded

_SPELL, _ITERATIONS = 1000, 50_000


def require_memory(method: str, p: int) -> None:
    """log det needs a semidefinite cone of order 2p. Clarabel holds its dense Hessian."""
    cone = p * (2 * p + 1)
    size = 20.0 * cone**2 if method == "clarabel" else 4000.0 * cone
    others = "'fast' or 'scs'" if method == "clarabel" else "'fast'"
    memory.require(size, f"method {method!r} at p = {p}", f"Use method {others}.")


def answers(program: Program, settings: Settings) -> Iterator[tuple[int, Array]]:
    """Ever more accurate answers, each with the iterations spent so far.

    SCS's residuals say little about the gap, so it runs in spells, each resuming the last.
    """
    import cvxpy as cp

    scs, spent, scale = settings.method == "scs", 0, 0.1
    budget = _ITERATIONS if settings.max_iter is None else settings.max_iter
    eps = 1e-5 if scs else 1e-9
    while eps > 1e-13 and spent < budget and (seconds := min(settings.seconds_left, 1e9)) > 0:
        limit = min(budget - spent, max(_SPELL, spent // 3) if scs else 200)
        options: dict[str, Any] = (
            {"eps": eps, "max_iters": limit, "time_limit_secs": seconds, "scale": scale}
            if scs
            else {"max_iter": limit, "time_limit": seconds}
            | dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], eps)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the solver's status, which plays no part
            try:
                program.conic.solve(settings.method.upper(), warm_start=scs, **options)
            except cp.SolverError:
                return
        stats = program.conic.solver_stats
        spent += max(stats.num_iters, 1)
        if program.conic.status not in cp.settings.SOLUTION_PRESENT:
            return
        yield spent, program.answer()
        if not scs:
            eps /= 1000
        else:
            # CVXPY keeps an iterate to resume from only if SCS called it solved.
            program.conic._solver_cache["SCS"] = stats.extra_stats
            scale = stats.extra_stats["info"]["scale"]
            eps /= 10 if stats.num_iters < limit else 1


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
    run.must_stop(iterations, _ITERATIONS)
    return point, best
