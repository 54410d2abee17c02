"""Sequences of weighted ℓ1 problems, each weighted by the answer to the one before."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..checker.certificate import Certificate
from ..checker.check import check
from ..checker.points import Dual
from ..numerics import threads
from ..numerics.sparse import SparseSymmetric
from ..problem.penalties import L1
from ..problem.points import Point
from ..problem.problem import Problem
from ..problem.units import typical_entry
from . import convex, duals
from .convex import Start
from .optimality import Conditions
from .run import Settings, Step
from .solved import Solved

_MOST_ROUNDS = 1000


def rounds(
    reweigh: Callable[[SparseSymmetric], Problem], settings: Settings, start: Start
) -> Iterator[tuple[Solved, Start]]:
    """It ends only after a round that is not certified."""
    while True:
        result, start = convex.solve(reweigh(start.matrix), settings, start)
        yield result, start
        if not result.certificate.passed:
            return


def solve(problem: Problem, settings: Settings, warm: Start | None = None) -> tuple[Solved, Start]:
    """A concave penalty: majorise and minimise until the matrix solves its own tangent problem."""
    if problem.S.ndim > 2:
        raise ValueError("a concave penalty takes one covariance, not several")
    began, done = time.perf_counter(), list[Solved]()
    history: list[Step] = []

    def sequence() -> Iterator[tuple[Solved, Start]]:
        start = warm
        if start is None:
            # The slope at zero may be infinite, or so steep that no edge ever grows.
            slope = problem.penalty.slope(np.array([typical_entry(problem)]))[0]
            linear = problem.replace(penalty=L1(max(slope, 0), problem.weights))
            first, start = convex.solve(linear, settings)
            yield first, start
            if not first.certificate.passed:
                return
        yield from rounds(problem.tangent, settings, start)

    for result, start in sequence():
        own, linear = problem.part(0), result.problem.part(0)
        objective = result.objective + own.cost(result.matrix) - linear.cost(result.matrix)
        if history and objective >= history[-1].objective:
            break  # a method's own error now exceeds the gain
        done.append(result)
        seconds, last = time.perf_counter() - began, start
        matrix = result.matrix if problem.plain else None
        history.append(Step(len(history), seconds, objective, problem, matrix))
        if len(done) >= _MOST_ROUNDS or _looks_stationary(problem, start, settings.tol):
            break
    with threads.suited_to(problem.p):
        certificate = _judge(problem, last, settings.tol)
    if not certificate.passed and (dual := result.certificate.dual_point):
        # If Θ is ill conditioned, the last round's dual point beats any built from Θ alone.
        found = check(problem, done[-1].offer.primal, dual, settings.tol)
        certificate = duals.tightest(certificate, found)
    if not certificate.passed:
        hints = result.certificate.hints or [f"Reweighting ended after {len(done)} rounds."]
        certificate = replace(certificate, hints=hints)
    return Solved(certificate, settings.method, tuple(history), tuple(done)), last


def _looks_stationary(problem: Problem, start: Start, tol: float) -> bool:
    with threads.suited_to(problem.p):
        if isinstance(start, Point) and not duals.is_stiff(start):
            here = Conditions(problem.tangent(start.matrix), start)
            return duals.nearest_gap(here) <= 0.9 * tol * problem.p
        return _judge(problem, start, tol).passed


def _judge(problem: Problem, start: Start, tol: float) -> Certificate:
    if isinstance(start, Point):
        return duals.judge(problem, start.exact(), tol, tol)
    if start.dual is None or start.dual.slacks[0] is None:
        return check(problem, start.primal, Dual([None]), tol)
    # The last round's dual point, with the slopes at its answer in place of those at its start.
    matrix, own = start.matrix, problem.part(0)
    free = matrix.pairs[matrix.magnitudes < problem.bound]
    slopes = np.sign(matrix.at(free)) * own.slopes(free, np.abs(matrix.at(free)))
    slack = free.fill(np.array(start.dual.slacks[0]), slopes, 0)
    return check(problem, start.primal, start.dual._replace(slacks=[slack]), tol)
