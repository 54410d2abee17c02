"""Per-pair weights, read by pair or by rows without expanding them to p × p."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric


class Weights:
    """A weight of one on every pair. Subclasses vary it."""

    def at(self, pairs: Pairs) -> Any:
        return 1.0

    def rows(self, rows: slice) -> Any:
        return 1.0

    def restrict(self, block: Array) -> Weights:
        return self


class DenseWeights(Weights):
    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    def at(self, pairs: Pairs) -> Array:
        return pairs.of(self.matrix)

    def rows(self, rows: slice) -> Array:
        return self.matrix[rows]

    def restrict(self, block: Array) -> Weights:
        return DenseWeights(self.matrix[np.ix_(block, block)])


class Reweighted(Weights):
    """Other weights times a factor that is the same on all but a few pairs.

    Each round of reweighting keeps its problem, so dense weights would cost p² a round.
    """

    def __init__(self, base: Weights, factors: SparseSymmetric, elsewhere: float) -> None:
        self.base, self.factors, self.elsewhere = base, factors, elsewhere

    def at(self, pairs: Pairs) -> Array:
        return self.base.at(pairs) * self.factors.at(pairs, self.elsewhere)

    def rows(self, rows: slice) -> Array:
        pairs = self.factors.pairs
        start, stop, _ = rows.indices(pairs.p)
        block = np.full((stop - start, pairs.p), self.elsewhere)
        for i, j in (pairs.rows, pairs.cols), (pairs.cols, pairs.rows):
            inside = np.flatnonzero((start <= i) & (i < stop))
            block[i[inside] - start, j[inside]] = self.factors.values[inside]
        block *= self.base.rows(rows)
        return block

    def restrict(self, block: Array) -> Weights:
        return Reweighted(self.base.restrict(block), self.factors.restrict(block), self.elsewhere)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.rows(slice(None))
