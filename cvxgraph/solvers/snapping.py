"""Exact zeros for an answer that has none."""

from collections.abc import Iterator

import numpy as np

from ..numerics.linalg import Array
from ..numerics.sparse import Pairs
from ..problem import points
from ..problem.points import Point
from ..problem.problem import Problem

_KINK_REACH = 1e-5  # in an entry's own scale: about the error that a conic solver leaves


def snapped(problem: Problem, answer: Array) -> Iterator[Point]:
    """Feasible versions of an answer: first with exact zeros and bounds, then as it came.

    An entry goes to zero or to the bound if a Newton step on it alone would take it there.
    """
    pairs = Pairs.all(problem.p)
    values = problem.clip(pairs.of(answer)) * problem.allowed(pairs)
    raw = points.point(problem, pairs, values, answer.diagonal().copy())
    if not raw.objective(problem) < np.inf:
        return
    magnitudes, scale = np.abs(values), raw.scale_at(pairs)
    slack = raw.fitted_at(pairs) - pairs.of(problem.data)
    moved = magnitudes + (np.sign(values) * slack - problem.slopes(pairs, magnitudes)) / scale**2
    for kink in problem.penalty.kinks:
        magnitudes = np.where(np.abs(magnitudes - kink) * scale < _KINK_REACH, kink, magnitudes)
        moved = np.where(magnitudes == kink, kink, moved)
    sizes = np.where(moved >= problem.bound, problem.bound, magnitudes) * (moved > 0)
    exact = points.point(problem, pairs, np.sign(values) * sizes, raw.matrix.diagonal)
    if exact.objective(problem) < np.inf:
        yield exact
    yield raw
