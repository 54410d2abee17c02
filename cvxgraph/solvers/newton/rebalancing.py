"""Cheap corrections of gross errors of scale, which Newton steps would be slow to mend."""

from collections.abc import Iterator

import numpy as np

from ...numerics.sparse import Pairs
from ...problem import points
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from .hessians import PrecisionHessian, Target


def rebalance(problem: Problem, point: Point, objective: float) -> tuple[Point, float]:
    """Take the corrections while they help."""
    corrections = _weights if problem.structure == LAPLACIAN else _diagonal
    for _ in range(3):
        for trial in corrections(problem, point):
            if (value := trial.objective(problem)) < objective:
                point.release()
                point, objective = trial, value
                break
        else:
            break
    return point, objective


def _weights(problem: Problem, point: Point) -> Iterator[Point]:
    """Multiply each weight by its resistance over its cost, which is exact on a bridge."""
    pairs, values, diagonal = point.matrix.pairs, point.matrix.values, point.matrix.diagonal
    cost = problem.slopes(pairs, -values) - pairs.of(problem.data)
    if not (cost > 0).all():
        return
    scaled = problem.clip(values * (point.scale_at(pairs) / cost))
    ratio = scaled / values
    if ratio.max(initial=1) > 1.5 or ratio.min(initial=1) < 0.1:
        if ratio.min() < 0.1:
            yield points.point(problem, pairs, scaled * (ratio > 0.1), diagonal)
        yield points.point(problem, pairs, scaled, diagonal)


def _diagonal(problem: Problem, point: Point) -> Iterator[Point]:
    """A Newton step on the diagonal alone, if the variances are off on average.

    That happens when a common factor is misfitted. It shifts the whole gradient, so the
    violators that it suggests are the wrong ones.
    """
    matrix, variances = point.matrix, problem.S.diagonal()
    if abs((point.variances / variances).sum() / point.p - 1) > 0.02 and _has_factors(point):
        nothing = np.empty(0)
        hessian = PrecisionHessian(point, Pairs(problem.p), Target(nothing, variances), False)
        lift = hessian.diagonal_step(nothing)
        del hessian
        for length in 1, 0.5, 0.25, 0.125:
            diagonal = matrix.diagonal + length * lift
            trial = points.point(problem, matrix.pairs, matrix.values, diagonal)
            yield trial.draft() if point.is_draft else trial


def _has_factors(point: Point) -> bool:
    """Whether a sample of the variables is each well correlated with several others."""
    rows = slice(0, None, max(point.p // 16, 1))
    return bool(((point.fitted(rows) / point.scale(rows)) ** 2).sum(axis=1).mean() > 3)
