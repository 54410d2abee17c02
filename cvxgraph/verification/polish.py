"""A gap as small as the truth, from the dual point of an accurate solve.

The solver is not trusted here either: its point is judged like any other.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..checker import gap as duality
from ..checker.certificate import Certificate, judge
from ..errors import NoSolutionError
from ..problem.problem import Problem
from ..solvers import convex
from ..solvers.optimality import Conditions
from ..solvers.run import Settings
from ..structures import Point

NEGLIGIBLE = 1e-10  # a gap per variable that is not worth tightening


def witness(problem: Problem) -> Certificate:
    """The certificate of an accurate solution, with its dual point written out."""
    settings = Settings("fast", 1e-8, NEGLIGIBLE / 100, None, np.inf)
    try:
        result, point = convex.solve(problem, settings)
    except ValueError as error:
        if isinstance(error, NoSolutionError) or problem.penalty.smooth:
            raise
        result, point = convex.solve(problem, replace(settings, method="scs", aim=1e-9))  # a kink
    proof = result.certificate
    if proof.slack is None and proof.gap < np.inf:
        proof = replace(proof, slack=Conditions(problem, point).slack())
    return proof


def polished(problem: Problem, point: Point, own: duality.Bound, tol: float) -> Certificate:
    """A point's certificate, given the bound that it yields by itself."""
    best, objective = witness(problem), problem.objective(point)
    rounding = duality.objective_rounding(problem, point, objective)
    bound = duality.tightest(
        own, duality.Bound(objective - best.lower_bound + rounding, best.slack)
    )
    if best.slack is not None and rounding > 1e-3 * bound.gap + NEGLIGIBLE * problem.p / 10:
        # The eigenvalues of ZΘ give the same gap without subtracting two objectives.
        bound = duality.tightest(bound, duality.bound_from(problem, point, best.slack))
    return replace(judge(problem, point, bound, tol), witness=best)
