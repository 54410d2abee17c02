"""Search all p² pairs for those at which zero is not optimal."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..numerics.linalg import Array, row_blocks
from ..numerics.sparse import Pairs
from ..problem.points import Point
from ..problem.problem import Problem
from ..problem.weights import weighted

_STRONGEST = 16  # for each variable: nearly always enough to hold a heaviest forest


def violators(
    problem: Problem,
    slack: Callable[[slice], Array],
    skip: Pairs,
    scale: Callable[[slice], Any] | None = None,
    most: int = 0,
) -> tuple[Pairs, bool]:
    """The pairs outside ``skip`` whose slack exceeds its threshold, and whether that is all.

    With a ``scale``, crowded rows keep only their ``most`` largest in that scale.
    """
    p, complete, found = problem.p, True, []
    mirrored = np.concatenate([skip.keys, skip.cols * p + skip.rows])
    mirrored.sort()
    for rows in row_blocks(p):
        block, first = problem.outward(slack(rows)), rows.start * p
        block -= problem.threshold(rows)
        cells = block.reshape(-1)
        start, stop = mirrored.searchsorted([first, rows.stop * p])
        cells[mirrored[start:stop] - first] = 0
        cells[rows.start :: p + 1] = 0
        chosen = block > 0
        if scale is not None and np.count_nonzero(chosen) > 2 * most * len(block):
            complete = False
            block /= scale(rows)
            # Sorting is vectorised, and unlike partitioning it is not slowed by ties.
            chosen &= block >= np.sort(block, axis=1)[:, -most, None]
        found.append(np.flatnonzero(chosen) + first)
    keys = np.concatenate(found)
    i, j = np.divmod(keys, p)
    return (Pairs(p, keys[i < j]) if complete else Pairs.between(p, i, j)), complete


def violators_at(problem: Problem, point: Point, most: int = 0) -> tuple[Pairs, bool]:
    """The zeros of a point that are not optimal: all, or about the ``most`` worst in each row."""
    data, support = problem.data, point.matrix.pairs
    if (pairs := _candidates(problem, point)) is None:
        scale = point.scale if most else None
        return violators(
            problem, lambda rows: point.fitted(rows) - data[rows], support, scale, most
        )
    push = problem.outward(point.fitted_at(pairs) - pairs.of(data))
    beyond = push > weighted(problem.weights.at(pairs), problem.penalty.slope_at_zero)
    return pairs[beyond & (point.matrix.at(pairs) == 0) & problem.allowed(pairs)], True


def _candidates(problem: Problem, point: Point) -> Pairs | None:
    """The pairs with weights of their own, if no slack can reach the threshold of the rest.

    Reweighting usually makes it so, and then nothing else needs scanning.
    """
    weights, data = problem.weights, problem.data
    if weights.factors is None or weights.matrix is not None or not problem.bound:
        return None
    largest_slack = point.largest_fitted + max(data.max(), -data.min())
    unreachable = weighted(weights.elsewhere, problem.penalty.slope_at_zero) > largest_slack
    return weights.factors.pairs if unreachable else None


def thresholded(problem: Problem, skip: Pairs) -> tuple[Pairs, bool]:
    """The violators of the best diagonal precision matrix: the strongest, if they are many."""
    S, deviations = problem.S, np.sqrt(problem.S.diagonal())
    return violators(problem, lambda rows: -S[rows], skip, lambda _: deviations, _STRONGEST)
