"""``certify``: the verdict on anybody's answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..checker.certificate import Certificate
from ..checker.check import check
from ..checker.explicit import from_matrices
from ..checker.points import Primal
from ..numerics import memory
from ..numerics.linalg import Array
from ..problem import existence, inputs, scaling
from ..problem.points import Point
from ..problem.problem import Problem
from ..solvers import duals
from ..solvers.solve import require_problem
from . import candidates
from .coupled import certify_coupled
from .diagnosis import diagnosed
from .dual_pairs import certify_dual_pair
from .polish import NEGLIGIBLE, polished


def certify(
    problem: Problem,
    matrix: Any,
    tol: float = 1e-6,
    *,
    dual: Any = None,
    variables: Mapping[str, Any] | None = None,
    polish: bool = True,
    hints: bool = True,
) -> Certificate:
    """Check a candidate's feasibility, and bound how far it is from the optimum.

    ``matrix`` is an array, a sparse matrix, a DataFrame, a result, a networkx graph, a Laplacian's
    weight vector, or a decomposition's dual pair as a tuple (Σ_M, Σ_R). The verdict is "optimal"
    if the gap is at most ``tol`` × p. By default the problem is solved to make the gap tight;
    pass a ``dual`` point Z or ``polish=False`` for a gap that is as sound but may be looser.
    A term's extra ``variables`` are found if they are not given.
    """
    require_problem(problem)
    tol = inputs.number(tol, "tol", positive=True)
    size = 30 * problem.S.nbytes
    memory.require(size, "Certifying a candidate", "Certify independent blocks apart.")
    existence.require_data(problem)
    if not problem.plain:
        if dual is not None:
            raise ValueError("dual= cannot bound a term, which needs multipliers too: leave it out")
        found, matrices = certify_coupled(problem, matrix, tol, variables, polish)
    elif variables:
        raise ValueError("the problem has no term, and so no extra variables")
    elif inputs.is_stack(matrix) and len(matrix) == 2:
        return certify_dual_pair(problem, matrix[0], matrix[1], tol)
    else:
        array = candidates.as_matrix(problem, matrix)
        found, matrices = _certify_plain(problem, array, tol, dual, polish), array[None]
    return diagnosed(found, matrices) if hints and not found.passed else found


def _certify_plain(
    problem: Problem, array: Array, tol: float, dual: Any, polish: bool
) -> Certificate:
    point, checks = candidates.feasible(problem, array, tol)
    if point is None:
        return candidates.infeasible(problem, tol, checks)
    found = _judge(problem, point, tol, dual, polish)
    repair = candidates.repair_size(problem, array, point.matrix)
    return replace(found, constraints=tuple(checks), repair=repair)


def _judge(problem: Problem, point: Point, tol: float, dual: Any, polish: bool) -> Certificate:
    if polish and dual is None:
        return polished(problem, point, tol)
    enough, primal = min(NEGLIGIBLE, tol), Primal([point.matrix])
    found = duals.judge(problem, point, tol, enough)
    if dual is None:
        return found
    given = from_matrices(problem, primal, _as_dual(problem, dual))
    return duals.tightest(found, check(problem, primal, given, tol, enough))


def _as_dual(problem: Problem, dual: Any) -> Array:
    Z = inputs.square_array(dual, "dual")
    Z = inputs.aligned(Z, inputs.labels_of(dual), "dual", problem.labels)
    inputs.require_finite(Z, "dual")
    return Z / scaling.factor(problem)
