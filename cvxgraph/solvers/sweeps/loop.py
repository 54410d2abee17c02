"""When to sweep, when to stop, and the handover to Newton's method."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import numpy as np

from ...checker.points import Dual, Primal
from ...numerics.linalg import Array, dot, row_blocks
from ...numerics.sparse import Pairs, SparseSymmetric
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ..run import Run
from .descent import Descent

_SMALLEST = 250  # below this order an inversion costs less than a sweep's interpreter time
_CROWDED = 2.5  # Σ degree² over p², times the coupling, at which Newton's inversions cost less
_UNEVEN = 2  # how much more crowded than the whole the first rows may be
_RANGE = 1e8  # of the variances, so that products stay far inside float32's range
_MOST_SWEEPS = 100  # a safeguard: a handful is usual
_NEWTON = 4, 0.005  # the cost in sweeps of ending by Newton: this many, and more for each variable
_MARGIN = 0.7  # the gap is only estimated, and a refused offer wastes a factorisation


def links(problem: Problem) -> Pairs | None:
    """The nonzeros of the thresholded S, or None if sweeps do not suit the problem.

    Common factors make them many, which the first few rows already show.
    """
    p, penalty, variances = problem.p, problem.penalty, problem.S.diagonal()
    if p < _SMALLEST or problem.structure == LAPLACIAN or not penalty.linear:
        return None
    if penalty.slope_at_zero < 0 or variances.max() > _RANGE * variances.min():
        return None
    found, crowding = [], 0.0
    for rows in row_blocks(p):
        cells = np.flatnonzero(problem.outward(-problem.S[rows]) > problem.threshold(rows))
        crowding += np.square(np.bincount(cells // p)).sum()
        if crowding > _CROWDED * p * min(_UNEVEN * max(rows.stop, _SMALLEST), p):
            return None
        found.append(cells + rows.start * p)
    keys = np.concatenate(found)
    pairs = Pairs(p, keys[keys // p < keys % p])
    return pairs if crowding * _coupling(problem, pairs) <= _CROWDED * p * p else None


def _coupling(problem: Problem, pairs: Pairs) -> float:
    """About the largest eigenvalue of the shrunk correlations' magnitudes. It slows the sweeps."""
    deviations = np.sqrt(problem.S.diagonal())
    shrunk = np.abs(pairs.of(problem.S)) - problem.slopes(pairs, np.zeros(len(pairs)))
    shrunk /= deviations[pairs.rows] * deviations[pairs.cols]
    sums = pairs.node_sums(shrunk)
    return 2 * dot(shrunk, sums[pairs.rows] * sums[pairs.cols]) / (dot(sums, sums) or 1)


class Swept:
    """The slack that sweeps ended with. Once read it is dropped, and found again by repeating them.

    They are deterministic, and a path of results cannot each keep a dense matrix.
    """

    def __init__(self, descent: Descent, start: Pairs, theta: SparseSymmetric) -> None:
        self._descent: Descent | None = descent
        self._problem, self._start, self._theta = descent.problem, start, theta
        self.sweeps = descent.sweeps

    @np.errstate(all="ignore")
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        descent, self._descent = self._descent, None
        if descent is None:
            descent = Descent(self._problem, self._start)
            for _ in range(self.sweeps):
                descent.sweep()
            descent.finish()
        return descent.slack(self._theta)


def offers(start: Pairs, run: Run) -> Generator[tuple[Primal, Dual], None, Point | None]:
    """At most one offer. Returns a point for Newton's method to go on from, if it got near."""
    theta, gap, slack = _descend(run.problem, start, run)
    if theta is None or not gap < 1:
        return None
    point = Point(theta)
    if slack is not None:
        run.record(slack.sweeps, point, None)
        yield Primal([theta]), Dual([slack])
        run.history.clear()
    return point


@np.errstate(all="ignore")  # a W that is not definite ends as a gap that is not a number
def _descend(
    problem: Problem, start: Pairs, run: Run
) -> tuple[SparseSymmetric | None, float, Swept | None]:
    descent, theta, gap = Descent(problem, start), None, np.inf
    limit = _MOST_SWEEPS if run.settings.max_iter is None else run.settings.max_iter
    for _ in range(min(limit, _MOST_SWEEPS)):
        crowded = np.square(descent.degrees).sum() > 2 * _CROWDED * problem.p**2
        if crowded or run.settings.seconds_left <= 0:
            break
        try:
            theta = descent.sweep()
        except np.linalg.LinAlgError:
            break
        before, gap = gap, descent.gap(theta)
        run.advance(f"gap {gap:.2g}")
        if gap <= _MARGIN * run.enough:
            descent.finish()
            return theta, gap, Swept(descent, start, theta)
        rate = np.divide(gap, before)
        reach = gap * rate ** (_NEWTON[0] + _NEWTON[1] * problem.p)
        if not (rate < 1 and reach < run.enough):
            break
    return theta, gap, None
