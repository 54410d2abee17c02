"""The terms of the named models. Their planes have closed forms, so they need no compiling.

Each takes as its multipliers the gradient that its plane should have, and makes that feasible.
"""

from __future__ import annotations

import copy
from abc import abstractmethod
from typing import Any

import numpy as np
import scipy.linalg

from ...numerics.linalg import EPS, Array, dot, read_only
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

    gamma: float
    weights: Any

    def on(self, S: Array, labels: inputs.Labels) -> Any:
        weights = None if self.weights is None else inputs.weights(self.weights, labels)
        return super().on(S, labels)._set(weights=weights, variables={"L": S.shape[1:]})

    @property
    def reach(self) -> Array:
        """Each entry's ℓ1 weight."""
        weights = 1 - np.eye(self.shape[1]) if self.weights is None else self.weights
        return np.where(weights == np.inf, np.inf, weighted(weights, self.gamma))

    @property
    @abstractmethod
    def price(self) -> Array: ...

    def statement(self, *thetas: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        L, upper = cp.Variable(self.shape[1:], PSD=True, name="L"), np.triu(self.reach, 1)
        sparse = thetas[0] + L
        priced = np.nonzero((upper > 0) & (upper < np.inf))
        barred = upper == np.inf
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


class Latent(SparseMinusLowRank):
    """min over L ⪰ 0 of γ‖Θ + L‖₁,off + μ tr L: Θ is a sparse matrix less a low-rank one.

    ``diagonal`` adds Σ diagonalᵢ·Lᵢᵢ, for a program that penalises the sparse part's diagonal.
    """

    parameters, _scaled = ("gamma", "mu", "weights", "diagonal"), ("gamma", "mu", "diagonal")
    mu: float
    diagonal: Any

    def __init__(self, gamma: float, mu: float, weights: Any = None, diagonal: Any = 0.0) -> None:
        self._set(gamma=inputs.number(gamma, "gamma"), mu=inputs.number(mu, "mu", positive=True))
        self._set(weights=weights, diagonal=read_only(np.array(np.abs(diagonal), float)))

    @property
    def price(self) -> Array:
        return np.eye(self.shape[1]) * (self.mu + self.diagonal)


class LowRankResidual(_Named):
    """The constraint Θ ⪰ λI. Its multiplier is a semidefinite residual of low rank."""

    parameters = ("lam",)
    lam: float

    def __init__(self, lam: float) -> None:
        self._set(lam=inputs.number(lam, "lam"))

    def statement(self, *thetas: Any) -> tuple[Any, list[Any]]:
        return 0.0, [thetas[0] >> self.lam * np.eye(self.shape[1])]

    def prices(self, multipliers: Array) -> list[Array]:
        return [0.0 - multipliers[0]]

    def evaluate(self, thetas: Array, variables: Variables, multipliers: Array) -> Evaluation:
        scale, plane = scales(thetas[0]), self.minorant(multipliers)
        short = shortfall(thetas[0] - self.lam * np.eye(len(scale)), scale)
        charge = -short * dot(plane.gradient[0].diagonal(), scale.diagonal()) if plane else 0.0
        return Evaluation(0.0, {f"eigenvalues at least {self.lam:.6g}": short}, charge)

    def minorant(self, multipliers: Array) -> Minorant | None:
        """For R ⪰ 0, ⟨R, Θ − λI⟩ ≥ 0 wherever the constraint holds."""
        if (G := self._symmetric(multipliers)) is None or not np.isfinite(G).all():
            return None
        scale = scales(G[0] - 1e-300 * np.eye(self.shape[1]))
        R = np.diag(shortfall(-G[0], scale) * scale.diagonal()) - G[0]
        return Minorant(-R[None], self.lam * R.trace(), self.lam * R.trace())


class _Coupling(_Named):
    """λ times a norm of each pair's entries across the matrices, summed over both triangles."""

    parameters = _scaled = ("lam",)
    lam: float

    def __init__(self, lam: float) -> None:
        self._set(lam=inputs.number(lam, "lam"))

    def on(self, S: Array, labels: inputs.Labels) -> Any:
        return copy.copy(self)._set(shape=S.shape)

    @abstractmethod
    def norm(self, entries: Array) -> Array: ...

    @abstractmethod
    def into_dual_ball(self, G: Array) -> Array:
        """Vectors whose dual norm is at most λ: the same ones, if it already is."""

    def _entries(self, thetas: Any) -> Any:
        import cvxpy as cp

        return cp.vstack([theta[np.triu_indices(self.shape[1], 1)] for theta in thetas])

    def evaluate(self, thetas: Array, variables: Variables, multipliers: Array) -> Evaluation:
        return Evaluation(2 * self.lam * np.triu(self.norm(thetas), 1).sum())

    def minorant(self, multipliers: Array) -> Minorant | None:
        if (G := self._symmetric(multipliers)) is None:
            return None
        return Minorant(self.into_dual_ball(G) * (1 - np.eye(self.shape[1])), 0.0)


class Group(_Coupling):
    """λ Σ_{i≠j} ‖(Θ₁ᵢⱼ, …, Θ_Kᵢⱼ)‖₂, which makes the graphs share their edges."""

    def statement(self, *thetas: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        return 2 * self.lam * cp.sum(cp.norm(self._entries(thetas), axis=0)), []

    def norm(self, entries: Array) -> Array:
        return np.sqrt(np.einsum("k...,k...->...", entries, entries))

    def into_dual_ball(self, G: Array) -> Array:
        return G * (self.lam / np.maximum(self.norm(G), self.lam or 1))


class Fused(_Coupling):
    """λ Σₖ ‖Θₖ − Θₖ₋₁‖₁,off, which makes neighbouring graphs share their weights."""

    def statement(self, *thetas: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        if len(thetas) == 1:
            return 0.0, []
        return 2 * self.lam * cp.sum(cp.abs(cp.diff(self._entries(thetas)))), []

    def norm(self, entries: Array) -> Array:
        return np.abs(np.diff(entries, axis=0)).sum(axis=0)

    def into_dual_ball(self, G: Array) -> Array:
        partial_sums = G.cumsum(axis=0).clip(-self.lam, self.lam)
        partial_sums[-1] = 0
        return np.diff(partial_sums, axis=0, prepend=0)


NAMED: dict[str, Any] = {
    kind.__name__: kind for kind in (Floor, Latent, LowRankResidual, Group, Fused)
}
