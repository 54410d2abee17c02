"""A solve's settings, and the bookkeeping that every method shares."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..checker import gap as duality
from ..problem import inputs
from ..problem.problem import Problem
from ..structures import Point
from .result import Step

DEFAULT_TOL = {"fast": 1e-8, "pgd": 1e-8, "scs": 1e-6, "clarabel": 1e-6}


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


class Run:
    """One method on one convex problem."""

    def __init__(
        self, problem: Problem, settings: Settings, advance: Callable[[str], None]
    ) -> None:
        self.problem, self.settings, self._advance = problem, settings, advance
        self.enough = settings.aim * problem.p
        self.history: list[Step] = []
        self.limit_reached: str | None = None
        self._began = time.perf_counter()

    def record(self, iteration: int, point: Point, objective: float) -> None:
        """Keep each of the first hundred iterates, then ever fewer, and always the latest."""
        if self.history:
            last = self.history[-1].iteration
            if last == iteration or last % 10 ** max(len(str(last)) - 2, 0):
                self.history.pop()
        seconds = time.perf_counter() - self._began
        self.history.append(Step(iteration, seconds, objective, self.problem, point.matrix))
        self._advance(f"objective {objective:.8g}")

    def must_stop(self, iteration: int, default_limit: int) -> bool:
        limit = default_limit if self.settings.max_iter is None else self.settings.max_iter
        if iteration >= limit:
            self.limit_reached = f"max_iter = {limit}"
        elif self.settings.seconds_left <= 0:
            self.limit_reached = "time_limit"
        return self.limit_reached is not None


def find_fault(problem: Problem, point: Point, method: str) -> None:
    """Raise if a gradient method is slow because of a kink, or because there is no solution."""
    kink = problem.penalty.kink_near(point.matrix.magnitudes)
    if kink is not None:
        raise ValueError(
            f"the penalty has a kink at t = {kink:.6g}, and method {method!r} handles kinks only "
            "at zero. Use method 'scs' or 'clarabel'."
        )
    if point.conditioning > 1e6:
        exact = point.exact()
        if duality.best_bound(problem, exact, np.inf).gap == np.inf:
            problem.structure.check_bounded(problem, exact, margin=1e-7)
