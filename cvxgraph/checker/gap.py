"""Duality gaps: upper bounds on how far a feasible point's objective is above the optimum.

A dual point is held as its slack g = 𝒜*(Z − S). With φ the penalty and the constraints,

    gap = Σ(μ − 1 − log μ) + [φ(x) + φ*(g) − ⟨g, x⟩],    μ = the eigenvalues of ZΘ.

Every gap here includes the rounding allowance that docs/certificates.md states.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..numerics.linalg import EPS, Array, dot, gemm
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.problem import Problem
from ..solvers.optimality import Conditions
from ..structures import Point


class Bound(NamedTuple):
    gap: float
    slack: Array | None = None  # None for the subgradient nearest to the point's own slack


def objective_rounding(problem: Problem, point: Point, objective: float) -> float:
    """The allowance for the error in a computed objective."""
    matrix = point.matrix
    terms = 2 * dot(np.abs(matrix.pairs.of(problem.data)), matrix.magnitudes)
    terms += np.abs(np.log(matrix.diagonal, where=matrix.diagonal > 0, out=np.ones(point.p))).sum()
    return point.rounding + 4 * problem.p**0.5 * EPS * (terms + abs(objective))


def _near_bound(conditions: Conditions) -> Bound:
    """The bound from the nearest subgradient: quadratic in the error, but local.

    The bracket vanishes, and Z = Θ⁻¹ + G with a sparse G. With δ² = tr(ΘGΘG) < 1, the sum over
    μ is at most −δ − log(1 − δ).
    """
    problem, point = conditions.problem, conditions.point
    share = problem.structure.multiplicity / 2
    G = SparseSymmetric(conditions.pairs, share * conditions.residual, conditions.diagonal_residual)
    largest = np.abs(conditions.residual / conditions.scale).max(initial=0) * share
    if not largest < 1:  # δ is at least this
        return Bound(np.inf)
    return Bound(_divergence(_norm(point.matrix, G) + point.inverse_rounding))


def _divergence(delta: float) -> float:
    """The most that Σ(μ − 1 − log μ) can be when ‖μ − 1‖ ≤ δ."""
    if delta < 1e-3:  # the series, free of cancellation
        return delta**2 / 2 / (1 - delta)
    return float(-delta - np.log1p(-delta)) if delta < 1 else np.inf


def _norm(theta: SparseSymmetric, G: SparseSymmetric) -> float:
    """√tr(ΘGΘG), rounded up."""
    p, m = theta.pairs.p, len(G.pairs)
    if p <= 128 or 20 * len(theta.pairs) > p * p:
        product = gemm(theta.dense(), G.dense())
    elif 40 * (m + p) * (len(theta.pairs) + p) > p**3:
        product = theta.csr() @ G.dense()
    else:
        product = theta.csr() @ G.csr()
    if isinstance(product, np.ndarray):
        square = np.einsum("ij,ji->", product, product)
    else:
        square = product.multiply(product.T).sum()
    # The terms may cancel, and |Θᵢⱼ| ≤ √(ΘᵢᵢΘⱼⱼ) bounds their size.
    root = np.sqrt(theta.diagonal)
    entries, ends = G.values * root[G.pairs.rows] * root[G.pairs.cols], G.diagonal * theta.diagonal
    size = 2 * dot(entries, entries) + dot(ends, ends)
    return float(np.sqrt(max(square, 0) + 16 * p * EPS * size))


def _shrunk_bound(conditions: Conditions) -> Bound:
    """The bound from Z = Θ⁺/t: linear in the error, but indifferent to conditioning."""
    problem, point = conditions.problem, conditions.point
    target = conditions.data + conditions.subgradient
    t = problem.structure.shrinkage(point.fitted_at(conditions.pairs), target)
    t *= 1 + point.rounding
    if not t < np.inf:
        return Bound(np.inf)
    rank, terms = problem.p - problem.structure.nullity, target * conditions.values
    gap = terms.sum() - rank + rank * np.log(t) + 16 * EPS * (np.abs(terms).sum() + rank)
    return Bound(float(gap), point.fitted(slice(None)) / t - problem.data)


def _mixed_bound(conditions: Conditions, weak: float) -> Bound:
    """Z = Θ⁺/t + G, for a graph whose parts are joined by very weak edges.

    G would be ruinous on pairs across such a cut, so t makes room on those, at a cost linear in
    the error for each cut. G then restores equality on the other pairs. A pair is across if
    its resistance times √(ΘᵢᵢΘⱼⱼ) exceeds ``weak``.
    """
    problem, point, pairs = conditions.problem, conditions.point, conditions.pairs
    root = np.sqrt(point.matrix.diagonal)
    leverage = conditions.scale * root[pairs.rows] * root[pairs.cols]
    across, fitted = leverage > weak, point.fitted_at(pairs)
    target = conditions.data + conditions.subgradient
    t = problem.structure.shrinkage(fitted[across], target[across]) * (1 + point.rounding)
    if not t < np.inf:
        return Bound(np.inf)
    G = SparseSymmetric(pairs, (target - fitted / t) / 2 * ~across, np.zeros(problem.p))
    noise = 2 * point.rounding * float(np.sqrt(dot(leverage, leverage * ~across)))
    delta = (t - 1) * problem.p**0.5 + _norm(point.matrix, G) + noise
    room = fitted / t - target + point.rounding * conditions.scale
    slack = point.fitted(slice(None)) / t - problem.data
    pairs[~across].fill(slack, conditions.subgradient[~across], 0)
    return Bound(_divergence(delta) - dot(room * across, conditions.values), slack)


def bound_from(problem: Problem, point: Point, slack: Array) -> Bound:
    """The bound from any dual point. One that is not feasible is first clipped until it is."""
    matrix, structure, bracket = point.matrix, problem.structure, 0.0
    given, slack = slack, np.empty_like(problem.data)
    pairs = Pairs.all(problem.p)
    for piece in np.array_split(pairs.keys, 1 + len(pairs) // 2**17):
        some = Pairs(problem.p, piece)
        g, part = _bracket(problem, some, some.of(given), matrix.at(some))
        some.fill(slack, g, 0)
        bracket += part
    mu, size = structure.spectrum(matrix, problem.data + slack)
    noise = 4 * problem.p**0.5 * EPS * (size + mu.max(initial=0)) + point.inverse_rounding * (
        np.abs(mu - 1).max(initial=0)
    )
    if not mu.min(initial=np.inf) > 2 * noise:
        return Bound(np.inf)
    steepness = np.maximum(np.abs(1 - 1 / (mu - noise)), np.abs(1 - 1 / (mu + noise)))
    divergence = ((mu - 1) - np.log(mu)).sum() + noise * np.sqrt(dot(steepness, steepness))
    return Bound(float(divergence + structure.multiplicity * bracket), slack)


def _bracket(problem: Problem, pairs: Pairs, g: Array, values: Array) -> tuple[Array, float]:
    """g made feasible on some pairs, and their share of φ(x) + φ*(g) − ⟨g, x⟩."""
    allowed = problem.allowed(pairs) & (problem.bound > 0)
    weights = np.broadcast_to(problem.weights.at(pairs), g.shape)
    pull = np.where(allowed, np.abs(g) if problem.structure.positive else -g, 0).clip(min=0)
    feasible_pull, anchors, excess = _conjugate(problem, pull, weights)
    g = np.where(feasible_pull < pull, np.sign(g) * feasible_pull, g)
    terms = [
        weights * problem.penalty.value(np.abs(values)),
        -weights * problem.penalty.value(anchors),
        feasible_pull * anchors,
        -g * values,
        excess,
    ]
    return g, float(np.sum(terms) + 8 * EPS * np.abs(terms).sum())


def _conjugate(problem: Problem, pull: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Bound φ*(pull) = max over 0 ≤ t ≤ bound of pull·t − weight·penalty(t), pair by pair.

    Returns the pull, lowered where φ* would be infinite; a t; and by how much φ* may exceed its
    value at that t.
    """
    penalty, zeros = problem.penalty, np.zeros_like(pull)
    active = pull > weights * penalty.slope_at_zero
    if penalty.linear and problem.bound < np.inf:
        return pull, np.where(active, problem.bound, 0.0), zeros
    if penalty.linear or not active.any():
        return np.minimum(pull, weights * penalty.slope_at_zero), zeros, zeros

    unit, weight = problem.structure.unit(problem), weights[active]
    top = min(problem.bound, 1e12 * unit)

    def slope(t: Array) -> Array:
        return np.multiply(weight, penalty.slope(t), where=weight > 0, out=np.zeros_like(t))

    high = np.full(weight.size, top)
    wanted = pull[active] if top == problem.bound else np.minimum(pull[active], slope(high))
    # Bisect on the bit patterns, which are ordered as the numbers are, for any magnitude.
    below, above = np.zeros(weight.size, np.int64), high.view(np.int64)
    for _ in range(56):
        middle = below + (above - below) // 2
        rising = slope(middle.view(float)) < wanted
        below, above = np.where(rising, middle, below), np.where(rising, above, middle)
    low, high = below.view(float), above.view(float)
    pull, anchors, excess = pull.copy(), zeros.copy(), zeros
    pull[active], anchors[active] = wanted, low
    excess[active] = (wanted - slope(low)).clip(min=0) * (high - low)
    return pull, anchors, excess


def quick_bound(conditions: Conditions, enough: float) -> Bound:
    """The best bound that needs no eigenvalues. It stops looking at a gap of ``enough``."""
    problem, point = conditions.problem, conditions.point
    assert not point.rough
    if not conditions.complete:
        conditions = Conditions(problem, point)
    best = _near_bound(conditions)
    if best.gap <= enough:
        return best
    spoilt = conditions.guess < min(1e-7 * problem.p, best.gap / 1000)  # by conditioning, not error
    if spoilt and (refined := point.refined()) is not None:
        conditions = conditions if refined is point else Conditions(problem, refined)
        best = tightest(best, *(_mixed_bound(conditions, weak) for weak in (3, 100)))
    elif best.gap < 1:
        return best
    return tightest(best, _shrunk_bound(conditions))


def best_bound(problem: Problem, point: Point, enough: float) -> Bound:
    """A bound for any feasible point, from dual points tried cheapest first."""
    conditions = Conditions(problem, point)
    best = quick_bound(conditions, enough)
    if best.gap > enough and not problem.penalty.smooth:
        # Beside a kink the slope is far from the slack, which is then the better dual point.
        best = tightest(best, bound_from(problem, point, point.fitted(slice(None)) - problem.data))
    if best.gap == np.inf:
        best = bound_from(problem, point, conditions.slack())
    fallbacks = problem.structure.fallback_slacks(problem, point)
    while best.gap == np.inf and (slack := next(fallbacks, None)) is not None:
        best = bound_from(problem, point, slack)
    return best


def tightest(*bounds: Bound) -> Bound:
    return min(bounds, key=lambda bound: bound.gap)


def distance(gap: float) -> float:
    """The ρ with ρ − log(1 + ρ) = gap, rounded up. Then (1 − ρ)Θ* ⪯ Θ ⪯ (1 + ρ)Θ*."""
    if not 0 < gap < np.inf:
        return max(gap, 0.0)
    rho = gap + float(np.sqrt(gap) * np.sqrt(gap + 2))  # from ρ − log(1 + ρ) ≥ ρ²/(2 + 2ρ)
    for _ in range(6 if gap > 1e-12 else 0):  # Newton's method descends to it from above
        rho -= (rho - float(np.log1p(rho)) - gap) * (1 + rho) / rho
    return rho * (1 + 1e-9)
