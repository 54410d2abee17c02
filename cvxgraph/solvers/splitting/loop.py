"""Where the iteration begins, and when to ask the checker."""

from __future__ import annotations

from dataclasses import dataclass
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
from ...problem.terms.named import Fused, Group, LowRankResidual, SparseMinusLowRank
from ...problem.terms.written import Written
from ...problem.units import typical_entry
from .. import diagnosis, duals
from ..run import Offer, Offers, Run
from .cone_split import ConeSplit
from .iteration import ROUNDING, douglas_rachford
from .named_splits import EigenvalueFloorSplit, JointSplit, LatentSplit
from .splits import Iterate, Split

_MOST_ITERATIONS = 20_000
_ARRAYS = 50  # p × p arrays for each matrix, about half of them Anderson's memory
_FIRST_CHECK = 1e-4  # the step's length at which a gap that falls as its square may be small
_CHECK_EVERY = 200  # iterations, at first, so that a stall shows
_PATIENCE = 8  # such checks in a row without halving the step or the gap
_SUSPECT = 600  # iterations after which a gap that is still large may mean there is no solution
_GROWN = 100  # a factor by which the iterates of an unbounded problem have grown by then
_HUGE = 1e15  # an objective so low, at a feasible point so large, has lost −log det to rounding


def offers(problem: Problem, warm: Offer | None, run: Run) -> Offers:
    primal, dual = warm or Offer(_first_guess(problem))
    run.settle()
    complete = set(problem.term.variables if problem.term else ()) == set(primal.variables)
    if dual is not None and complete and (found := check(problem, primal, dual, run.aim)).passed:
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


def unproved(problem: Problem) -> tuple[Primal, Dual]:
    """What to offer when no iterate was feasible."""
    variables = problem.term.zero_variables() if problem.term else {}
    return _first_guess(problem)._replace(variables=variables), Dual([None] * len(problem.sizes))


def _split_for(problem: Problem, root: Array, aim: float, held: Array | None) -> Split:
    """A named term's own split, where the rest of the problem allows it. Else CVXPY's cones."""
    term, penalty = problem.term, problem.penalty
    if term is None:
        return Split(problem, root, aim, held)
    if isinstance(term, SparseMinusLowRank) and penalty.linear and not penalty.slope_at_zero:
        return LatentSplit(problem, root, aim, held)
    if isinstance(term, LowRankResidual) and problem.structure != LAPLACIAN:
        return EigenvalueFloorSplit(problem, root, aim, held)
    if isinstance(term, Fused) or (
        isinstance(term, Group) and penalty.linear and problem.bound == np.inf
    ):
        return JointSplit(problem, root, aim, held)
    if not isinstance(term, Written):
        term = Written(term, None).on(problem.S.reshape(-1, problem.p, problem.p), problem.labels)
    return ConeSplit(problem, root, aim, held, term)


def _root(primal: Primal) -> Array:
    """Of the frame in which the matrices have about a unit diagonal."""
    diagonal = np.abs([matrix.diagonal for matrix in primal.matrices]).mean(axis=0)
    return np.sqrt(np.where(diagonal > 0, diagonal, 1))


def begin(
    problem: Problem, primal: Primal, dual: Dual | None, aim: float, held: Array | None = None
) -> Any:
    """A split, with the primal and dual vectors to start it from."""
    thetas = np.array([matrix.dense() for matrix in primal.matrices])
    split = _split_for(problem, _root(primal), aim, held)
    slacks = np.zeros_like(thetas)
    for k, slack in enumerate(dual.slacks if dual else ()):
        share = problem.sizes[k] * problem.structure.multiplicity / 2
        slacks[k] = 0 if slack is None else share * dense_slack(problem.part(k), slack)
    multipliers: Any = dual.multipliers if dual else None
    if not isinstance(split, ConeSplit) and np.shape(multipliers) != thetas.shape:
        multipliers = None
    return split, *split.start(thetas, slacks, primal, multipliers)


@dataclass
class _Schedule:
    """When to ask the checker: once the step says that the gap may be small, and now and then."""

    length: float
    iteration: int = _CHECK_EVERY
    idle: int = 0
    _records: tuple[float, float] = np.inf, np.inf

    def review(self, iteration: int, length: float, gap: float, enough: float) -> None:
        if ROUNDING < length < self._records[0] / 2 or gap < self._records[1] / 2:
            self.idle = 0
            self._records = (min(length, self._records[0]), min(gap, self._records[1]))
        self.idle += 1
        shortfall = enough / gap if gap < np.inf else 0.05
        self.length = length * np.clip(shortfall**0.8, 1e-3, 0.5)
        self.iteration = iteration + (max(_CHECK_EVERY, iteration // 5) if length > ROUNDING else 5)


def _diagnose(split: Split, best: Certificate | None, lowest: float, run: Run) -> None:
    """Raise if there is no solution. Newton's method has its own tests for a plain problem."""
    problem = split.problem
    if problem.plain or (best and best.gap < 1e-3 * problem.order):
        return
    ran_away = split.growth() > _HUGE  # and then the frame's scale means nothing
    root = split.first_root if ran_away else split.frame.root
    diagnosis.require_feasible(problem, root, run.settings)
    if best and best.gap < np.inf:  # then there is a lower bound
        return
    if ran_away and lowest < -_HUGE * problem.order:
        raise diagnosis.unbounded()
    if split.growth() > _GROWN:
        # Slopes are judged in the data's own scale, which a warm start need not have.
        diagnosis.require_bounded(problem, _root(_first_guess(problem)), run.settings)


def _iterate(problem: Problem, primal: Primal, dual: Dual | None, run: Run, first: int) -> Offers:
    size = 8.0 * _ARRAYS * problem.p * problem.order
    memory.require(size, f"Splitting at p = {problem.p}", "Use fewer variables.")
    run.settle()
    split, *start = begin(problem, primal, dual, run.aim)
    schedule = _Schedule(min(100 * run.aim, _FIRST_CHECK) if split.linear_gap else _FIRST_CHECK)
    best: Certificate | None = None
    suspected, lowest = False, np.inf

    def judge(iteration: int, at: Iterate, stalled: bool) -> float:
        nonlocal best, lowest
        found = duals.tightest(
            *(check(problem, x, z, run.aim) for x, z in split.offers(at, stalled))
        )
        best, lowest = duals.tightest(found, best or found), min(lowest, found.objective)
        run.record(first + iteration, None, found.objective, (found.gap, found.lower_bound))
        return found.gap

    at = None
    for iteration, at in enumerate(douglas_rachford(split, *start)):
        stop = run.must_stop(first + iteration, _MOST_ITERATIONS)
        if not (stop or at.length < schedule.length or iteration >= schedule.iteration):
            continue
        gap = judge(iteration, at, stalled=stop or schedule.idle > 1)
        schedule.review(iteration, at.length, gap, run.enough)
        if stop or gap <= run.enough:
            break
        if schedule.idle > _PATIENCE or (iteration >= _SUSPECT and not suspected):
            suspected = True
            _diagnose(split, best, lowest, run)
        if schedule.idle > _PATIENCE:
            break
    else:  # the iterates diverged
        if at is None:
            run.record(first, None, np.inf)
        else:
            judge(iteration, at, stalled=False)
        _diagnose(split, best, lowest, run)
    if best is None or best.primal is None:
        yield unproved(problem)
    else:
        yield best.primal, best.dual_point or Dual([None] * len(problem.sizes))
