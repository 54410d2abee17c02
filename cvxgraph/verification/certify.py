"""``certify``: the verdict on anybody's answer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..checker import gap as duality
from ..checker.certificate import Certificate, Constraint, judge, stationarity, verdict_for
from ..numerics import linalg, memory
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from ..solvers.optimality import Conditions
from ..solvers.solve import require_problem
from . import candidates
from .hints import diagnose
from .polish import NEGLIGIBLE, polished, witness


def certify(
    problem: Problem,
    matrix: Any,
    tol: float = 1e-6,
    *,
    dual: Any = None,
    polish: bool = True,
    hints: bool = True,
) -> Certificate:
    """Check a candidate's feasibility, and bound how far it is from the optimum.

    ``matrix`` is an array, a sparse matrix, a DataFrame, a result, a networkx graph, a Laplacian's
    weight vector, or a decomposition's dual pair as a tuple (Σ_M, Σ_R). The verdict is "optimal"
    if the gap is at most ``tol`` × p. By default the problem is solved to make the gap tight;
    pass a ``dual`` point Z or ``polish=False`` for a gap that is as sound but may be looser.
    """
    require_problem(problem)
    tol = inputs.number(tol, "tol", positive=True)
    memory.require(
        30 * problem.S.nbytes, "Certifying a candidate", "Certify independent blocks apart."
    )
    problem.structure.check(problem)
    if isinstance(matrix, tuple | list) and len(matrix) == 2 and np.ndim(matrix[0]) == 2:
        return _certify_dual_pair(problem, tuple(matrix), tol)
    array = candidates.as_matrix(problem, matrix)
    point, checks = candidates.feasible(problem, array)
    if point is None:
        proof = _infeasible(problem, tol)
    else:
        convex = problem if problem.penalty.convex else problem.tangent(point.matrix)
        polish = polish and dual is None
        if polish:
            bound = duality.quick_bound(Conditions(convex, point), NEGLIGIBLE * problem.p)
        else:
            bound = duality.best_bound(convex, point, NEGLIGIBLE * problem.p)
        if dual is not None:
            given = duality.bound_from(convex, point, _slack(problem, dual))
            bound = duality.tightest(bound, given)
        if polish and bound.gap > min(NEGLIGIBLE, tol) * problem.p:
            proof = polished(convex, point, bound, tol)
        else:
            proof = judge(convex, point, bound, tol)
        if not problem.penalty.convex:
            proof = stationarity(problem, point, proof)
    wanted = hints and not proof.passed and problem.penalty.convex and np.isfinite(array).all()
    return replace(proof, constraints=checks, hints=diagnose(array, proof) if wanted else [])


def _infeasible(problem: Problem, tol: float) -> Certificate:
    return Certificate("infeasible", np.inf, np.inf, -np.inf, tol, problem)


def _slack(problem: Problem, dual: Any) -> Array:
    Z = inputs.square_array(dual, "dual")
    Z = inputs.aligned(Z, inputs.labels_of(dual), "dual", problem.labels)
    inputs.require_finite(Z, "dual")
    return problem.structure.data(Z / 2 + Z.T / 2) - problem.data


def _certify_dual_pair(problem: Problem, pair: tuple[Any, ...], tol: float) -> Certificate:
    """The gap is between the pair's dual value, as ``lower_bound``, and an accurate primal one."""
    if not (problem.structure.positive and problem.penalty.linear):
        raise ValueError("a pair (Σ_M, Σ_R) answers only the precision structure with ℓ1")
    markov = candidates.as_matrix(problem, pair[0], "Σ_M")
    residual = candidates.as_matrix(problem, pair[1], "Σ_R")
    checks = [candidates.finite(problem, np.abs(markov) + np.abs(residual))]
    if checks[0].status == "met":
        markov, residual, checks = _dual_feasible(problem, markov, residual)
    if any(check.status == "violated" for check in checks):
        hints = []
        if checks[0].name != "finite entries":
            flipped = _dual_feasible(problem, markov, -residual)
            if all(check.status != "violated" for check in flipped[2]):
                other = _certify_dual_pair(problem, flipped[:2], tol)
                hints = ["optimal with Σ_R negated: here Σ = Σ_M + Σ_R."] * other.passed
        return replace(_infeasible(problem, tol), constraints=checks, hints=hints)

    best, factor = witness(problem), linalg.jittered_cholesky(markov.copy)
    price = problem.bound * np.abs(residual).sum() if residual.any() else 0.0
    logdet = linalg.log_determinant(factor)
    size = linalg.dot(linalg.invert(factor).diagonal(), markov.diagonal())
    rounding = 8 * problem.p**0.5 * linalg.EPS * (size + abs(logdet) + price)
    lower = float(logdet + problem.p - price - rounding)
    gap = 2 * best.objective - best.lower_bound - best.gap - lower  # with the primal's rounding
    return replace(
        best,
        verdict=verdict_for(problem, gap, tol),
        gap=gap,
        lower_bound=lower,
        tol=tol,
        slack=markov - problem.S,
        witness=best,
        constraints=checks,
        hints=[],
    )


def _dual_feasible(
    problem: Problem, markov: Array, residual: Array
) -> tuple[Array, Array, list[Constraint]]:
    """The pair repaired, if its violations are slight, and how it met each constraint."""
    S, variances = problem.S, problem.S.diagonal()
    scale = np.sqrt(np.outer(variances, variances))
    reach = problem.replace(bound=np.inf).threshold(slice(None)) * np.ones_like(S)
    np.fill_diagonal(reach, 0)
    forbidden = np.eye(problem.p, dtype=bool) | (problem.bound == np.inf) | (reach == np.inf)
    violations = {
        "symmetric": np.maximum(np.abs(markov - markov.T), np.abs(residual - residual.T)),
        "Σ_R zero on the diagonal, and where there is no bound": np.abs(residual) * forbidden,
        "Σ_M + Σ_R within gamma of S, and equal on the diagonal": (
            np.abs(S - markov - residual) - reach
        ),
    }
    checks = [
        candidates.measure(problem, name, excess, scale, "moved onto it")
        for name, excess in violations.items()
    ]
    if all(check.status != "violated" for check in checks):
        residual = (residual + residual.T) / 2 * ~forbidden
        markov = S - residual + ((markov + markov.T) / 2 + residual - S).clip(-reach, reach)
        definite = linalg.cholesky(markov.copy()) is not None
        checks.append(Constraint("Σ_M positive definite", "met" if definite else "violated"))
    return markov, residual, checks
