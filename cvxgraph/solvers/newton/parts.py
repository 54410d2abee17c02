"""A preconditioner for Laplacians whose nodes fall into tight parts with weak cuts between them.

All pairs between the same two parts are nearly the same edge, so moving weight among them has
almost no curvature. Conjugate gradients cannot find so many flat directions. A block inverse can.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from ...numerics.assembly import graph
from ...numerics.linalg import Array
from ...numerics.sparse import Pairs

_TIGHT = 0.1  # of the largest resistance: pairs that differ by such an edge are nearly parallel
_LARGEST = 32  # pairs in a block: inverting larger ones costs more than the products they save
_RIDGE = 1e-11  # relative curvature that the rounding of a product hides


def tight_parts(pairs: Pairs, resistances: Array) -> Array:
    """Each node's part."""
    tight = pairs[resistances < _TIGHT * resistances.max(initial=0)]
    return connected_components(graph(tight, np.ones(len(tight))), directed=False)[1]


def block_inverse(
    W: Array, pairs: Pairs, members: Array, keys: Array, unit: Array, added: Array
) -> sp.csr_array:
    """The inverse of unit·(bᵀWb')²·unit + diag(added), among the members that share a key."""
    members = members[keys[members].argsort(kind="stable")]
    starts = np.flatnonzero(np.diff(keys[members], prepend=-1))
    place = np.arange(members.size) - starts.repeat(np.diff(starts, append=members.size))
    starts = np.flatnonzero(place % _LARGEST == 0)
    sizes, found = np.diff(starts, append=members.size), []
    for size in np.unique(sizes):
        own = np.arange(size)
        k = members[starts[sizes == size, None] + own]
        i, j = pairs.rows[k][:, None], pairs.cols[k][:, None]
        down, across = i.mT * pairs.p, j.mT * pairs.p
        H = ((W.take(down + i) - W.take(across + i)) - (W.take(down + j) - W.take(across + j))) ** 2
        H *= unit[k][:, None] * unit[k][..., None]
        H[:, own, own] = H[:, own, own] * (1 + _RIDGE) + added[k]
        inverse = np.linalg.inv(H) if size > 1 else 1 / H
        found.append((inverse.ravel(), k.repeat(size), k.repeat(size, axis=0).ravel()))
    values, rows, cols = map(np.concatenate, zip(*found, strict=True))
    return sp.csr_array((values, (rows, cols)), (len(pairs),) * 2)
