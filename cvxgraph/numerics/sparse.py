"""Sets of pairs, and symmetric matrices that are nonzero only on such a set."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from .linalg import Array


class Pairs:
    """Pairs i < j of p variables, in condensed order. A pair's key is its cell, i·p + j."""

    def __init__(self, p: int, keys: Array | None = None) -> None:
        self.p, self.keys = p, np.empty(0, np.intp) if keys is None else keys
        self.rows = self.keys // p
        self.cols = self.keys - self.rows * p

    @classmethod
    def between(cls, p: int, i: Array, j: Array) -> Pairs:
        """From end points in any order, with repeats."""
        keys = np.sort(np.minimum(i, j).astype(np.intp) * p + np.maximum(i, j))
        return cls(p, np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]]))

    @classmethod
    def where(cls, matrix: Array) -> Pairs:
        """The nonzeros above the diagonal."""
        return cls(len(matrix), np.flatnonzero(np.triu(matrix != 0, 1)))

    @classmethod
    def all(cls, p: int) -> Pairs:
        return cls.where(np.ones((p, p), bool))

    def valid(self, p: int) -> bool:
        ascending = (self.keys[1:] > self.keys[:-1]).all()
        return bool(
            self.p == p and ascending and ((self.rows >= 0) & (self.rows < self.cols)).all()
        )

    def __len__(self) -> int:
        return self.keys.size

    def __getitem__(self, selection: Array) -> Pairs:
        return Pairs(self.p, self.keys[selection])

    def of(self, matrix: Array) -> Array:
        return matrix.take(self.keys)

    def node_sums(self, at_rows: Array, at_cols: Array | None = None) -> Array:
        """For each variable, the sum of a value over the pairs that it belongs to."""
        at_cols = at_rows if at_cols is None else at_cols
        sums = np.bincount(self.rows, at_rows, self.p) + np.bincount(self.cols, at_cols, self.p)
        return sums.astype(float, copy=False)

    def fill(self, matrix: Array, values: Array | float, diagonal: Array | float) -> Array:
        """Write values into both triangles of a C-ordered matrix, and set its diagonal."""
        cells = matrix.reshape(-1)
        cells[self.keys] = cells[self.cols * self.p + self.rows] = values
        cells[:: self.p + 1] = diagonal
        return matrix


@dataclass(frozen=True, eq=False)
class SparseSymmetric:
    pairs: Pairs
    values: Array
    diagonal: Array

    @classmethod
    def from_dense(cls, matrix: Array) -> SparseSymmetric:
        pairs = Pairs.where(matrix)
        return cls(pairs, pairs.of(matrix), matrix.diagonal().copy())

    def restrict(self, block: Array) -> SparseSymmetric:
        """The principal submatrix on some ascending variables."""
        position = np.full(self.pairs.p, -1)
        position[block] = np.arange(block.size)
        i, j = position[self.pairs.rows], position[self.pairs.cols]
        inside = (i >= 0) & (j >= 0)
        pairs = Pairs(block.size, (i * block.size + j)[inside])
        return SparseSymmetric(pairs, self.values[inside], self.diagonal[block])

    def at(self, pairs: Pairs, elsewhere: float = 0.0) -> Array:
        """The entries on other pairs."""
        if pairs is self.pairs:
            return self.values
        if not len(self.pairs):
            return np.full(len(pairs), elsewhere)
        position = self.pairs.keys.searchsorted(pairs.keys) % len(self.pairs)
        return np.where(self.pairs.keys[position] == pairs.keys, self.values[position], elsewhere)

    def dense(self, zeros: Any = np.zeros) -> Array:
        return self.pairs.fill(zeros((self.pairs.p,) * 2), self.values, self.diagonal)

    def csr(self) -> sp.csr_array:
        i, j, nodes = self.pairs.rows, self.pairs.cols, np.arange(self.pairs.p)
        cells = np.concatenate([j, nodes, i]), np.concatenate([i, nodes, j])
        return sp.csr_array((np.concatenate([self.values, self.diagonal, self.values]), cells))

    @cached_property
    def magnitudes(self) -> Array:
        return np.abs(self.values)
