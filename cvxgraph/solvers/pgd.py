"""Projected gradient descent with backtracking: the paper's algorithm, for any structure.

For a Laplacian a step is w ← max(0, w − η(𝓛*(S − (𝓛w + J)⁻¹) + λa)).
"""

import itertools

import numpy as np

from ..checker.points import Dual, Primal
from ..numerics.linalg import dot
from ..problem import points
from ..problem.points import Point
from ..problem.problem import Problem
from . import duals, starts
from .optimality import Conditions, objective_noise
from .run import Offers, Run, require_progress_possible


def offers(problem: Problem, warm: Point | None, run: Run) -> Offers:
    point = starts.start(problem, warm).exact()
    objective, eta = point.objective(problem), point.matrix.diagonal.min() ** 2
    share = problem.structure.multiplicity  # how often a pair counts in an inner product
    for iteration in itertools.count():
        run.record(iteration, point, objective)
        here = Conditions(problem, point)  # the gradient, on all pairs that would move
        if here.guess <= 30 * run.enough and duals.nearest_gap(here) <= run.enough:
            yield Primal([point.matrix]), Dual([duals.Nearest(here)])
        if run.must_stop(iteration, 20_000):
            return
        if iteration % 300 == 299:
            require_progress_possible(problem, point)

        noise = objective_noise(problem, point, objective) / 100
        for _ in range(60):
            values = np.clip(here.values - eta * here.gradient, *here.box())
            move, lift = values - here.values, -eta * here.diagonal_gradient
            trial = points.point(problem, here.pairs, values, point.matrix.diagonal + lift)
            slope = share * dot(here.gradient, move) + dot(here.diagonal_gradient, lift)
            value = trial.objective(problem)
            if value <= objective + 1e-4 * slope + noise:
                break
            eta /= 2
        else:
            return
        if not slope < 0:
            return

        # The next search starts from the step that the curvature just seen would call for.
        change = point.fitted_at(here.pairs) - trial.fitted_at(here.pairs)
        lifted = point.diagonal_slack(problem.data) - trial.diagonal_slack(problem.data)
        curvature = share * dot(change, move) + dot(lifted, lift)
        if curvature > 0:
            eta = curvature / (share * dot(change, change) + dot(lifted, lifted))
        point, objective = trial, value
