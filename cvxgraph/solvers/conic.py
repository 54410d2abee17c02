"""Solve the reference programs with SCS or Clarabel. The checker decides when to stop."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..checker.check import check
from ..checker.points import Dual
from ..numerics import memory
from ..problem.problem import Problem
from . import coupled, duals, programs, splitting, starts
from .programs import Program
from .run import Offers, Run, Settings
from .snapping import snapped

_SPELL, _ITERATIONS = 1000, 50_000
_NOISE = 1e-6  # of an entry's scale: what a conic solver leaves in place of a zero
_SCS_INTERRUPTED = -5
_RESERVED = 360e6  # bytes of address space for a solver's own BLAS and threads, on two cores


def require_memory(method: str, problem: Problem) -> None:
    """log det needs a semidefinite cone of order 2p. Clarabel holds its dense Hessian."""
    import cvxpy  # noqa: F401  Its libraries take memory too, so they are loaded first.

    cone = problem.p * (2 * problem.p + 1)
    size = len(problem.sizes) * (20.0 * cone**2 if method == "clarabel" else 4000.0 * cone)
    others = "'fast' or 'scs'" if method == "clarabel" else "'fast'"
    memory.require(
        size, f"method {method!r} at p = {problem.p}", f"Use method {others}.", _RESERVED
    )


def answers(program: Program, settings: Settings) -> Iterator[tuple[int, Any]]:
    """Ever more accurate answers, each with the iterations spent so far.

    SCS's residuals say little about the gap, so it runs in spells, each resuming the last.
    """
    import cvxpy as cp

    scs, spent, scale, resume = settings.method == "scs", 0, 0.1, dict[str, Any]()
    budget = _ITERATIONS if settings.max_iter is None else settings.max_iter
    eps = 1e-5 if scs else 1e-9
    data, chain, inverse = program.conic.get_problem_data(settings.method.upper(), solver_opts={})
    while eps > 1e-13 and spent < budget and (seconds := min(settings.seconds_left, 1e9)) > 0:
        limit = min(budget - spent, max(_SPELL, spent // 3) if scs else 200)
        options: dict[str, Any] = (
            {"eps": eps, "max_iters": limit, "time_limit_secs": seconds, "scale": scale}
            if scs
            else {"max_iter": limit, "time_limit": seconds}
            | dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], eps)
        )
        raw = chain.solver.solve_via_data(data, scs, False, options, resume)
        if scs and raw["info"]["status_val"] == _SCS_INTERRUPTED:
            raise KeyboardInterrupt
        with warnings.catch_warnings(action="ignore"):  # about its status, which plays no part
            try:
                program.conic.unpack_results(raw, chain, inverse)
            except cp.SolverError:
                return
        iterations = program.conic.solver_stats.num_iters
        spent += max(iterations, 1)
        if program.conic.status not in cp.settings.SOLUTION_PRESENT:
            return
        yield spent, program.answer()
        if scs:
            resume, scale = {"SCS": raw}, raw["info"]["scale"]
        eps /= 1000 if not scs else 10 if iterations < limit else 1


def offers(problem: Problem, warm: Any, run: Run) -> Offers:
    """The start is not passed on. It serves only if the solver gives nothing feasible."""
    if not problem.plain:
        yield from _coupled_offers(problem, warm, run)
        return
    point, iterations = starts.start(problem, warm).exact(), 0
    run.record(0, point, point.objective(problem))
    for iterations, answer in (
        answers(programs.primal(problem), run.settings) if problem.p > 1 else ()
    ):
        for point in snapped(problem, answer):
            run.record(iterations, point, point.objective(problem))
            found = duals.judge(problem, point, run.settings.tol, run.aim)
            if found.primal is not None:
                yield found.primal, found.dual_point or Dual([None])
    run.must_stop(iterations, _ITERATIONS)


def _coupled_offers(problem: Problem, warm: Any, run: Run) -> Offers:
    """The answer is the conic solver's. Only the dual point that judges it comes from splitting."""
    aside = Run(problem, replace(run.settings, tol=run.aim, max_iter=None), run.advance)
    own, dual = next(splitting.offers(problem, warm, aside))
    root = np.sqrt(np.mean([theta.diagonal for theta in own.matrices], axis=0))
    run.record(0, None, np.inf)
    iterations = 0
    for iterations, (thetas, variables) in answers(coupled.program(problem, root), run.settings):
        for least in _NOISE, 0:
            primal = coupled.cleaned(problem, thetas, variables, least)
            found = check(problem, primal, dual, run.settings.tol)
            run.record(iterations, None, found.objective, (found.gap, found.lower_bound))
            yield primal, dual
            if found.passed:
                break
    if run.must_stop(iterations, _ITERATIONS) or not iterations:
        yield splitting.unproved(problem)
