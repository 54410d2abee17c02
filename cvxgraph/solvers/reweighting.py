"""Concave penalties, by a sequence of weighted ℓ1 problems."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from ..checker import certificate
from ..checker import gap as duality
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..structures import Point
from . import convex
from .optimality import Conditions
from .result import Result, Step
from .run import Settings

_ROUNDS = 1000


def solve(problem: Problem, settings: Settings, warm: Point | None = None) -> tuple[Result, Point]:
    """Majorise and minimise until the matrix solves its own tangent problem."""
    began, enough = time.perf_counter(), settings.tol * problem.p
    if warm is None:
        # The slope at zero may be infinite, or so steep that no edge ever grows.
        slope = problem.penalty.slope(np.array([problem.structure.unit(problem)]))[0]
        tangent = problem.replace(penalty=L1(max(slope, 0), problem.weights))
    else:
        tangent = problem.tangent(warm.matrix)
    rounds: list[Result] = []
    history: list[Step] = []
    while True:
        result, point = convex.solve(tangent, settings, warm)
        objective = problem.objective(point)
        stuck = bool(history) and objective >= history[-1].objective
        if warm is not None and stuck:  # a method's own error now exceeds the gain
            point = warm
        else:
            rounds.append(result)
            seconds = time.perf_counter() - began
            history.append(Step(len(history), seconds, objective, problem, point.matrix))
        tangent, warm = problem.tangent(point.matrix), point
        bound = duality.quick_bound(Conditions(tangent, point), enough)
        if bound.gap <= enough or stuck or not result.certificate.passed or len(rounds) >= _ROUNDS:
            break
    if bound.gap == np.inf:
        bound = duality.best_bound(tangent, point, enough)
    local = certificate.judge(tangent, point, bound, settings.tol)
    verdict = certificate.stationarity(problem, point, local)
    if not verdict.passed:
        hints = result.certificate.hints or [f"Reweighting ended after {len(rounds)} rounds."]
        verdict = replace(verdict, hints=hints)
    return Result(problem, point.matrix, verdict, settings.method, history, rounds), point
