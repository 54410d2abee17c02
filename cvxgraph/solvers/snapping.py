"""Exact zeros for an answer that has none."""

from collections.abc import Iterator

import numpy as np

from ..numerics.linalg import Array
from ..numerics.sparse import Pairs
from ..problem.problem import Problem
from ..structures import Point


def rounded(problem: Problem, answer: Array) -> Iterator[Point]:
    """Feasible versions of an answer: first with exact zeros and bounds, then as it came.

    An entry goes to zero or to the bound if a Newton step on it alone would take it there.
    """
    pairs, structure = Pairs.all(problem.p), problem.structure
    values = problem.clip(pairs.of(answer)) * problem.allowed(pairs)
    raw = structure.point(pairs, values, answer.diagonal().copy())
    if not problem.objective(raw) < np.inf:
        return
    magnitudes, scale = np.abs(values), raw.scale_at(pairs)
    slack = raw.fitted_at(pairs) - pairs.of(problem.data)
    moved = magnitudes + (np.sign(values) * slack - problem.slopes(pairs, magnitudes)) / scale**2
    snapped = np.where(moved >= problem.bound, problem.bound, magnitudes) * (moved > 0)
    exact = structure.point(pairs, np.sign(values) * snapped, raw.matrix.diagonal)
    if problem.objective(exact) < np.inf:
        yield exact
    yield raw
