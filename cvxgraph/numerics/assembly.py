"""Put sets of pairs and sparse matrices together."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from .linalg import Array
from .sparse import Pairs, SparseSymmetric


def merge(first: Pairs, second: Pairs) -> tuple[Pairs, Array]:
    """The union of two disjoint sets, and the order that sorts their concatenation."""
    keys = np.concatenate([first.keys, second.keys])
    order = keys.argsort(kind="stable")
    return Pairs(first.p, keys[order]), order


def by_rows(pairs: Pairs) -> tuple[Array, Array, Array]:
    """Both triangles and the diagonal by rows: row starts, columns, and each cell's source.

    A source indexes the concatenation of the pairs' values and the diagonal.
    """
    m, p, nodes = len(pairs), pairs.p, np.arange(pairs.p)
    rows = np.concatenate([pairs.cols, nodes, pairs.rows])
    cols = np.concatenate([pairs.rows, nodes, pairs.cols])
    # NumPy sorts 16-bit integers by radix, in linear time.
    order = rows.astype(np.min_scalar_type(p)).argsort(kind="stable")
    starts = np.zeros(p + 1, np.intp)
    np.bincount(rows).cumsum(out=starts[1:])
    return starts, cols[order], np.where(order < m + p, order, order - m - p)


def graph(pairs: Pairs, lengths: Array) -> sp.csr_array:
    """The upper triangle for ``csgraph``, which in SciPy 1.14 takes only 32-bit indices."""
    starts = pairs.rows.searchsorted(np.arange(pairs.p + 1))
    indices = pairs.cols.astype(np.int32), starts.astype(np.int32)
    return sp.csr_array((lengths, *indices), (pairs.p, pairs.p))


def block_diagonal(blocks: Sequence[Array], parts: Sequence[SparseSymmetric]) -> SparseSymmetric:
    """The matrix with each part on the (ascending) variables of its block."""
    p = sum(map(len, blocks))
    placed = zip(blocks, parts, strict=True)
    keys = np.concatenate([b[part.pairs.rows] * p + b[part.pairs.cols] for b, part in placed])
    order = keys.argsort()
    diagonal = np.empty(p)
    diagonal[np.concatenate(blocks)] = np.concatenate([part.diagonal for part in parts])
    values = np.concatenate([part.values for part in parts])
    return SparseSymmetric(Pairs(p, keys[order]), values[order], diagonal)
