"""What is solved: data, a structure, a penalty and constraints."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ..numerics import memory
from ..numerics.linalg import Array, dot
from ..numerics.sparse import Pairs, SparseSymmetric
from ..structures import STRUCTURES, Point, Structure
from . import inputs
from .penalties import L1, Penalty
from .weights import DenseWeights, Reweighted, Weights

_NOT_A_COVARIANCE = " If these are observations, pass cvxgraph.covariance(X)."
# Beyond these, the product of two entries leaves float64's range.
_SMALLEST, _LARGEST = 1e-140, 1e140


class Problem:
    """min −log det Θ + ⟨S, Θ⟩ + Σ penalty(|Θᵢⱼ|) over matrices Θ of one structure.

    ``structure`` is "laplacian", "precision" or "m-matrix". The sum counts each pair once for a
    Laplacian and twice otherwise. ``bound`` limits each |Θᵢⱼ|, and ``mask`` is true on the pairs
    that may be nonzero. Names come from a DataFrame S, or from ``labels``.
    """

    def __init__(
        self,
        S: Any,
        structure: str | Structure = "laplacian",
        penalty: Penalty | None = None,
        *,
        bound: float | None = np.inf,
        mask: Any = None,
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        if not isinstance(structure, Structure):
            structure = STRUCTURES[inputs.choice(structure, "structure", STRUCTURES)]
        self.structure = structure
        array = inputs.square_array(S, "S", _NOT_A_COVARIANCE)
        self.p = len(array)
        memory.require_order(self.p)
        names = inputs.labels_of(S) if labels is None else inputs.distinct(labels)
        self.labels: inputs.Labels = list(range(self.p)) if names is None else names
        if len(self.labels) != self.p:
            raise ValueError(f"there are {len(self.labels)} labels for {self.p} variables")
        size = max(array.max(), -array.min())
        if size and not _SMALLEST < size < _LARGEST:
            inputs.require_finite(array, "S", self.labels)
            raise ValueError(f"S has entries of size {size:.0e}, too extreme for float64: rescale")
        self.S = inputs.symmetrised(array, "S", self.labels, _NOT_A_COVARIANCE)
        self.data = structure.data(self.S)
        self._set_bound(bound)
        self._set_mask(mask)
        self._set_penalty(penalty)

    def _set_bound(self, bound: float | None) -> None:
        self.bound = inputs.number(
            np.inf if bound is None else bound, "the bound (lam)", infinite=True
        )

    def _set_mask(self, mask: Any) -> None:
        self.mask: Array | None = None
        if mask is not None:
            marks = inputs.pair_matrix(mask, "the mask", self.labels)
            self.mask = marks != 0
            if (marks[self.mask] != 1).any():
                raise ValueError("the mask must hold only True and False, or 1 and 0")

    def _set_penalty(self, penalty: Penalty | None) -> None:
        if not isinstance(penalty, Penalty | None):
            raise ValueError(f"penalty must be a Penalty, such as L1(0.1): got {penalty!r}")
        self.penalty = L1(0.0) if penalty is None else penalty
        self.weights = self.penalty.weights
        if self.weights is None:
            self.weights = Weights()
        elif not isinstance(self.weights, Weights):
            matrix = inputs.pair_matrix(self.weights, "the weights matrix", self.labels)
            if matrix.min() < 0:
                pair = self.name(np.unravel_index(matrix.argmin(), matrix.shape))
                raise ValueError(f"weights must be non-negative, but that of {pair} is negative")
            self.weights = DenseWeights(matrix)

    def replace(self, **changes: Any) -> Problem:
        """The same data with another ``penalty``, ``bound`` or ``mask``. S is shared."""
        changed = copy.copy(self)
        for name, value in changes.items():
            inputs.choice(name, "part of a problem", ("penalty", "bound", "mask"))
            getattr(changed, f"_set_{name}")(value)
        return changed

    def restrict(self, block: Array) -> Problem:
        """The problem on some of the variables."""
        part, cells = copy.copy(self), np.ix_(block, block)
        part.p, part.labels = block.size, [self.labels[i] for i in block]
        part.S = self.S[cells]
        part.data = self.structure.data(part.S)
        part.mask = None if self.mask is None else self.mask[cells]
        part.weights = self.weights.restrict(block)
        return part

    def tangent(self, matrix: SparseSymmetric) -> Problem:
        """The weighted ℓ1 problem that majorises a concave one, and touches it at a matrix."""
        slopes = np.maximum(self.penalty.slope(matrix.magnitudes), 0)
        factors = SparseSymmetric(matrix.pairs, slopes, matrix.diagonal)
        weights = Reweighted(self.weights, factors, self.penalty.slope_at_zero)
        return self.replace(penalty=L1(1.0, weights))

    def threshold(self, rows: slice, slope: float | None = None) -> Any:
        """The penalty's slope at zero (or another slope) on some rows, weighted.

        It is infinite where the entry is held at zero, and a scalar when it is the same all over.
        """
        slope = self.penalty.slope_at_zero if slope is None else slope
        if self.bound == 0:
            return np.inf
        weights = self.weights.rows(rows)
        level = np.where(weights > 0, slope, 0.0) if slope == np.inf else slope * weights
        return level if self.mask is None else np.where(self.mask[rows], level, np.inf)

    def allowed(self, pairs: Pairs) -> Array:
        inside = np.ones(len(pairs), bool) if self.mask is None else pairs.of(self.mask)
        return inside & (self.weights.at(pairs) < np.inf)

    def slopes(self, pairs: Pairs, magnitudes: Array) -> Array:
        return self.weights.at(pairs) * self.penalty.slope(magnitudes)

    def clip(self, values: Array) -> Array:
        """The nearest off-diagonal values of an allowed sign and size."""
        return values.clip(-self.bound, self.bound if self.structure.positive else 0.0)

    def fit(self, matrix: SparseSymmetric) -> float:
        """⟨S, Θ⟩."""
        pairs = self.structure.multiplicity * dot(matrix.pairs.of(self.data), matrix.values)
        return pairs + dot(self.data.diagonal(), matrix.diagonal)

    def objective(self, point: Point) -> float:
        """The objective at a point that meets the constraints. Infinite if it is not definite."""
        matrix = point.matrix
        values = self.penalty.value(matrix.magnitudes) - self.penalty.value_at_zero
        penalty = self.structure.multiplicity * (self.weights.at(matrix.pairs) * values).sum()
        return float(self.fit(matrix) + penalty + self.constant() - point.logdet)

    def constant(self) -> float:
        """The penalty on a diagonal matrix, which is zero for all the usual penalties."""
        if not self.penalty.value_at_zero:
            return 0.0
        weights = np.broadcast_to(self.weights.rows(slice(None)), self.S.shape)
        return self.structure.multiplicity * self.penalty.value_at_zero * np.triu(weights, 1).sum()

    def name(self, indices: Iterable[Any]) -> str:
        """Some variables, for a message."""
        return inputs.name_all(self.labels, indices)

    def __repr__(self) -> str:
        parts = [f"p={self.p}", repr(self.structure.name), repr(self.penalty)]
        parts += [f"bound={self.bound:.6g}"] * (self.bound < np.inf)
        parts += ["mask=…"] * (self.mask is not None)
        return f"Problem({', '.join(parts)})"
