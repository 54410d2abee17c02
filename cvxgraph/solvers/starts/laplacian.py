"""Where a Laplacian solve begins."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...numerics import scratch
from ...numerics.assembly import graph, merge
from ...numerics.linalg import Array, row_blocks
from ...numerics.sparse import Pairs
from ...problem.points import LaplacianPoint, Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ...problem.units import typical_entry
from ...problem.weights import weighted
from ..drafts import drafted

_NEIGHBOURS = 6  # for each node: as many as a Newton step would add
_NEIGHBOUR_SHARE = 0.3  # of a tree edge's weight, for an edge that closes a cycle
_TIE = 1 + 1e-6  # a resistance this close to its cost differs only by rounding
_OVERSHOOT = 4  # weight times marginal cost, which is 1 at the optimum: Newton mends this much
_CHEAP = 0.3  # of an absent pair's cost: an edge that costs less holds a part together
_MANY_PARTS = 10  # the pairs between fewer come in with one step's violators
_MOST_HALVINGS = 200  # ends the search if a slope is infinite


def start(problem: Problem) -> Point:
    """The minimum spanning tree of the costs, and the near neighbours that would improve it."""
    penalty = problem.penalty
    slope = penalty.slope_at_zero if penalty.linear else max(penalty.slope_at_zero, 0)
    costs = scratch.empty(problem.S.shape)
    np.subtract(problem.threshold(slice(None), slope), problem.data, out=costs)
    parents, rank = _spanning_tree(costs)
    children = np.arange(1, problem.p)
    tree = Pairs.between(problem.p, children, parents[children])
    edge_weights = _bridge_weights(problem, tree, tree.of(costs))
    resistances = np.zeros(problem.p)  # from each node to its parent
    resistances[np.where(parents[tree.rows] == tree.cols, tree.rows, tree.cols)] = 1 / edge_weights
    near = _nearest(costs)
    near = near[(parents[near.rows] != near.cols) & (parents[near.cols] != near.rows)]
    near = near[_further_than(near.of(costs) * _TIE, near, parents, rank, resistances)]
    if not len(near):
        return LaplacianPoint(LAPLACIAN.matrix(tree, -edge_weights))
    pairs, order = merge(tree, near)
    shares = np.concatenate([np.ones(len(tree)), np.full(len(near), _NEIGHBOUR_SHARE)])[order]
    shares *= len(tree) / shares.sum()
    edge_weights = shares * _bridge_weights(problem, pairs, pairs.of(costs))
    return drafted(LaplacianPoint(LAPLACIAN.matrix(pairs, -edge_weights)))


def across_cuts(problem: Problem, warm: Point) -> Point | None:
    """A start for a round whose weights charge some cuts about as much as any absent pair.

    Every pair across them then costs nearly the same, so the answer joins each part to every other
    one. Newton's method would need many steps to gather so many edges.
    """
    weights, matrix, p = problem.weights, warm.matrix, problem.p
    if weights.matrix is not None or problem.mask is not None or not problem.penalty.linear:
        return None
    absent = weighted(weights.elsewhere, problem.penalty.slope_at_zero)
    costs = problem.slopes(matrix.pairs, matrix.magnitudes) - matrix.pairs.of(problem.data)
    cheap = costs < _CHEAP * absent
    if cheap.all() or not -problem.data.min() < _CHEAP * absent < np.inf or costs.min() <= 0:
        return None
    inside = matrix.pairs[cheap]
    count, part = connected_components(graph(inside, np.ones(len(inside))), directed=False)
    if count < _MANY_PARTS:
        return None
    first, links = np.unique(part, return_index=True)[1], Pairs.all(count)
    pairs, order = merge(inside, Pairs.between(p, first[links.rows], first[links.cols]))
    own = matrix.values * (warm.scale_at(matrix.pairs) / costs)
    values = np.concatenate([own[cheap], np.full(len(links), -2 / count / absent)])[order]
    return LaplacianPoint(LAPLACIAN.matrix(pairs, problem.clip(values)))


def _bridge_weights(problem: Problem, pairs: Pairs, costs: Array) -> Array:
    """The weight that each pair would have as a bridge, roughly if the penalty is not linear."""
    if not (costs > 0).all():
        costs = np.where(costs > 0, costs, 1 / typical_entry(problem))
    edge_weights = -problem.clip(-1 / costs)
    for _ in range(0 if problem.penalty.linear else _MOST_HALVINGS):
        steep = (
            edge_weights * (problem.slopes(pairs, edge_weights) - pairs.of(problem.data))
            > _OVERSHOOT
        )
        if not steep.any():
            break
        edge_weights[steep] /= 2
    return edge_weights


def _nearest(costs: Array) -> Pairs:
    """Each node paired with its cheapest neighbours."""
    p, found = len(costs), []
    for rows in row_blocks(p):
        block = costs[rows].copy()
        own = np.arange(len(block))
        block[own, own + rows.start] = np.inf
        for _ in range(_NEIGHBOURS):
            found.append((own + rows.start, block.argmin(axis=1)))
            block[own, found[-1][1]] = np.inf
    i, j = np.concatenate(found, axis=1)
    return Pairs.between(p, i[i != j], j[i != j])


def _further_than(
    limits: Array, pairs: Pairs, parents: Array, rank: Array, lengths: Array
) -> Array:
    """Whether each pair's path in a tree exceeds its limit. Most do within a few edges."""
    left, i, j, undecided = limits.copy(), pairs.rows, pairs.cols, np.arange(len(pairs))
    while undecided.size:
        i, j = np.where(rank[i] > rank[j], [i, j], [j, i])  # the later one is no ancestor
        left[undecided] -= lengths[i]
        going = (parents[i] != j) & (left[undecided] >= 0)
        i, j, undecided = parents[i[going]], j[going], undecided[going]
    return left < 0


def _spanning_tree(costs: Array) -> tuple[Array, Array]:
    """Each node's parent, and when it joined, by Prim's algorithm from node 0.

    SciPy's would sort all p²/2 pairs, and reads a zero cost as no edge.
    """
    p = len(costs)
    distance, joined = np.full(p, np.inf), np.zeros(p)
    order, parents, node = np.zeros(p, np.intp), np.zeros(p, np.intp), 0
    for step in range(1, p):
        joined[node] = distance[node] = np.inf
        np.minimum(distance, costs[node] + joined, out=distance)
        order[step] = node = int(distance.argmin())
    rank = order.argsort()
    for rows in row_blocks(p):
        parents[rows] = np.where(rank < rank[rows, None], costs[rows], np.inf).argmin(axis=1)
    return parents, rank
