"""The built-in penalties besides ℓ1. Their values and slopes need no CVXPY."""

from typing import Any

import numpy as np

from ..numerics.linalg import Array
from .inputs import number
from .penalties import L1, Penalty


class ElasticNet(Penalty):
    """λt + ridge · t²/2."""

    convex, parameters = True, ("lam", "ridge")
    lam: float
    ridge: float

    def __init__(self, lam: float, ridge: float, weights: Any = None) -> None:
        self._set(lam=number(lam, "lam"), ridge=number(ridge, "ridge"), weights=weights)
        self._set(final_slope=np.inf if self.ridge else self.lam)

    def value(self, t: Any) -> Any:
        return self.lam * t + self.ridge / 2 * t**2

    expression = value

    def slope(self, t: Array) -> Array:
        return self.lam + self.ridge * t


class LogSum(Penalty):
    """λ log(1 + t/ε). Concave."""

    concave, final_slope, parameters = True, 0.0, ("lam", "eps")
    lam: float
    eps: float

    def __init__(self, lam: float, eps: float, weights: Any = None) -> None:
        self._set(lam=number(lam, "lam"), eps=number(eps, "eps", positive=True), weights=weights)

    def expression(self, t: Any) -> Any:
        import cvxpy as cp

        return self.lam * cp.log1p(t / self.eps)

    def value(self, t: Array) -> Array:
        return self.lam * np.log1p(t / self.eps)

    def slope(self, t: Array) -> Array:
        return self.lam / (self.eps + t)


class _Tapered(Penalty):
    """Slope λ up to t = λ·start, then falling linearly to zero at t = λ·end. Concave.

    λ is both a slope and a size of t, which ties these penalties to the units of S. They act on
    t/``unit`` with weight λ·``unit``, so a unit that follows the data frees them.
    """

    concave, final_slope = True, 0.0
    lam: float
    start: float
    end: float

    def __init__(self, lam: float, start: float, end: float, unit: float, weights: Any) -> None:
        stretch = number(unit, "unit", positive=True) ** 2
        self._set(lam=number(lam, "lam"), start=start * stretch, end=end * stretch)
        self._set(unit=float(unit), weights=weights)

    def expression(self, t: Any) -> Any:
        import cvxpy as cp

        width = self.end - self.start
        beyond = cp.pos(t - self.start * self.lam)
        return self.lam * t - cp.huber(beyond, width * self.lam) / (2 * width)

    def value(self, t: Array) -> Array:
        t = np.minimum(t, self.end * self.lam)
        beyond = np.maximum(t - self.start * self.lam, 0)
        return self.lam * t - beyond**2 / (2 * (self.end - self.start))

    def slope(self, t: Array) -> Array:
        t = np.minimum(t, self.end * self.lam)
        return np.minimum((self.end * self.lam - t) / (self.end - self.start), self.lam)


class MCP(_Tapered):
    """The minimax concave penalty: slope max(λ − t/γ, 0)."""

    parameters = "lam", "gamma", "unit"

    def __init__(
        self, lam: float, gamma: float = 1.01, weights: Any = None, unit: float = 1.0
    ) -> None:
        self._set(gamma=number(gamma, "gamma", positive=True))
        super().__init__(lam, 0, float(gamma), unit, weights)


class SCAD(_Tapered):
    """Smoothly clipped absolute deviation: slope λ up to t = λ, and zero from t = aλ."""

    parameters = "lam", "a", "unit"

    def __init__(self, lam: float, a: float = 2.01, weights: Any = None, unit: float = 1.0) -> None:
        if number(a, "a") <= 1:
            raise ValueError(f"SCAD's a must exceed 1: got {a}")
        self._set(a=float(a))
        super().__init__(lam, 1, float(a), unit, weights)


BUILT_IN: dict[str, Any] = {kind.__name__: kind for kind in (L1, ElasticNet, LogSum, MCP, SCAD)}
