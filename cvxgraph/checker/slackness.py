"""The penalty's share of the gap: φ(x) + φ*(g) − ⟨g, x⟩, with the constraints counted in φ.

Slopes only suggest where φ* is attained. The bound itself comes from the penalty's values.
"""

from typing import Any

import numpy as np

from ..numerics.bisection import bisect
from ..numerics.linalg import Array, row_blocks
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.penalties import Penalty
from ..problem.problem import Problem
from ..problem.weights import weighted
from . import rounding

_STEPS = np.outer([-1, 1], 16.0 ** np.arange(-13, 14)).reshape(-1, 1)  # from one ulp to 1/ulp


def slackness(problem: Problem, theta: SparseSymmetric, offered: Any) -> tuple[Array, float]:
    """A slack's upper triangle, made feasible and mirrored, and its share of the gap."""
    p, keys = problem.p, [theta.pairs.keys]
    slack = np.array(offered, float, order="C").reshape(p, p)
    for rows in row_blocks(p):
        tile, before = slack[rows, rows], slice(rows.start)
        tile[:] = np.where(np.tri(len(tile), dtype=bool), tile.T, tile)
        slack[rows, before] = slack[before, rows].T
        # Elsewhere x is zero and g within the slope at zero, which makes the share zero.
        beyond = problem.outward(slack[rows]) > problem.threshold(rows)
        keys.append(np.flatnonzero(beyond) + rows.start * p)
    i, j = np.divmod(np.concatenate(keys), p)
    pairs = Pairs.between(p, i[i < j], j[i < j])
    g, share = _on_pairs(problem, theta, pairs, pairs.of(slack))
    return pairs.fill(slack, g, 0), problem.structure.multiplicity * share


def _on_pairs(problem: Problem, theta: SparseSymmetric, pairs: Pairs, g: Array) -> Any:
    penalty, weights, x = problem.penalty, problem.weights.at(pairs), theta.at(pairs)
    t, s = np.abs(x), problem.outward(g)
    if problem.bound == np.inf:  # beyond the final slope, φ* is infinite
        steepest = weighted(weights, penalty.final_slope)
        g = np.where(
            s > steepest, (-1 if problem.structure.attractive else np.sign(g)) * steepest, g
        )
        s = problem.outward(g)

    # φ*(g) = max over 0 ≤ a ≤ bound of s·a − weight·penalty(a).
    slopes = weighted(weights, penalty.slope(t))
    best = np.where((s == slopes) | ((t == problem.bound) & (s > slopes)), t, 0.0)
    search = (best == 0) & (s > weighted(weights, penalty.slope_at_zero))
    if penalty.linear:
        best[search] = problem.bound
    elif search.any():
        some, top = pairs[search], np.full(search.sum(), min(problem.bound, 1e100))
        low, high = bisect(lambda a: problem.slopes(some, a) < s[search], 0 * top, top)
        best[search] = np.where((low <= t[search]) & (t[search] <= high), t[search], low)
    shares = s * t - g * x
    if (moved := best != t).any():
        terms = [weighted(weights, penalty.value(t)), -weighted(weights, penalty.value(best))]
        shares += sum(terms) - s * (t - best) + moved * rounding.of_terms(*terms, s * t, s * best)
    if penalty.linear:
        return g, float(shares.sum())

    root, on = np.sqrt(theta.diagonal), (best > 0) & (weights > 0)
    scale = np.maximum(best, root[pairs.rows] * root[pairs.cols])[on]
    weights = np.broadcast_to(weights, t.shape)[on]
    total = shares.sum() + weights @ _missed(problem, s[on] / weights, best[on], scale)
    if penalty.slope_at_zero > -np.inf:
        scale = np.array([theta.diagonal.min(), theta.diagonal.max()])
        missed = _missed(problem, penalty.slope_at_zero, np.zeros(2), scale).max()
        total += missed and missed * problem.weights.total(problem.p)
    return g, float(total)


def _missed(problem: Problem, s: Any, a: Array, scale: Array) -> Array:
    """How far s·t − penalty(t) rises above its value at a. It is concave, so a grid bounds that."""
    t = (a + _STEPS * scale).clip(0, problem.bound)
    values, here = problem.penalty.value(t), problem.penalty.value(a)
    rises = weighted(s, t - a) - (values - here) - rounding.of_terms(s * t, s * a, values, here)
    return 16 * np.where(values < np.inf, rises, 0).max(axis=0, initial=0)


def slope_error(penalty: Penalty, t: Array) -> Array:
    """How far t·slope(t) lies outside what the secants on either side of t allow."""
    h, here = 1e-4, penalty.value(t)
    secants = np.array([penalty.value(t * (1 + h)) - here, here - penalty.value(t * (1 - h))]) / h
    stated = t * penalty.slope(t)
    return np.abs(stated - stated.clip(secants.min(axis=0), secants.max(axis=0)))
