"""The product WVW for a dense W and a sparse V, wanted only on V's own pairs.

It is the Hessian of log det, and most of a solve's time.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from ...numerics import scratch
from ...numerics.assembly import by_rows
from ...numerics.linalg import Array, gemm
from ...numerics.sparse import Pairs

_BAND = 128  # rows handled at a time, which keeps temporaries small and transposes in cache
_INDEXING_COST = 20  # multiplications that BLAS does in the time that indexing does one
_CACHE = 2**18  # bytes of gathered rows that stay in cache


class Sandwich:
    def __init__(self, W: Array, pairs: Pairs) -> None:
        self.W, self.pairs = W, pairs
        p, m = pairs.p, len(pairs)
        self._tops = range(0, p, _BAND)
        self._sparse = p > _BAND and _INDEXING_COST * m < p * p
        # Holds WV or V. It is reused, as mapping fresh memory costs as much as the product.
        self._buffer = (scratch.empty if self._sparse else scratch.zeros)(W.shape, W.dtype)
        if self._sparse:
            starts, columns, self._source = by_rows(pairs)
            self._bands = [_band(starts[top : top + _BAND + 1], columns, W) for top in self._tops]
            self._ends = starts[[*self._tops, p]]
            size = max(32, _CACHE // W[0].nbytes)
            self._pieces = [slice(start, start + size) for start in range(0, m, size)]
        else:
            self._cells = np.concatenate([pairs.keys, pairs.cols * p + pairs.rows])
            top = pairs.rows // _BAND * _BAND
            cells = (pairs.rows - top) * (p - top) + pairs.cols - top
            self._band_cells = [
                cells[a:b] for a, b in pairwise(pairs.rows.searchsorted([*self._tops, p]))
            ]

    def left(self, values: Array, diagonal: Array | None = None) -> Array:
        """WV, valid until the next call."""
        W, buffer = self.W, self._buffer
        if diagonal is None:
            diagonal = np.zeros(len(W))
        if not self._sparse:
            cells = buffer.reshape(-1)
            cells[self._cells] = np.concatenate([values, values], dtype=W.dtype)
            cells[:: len(W) + 1] = diagonal
            return gemm(W, buffer)
        data = np.concatenate([values, diagonal], dtype=W.dtype)[self._source]
        for k, (top, band) in enumerate(zip(self._tops, self._bands, strict=True)):
            band.data = data[self._ends[k] : self._ends[k + 1]]
            buffer[:, top : top + _BAND] = _spread(band @ W).T
        return buffer

    def scaled(self, diagonal: Array) -> Array:
        """WV for a diagonal V."""
        return np.multiply(self.W, diagonal, out=self._buffer if self._sparse else None)

    def diagonal(self, left: Array) -> Array:
        """The diagonal of WVW, from WV."""
        return np.vecdot(left, self.W)

    def entries(self, left: Array) -> Array:
        """WVW on the pairs, from WV."""
        W, rows, cols = self.W, self.pairs.rows, self.pairs.cols
        if self._sparse:
            parts = [np.vecdot(left.take(rows[k], 0), W.take(cols[k], 0)) for k in self._pieces]
        else:
            parts = [
                gemm(left[top : top + _BAND], W[top:], transpose_b=True).take(cells)
                for top, cells in zip(self._tops, self._band_cells, strict=True)
            ]
        return np.concatenate([np.empty(0), *parts])


def _band(starts: Array, columns: Array, W: Array) -> sp.csr_array:
    own = columns[starts[0] : starts[-1]]
    shape = len(starts) - 1, len(W)
    return sp.csr_array((np.empty(own.size, W.dtype), own, starts - starts[0]), shape)


def _spread(block: Array) -> Array:
    """Rows whose stride is a power of two share cache sets, which makes transposing slow."""
    if block.strides[0] % 1024:
        return block
    padded = np.empty((len(block), block.shape[1] + 16), block.dtype)[:, :-16]
    padded[:] = block
    return padded
