"""The one function that gives verdicts."""

from dataclasses import replace

import numpy as np

from ..numerics.linalg import dot, read_only
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.problem import Problem
from . import rounding
from .certificate import Certificate, Verdict
from .gap import duality_gap
from .planes import plane_below
from .points import Dual, Primal
from .slackness import slope_error


@np.errstate(all="ignore")  # whatever is not a number ends as an infinite gap
def check(
    problem: Problem,
    primal: Primal,
    dual: Dual,
    tol: float,
    enough: float | None = None,
    claimed: float = np.inf,
) -> Certificate:
    """Judge Θ by a dual point, recomputing everything from the problem's own data.

    The gap is tight to 1%, unless it is below ``enough`` (by default ``tol``) for each variable.
    If someone has ``claimed`` a lower bound on the optimum, no better one is used.
    """
    infeasible = Certificate("infeasible", np.inf, np.inf, -np.inf, tol, problem)
    matrices = [_feasible(problem, matrix) for matrix in primal.matrices]
    thetas = [matrix for matrix in matrices if matrix is not None]
    if len(thetas) != len(problem.sizes):
        return infeasible
    term = plane_below(problem, thetas, primal.variables, dual.multipliers, tol)
    (objective, gap, error), plane = term.shares, term.plane
    judged = replace(infeasible, primal=Primal((*thetas,), term.variables), constraints=term.met)
    if not np.isfinite(objective):
        return judged

    for k, (theta, slack, size) in enumerate(zip(thetas, dual.slacks, problem.sizes, strict=True)):
        own = problem.part(k)
        convex = problem.part(k, plane.gradient[k]) if plane else own
        if not problem.penalty.convex:
            convex = convex.tangent(theta)
            gap += np.sum(own.weights.at(theta.pairs) * slope_error(own.penalty, theta.magnitudes))
        part = duality_gap(convex, theta, slack, tol if enough is None else enough)
        objective, gap = objective + size * (own.cost(theta) - part.logdet), gap + size * part.gap
        terms = 2 * dot(np.abs(theta.pairs.of(own.data)), theta.magnitudes) + abs(part.logdet)
        error += size * (part.logdet_error + rounding.of_sum(problem.p, terms + abs(objective)))
    if not np.isfinite(objective):
        return infeasible

    gap = float(max(gap, objective - claimed)) if gap >= 0 else np.inf
    passing: Verdict = "optimal" if problem.penalty.convex else "stationary"
    lower = objective - gap - error if problem.penalty.convex and gap < np.inf else -np.inf
    verdict = passing if gap <= tol * problem.order else "suboptimal"
    found = replace(judged, verdict=verdict, gap=gap, objective=float(objective), dual_point=dual)
    return replace(found, lower_bound=float(lower), backward_error=term.backward_error)


def _feasible(problem: Problem, given: SparseSymmetric) -> SparseSymmetric | None:
    """A private copy of the matrix, if it meets the sign rule, the bound and the mask exactly."""
    pairs = Pairs(problem.p, read_only(given.pairs.keys.copy()))
    values, diagonal = given.values, given.diagonal
    if not (pairs.valid(problem.p) and values.shape == pairs.keys.shape):
        return None
    theta = problem.structure.matrix(pairs, values.astype(float), diagonal.astype(float))
    inside = (problem.clip(theta.values) == theta.values) & problem.allowed(theta.pairs)
    if not (inside.all() and np.isfinite(theta.diagonal).sum() == problem.p == theta.diagonal.size):
        return None
    return SparseSymmetric(theta.pairs, read_only(theta.values), read_only(theta.diagonal))
