"""Where a solve for a precision matrix or an M-matrix begins."""

import numpy as np
import scipy.linalg
from scipy.sparse.csgraph import minimum_spanning_tree

from ...errors import NoSolutionError
from ...numerics import symmetric
from ...numerics.assembly import graph
from ...numerics.linalg import EPS, Array, cholesky
from ...numerics.sparse import Pairs, SparseSymmetric
from ...problem import existence, points
from ...problem.points import Point
from ...problem.problem import Problem
from ..drafts import drafted
from ..scan import thresholded

_ROUNDING = 4 * EPS  # of a correlation
_STRONGEST = 0.9  # correlation to start from, where a curved penalty may allow far less
_HARMLESS = 1e-6  # over the condition number: zeroing such an entry costs 1e-12 in the gap


def has_closed_form(problem: Problem) -> bool:
    """Whether the answer is S⁻¹."""
    free = not problem.structure.attractive and problem.bound == np.inf and problem.mask is None
    return free and problem.penalty.convex and problem.penalty.final_slope == 0


def start(problem: Problem) -> Point:
    """S⁻¹ if nothing restrains it, else the formula that is exact on a forest."""
    if has_closed_form(problem):
        return points.at(problem, _inverse(problem))
    pairs = thresholded(problem, Pairs(problem.p))[0]
    deviations = np.sqrt(problem.S.diagonal())
    if not len(pairs):
        return points.point(problem, pairs, np.empty(0), 1 / deviations**2)
    scale, entries = deviations[pairs.rows] * deviations[pairs.cols], pairs.of(problem.S)
    weights = problem.weights.at(pairs)
    if existence.may_be_unbounded(problem):
        excess = problem.outward(-entries) - problem.penalty.final_slope * weights
        tied = excess >= scale * (1 - _ROUNDING)
        for i, j in zip(pairs.rows[tied], pairs.cols[tied], strict=True):
            raise NoSolutionError(
                f"no solution: variables {problem.name([i, j])} have a correlation of "
                f"magnitude 1 or more, even after the penalty. {existence.REMEDY}"
            )
    shrunk = (problem.outward(-entries) - problem.slopes(pairs, np.zeros(len(pairs)))) / scale
    shrunk = shrunk.clip(max=1 - _ROUNDING if problem.penalty.linear else _STRONGEST)
    signs = -1 if problem.structure.attractive else -np.sign(entries)
    values = problem.clip(signs * shrunk / (1 - shrunk**2) / scale)

    forest = values * _heaviest_forest(pairs, shrunk)
    gain = (np.sqrt(1 + 4 * (forest * scale) ** 2) - 1) / 2
    point = drafted(
        points.point(problem, pairs, forest, (1 + pairs.node_sums(gain)) / deviations**2)
    )
    if problem.penalty.linear and point.logdet > -np.inf:
        return point
    # A curved penalty may charge more for the forest than it gains.
    empty = points.point(problem, pairs, 0 * values, 1 / deviations**2)
    to_beat = problem.cost(empty.matrix) - np.log(empty.matrix.diagonal).sum()
    return point if point.objective(problem) <= to_beat else empty


def _heaviest_forest(pairs: Pairs, strengths: Array) -> Array:
    # Ranks serve as lengths, so the forest's lengths say which pairs it has.
    order = np.argsort(-strengths, kind="stable")
    ranks = minimum_spanning_tree(graph(pairs, order.argsort() + 1.0), overwrite=True).data
    kept = np.zeros(len(pairs), bool)
    kept[order[ranks.astype(np.intp) - 1]] = True
    return kept


def _inverse(problem: Problem) -> SparseSymmetric:
    scaled = symmetric.correlation(problem.S)
    factor = cholesky(scaled.copy())
    inverse = None if factor is None else symmetric.invert(factor)
    size = np.abs(scaled).sum(axis=1).max()
    if inverse is None or _ROUNDING * size * inverse.trace() > 1:
        values, vectors = scipy.linalg.eigh(scaled)
        noise = _ROUNDING * values[-1]
        if inverse is None or values[0] <= noise:
            null_space = vectors[:, values <= max(noise, values[0])]
            raise existence.singular(problem, (null_space**2).sum(axis=1))
    # Entries that are zero but for the rounding of S would otherwise count as edges.
    noise = min(_ROUNDING * inverse.trace(), _HARMLESS / inverse.trace())
    inverse[np.abs(inverse) <= noise * symmetric.scales(inverse)] = 0
    return SparseSymmetric.from_dense(inverse / symmetric.scales(problem.S))
