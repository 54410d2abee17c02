"""The penalty's share of the gap: φ(x) + φ*(g) − ⟨g, x⟩, with the constraints counted in φ."""

from typing import Any

import numpy as np

from ..numerics.linalg import Array, row_blocks
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.problem import Problem
from ..problem.weights import weighted
from . import curved, rounding
from .curved import slope_error

__all__ = ["slackness", "slope_error"]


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
    signs = s * t - g * x  # what a slack of the wrong sign costs
    if not penalty.linear:
        return g, float(signs.sum() + curved.share(problem, theta, pairs, s))
    # A line has its maximum at an end, or everywhere.
    slope = weighted(weights, penalty.slope_at_zero)
    best = np.where(s == slope, t, np.where(s > slope, problem.bound, 0.0))
    error = (best != t) * rounding.of_terms(slope * (t + best), s * (t + best))
    return g, float((signs + (slope - s) * (t - best) + error).sum())
