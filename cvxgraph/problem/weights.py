"""Per-pair weights, read by pair or by rows without expanding them to p × p."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from . import inputs


def weighted(weights: Any, values: Any) -> Any:
    """A product in which zero beats infinity: no weight, no penalty."""
    for factor in weights, values:
        if isinstance(factor, float) and 0 < factor < np.inf:
            return weights * values
    with np.errstate(invalid="ignore"):
        if not np.isnan(product := weights * values).any():
            return product
    return np.where(values == 0, 0.0, weights) * np.where(weights == 0, 0.0, values)


@dataclass(frozen=True, eq=False)
class Weights:
    """A dense matrix, if any, times a factor that is ``elsewhere`` on all but a few pairs.

    Each round of reweighting keeps its problem, so dense factors would cost p² a round.
    """

    matrix: Array | None = None
    factors: SparseSymmetric | None = None
    elsewhere: float = 1.0

    @classmethod
    def of(cls, given: Any, labels: inputs.Labels) -> Weights:
        if isinstance(given, Weights):
            return given
        return cls(None if given is None else inputs.weights(given, labels))

    def at(self, pairs: Pairs) -> Any:
        factor = self.factors.at(pairs, self.elsewhere) if self.factors else self.elsewhere
        return factor if self.matrix is None else weighted(pairs.of(self.matrix), factor)

    def rows(self, rows: slice) -> Any:
        factor: Any = self.elsewhere
        if self.factors:
            pairs = self.factors.pairs
            start, stop, _ = rows.indices(pairs.p)
            factor = np.full((stop - start, pairs.p), self.elsewhere)
            for i, j in (pairs.rows, pairs.cols), (pairs.cols, pairs.rows):
                inside = np.flatnonzero((start <= i) & (i < stop))
                factor[i[inside] - start, j[inside]] = self.factors.values[inside]
        return factor if self.matrix is None else weighted(self.matrix[rows], factor)

    def total(self, p: int) -> float:
        """Over the pairs. An infinite weight only holds its pair at zero, and costs nothing."""
        upper = np.triu(np.broadcast_to(self.rows(slice(None)), (p, p)), 1)
        return float(upper.sum(where=upper < np.inf))

    def times(self, elsewhere: float, factors: SparseSymmetric | None = None) -> Weights:
        base = Weights(self.rows(slice(None))) if self.factors else self
        if factors:
            factors = replace(factors, values=base.elsewhere * factors.values)
        return Weights(base.matrix, factors, float(weighted(base.elsewhere, elsewhere)))

    def restrict(self, block: Array) -> Weights:
        matrix = None if self.matrix is None else self.matrix[np.ix_(block, block)]
        return Weights(matrix, self.factors and self.factors.restrict(block), self.elsewhere)
