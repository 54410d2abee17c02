"""Where the iteration begins, and when to ask the checker."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...checker.certificate import Certificate
from ...checker.check import check
from ...checker.explicit import dense_slack
from ...checker.points import Dual, Primal
from ...numerics import memory
from ...numerics.linalg import Array
from ...numerics.sparse import Pairs, SparseSymmetric
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ...problem.terms.named import SparseMinusLowRank
from ...problem.units import typical_entry
from .. import duals
from ..run import Offer, Offers, Run
from .iteration import douglas_rachford
from .splits import LowRankSplit, Split

_MOST_ITERATIONS = 20_000
_ARRAYS = 50  # p × p arrays for each matrix, about half of them Anderson's memory
_FIRST_CHECK = 1e-4  # the step's relative length at which the gap may first be small
_CHECK_EVERY = 100  # iterations, at least, so that a stall shows
_PATIENCE = 15  # such checks in a row without halving the step or the gap
_ROUNDING = 1e-14  # a step this short says nothing more


def offers(problem: Problem, warm: Offer | None, run: Run) -> Offers:
    primal, dual = warm or Offer(_first_guess(problem))
    run.settle()
    if dual is not None and (found := check(problem, primal, dual, run.aim)).passed:
        run.record(0, None, found.objective, (found.gap, found.lower_bound))
        yield primal, dual
    yield from _iterate(problem, primal, dual, run, first=0)


def take_over(problem: Problem, point: Point, run: Run) -> Offers:
    """Go on from another method's iterate."""
    yield from _iterate(problem, Primal([point.matrix]), None, run, run.history[-1].iteration + 1)


def _first_guess(problem: Problem) -> Primal:
    """Feasible, but for a term's constraints."""
    p, matrices = problem.p, []
    for S in problem.S.reshape(-1, p, p):
        if problem.structure == LAPLACIAN:
            pairs = Pairs.all(p)
            pairs = pairs[problem.allowed(pairs)]
            weight = min(2 * typical_entry(problem) * (p - 1) / max(len(pairs), 1), problem.bound)
            matrices.append(LAPLACIAN.matrix(pairs, np.full(len(pairs), -weight)))
        else:
            variances = np.where(S.diagonal() > 0, S.diagonal(), np.abs(S).max() or 1)
            matrices.append(SparseSymmetric(Pairs(p), np.empty(0), 1 / variances))
    return Primal(matrices)


def _split_for(problem: Problem, root: Array, aim: float) -> Split:
    if isinstance(problem.term, SparseMinusLowRank):
        return LowRankSplit(problem, root, aim)
    return Split(problem, root, aim)


def _begin(problem: Problem, primal: Primal, dual: Dual | None, aim: float) -> Any:
    thetas = np.array([matrix.dense() for matrix in primal.matrices])
    diagonal = np.abs(thetas.diagonal(0, 1, 2)).mean(axis=0)
    split = _split_for(problem, np.sqrt(np.where(diagonal > 0, diagonal, 1)), aim)
    slacks = np.zeros_like(thetas)
    for k, slack in enumerate(dual.slacks if dual else ()):
        share = problem.sizes[k] * problem.structure.multiplicity / 2
        slacks[k] = 0 if slack is None else share * dense_slack(problem.part(k), slack)
    return split, *split.start(thetas, slacks, primal, dual.multipliers if dual else None)


def _iterate(problem: Problem, primal: Primal, dual: Dual | None, run: Run, first: int) -> Offers:
    size = 8.0 * _ARRAYS * problem.p * problem.order
    memory.require(size, f"Splitting at p = {problem.p}", "Use fewer variables.")
    run.settle()
    split, *start = _begin(problem, primal, dual, run.aim)
    best: Certificate | None = None
    check_below, checked, idle, records = _FIRST_CHECK, 0, 0, (np.inf, np.inf)
    for iteration, (at, length) in enumerate(douglas_rachford(split, *start), first):
        stop = run.must_stop(iteration, _MOST_ITERATIONS)
        if not (stop or length < check_below or iteration >= first + checked + _CHECK_EVERY):
            continue
        pairs = split.offers(at, stalled=stop or idle > 1)
        found = duals.tightest(*(check(problem, x, z, run.aim) for x, z in pairs))
        best = duals.tightest(found, best or found)
        run.record(iteration, None, found.objective, (found.gap, found.lower_bound))
        if (length < records[0] / 2 and length > _ROUNDING) or found.gap < records[1] / 2:
            idle, records = 0, (min(length, records[0]), min(found.gap, records[1]))
        idle += 1
        if stop or best.gap <= run.enough or idle > _PATIENCE:
            break
        shortfall = run.enough / found.gap if found.gap < np.inf else 0.05
        checked, check_below = iteration - first, length * np.clip(shortfall**0.8, 1e-3, 0.5)
    assert best is not None
    if best.primal is None or best.dual_point is None:
        yield best.primal or _first_guess(problem), Dual([None] * len(problem.sizes))
    else:
        yield best.primal, best.dual_point
