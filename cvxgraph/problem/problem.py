"""What is solved: data, a structure, a penalty, constraints, and perhaps a term."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..numerics.linalg import Array, dot, read_only
from ..numerics.sparse import Pairs, SparseSymmetric
from . import inputs
from .frozen import Frozen
from .penalties import L1, Penalty
from .structures import STRUCTURES, Structure
from .terms.term import Term
from .terms.written import as_term
from .weights import Weights, weighted


class Problem(Frozen):
    """min −log det Θ + ⟨S, Θ⟩ + Σ penalty(|Θᵢⱼ|) + term(Θ) over matrices Θ of one structure.

    ``structure`` is "laplacian", "precision" or "m-matrix". The sum counts each pair once for a
    Laplacian and twice otherwise. ``bound`` limits each |Θᵢⱼ|, and ``mask`` is true on the pairs
    that may be nonzero. ``term`` and ``constraints`` are functions from Θ to a convex CVXPY
    expression and to a list of constraints. Names come from a DataFrame S, or from ``labels``.
    A list of covariances gives as many matrices, whose likelihoods count as their ``sizes`` do.
    """

    S: Array
    data: Array  # the structure's adjoint of S
    p: int
    structure: Structure
    penalty: Penalty
    weights: Weights
    bound: float
    mask: Array | None
    term: Term | None
    sizes: tuple[float, ...]  # with a mean of one
    units: Array | None = None  # see scaling.py
    _labels: tuple[Hashable, ...]

    def __init__(
        self,
        S: Any,
        structure: str | Structure = "laplacian",
        penalty: Penalty | None = None,
        *,
        bound: float | None = np.inf,
        mask: Any = None,
        labels: Iterable[Hashable] | None = None,
        term: Any = None,
        constraints: Any = None,
        sizes: Any = None,
    ) -> None:
        if not isinstance(structure, Structure):
            structure = STRUCTURES[inputs.choice(structure, "structure", STRUCTURES)]
        array, names, sizes = inputs.covariances(S, labels, sizes)
        self._set(structure=structure, sizes=sizes)._with_data(array, names)
        self._with(penalty=penalty, bound=bound, mask=mask, term=as_term(term, constraints))

    def _with_data(self, S: Array, labels: Iterable[Hashable]) -> Self:
        adjoint = self.structure.adjoint
        data = adjoint(S) if S.ndim == 2 else np.array([adjoint(each) for each in S])
        return self._set(S=read_only(S), data=read_only(data), p=S.shape[-1], _labels=(*labels,))

    def _with(self, **parts: Any) -> Self:
        for name, value in parts.items():
            match inputs.choice(name, "part of a problem", ("penalty", "bound", "mask", "term")):
                case "bound":
                    value = np.inf if value is None else value
                    value = inputs.number(value, "the bound (lam)", infinite=True)
                case "mask" if value is not None:
                    value = inputs.mask(value, self.labels)
                case "term" if value is not None:
                    value = value.on(self.S.reshape(-1, self.p, self.p), self.labels)
                case "penalty":
                    value = L1(0.0) if value is None else value
                    if not isinstance(value, Penalty):
                        raise ValueError(f"penalty must be a Penalty, such as L1(0.1): {value!r}")
                    value.require_convex_in(self.structure)
                    self._set(weights=Weights.of(value.weights, self.labels))
            self._set(**{name: value})
        return self

    @property
    def labels(self) -> inputs.Labels:
        return list(self._labels)

    @property
    def order(self) -> int:
        """The number of variables over all matrices, by which ``tol`` divides a gap."""
        return self.p * len(self.sizes)

    @property
    def plain(self) -> bool:
        """Whether there is one matrix, and no term."""
        return self.term is None and self.S.ndim == 2

    def replace(self, **changes: Any) -> Problem:
        """The same data with another ``penalty``, ``bound``, ``mask`` or ``term``."""
        if "term" in changes or "constraints" in changes:
            changes["term"] = as_term(changes.get("term"), changes.pop("constraints", None))
        return copy.copy(self)._with(**changes)

    def on(self, S: Any) -> Problem:
        """The same program on other data for the same variables."""
        array = inputs.covariances(S, self._labels, None)[0]
        if array.shape != self.S.shape:
            raise ValueError(f"the problem is for data of shape {self.S.shape}, not {array.shape}")
        return copy.copy(self)._with_data(array, self._labels)._with(term=self.term)

    def restrict(self, block: Array) -> Problem:
        """A plain problem on some of its variables."""
        part, cells = copy.copy(self), np.ix_(block, block)
        part._with_data(self.S[cells], (self._labels[i] for i in block))
        mask = None if self.mask is None else self.mask[cells]
        return part._set(mask=mask, weights=self.weights.restrict(block))

    def part(self, k: int, shift: Array | None = None) -> Problem:
        """One matrix's plain problem over its size, with ⟨shift, Θ⟩ in place of the term."""
        if self.plain:
            return self
        S, share = self.S.reshape(-1, self.p, self.p)[k], 1 / self.sizes[k]
        part = copy.copy(self)._with_data(S if shift is None else S + share * shift, self._labels)
        return part._set(term=None, sizes=(1.0,), weights=self.weights.times(share))

    def tangent(self, matrix: SparseSymmetric) -> Problem:
        """The weighted ℓ1 problem with the penalty's slopes at a matrix."""
        slopes = replace(matrix, values=np.maximum(self.penalty.slope(matrix.magnitudes), 0))
        return self.replace(penalty=L1(1.0, self.weights.times(self.penalty.slope_at_zero, slopes)))

    def threshold(self, rows: slice, slope: float | None = None) -> Any:
        """Rows of the weighted slope at zero (or another slope). ∞ where Θᵢⱼ is held at zero."""
        slope = self.penalty.slope_at_zero if slope is None else slope
        weights = self.weights.rows(rows)
        level = weighted(weights, slope) if self.bound else np.inf
        if slope <= 0 and np.max(weights) == np.inf:
            level = np.where(weights == np.inf, np.inf, level)
        return level if self.mask is None else np.where(self.mask[rows], level, np.inf)

    def outward(self, slack: Array) -> Array:
        """How hard a slack pushes an entry away from zero, in a direction that is allowed."""
        return -slack if self.structure.attractive else np.abs(slack)

    def allowed(self, pairs: Pairs) -> Array:
        inside = np.ones(len(pairs), bool) if self.mask is None else pairs.of(self.mask)
        return inside & (self.weights.at(pairs) < np.inf)

    def slopes(self, pairs: Pairs, magnitudes: Array) -> Array:
        return weighted(self.weights.at(pairs), self.penalty.slope(magnitudes))

    def clip(self, values: Array) -> Array:
        """The nearest off-diagonal values of an allowed sign and size."""
        return values.clip(-self.bound, 0.0 if self.structure.attractive else self.bound)

    def fit(self, matrix: SparseSymmetric) -> float:
        """⟨S, Θ⟩."""
        pairs = self.structure.multiplicity * dot(matrix.pairs.of(self.data), matrix.values)
        return pairs + dot(self.data.diagonal(), matrix.diagonal)

    def cost(self, matrix: SparseSymmetric) -> float:
        """A plain problem's objective, but for −log det Θ."""
        at_zero = self.penalty.value_at_zero
        rises = weighted(
            self.weights.at(matrix.pairs), self.penalty.value(matrix.magnitudes) - at_zero
        )
        total = rises.sum() + (at_zero and at_zero * self.weights.total(self.p))
        return float(self.fit(matrix) + self.structure.multiplicity * total)

    def name(self, indices: Iterable[Any]) -> str:
        """Some variables, for a message."""
        return inputs.name_all(self._labels, indices)

    def __repr__(self) -> str:
        parts = [f"p={self.p}", repr(self.structure.name), repr(self.penalty)]
        parts += [f"bound={self.bound:.6g}"] * (self.bound < np.inf)
        parts += ["mask=…"] * (self.mask is not None) + [f"term={self.term}"] * bool(self.term)
        return f"Problem({', '.join(parts)})"
