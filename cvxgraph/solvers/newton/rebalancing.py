"""Cheap corrections of gross errors of scale, which Newton steps would be slow to mend."""

from collections.abc import Iterator

import numpy as np

from ...numerics.sparse import Pairs
from ...problem import points
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ..drafts import drafted
from .hessians import PrecisionHessian, Target

_ROUNDS = 3  # each costs an inversion, and by then a Newton step gains more
_TOO_LIGHT = 1.5  # a weight that should grow by more than this would take Newton several steps
_TOO_HEAVY = 0.1  # one that should shrink below this share most likely belongs at zero
_MISFIT = 0.02  # the mean relative error of the variances that is worth a factorisation


def rebalance(problem: Problem, point: Point, objective: float) -> tuple[Point, float]:
    """Take the corrections while they help."""
    corrections = _edge_weights if problem.structure == LAPLACIAN else _diagonal
    for _ in range(_ROUNDS):
        for trial in corrections(problem, point):
            trial = drafted(trial) if point.is_draft else trial
            if (value := trial.objective(problem)) < objective:
                point.release()
                point, objective = trial, value
                break
        else:
            break
    return point, objective


def _edge_weights(problem: Problem, point: Point) -> Iterator[Point]:
    """Multiply each weight by its resistance over its cost, which is exact on a bridge."""
    pairs, values, diagonal = point.matrix.pairs, point.matrix.values, point.matrix.diagonal
    cost = problem.slopes(pairs, -values) - pairs.of(problem.data)
    if not (cost > 0).all():
        return
    scaled = problem.clip(values * (point.scale_at(pairs) / cost))
    ratio = scaled / values
    if ratio.min(initial=1) < _TOO_HEAVY:
        yield points.point(problem, pairs, scaled * (ratio > _TOO_HEAVY), diagonal)
    if ratio.min(initial=1) < _TOO_HEAVY or ratio.max(initial=1) > _TOO_LIGHT:
        yield points.point(problem, pairs, scaled, diagonal)


def _diagonal(problem: Problem, point: Point) -> Iterator[Point]:
    """A Newton step on the diagonal alone, if the variances are off on average.

    That happens when a common factor is misfitted. It shifts the whole gradient, so the
    violators that it suggests are the wrong ones.
    """
    matrix, variances = point.matrix, problem.S.diagonal()
    if abs((point.variances / variances).sum() / point.p - 1) > _MISFIT:
        nothing = np.empty(0)
        hessian = PrecisionHessian(point, Pairs(problem.p), Target(nothing, variances), False)
        diagonal = matrix.diagonal + hessian.diagonal_step(nothing)
        del hessian
        yield points.point(problem, matrix.pairs, matrix.values, diagonal)
