"""A proximal gradient step, which moves just the entries whose first-order condition fails."""

from itertools import islice

import numpy as np

from ...numerics.linalg import Array
from ...numerics.sparse import Pairs
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ...solvers import conic, coupled, programs
from ...solvers.run import Settings

_SETTINGS = Settings("scs", 0, 0, 2000, np.inf)
_SPELLS = 4  # each asks ten times the accuracy of the last, which ends at 1e-8


def step(problem: Problem, points: list[Point]) -> Array | None:
    """The matrices after one step in the metric of the Hessian's diagonal, if SCS finds them."""
    import cvxpy as cp

    pairs, count = Pairs.all(problem.p), problem.structure.multiplicity
    stated = coupled.state(problem, np.mean([x.matrix.diagonal for x in points], axis=0) ** 0.5)
    program = cp.Problem(cp.Minimize(stated.term), stated.constraints)
    weights = count * pairs.of(programs.weights_and_mask(problem)[0])
    covariances = problem.S.reshape(-1, problem.p, problem.p)
    for size, S, theta, point in zip(
        problem.sizes, covariances, stated.thetas, points, strict=True
    ):
        scale = point.scale_at(pairs)
        entries = cp.multiply(scale, theta[pairs.rows, pairs.cols])
        value = cp.sum(cp.multiply(S - point.covariance(), theta))
        value += count / 2 * cp.sum_squares(entries - scale * point.matrix.at(pairs))
        if problem.structure != LAPLACIAN:
            moves = cp.diag(theta) - point.matrix.diagonal
            value += cp.sum_squares(cp.multiply(point.variances, moves)) / 2
        value *= size
        if problem.penalty.linear and (slope := problem.penalty.slope_at_zero):
            sizes = -entries if problem.structure.attractive else cp.abs(entries)
            value += slope * weights / scale @ sizes
        program += cp.Problem(cp.Minimize(value))
        program = programs.with_penalty(problem, program, entries, 1 / scale)
    asked = programs.Program(program, lambda: np.array([theta.value for theta in stated.thetas]))
    found = [answer for _, answer in islice(conic.answers(asked, _SETTINGS), _SPELLS)]
    return found[-1] if len(found) == _SPELLS else None
