"""Projected gradient descent with backtracking: the paper's algorithm, for any structure.

For a Laplacian a step is w ← max(0, w − η(𝓛*(S − (𝓛w + J)⁻¹) + λa)).
"""

import itertools

import numpy as np

from ..checker import gap as duality
from ..numerics.linalg import dot
from ..problem.problem import Problem
from ..structures import Point
from .optimality import Conditions
from .run import Run, find_fault


def minimise(problem: Problem, point: Point, run: Run) -> tuple[Point, duality.Bound | None]:
    objective, eta = problem.objective(point), point.matrix.diagonal.min() ** 2
    share = problem.structure.multiplicity  # how often a pair counts in an inner product
    for iteration in itertools.count():
        run.record(iteration, point, objective)
        here = Conditions(problem, point)  # the gradient, on all pairs that would move
        if here.guess <= 30 * run.enough:
            bound = duality.quick_bound(here, run.enough)
            if bound.gap <= run.enough:
                return point, bound
        if run.must_stop(iteration, 20_000):
            break
        if iteration % 300 == 299:
            find_fault(problem, point, "pgd")

        rounding = duality.objective_rounding(problem, point, objective) / 100
        for _ in range(60):
            values = np.clip(here.values - eta * here.residual, *here.box())
            move, lift = values - here.values, -eta * here.diagonal_residual
            trial = problem.structure.point(here.pairs, values, point.matrix.diagonal + lift)
            slope = share * dot(here.residual, move) + dot(here.diagonal_residual, lift)
            value = problem.objective(trial)
            if value <= objective + 1e-4 * slope + rounding:
                break
            eta /= 2
        else:
            break
        if not slope < 0:
            break

        # The next search starts from the step that the curvature just seen would call for.
        change = point.fitted_at(here.pairs) - trial.fitted_at(here.pairs)
        lifted = point.diagonal_slack(problem.data) - trial.diagonal_slack(problem.data)
        curvature = share * dot(change, move) + dot(lifted, lift)
        if curvature > 0:
            eta = curvature / (share * dot(change, change) + dot(lifted, lifted))
        point, objective = trial, value
    return point, None
