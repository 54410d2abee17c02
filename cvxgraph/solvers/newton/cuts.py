"""The cuts of a graph that couple the pairs across them, and a preconditioner made from that.

Two pairs that cross a cut of total weight c share a resistance of 1/c. So a Laplacian's Hessian is
nearly a diagonal plus one term of rank one for each light cut, which Woodbury's identity inverts.
A set of cuts is a sparse matrix with a row for each pair, and a one where it crosses.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from ...numerics import linalg, scratch, symmetric
from ...numerics.assembly import graph
from ...numerics.linalg import Array
from ...numerics.sparse import Pairs

_DAMPING = 0.7  # of the coupling at a cut, which the model overstates
_MOST_SHARED = 0.8  # of a pair's curvature, so that the diagonal part stays definite
_LONGEST = 12  # mean length of the pairs' paths in a tree, beyond which it is unlike the graph


def around(ends: Array) -> sp.csr_array:
    """The cuts around single nodes, from a row of two ends for each pair."""
    return sp.csr_array((np.ones(ends.size), ends.ravel(), 2 * np.arange(len(ends) + 1)))


def lightest(pairs: Pairs, weights: Array, resistances: Array) -> sp.csr_array | None:
    """For each node, the lighter of the cuts around it and around its branch of a spanning tree."""
    p, m, degrees = pairs.p, len(pairs), pairs.node_sums(weights)
    tree = minimum_spanning_tree(graph(pairs, resistances / resistances.max()), overwrite=True)
    order, parents = breadth_first_order(tree, int(degrees.argmax()), directed=False)
    rank, crossings, count = np.zeros(p, np.intp), [], 0
    rank[order] = np.arange(len(order))
    i, j, walking = pairs.rows, pairs.cols, np.arange(m)
    while walking.size:
        if (count := count + walking.size) > _LONGEST * m or len(order) < p:
            return None
        later = np.where(rank[i] > rank[j], i, j)  # which is no ancestor of the other
        crossings.append((walking, later))
        i, j = parents[later], i + j - later
        going = i != j
        i, j, walking = i[going], j[going], walking[going]
    pair, node = map(np.concatenate, zip(*crossings, strict=True))
    branch = np.bincount(node, weights[pair], p) < degrees
    ends = np.concatenate([pairs.rows, pairs.cols])
    pair = np.concatenate([pair[branch[node]], np.flatnonzero(~branch[ends]) % m])
    node = np.concatenate([node[branch[node]], ends[~branch[ends]]])
    return sp.csr_array((np.ones(len(pair)), (pair, node)), (m, p))


def coupling(
    cuts: sp.csr_array, weights: Array, resistances: Array, stretch: Array
) -> tuple[sp.csr_array, Array]:
    """U and d, with UUᵀ + diag(d) near the Hessian whose diagonal is ``stretch`` squared."""
    pair = np.arange(len(weights)).repeat(np.diff(cuts.indptr))
    totals = np.bincount(cuts.indices, weights[pair])
    shares = _DAMPING / (totals[cuts.indices] * resistances[pair]).clip(min=_DAMPING)
    shared = np.bincount(pair, shares**2, len(weights))
    shares *= (stretch / np.sqrt(np.maximum(shared / _MOST_SHARED, 1)))[pair]
    U = sp.csr_array((shares, cuts.indices, cuts.indptr), cuts.shape)
    return U, stretch**2 * (1 - shared.clip(max=_MOST_SHARED))


def woodbury(inverse: sp.csr_array, U: sp.csr_array, dtype: type) -> Callable[[Array], Array]:
    """Multiplies by (A + UUᵀ)⁻¹, given the inverse of A."""
    coupled = inverse @ U
    gather, core = coupled.T, (U.T @ coupled).astype(dtype).T

    def build() -> Array:
        dense = core.toarray(out=scratch.empty(core.shape, dtype))
        dense.reshape(-1)[:: len(dense) + 1] += 1
        return dense

    factor = symmetric.jittered_cholesky(build)

    def solve(residual: Array) -> Array:
        y = linalg.cholesky_solve(factor, (gather @ residual).astype(dtype))
        return inverse @ residual - coupled @ y.astype(float)

    return solve
