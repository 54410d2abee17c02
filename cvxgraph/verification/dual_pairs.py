"""A decomposition's dual pair (Σ_M, Σ_R) as the candidate."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..checker.certificate import Certificate, Constraint
from ..checker.check import check
from ..checker.points import Dual
from ..numerics.linalg import Array, cholesky, log_determinant
from ..numerics.symmetric import is_definite, scales
from ..problem.problem import Problem
from ..problem.structures import PRECISION
from . import candidates
from .polish import NEGLIGIBLE, witness


def certify_dual_pair(problem: Problem, first: Any, second: Any, tol: float) -> Certificate:
    """The gap is between the pair's dual value, as ``lower_bound``, and an accurate primal one."""
    if not (problem.structure == PRECISION and problem.penalty.linear and problem.plain):
        raise ValueError("a pair (Σ_M, Σ_R) answers only the precision structure with ℓ1")
    markov = candidates.as_matrix(problem, first, "Σ_M", -1)
    residual = candidates.as_matrix(problem, second, "Σ_R", -1)
    finite = candidates.finite(problem, np.abs(markov) + np.abs(residual))
    if finite.status != "met":
        return candidates.infeasible(problem, tol, [finite])
    found = _judge(problem, markov, residual, tol)
    if found.verdict == "infeasible" and _judge(problem, markov, -residual, tol).passed:
        return replace(found, hints=["optimal with Σ_R negated: here Σ = Σ_M + Σ_R."])
    return found


def _judge(problem: Problem, markov: Array, residual: Array, tol: float) -> Certificate:
    markov, residual, checks = _repaired(problem, markov, residual, tol)
    if any(each.status == "violated" for each in checks):
        return candidates.infeasible(problem, tol, checks)
    # The checker values Σ_M with the best Σ_R for it. The pair's own Σ_R may cost more.
    price = problem.bound * np.abs(residual).sum() if residual.any() else 0.0
    constant = 2 * problem.penalty.value_at_zero * problem.weights.total(problem.p)
    value = log_determinant(cholesky(markov.copy())) + problem.p - price + constant
    best = witness(problem)
    assert best.primal is not None
    found = check(problem, best.primal, Dual([markov - problem.S]), tol, NEGLIGIBLE, value)
    return replace(found, witness=best, constraints=tuple(checks))


def _repaired(
    problem: Problem, markov: Array, residual: Array, tol: float
) -> tuple[Array, Array, list[Constraint]]:
    """The pair repaired, if its violations are slight, and how it met each constraint."""
    S = problem.S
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
        candidates.measure(problem, name, excess, scales(S), "moved onto it", tol)
        for name, excess in violations.items()
    ]
    if all(each.status != "violated" for each in checks):
        residual = (residual + residual.T) / 2 * ~forbidden
        markov = S - residual + ((markov + markov.T) / 2 + residual - S).clip(-reach, reach)
        checks.append(
            Constraint("Σ_M positive definite", "met" if is_definite(markov) else "violated")
        )
    return markov, residual, checks
