"""The terms of the named models. Their planes have closed forms, so they need no compiling.

Each takes as its multipliers the gradient that its plane should have, and makes that feasible.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import scipy.linalg

from ...numerics.linalg import EPS, Array, dot
from ...numerics.symmetric import is_definite, scales
from .. import inputs
from ..weights import weighted
from .term import Evaluation, Minorant, Term, Variables


class _Named(Term):
    shape: tuple[int, ...]
    _scaled: tuple[str, ...] = ()  # the parameters that multiply the value

    def on(self, S: Array, labels: inputs.Labels) -> Any:
        if len(S) > 1:
            raise ValueError(f"{type(self).__name__} takes one covariance, not several")
        return copy.copy(self)._set(shape=S.shape)

    def times(self, multiple: float) -> Term:
        return copy.copy(self)._set(**{k: multiple * getattr(self, k) for k in self._scaled})

    def _symmetric(self, multipliers: Any) -> Array | None:
        G = np.asarray(multipliers, float)
        return (G + G.swapaxes(1, 2)) / 2 if G.shape == self.shape else None


def shortfall(matrix: Array, scale: Array) -> float:
    """The least e ≥ 0 for which the matrix plus e times the scale's diagonal is semidefinite."""
    scaled = matrix / scale
    if not np.isfinite(scaled).all():
        return np.inf
    return max(-float(scipy.linalg.eigvalsh(scaled, subset_by_index=[0, 0])[0]), 0.0)


class SparseMinusLowRank(_Named):
    """min over L ⪰ 0 of γ Σ_{i≠j} weightsᵢⱼ |Θᵢⱼ + Lᵢⱼ| + ⟨price, L⟩."""

    variables = ("L",)
    gamma: float
    weights: Any

    def on(self, S: Array, labels: inputs.Labels) -> Any:
        weights = None if self.weights is None else inputs.weights(self.weights, labels)
        return super().on(S, labels)._set(weights=weights)

    @property
    def reach(self) -> Array:
        """Each entry's ℓ1 weight."""
        weights = 1 - np.eye(self.shape[1]) if self.weights is None else self.weights
        return np.where(weights == np.inf, np.inf, weighted(weights, self.gamma))

    @property
    def price(self) -> Array:
        raise NotImplementedError

    def statement(self, *thetas: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        L, upper = cp.Variable(self.shape[1:], PSD=True, name="L"), np.triu(self.reach, 1)
        sparse, priced, barred = (
            thetas[0] + L,
            np.nonzero((upper > 0) & (upper < np.inf)),
            upper == np.inf,
        )
        value = cp.sum(cp.multiply(self.price, L))
        value += 2 * upper[priced] @ cp.abs(sparse[priced]) if priced[0].size else 0
        return value, [sparse[barred] == 0] if barred.any() else []

    def evaluate(self, thetas: Array, variables: Variables, multipliers: Array) -> Evaluation:
        L, price = (variables["L"] + variables["L"].T) / 2, self.price
        scale = scales(np.abs(thetas[0]) + np.abs(L))
        # Raising L's diagonal by what rounding took from its eigenvalues costs only its price.
        lift = shortfall(L, scale) * dot(np.abs(price.diagonal()), scale.diagonal())
        return Evaluation(weighted(self.reach, np.abs(thetas[0] + L)).sum() + dot(price, L) + lift)

    def minorant(self, multipliers: Array) -> Minorant | None:
        """⟨G, Θ⟩ = ⟨G, Θ + L⟩ − ⟨G, L⟩ lies below it if |G| ≤ reach and G + price ⪰ 0."""
        if (G := self._symmetric(multipliers)) is None:
            return None
        G, price = G.clip(-self.reach, self.reach), self.price
        lowered = G[0] + price - np.diag(4 * len(price) * EPS * np.abs(price.diagonal()))
        return Minorant(G, 0.0) if is_definite(lowered) or not lowered.any() else None


class Floor(SparseMinusLowRank):
    """The decomposition's ℓ1 penalty, with Σ_M + Σ_R ⪰ ``floor``·I in its dual.

    L is that constraint's multiplier. Use it with ``bound=`` and no penalty.
    """

    parameters, _scaled = ("gamma", "floor", "weights"), ("gamma",)
    floor: float
    _S: Array

    def __init__(self, gamma: float, floor: float, weights: Any = None) -> None:
        gamma, floor = inputs.number(gamma, "gamma"), inputs.number(floor, "floor", positive=True)
        self._set(gamma=gamma, floor=floor, weights=weights)

    def on(self, S: Array, labels: inputs.Labels) -> Any:
        return super().on(S, labels)._set(_S=S[0])

    @property
    def price(self) -> Array:
        return self._S - self.floor * np.eye(len(self._S))


NAMED: dict[str, Any] = {kind.__name__: kind for kind in (Floor,)}
