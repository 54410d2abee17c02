"""What a penalty that is not linear adds to the checker.

Slopes only suggest where φ* is attained. The bound itself comes from the penalty's values.
"""

from typing import Any

import numpy as np

from ..numerics.bisection import bisect
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.penalties import Penalty
from ..problem.problem import Problem
from ..problem.weights import weighted
from . import rounding

_STEPS = np.outer([-1, 1], 16.0 ** np.arange(-13, 14)).reshape(-1, 1)  # from one ulp to 1/ulp


def share(problem: Problem, theta: SparseSymmetric, pairs: Pairs, s: Array) -> float:
    """Σ of how far s·a − weight·penalty(a) can rise above its value at a = |Θᵢⱼ|."""
    penalty, weights, t = problem.penalty, problem.weights.at(pairs), np.abs(theta.at(pairs))
    slopes = weighted(weights, penalty.slope(t))
    best = np.where((s == slopes) | ((t == problem.bound) & (s > slopes)), t, 0.0)
    search = (best == 0) & (s > weighted(weights, penalty.slope_at_zero))
    if search.any():
        some, top = pairs[search], np.full(search.sum(), min(problem.bound, 1e100))
        low, high = bisect(lambda a: problem.slopes(some, a) < s[search], 0 * top, top)
        best[search] = np.where((low <= t[search]) & (t[search] <= high), t[search], low)
    total = 0.0
    if (moved := best != t).any():
        terms = [weighted(weights, penalty.value(t)), -weighted(weights, penalty.value(best))]
        error = moved * rounding.of_terms(*terms, s * t, s * best)
        total += (sum(terms) - s * (t - best) + error).sum()

    root, on = np.sqrt(theta.diagonal), (search | (best > 0)) & (weights > 0)
    scale = np.maximum(best, root[pairs.rows] * root[pairs.cols])[on]
    weights = np.broadcast_to(weights, t.shape)[on]
    total += weights @ _missed(problem, s[on] / weights, best[on], scale)
    return float(total + at_zero(problem, theta))


def at_zero(problem: Problem, theta: SparseSymmetric) -> float:
    """The most that all pairs can gain together if the slope at zero is overstated."""
    if problem.penalty.linear or problem.penalty.slope_at_zero == -np.inf:
        return 0.0
    scale = np.array([theta.diagonal.min(), theta.diagonal.max()])
    missed = _missed(problem, problem.penalty.slope_at_zero, np.zeros(2), scale).max()
    return float(missed and missed * problem.weights.total(problem.p))


def _missed(problem: Problem, s: Any, a: Array, scale: Array) -> Array:
    """How far s·t − penalty(t) rises above its value at a. It is concave, so a grid bounds that."""
    t = (a + _STEPS * scale).clip(0, problem.bound)
    values, here = problem.penalty.value(t), problem.penalty.value(a)
    rises = weighted(s, t - a) - (values - here) - rounding.of_terms(s * t, s * a, values, here)
    return 16 * np.where(values < np.inf, rises, 0).max(axis=0, initial=0)


def slope_error(penalty: Penalty, t: Array) -> Array:
    """How far t times the tangent problem's weight lies outside the secants on either side of t."""
    h, here = 1e-4, penalty.value(t)
    secants = np.array([penalty.value(t * (1 + h)) - here, here - penalty.value(t * (1 - h))]) / h
    stated = t * np.maximum(penalty.slope(t), 0)
    return np.abs(stated - stated.clip(secants.min(axis=0), secants.max(axis=0)))
