"""A problem as a reference program, in units that suit a conic solver.

Conic solvers stop on absolute residuals, so in other units they call wrong answers optimal.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import floyd_warshall

from ..numerics.linalg import Array, correlation
from ..numerics.sparse import Pairs

if TYPE_CHECKING:
    from ..problem.problem import Problem


class Program(NamedTuple):
    conic: Any  # an unsolved cvxpy.Problem
    answer: Callable[[], Array]  # once it is solved: Θ, or the dual's Z, in the caller's units


def _linear_part(problem: Problem) -> Array:
    """The p × p weights of the ℓ1 term that the reference is given."""
    slope = problem.penalty.slope_at_zero if problem.penalty.linear else 0.0
    return slope * problem.weights.rows(slice(None)) * np.ones_like(problem.S)


def _with_penalty(problem: Problem, conic: Any, entries: Any, units: Array | float) -> Any:
    """Add a penalty that is not linear. ``entries`` times ``units`` are Θ's off-diagonals."""
    import cvxpy as cp

    if problem.penalty.linear:
        return conic
    t = cp.Variable(entries.size, nonneg=True)
    weights = problem.structure.multiplicity * problem.weights.at(Pairs.all(problem.p))
    term = cp.sum(cp.multiply(weights, problem.penalty.expression(cp.multiply(units, t))))
    return conic + cp.Problem(cp.Minimize(term), [cp.abs(entries) <= t])


def laplacian_program(problem: Problem, dual: bool) -> Program:
    import cvxpy as cp

    import cvxgraph_reference as reference

    costs = _linear_part(problem) - problem.data
    usable = (costs > 0) & (True if problem.mask is None else problem.mask)
    np.fill_diagonal(usable, False)
    nearest = np.min(costs, axis=1, where=usable, initial=np.inf)
    unit = min(1 / float(np.median(nearest)) or 1.0, problem.bound)
    costs *= unit
    np.fill_diagonal(costs, 0)
    if problem.penalty.linear and problem.bound == np.inf:
        # Resistance is a metric, so a pair that costs more than a path is never an edge. Capping
        # its cost changes nothing, and tames the weights of 1e8 that ALPE makes.
        costs = np.minimum(costs, 2 * floyd_warshall(np.where(usable, costs + 1e-7, 0)))
    if dual:
        conic = reference.laplacian_dual(-costs / 2, mask=problem.mask)
        return Program(conic, lambda: conic.var_dict["Z"].value / unit)
    conic = reference.alpe_vector(-costs / 2, 0.0, 0.0, problem.mask)
    w, pairs = conic.var_dict["w"], Pairs.all(problem.p)
    if problem.bound < np.inf:
        conic = cp.Problem(conic.objective, [*conic.constraints, w <= problem.bound / unit])

    def answer() -> Array:
        return pairs.fill(np.zeros_like(costs), -w.value * unit, pairs.node_sums(w.value * unit))

    return Program(_with_penalty(problem, conic, w, unit), answer)


def precision_program(problem: Problem, dual: bool) -> Program:
    import cvxgraph_reference as reference

    deviations = np.sqrt(problem.S.diagonal())
    scale, S = np.outer(deviations, deviations), correlation(problem.S)
    # No correlation is further than 1 + |Sᵢⱼ| from Sᵢⱼ, so a larger weight changes nothing.
    gamma = np.minimum(_linear_part(problem) / scale, 2 + np.abs(S))
    arguments = S, gamma, problem.bound * scale, problem.mask
    if dual:
        conic = reference.decomposition_dual(*arguments)
        return Program(conic, lambda: conic.var_dict["Sigma_M"].value * scale)
    primal = reference.decomposition_primal if problem.structure.positive else reference.m_matrix
    conic, pairs = primal(*arguments), Pairs.all(problem.p)
    J = conic.var_dict["J"]
    conic = _with_penalty(problem, conic, J[pairs.rows, pairs.cols], 1 / pairs.of(scale))
    return Program(conic, lambda: J.value / scale)
