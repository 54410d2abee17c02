"""A solve's settings, and the bookkeeping that every method shares."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..checker.points import Dual, Primal
from ..numerics.sparse import SparseSymmetric
from ..problem import existence, inputs, points
from ..problem.points import Point
from ..problem.problem import Problem
from . import duals

DEFAULT_TOL = {"fast": 1e-8, "pgd": 1e-8, "scs": 1e-6, "clarabel": 1e-6}


class Offer(NamedTuple):
    primal: Primal
    dual: Dual | None = None  # a start may lack one

    @property
    def matrix(self) -> SparseSymmetric:
        return self.primal.matrices[0]


Offers = Iterator[tuple[Primal, Dual]]  # a method yields these until the checker is content


@dataclass(frozen=True)
class Settings:
    method: str
    tol: float  # the gap per variable that earns the verdict
    aim: float  # the gap per variable at which to stop
    max_iter: int | None
    deadline: float

    @classmethod
    def checked(
        cls,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
    ) -> Settings:
        inputs.choice(method, "method", DEFAULT_TOL)
        if tol is None:
            tol, aim = DEFAULT_TOL[method], DEFAULT_TOL[method] / 100
        else:
            tol = aim = inputs.number(tol, "tol", positive=True)
        if max_iter is not None:
            max_iter = inputs.count(max_iter, "max_iter")
        limit = np.inf if time_limit is None else time_limit
        deadline = time.perf_counter() + inputs.number(limit, "time_limit", infinite=True)
        return cls(method, tol, aim, max_iter, deadline)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.perf_counter()


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One iterate. It is judged when first asked, so a history costs the solve nothing."""

    iteration: int
    seconds: float
    known_objective: float | None
    problem: Problem
    matrix: SparseSymmetric | None
    known: tuple[float, float] | None = None  # the gap and lower bound, if already judged

    @cached_property
    def _judged(self) -> tuple[float, float]:
        if self.known or self.matrix is None:
            return self.known or (np.inf, -np.inf)
        certificate = duals.judge(self.problem, points.at(self.problem, self.matrix), 1e-8, 0.0)
        return certificate.gap, certificate.lower_bound

    @cached_property
    def objective(self) -> float:
        if self.known_objective is not None:
            return self.known_objective
        assert self.matrix is not None
        return points.at(self.problem, self.matrix).objective(self.problem)

    @property
    def gap(self) -> float:
        return self._judged[0]

    @property
    def lower_bound(self) -> float:
        return self._judged[1]

    def __repr__(self) -> str:
        return f"Step({self.iteration}, seconds={self.seconds:.3g}, objective={self.objective})"


class Run:
    """One method on one convex problem."""

    def __init__(
        self, problem: Problem, settings: Settings, advance: Callable[[str], None]
    ) -> None:
        self.problem, self.settings, self.advance = problem, settings, advance
        self.aim = settings.aim
        self.history: list[Step] = []
        self.point: Point | None = None  # the latest iterate
        self.limit_reached: str | None = None
        self.began = time.perf_counter()

    @property
    def enough(self) -> float:
        return self.aim * self.problem.order

    def settle(self) -> None:
        """Once steps get costly, a gap that earns the verdict will do."""
        self.aim = self.settings.tol

    def record(
        self,
        iteration: int,
        point: Point | None,
        objective: float | None,
        known: tuple[float, float] | None = None,
    ) -> None:
        """Keep each of the first hundred iterates, then ever fewer, and always the latest."""
        if self.history:
            last = self.history[-1].iteration
            if last == iteration or last % 10 ** max(len(str(last)) - 2, 0):
                self.history.pop()
        seconds, self.point = time.perf_counter() - self.began, point or self.point
        matrix = point.matrix if point else None
        self.history.append(Step(iteration, seconds, objective, self.problem, matrix, known))
        if objective is not None:
            self.advance(f"objective {objective:.8g}")

    def must_stop(self, iteration: int, default_limit: int) -> bool:
        limit = default_limit if self.settings.max_iter is None else self.settings.max_iter
        if iteration >= limit:
            self.limit_reached = f"max_iter = {limit}"
        elif self.settings.seconds_left <= 0:
            self.limit_reached = "time_limit"
        return self.limit_reached is not None


def require_progress_possible(problem: Problem, point: Point) -> None:
    """Raise if a gradient method is slow because there is no solution."""
    if existence.may_be_unbounded(problem) and point.conditioning > 1e6:
        exact = point.exact()
        if duals.judge(problem, exact, np.inf, 1e300).gap == np.inf:
            existence.require_bounded(problem, exact.matrix, margin=1e-7)
