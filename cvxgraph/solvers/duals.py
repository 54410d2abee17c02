"""Dual points for a matrix of a plain problem, built from its own inverse."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..checker import rounding
from ..checker.anchored import whitened_norm
from ..checker.certificate import Certificate
from ..checker.check import check
from ..checker.divergence import within
from ..checker.points import Anchored, Dual, Primal
from ..numerics import scratch
from ..numerics.linalg import Array, dot, row_blocks
from ..numerics.sparse import SparseSymmetric
from ..numerics.symmetric import correlation, scales
from ..problem.points import LaplacianPoint, Point
from ..problem.problem import Problem
from .optimality import Conditions

# A pair lies across a weak cut if its resistance times √(ΘᵢᵢΘⱼⱼ) exceeds one of these.
_WEAK_CUTS = 3, 100


class Nearest:
    """The subgradient nearest to a point's own slack. Its gap is quadratic in the point's error.

    It is formed on demand, since a path of results cannot each keep a dense matrix.
    """

    def __init__(self, here: Conditions) -> None:
        self._data, self._point = here.problem.data, here.point
        self._pairs, self._subgradient = here.pairs, here.subgradient

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        point, self._point = self._point, _without_inverse(self._point)
        slack = scratch.empty(self._data.shape)
        for rows in row_blocks(point.p):
            np.subtract(point.fitted(rows), self._data[rows], out=slack[rows])
        return self._pairs.fill(slack, self._subgradient, 0)


def _without_inverse(point: Point) -> Point:
    (twin := copy.copy(point)).release()
    return twin


def nearest_gap(here: Conditions) -> float:
    """What the checker should find for ``Nearest``, at the cost of one sparse product."""
    share = here.problem.structure.multiplicity / 2
    if not np.abs(here.gradient / here.scale).max(initial=0) * share < 1:
        return np.inf
    change = SparseSymmetric(here.pairs, share * here.gradient, here.diagonal_gradient)
    noise = rounding.of_sum(here.problem.p, here.point.conditioning)
    return within(whitened_norm(here.point.matrix, change, scratch.zeros) + noise)


def is_stiff(point: Point) -> bool:
    """Whether a Laplacian's conditioning, and not its error, may be what spoils its gap."""
    if not isinstance(point, LaplacianPoint):
        return False
    spread = np.ptp(np.log10(point.matrix.diagonal + 1e-300))
    return point.conditioning > 1e4 * point.p or spread > 4 or point.stiff


def anchored(problem: Problem, point: Point, enough: float = np.inf) -> Iterator[Anchored]:
    """Z = Θ⁺/t + G for a stiff Laplacian, with G on ever fewer pairs, and at last on none.

    G restores equality between resistance and cost, but would be ruinous across a weak cut. There
    t makes room, at a price linear in the error. Each takes the checker two eliminations, so those
    that are clearly worse than ``enough`` are left out.
    """
    if not (isinstance(point, LaplacianPoint) and point.stiff):
        point = LaplacianPoint(point.matrix, stiff=True)
    here, matrix, root = Conditions(problem, point), point.matrix, np.sqrt(point.matrix.diagonal)
    costs, resistances = -(here.data + here.subgradient), here.scale
    leverage = resistances * root[here.pairs.rows] * root[here.pairs.cols]
    for weak in (*_WEAK_CUTS, 0) if (costs > 0).all() else ():
        across, margin = leverage > weak, 1 + rounding.of_elimination(problem.p)
        t = (resistances / costs)[across].max(initial=1) * margin**2
        change = (resistances * margin / t - costs) / 2 * ~across
        anchor = replace(matrix, values=t * matrix.values)
        correction = SparseSymmetric(here.pairs, change, np.zeros(problem.p))
        room = dot(np.abs(here.values) * across, costs - resistances / t)
        if enough == np.inf or room + within(whitened_norm(anchor, correction)) <= 2 * enough:
            yield Anchored(anchor, correction)


def _distant(problem: Problem, here: Conditions) -> Iterator[Array]:
    """Slacks that keep Z definite far from the optimum."""
    point = here.point
    if isinstance(point, LaplacianPoint):
        costs = -(here.data + here.subgradient)
        if (costs > 0).all():
            yield point.fitted(slice(None)) / (here.scale / costs).max(initial=1) - problem.data
        return
    # A blend of S with a definite matrix is definite when S is semidefinite.
    S, reach = problem.S, problem.threshold(slice(None))
    for other in correlation(point.inverse), np.eye(problem.p):
        towards = other * scales(S) - S
        np.fill_diagonal(towards, 0)
        need = problem.outward(towards)
        over = (need > reach) & (need > 0)
        yield towards * (np.broadcast_to(reach, S.shape)[over] / need[over]).min(initial=1)
    yield np.diag(S.diagonal()) - S


def judge(problem: Problem, point: Point, tol: float, enough: float) -> Certificate:
    """The checker's best finding on any feasible point, from dual points tried cheapest first."""
    convex = problem if problem.penalty.convex else problem.tangent(point.matrix)
    here, primal = Conditions(convex, point), Primal([point.matrix])

    def others() -> Iterator[Any]:
        if is_stiff(point):
            yield from anchored(convex, point)
        if not problem.penalty.linear:
            # Beside a kink the slope is far from the slack, which is then the better dual point.
            yield point.fitted(slice(None)) - problem.data
        for slack in _distant(convex, here):
            if best.gap > (1 if isinstance(point, LaplacianPoint) else np.finfo(float).max):
                yield slack

    best = check(problem, primal, Dual([Nearest(here)]), tol, enough)
    slacks = others()
    while best.gap > enough * problem.p and (slack := next(slacks, None)) is not None:
        best = tightest(best, check(problem, primal, Dual([slack]), tol, enough))
    return best


def tightest(*certificates: Certificate) -> Certificate:
    return min(certificates, key=lambda each: (each.gap, each.objective, each.primal is None))
