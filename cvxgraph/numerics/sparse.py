"""Sets of pairs, and symmetric matrices that are nonzero only on such a set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from .linalg import Array


class Pairs:
    """Pairs i < j of p variables, in condensed order. A pair's key is its cell, i·p + j."""

    def __init__(self, p: int, keys: Array | None = None) -> None:
        self.p = p
        self.keys = np.empty(0, np.intp) if keys is None else keys
        self.rows = self.keys // p
        self.cols = self.keys - self.rows * p

    @classmethod
    def between(cls, p: int, i: Array, j: Array) -> Pairs:
        """From end points in any order, with repeats."""
        keys = np.sort(np.minimum(i, j).astype(np.intp) * p + np.maximum(i, j))
        first = np.ones(keys.size, bool)
        first[1:] = keys[1:] != keys[:-1]
        return cls(p, keys[first])

    @classmethod
    def where(cls, matrix: Array) -> Pairs:
        """The nonzeros above the diagonal."""
        return cls(len(matrix), np.flatnonzero(np.triu(matrix != 0, 1)))

    @classmethod
    def all(cls, p: int) -> Pairs:
        return cls.where(np.ones((p, p), bool))

    def __len__(self) -> int:
        return self.keys.size

    def __getitem__(self, selection: Array) -> Pairs:
        return Pairs(self.p, self.keys[selection])

    def of(self, matrix: Array) -> Array:
        """A matrix's entries on these pairs."""
        return matrix.take(self.keys)

    def merge(self, other: Pairs) -> tuple[Pairs, Array]:
        """The union with a disjoint set, and the order that sorts their concatenation."""
        keys = np.concatenate([self.keys, other.keys])
        order = keys.argsort(kind="stable")
        return Pairs(self.p, keys[order]), order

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

    def layout(self) -> tuple[Array, Array, Array]:
        """Both triangles and the diagonal by rows: row starts, columns, and each cell's source.

        A source indexes the concatenation of the pairs' values and the diagonal.
        """
        m, nodes = len(self), np.arange(self.p)
        rows = np.concatenate([self.cols, nodes, self.rows])
        cols = np.concatenate([self.rows, nodes, self.cols])
        # NumPy sorts 16-bit integers by radix, in linear time.
        order = rows.astype(np.min_scalar_type(self.p)).argsort(kind="stable")
        starts = np.zeros(self.p + 1, np.intp)
        np.bincount(rows).cumsum(out=starts[1:])
        return starts, cols[order], np.where(order < m + self.p, order, order - m - self.p)


@dataclass(frozen=True, eq=False)
class SparseSymmetric:
    """A symmetric matrix, held as its diagonal and its values on some pairs."""

    pairs: Pairs
    values: Array
    diagonal: Array

    @classmethod
    def from_dense(cls, matrix: Array) -> SparseSymmetric:
        pairs = Pairs.where(matrix)
        return cls(pairs, pairs.of(matrix), matrix.diagonal().copy())

    @classmethod
    def join(cls, blocks: Sequence[Array], parts: Sequence[SparseSymmetric]) -> SparseSymmetric:
        """The block-diagonal matrix with each part on the (ascending) variables of its block."""
        p = sum(map(len, blocks))
        placed = zip(blocks, parts, strict=True)
        keys = np.concatenate([b[part.pairs.rows] * p + b[part.pairs.cols] for b, part in placed])
        order = keys.argsort()
        diagonal = np.empty(p)
        diagonal[np.concatenate(blocks)] = np.concatenate([part.diagonal for part in parts])
        values = np.concatenate([part.values for part in parts])
        return cls(Pairs(p, keys[order]), values[order], diagonal)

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
        if not len(self.pairs):
            return np.full(len(pairs), elsewhere)
        position = self.pairs.keys.searchsorted(pairs.keys).clip(max=len(self.pairs) - 1)
        return np.where(self.pairs.keys[position] == pairs.keys, self.values[position], elsewhere)

    def dense(self) -> Array:
        return self.pairs.fill(np.zeros((self.pairs.p,) * 2), self.values, self.diagonal)

    def csr(self) -> sp.csr_array:
        starts, columns, source = self.pairs.layout()
        data = np.concatenate([self.values, self.diagonal])[source]
        return sp.csr_array((data, columns, starts), (self.pairs.p,) * 2)

    @cached_property
    def magnitudes(self) -> Array:
        return np.abs(self.values)
