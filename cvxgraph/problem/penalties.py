"""Penalties: one non-decreasing function, applied to each off-diagonal magnitude."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from .elementwise import Elementwise
from .inputs import number


class Penalty:
    """A penalty from one elementwise CVXPY expression of the magnitudes t ≥ 0.

    ``Penalty(lambda t: 0.1 * t + cp.huber(t, 0.5))``. It must be convex or concave by CVXPY's
    rules. ``weights`` is a symmetric p × p matrix that multiplies it pair by pair.
    """

    convex: bool
    linear = False
    smooth = False  # known to have no kink away from zero

    def __init__(self, expression: Callable[[Any], Any], weights: Any = None) -> None:
        if not callable(expression):
            raise ValueError("Penalty takes a function of t, such as lambda t: 0.1 * t")
        self._function, self.weights = Elementwise(expression), weights
        self.convex, self.linear = self._function.convex, self._function.linear
        if not np.isfinite(self.value_at_zero):
            raise ValueError("the penalty must be finite at t = 0")
        if min(self.slope_at_zero, self.final_slope) < -1e-12 * abs(self.slope_at_zero):
            raise ValueError("the penalty must not decrease as t grows, but has a negative slope")

    def expression(self, t: Any) -> Any:
        """The penalty of each entry of a CVXPY vector."""
        return self._function.expression(t)

    def value(self, t: Array) -> Array:
        return self._function.value(t)

    def slope(self, t: Array) -> Array:
        """The derivative from the right. Infinite outside the penalty's domain."""
        return self._function.slope(t)

    @cached_property
    def value_at_zero(self) -> float:
        return float(self.value(np.zeros(1))[0])

    @cached_property
    def slope_at_zero(self) -> float:
        return float(self.slope(np.zeros(1))[0])

    @cached_property
    def final_slope(self) -> float:
        """The slope as t → ∞, which decides whether a solution exists."""
        return float(np.nan_to_num(self.slope(np.array([1e100]))[0], nan=np.inf, posinf=np.inf))

    def asymptote(self) -> Penalty:
        """The ℓ1 penalty with the final slope. It has a solution when this one has."""
        return L1(self.final_slope, self.weights)

    def kink_near(self, t: Array) -> float | None:
        """A point within 2% of one of these magnitudes at which the slope jumps, if any."""
        if self.smooth or not t.size:
            return None
        low, high = 0.98 * t, 1.02 * t
        below, above = self.slope(low), self.slope(high)
        for _ in range(36):
            middle = (low + high) / 2
            slope = self.slope(middle)
            with np.errstate(invalid="ignore"):
                left = slope - below > above - slope
            low, below = np.where(left, (low, below), (middle, slope))
            high, above = np.where(left, (middle, slope), (high, above))
        jumps = np.flatnonzero(above > below * (1 + 1e-7))
        return float(low[jumps[0]]) if jumps.size else None

    def __repr__(self) -> str:
        return "Penalty(…)"


class _BuiltIn(Penalty):
    """A penalty with NumPy versions of its value and slope, so that CVXPY stays unloaded."""

    smooth = True

    def __init__(self, weights: Any, **parameters: float) -> None:
        self.weights, self._parameters = weights, parameters

    def __repr__(self) -> str:
        arguments = [f"{name}={value:.6g}" for name, value in self._parameters.items()]
        weighted = [] if self.weights is None else ["weights=…"]
        return f"{type(self).__name__}({', '.join(arguments + weighted)})"


class L1(_BuiltIn):
    """λt."""

    convex = linear = True

    def __init__(self, lam: float, weights: Any = None) -> None:
        self.lam = number(lam, "the penalty weight (lam or gamma)")
        super().__init__(weights, lam=self.lam)

    def expression(self, t: Any) -> Any:
        return self.lam * t

    def value(self, t: Array) -> Array:
        return self.lam * t

    def slope(self, t: Array) -> Array:
        return np.full(t.shape, self.lam)


class ElasticNet(_BuiltIn):
    """λt + ridge · t²/2."""

    convex = True

    def __init__(self, lam: float, ridge: float, weights: Any = None) -> None:
        self.lam, self.ridge = number(lam, "lam"), number(ridge, "ridge")
        self.final_slope = np.inf if self.ridge else self.lam
        super().__init__(weights, lam=self.lam, ridge=self.ridge)

    def expression(self, t: Any) -> Any:
        return self.lam * t + self.ridge / 2 * t**2

    def value(self, t: Array) -> Array:
        return self.expression(t)

    def slope(self, t: Array) -> Array:
        return self.lam + self.ridge * t


class LogSum(_BuiltIn):
    """λ log(1 + t/ε). Concave."""

    convex = False

    def __init__(self, lam: float, eps: float, weights: Any = None) -> None:
        self.lam, self.eps = number(lam, "lam"), number(eps, "eps", positive=True)
        super().__init__(weights, lam=self.lam, eps=self.eps)

    def expression(self, t: Any) -> Any:
        import cvxpy as cp

        return self.lam * cp.log1p(t / self.eps)

    def value(self, t: Array) -> Array:
        return self.lam * np.log1p(t / self.eps)

    def slope(self, t: Array) -> Array:
        return self.lam / (self.eps + t)


class _Tapered(_BuiltIn):
    """Slope λ up to t = λ·start, then falling linearly to zero at t = λ·end. Concave.

    λ is both a slope and a size of t, which ties these penalties to the units of S. They act on
    t/``unit`` with weight λ·``unit``, so a unit that follows the data frees them.
    """

    convex = False

    def __init__(
        self, lam: float, start: float, end: float, unit: float, weights: Any, **shown: float
    ) -> None:
        self.lam, stretch = number(lam, "lam"), number(unit, "unit", positive=True) ** 2
        self.start, self.end = start * stretch, end * stretch
        super().__init__(weights, lam=self.lam, **shown)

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

    def __init__(
        self, lam: float, gamma: float = 1.01, weights: Any = None, unit: float = 1.0
    ) -> None:
        super().__init__(lam, 0, number(gamma, "gamma", positive=True), unit, weights, gamma=gamma)


class SCAD(_Tapered):
    """Smoothly clipped absolute deviation: slope λ up to t = λ, and zero from t = aλ."""

    def __init__(self, lam: float, a: float = 2.01, weights: Any = None, unit: float = 1.0) -> None:
        if number(a, "a") <= 1:
            raise ValueError(f"SCAD's a must exceed 1: got {a}")
        super().__init__(lam, 1, a, unit, weights, a=a)
