"""A gap as small as the truth, from the dual point of an accurate solve.

The solver is not trusted here either: its dual point is judged like any other.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..checker.certificate import Certificate
from ..checker.check import check
from ..checker.explicit import dense_slack
from ..checker.points import Blocks, Dual, Primal
from ..problem.points import Point
from ..problem.problem import Problem
from ..solvers import convex, duals
from ..solvers.optimality import Conditions
from ..solvers.run import Offer, Settings

NEGLIGIBLE = 1e-10  # a gap per variable that is not worth tightening
TIGHT = 0.005  # the share of a gap that may be due to the dual point


def witness(problem: Problem, tol: float = 1e-8, warm: Offer | None = None) -> Certificate:
    """The certificate of an accurate solution."""
    return convex.solve(problem, Settings("fast", tol, NEGLIGIBLE / 100, None, np.inf), warm)[
        0
    ].certificate


def dual_of(best: Certificate) -> Dual:
    """A solution's dual point, in a form that serves for any candidate."""
    slacks, multipliers = best.dual_point or Dual([None] * len(best.problem.sizes))
    whole = [dense_slack(best.problem, g) if isinstance(g, Blocks) else g for g in slacks]
    return Dual(whole, multipliers)


def polished(problem: Problem, point: Point, tol: float) -> Certificate:
    """The certificate of a plain problem's feasible point."""
    enough = min(NEGLIGIBLE, tol)
    convex_problem = problem if problem.penalty.convex else problem.tangent(point.matrix)
    here, primal = Conditions(convex_problem, point), Primal([point.matrix])
    if here.guess <= enough * problem.p:
        found = check(problem, primal, Dual([duals.Nearest(here)]), tol, enough)
        if found.gap <= enough * problem.p:
            return found
    best = witness(convex_problem)
    found = check(problem, primal, dual_of(best), tol, enough)
    if not best.gap < TIGHT * found.gap < np.inf:
        found = duals.tightest(found, duals.judge(problem, point, tol, enough))
    return replace(found, witness=best if problem.penalty.convex else None)
