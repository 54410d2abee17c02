"""The product WVW for a dense W and a sparse V, wanted only on V's own pairs.

It is the Hessian of log det, and most of a solve's time.
"""

from __future__ import annotations

import numpy as np

from ..linalg import Array, gemm
from ..sparse import Pairs


class Sandwich:
    def __init__(self, W: Array, pairs: Pairs) -> None:
        self.W, self.pairs = W, pairs
        p, m = pairs.p, len(pairs)
        # BLAS does some twenty multiplications in the time that indexing does one.
        self._sparse_left, self._sampled_right = 20 * m < p * p and p > 128, 45 * m < p * p
        if self._sparse_left:
            self._V, self._source = pairs.layout()
        else:
            self._V = np.zeros_like(W)
            self._cells = np.concatenate([pairs.keys, pairs.cols * p + pairs.rows])
        if self._sampled_right and p > 128:
            size = max(32, 2**16 // p)
            self._pieces = [slice(start, start + size) for start in range(0, m, size)]
        else:
            self._sampled_right = False
            tops = np.arange(0, p + 127, 128)
            starts = pairs.rows.searchsorted(tops)
            self._bands = [
                (top, (pairs.rows[a:b] - top) * (p - top) + pairs.cols[a:b] - top)
                for top, a, b in zip(tops[:-1], starts[:-1], starts[1:], strict=True)
            ]

    def left(self, values: Array, diagonal: Array | None = None) -> Array:
        """WV."""
        if diagonal is None:
            diagonal = np.zeros(self.pairs.p)
        if not self._sparse_left:
            cells = self._V.reshape(-1)
            cells[self._cells] = np.concatenate([values, values], dtype=self.W.dtype)
            cells[:: self.pairs.p + 1] = diagonal
            return gemm(self.W, self._V)
        self._V.data = np.concatenate([values, diagonal], dtype=self.W.dtype)[self._source]
        return _transposed(self._V @ self.W)

    def diagonal(self, left: Array) -> Array:
        """The diagonal of WVW, from WV."""
        return np.vecdot(left, self.W)

    def entries(self, left: Array) -> Array:
        """WVW on the pairs, from WV."""
        W, rows, cols = self.W, self.pairs.rows, self.pairs.cols
        if self._sampled_right:
            parts = [np.vecdot(left[rows[piece]], W[cols[piece]]) for piece in self._pieces]
        else:
            parts = [
                gemm(left[top : top + 128], W[top:], transpose_b=True).take(cells)
                for top, cells in self._bands
            ]
        return np.concatenate([np.empty(0), *parts])


def _transposed(matrix: Array) -> Array:
    """Copied in strips, which keeps the strided side in cache."""
    result = np.empty_like(matrix)
    for start in range(0, len(matrix), 128):
        result[:, start : start + 128] = matrix[start : start + 128].T
    return result


