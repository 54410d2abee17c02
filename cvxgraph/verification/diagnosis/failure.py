"""A candidate that failed, and the evidence that any explanation of it needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...checker.certificate import Certificate
from ...errors import NoFeasiblePointError, NoSolutionError
from ...numerics.linalg import Array
from ...numerics.symmetric import scales
from ...problem import existence, points, scaling
from ...problem.problem import Problem
from ...solvers import convex
from ...solvers.optimality import Conditions
from ...solvers.run import Offer, Settings
from ...solvers.snapping import snapped
from ..candidates import feasible
from ..coupled import certify_coupled
from ..polish import polished

# A fitted number explains some error by chance. So an explanation must leave this many times less
# error, in a matrix with this many distinct entries for each such number.
FAR_BETTER, EVIDENCE = 100, 5
# A solver that is both wrong and loose misses tol in the program that it does solve. That one
# must then cut the gap this many times, and to this much for each variable.
_FAR_BETTER_STILL, _LOOSE = 1000, 1e-4
_SLACK = 300  # by which an estimate of a gap may exceed the gap
_GUESSED = Settings("fast", 1e-8, 1e-8, 500, np.inf)  # a guess that is slow to solve is given up


def distinct(values: Array) -> int:
    """How many sizes other than zero, to four digits of the largest."""
    sizes = np.round(np.abs(values) / (np.abs(values).max(initial=0) or 1), 4)
    return int(np.count_nonzero(np.unique(sizes)))


def stacked(solution: Certificate) -> Array:
    assert solution.primal is not None
    return np.array([matrix.dense() for matrix in solution.primal.matrices])


@dataclass(frozen=True, eq=False)
class Failure:
    found: Certificate
    matrices: Array  # K × p × p, as submitted, in the problem's own units

    @property
    def problem(self) -> Problem:
        return self.found.problem

    @cached_property
    def may_fit(self) -> int:
        """How many numbers an explanation may take from the candidate.

        An entry whose square is lost in a loose gap is no evidence, since any value would do.
        """
        upper = np.triu(self.matrices, 1)
        visible = np.abs(upper) > _LOOSE**0.5 * np.array([*map(scales, self.matrices)])
        return distinct(upper[visible]) // EVIDENCE

    @cached_property
    def goal(self) -> float:
        """The gap for each variable that an explanation must reach."""
        gap, tol = self.found.gap / self.problem.order, self.found.tol
        loose = min(gap / _FAR_BETTER_STILL, _LOOSE) if self.may_fit else 0
        return max(min(tol, gap / FAR_BETTER), loose)

    @cached_property
    def optimum(self) -> Certificate | None:
        if not self.problem.penalty.convex:
            return None
        best = self.found.witness or _solution(self.problem, None)
        return best if best and best.passed else None

    def solution(self, problem: Problem) -> Certificate | None:
        """Of a nearby program, if it has one that is readily found."""
        best = self.optimum
        if problem is self.problem or best is None or best.primal is None:
            return best
        alike = problem.term is not None and problem.structure == self.problem.structure
        return _solution(problem, Offer(best.primal, best.dual_point) if alike else None)

    @cached_property
    def _covariances(self) -> Array:
        assert self.optimum is not None and self.optimum.primal is not None
        matrices = self.optimum.primal.matrices
        return np.array([points.at(self.problem, each).covariance() for each in matrices])

    def inner(self, first: Array, second: Array) -> float:
        """Of two changes to Θ, by the likelihood's curvature. A change's own is twice its gap."""
        return float(np.einsum("kij,kji", self._covariances @ first, self._covariances @ second))

    def solves(self, problem: Problem, matrices: Array | None = None) -> str:
        """Whether the candidate, or another reading, is certified "optimal" or "nearly optimal"."""
        matrices = self.matrices if matrices is None else matrices
        try:
            gap = (self._plain_gap if problem.plain else self._coupled_gap)(problem, matrices)
        except (NoSolutionError, NoFeasiblePointError):
            return ""
        if not gap <= self.goal * problem.order:
            return ""
        return "optimal" if gap <= self.found.tol * problem.order else "nearly optimal"

    def _plain_gap(self, problem: Problem, matrices: Array) -> float:
        if (point := feasible(problem, matrices[0], self.goal)[0]) is None:
            return np.inf
        best = self.optimum if problem is self.problem else None
        if best and point.objective(problem) - best.objective > self.goal * problem.p:
            return np.inf
        existence.require_data(problem)
        # Most guesses are far off, and show it without a solve.
        estimates = (Conditions(problem, near).guess for near in snapped(problem, matrices[0]))
        if all(each > _SLACK * self.goal * problem.p for each in estimates):
            return np.inf
        return polished(problem, point, self.goal).gap

    def _coupled_gap(self, problem: Problem, matrices: Array) -> float:
        if (best := self.solution(problem)) is None:
            return np.inf
        error = matrices - stacked(best)
        if not self.inner(error, error) <= _SLACK * self.goal * problem.order:
            return np.inf
        candidate = matrices.reshape(problem.S.shape) / scaling.factor(problem)
        return certify_coupled(problem, candidate, self.goal, None, True)[0].gap


def _solution(problem: Problem, warm: Offer | None) -> Certificate | None:
    try:
        found = convex.solve(problem, _GUESSED, warm)[0].certificate
    except (NoSolutionError, NoFeasiblePointError):
        return None
    return found if found.gap <= 1e-6 * problem.order else None
