"""A cheap feasible point from which to begin a plain problem."""

import numpy as np

from ...numerics.linalg import dot
from ...problem import points
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from . import laplacian, precision

_NEAR_ONE = 0.7, 1.4  # a multiple in this range is not worth a new factorisation


def start(problem: Problem, warm: Point | None = None) -> Point:
    """The warm start, made feasible and brought to scale, or else the structure's own."""
    if warm is not None and not precision.has_closed_form(problem):
        matrix = warm.matrix
        values = problem.clip(matrix.values) * problem.allowed(matrix.pairs)
        if not np.array_equal(values, matrix.values):
            warm = points.point(problem, matrix.pairs, values, matrix.diagonal)
        if warm.objective(problem) < np.inf:
            # Rebalancing brings a Laplacian to scale, and edge by edge.
            if problem.structure == LAPLACIAN:
                return laplacian.across_cuts(problem, warm) or warm
            return _best_multiple(problem, warm)
    return (laplacian if problem.structure == LAPLACIAN else precision).start(problem)


def _best_multiple(problem: Problem, point: Point) -> Point:
    matrix, structure = point.matrix, problem.structure
    slopes = problem.slopes(matrix.pairs, matrix.magnitudes)
    linear = problem.fit(matrix) + structure.multiplicity * dot(slopes, matrix.magnitudes)
    if linear <= 0 or _NEAR_ONE[0] < (t := structure.rank(problem.p) / linear) < _NEAR_ONE[1]:
        return point
    values, diagonal = problem.clip(t * matrix.values), t * matrix.diagonal
    scaled = points.point(problem, matrix.pairs, values, diagonal)
    return min(point, scaled, key=lambda each: each.objective(problem))
