"""Symmetric matrices as vectors with the same inner product: the upper triangle, by rows.

Off-diagonal entries are multiplied by √2. It is also how SCS lays out a semidefinite cone.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.linalg
from scipy.linalg import blas, lapack

from .linalg import Array

_FEW = 0.1  # the share of the eigenvectors up to which finding only those is faster


class Packing:
    def __init__(self, p: int) -> None:
        self.p = p
        self.rows, self.cols = np.triu_indices(p)
        self.off = self.rows != self.cols
        self.diagonal = np.flatnonzero(~self.off)
        self.stretch = np.where(self.off, np.sqrt(2), 1.0)

    def entries(self, matrix: Array | float) -> Array:
        """The upper triangle, unstretched."""
        return np.broadcast_to(matrix, (self.p, self.p))[self.rows, self.cols]

    def pack(self, matrix: Array) -> Array:
        return self.entries(matrix) * self.stretch

    def matrix(self, entries: Array) -> Array:
        result = np.empty((self.p, self.p))
        result[self.rows, self.cols] = result[self.cols, self.rows] = entries
        return result

    def unpack(self, vector: Array) -> Array:
        return self.matrix(vector / self.stretch)

    def eigen(
        self, vector: Array, single: bool = False, positive: bool = False
    ) -> tuple[Array, Array]:
        """All eigenvalues and their vectors, or only the ``positive`` ones."""
        lower = lapack.dtpttr(self.p, vector / self.stretch, uplo="L")[0]
        lower = lower.astype(np.float32) if single else lower
        which: Any = {"subset_by_value": (0, np.inf)} if positive else {"driver": "evd"}
        return scipy.linalg.eigh(lower, **which, overwrite_a=True, check_finite=False)

    def assemble(self, vectors: Array, values: Array) -> Array:
        """The packed sum of the outer products with positive values."""
        kept = values > 0
        if not kept.any():
            return np.zeros(self.stretch.size)
        root = (vectors if kept.all() else vectors[:, kept]) * np.sqrt(
            values[kept], dtype=vectors.dtype
        )
        square = (blas.ssyrk if root.dtype == np.float32 else blas.dsyrk)(1.0, root, lower=True)
        return lapack.dtrttp(square, uplo="L")[0] * self.stretch

    def semidefinite(self, vector: Array, single: bool = False) -> Array:
        """The nearest positive semidefinite matrix."""
        values, vectors = self.eigen(vector, single)
        return self.assemble(vectors, values)


packing: Callable[[int], Packing] = lru_cache(4)(Packing)


class Semidefinite:
    """The nearest semidefinite matrix to each of a sequence that changes slowly.

    If the last had few eigenvalues of one sign, only those of that sign are found.
    """

    def __init__(self, p: int) -> None:
        self._packing, self._rank = packing(p), p / 2

    def __call__(self, vector: Array, single: bool = False) -> Array:
        pack = self._packing
        if pack.p - self._rank < _FEW * pack.p:
            values, vectors = pack.eigen(-vector, single, positive=True)
            self._rank = pack.p - values.size
            return vector + pack.assemble(vectors, values)
        values, vectors = pack.eigen(vector, single, positive=self._rank < _FEW * pack.p)
        self._rank = int(np.count_nonzero(values > 0))
        return pack.assemble(vectors, values)
