"""A problem as a reference program, in units that suit a conic solver.

Conic solvers stop on absolute residuals, so in other units they call wrong answers optimal. The
programs start from S as it was given, and so share no mistake with our own structures.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import floyd_warshall

from ..numerics.linalg import Array
from ..numerics.sparse import Pairs
from ..numerics.symmetric import correlation, scales
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN, M_MATRIX


class Program(NamedTuple):
    conic: Any  # an unsolved cvxpy.Problem
    answer: Callable[[], Any]  # once it is solved: Θ, or the dual's Z, in the caller's units


def primal(problem: Problem) -> Program:
    return (_laplacian if problem.structure == LAPLACIAN else _precision)(problem, dual=False)


def dual(problem: Problem) -> Program:
    laplacian = problem.structure == LAPLACIAN
    covered = problem.bound == np.inf if laplacian else problem.structure != M_MATRIX
    if not (covered and problem.plain and problem.penalty.linear and problem.p > 1):
        raise ValueError("there is no reference dual for this program")
    return (_laplacian if laplacian else _precision)(problem, dual=True)


def weights_and_mask(problem: Problem) -> tuple[Array, Array]:
    """The finite p × p weights, and the allowed pairs."""
    weights = problem.weights.rows(slice(None)) * np.ones((problem.p,) * 2)
    mask = (weights < np.inf) & (True if problem.mask is None else problem.mask)
    return np.where(mask, weights, 0), mask


def _linear_part(problem: Problem) -> tuple[Array, Array]:
    """The weights of the ℓ1 term that the reference is given, and the allowed pairs."""
    weights, mask = weights_and_mask(problem)
    return weights * (problem.penalty.slope_at_zero if problem.penalty.linear else 0.0), mask


def with_penalty(problem: Problem, conic: Any, entries: Any, units: Array | float) -> Any:
    """Add a penalty that is not linear. ``entries`` times ``units`` are Θ's off-diagonals."""
    import cvxpy as cp

    if problem.penalty.linear:
        return conic
    t = cp.Variable(entries.size, nonneg=True)
    weights = problem.structure.multiplicity * Pairs.all(problem.p).of(weights_and_mask(problem)[0])
    term = cp.sum(cp.multiply(weights, problem.penalty.expression(cp.multiply(units, t))))
    magnitudes = -entries == t if problem.structure.attractive else cp.abs(entries) <= t
    return conic + cp.Problem(cp.Minimize(term), [magnitudes])


def _laplacian(problem: Problem, dual: bool) -> Program:
    import cvxpy as cp

    import cvxgraph_reference as reference
    from cvxgraph_reference.notation import adjoint

    (costs, mask), pairs = _linear_part(problem), Pairs.all(problem.p)
    costs = pairs.fill(costs, pairs.of(costs) + adjoint(problem.S), 0)
    usable = (costs > 0) & mask
    nearest = np.min(costs, axis=1, where=usable, initial=np.inf)
    unit = min(1 / float(np.median(nearest)) or 1.0, problem.bound)
    costs *= unit
    if problem.penalty.linear and problem.bound == np.inf:
        # Resistance is a metric, so a pair that costs more than a path is never an edge. Capping
        # its cost changes nothing, and tames the weights of 1e8 that ALPE makes.
        costs = np.minimum(costs, 2 * floyd_warshall(np.where(usable, costs + 1e-7, 0)))
    if dual:
        conic = reference.laplacian_dual(-costs / 2, mask=mask)
        return Program(conic, lambda: conic.var_dict["Z"].value / unit)
    conic = reference.alpe_vector(-costs / 2, 0.0, 0.0, mask)
    w = conic.var_dict["w"]
    if problem.bound < np.inf:
        conic = cp.Problem(conic.objective, [*conic.constraints, w <= problem.bound / unit])

    def answer() -> Array:
        return pairs.fill(np.zeros_like(costs), -w.value * unit, pairs.node_sums(w.value * unit))

    return Program(with_penalty(problem, conic, -w, unit), answer)


def _precision(problem: Problem, dual: bool) -> Program:
    import cvxgraph_reference as reference

    scale, S, (gamma, mask) = scales(problem.S), correlation(problem.S), _linear_part(problem)
    # No correlation is further than 1 + |Sᵢⱼ| from Sᵢⱼ, so a larger weight changes nothing.
    gamma = np.minimum(gamma / scale, 2 + np.abs(S))
    if problem.structure.attractive:  # there a negative weight is a change of S
        S, gamma = S - gamma.clip(max=0) * (1 - np.eye(problem.p)), gamma.clip(min=0)
    arguments = S, gamma, problem.bound * scale, mask
    if dual:
        conic = reference.decomposition_dual(*arguments)
        return Program(conic, lambda: conic.var_dict["Sigma_M"].value * scale)
    state = reference.m_matrix if problem.structure.attractive else reference.decomposition_primal
    conic, pairs = state(*arguments), Pairs.all(problem.p)
    J = conic.var_dict["J"]
    conic = with_penalty(problem, conic, J[pairs.rows, pairs.cols], 1 / pairs.of(scale))
    return Program(conic, lambda: J.value / scale)
