"""A penalty is one function, applied to each off-diagonal magnitude t = |Θᵢⱼ|."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..numerics.linalg import Array
from .elementwise import PROBES, Elementwise
from .frozen import Frozen
from .functions import Functions
from .inputs import number
from .structures import Structure


class Penalty(Frozen):
    """A penalty from one elementwise CVXPY expression of the magnitudes t ≥ 0.

    ``Penalty(lambda t: 0.1 * t + cp.huber(t, 0.5))``. It must be convex or concave by CVXPY's
    rules. ``weights`` is a symmetric p × p matrix that multiplies it pair by pair. The function
    is called only here, so later changes to what it refers to have no effect.
    """

    convex, concave, linear = False, False, False
    weights: Any
    parameters: tuple[str, ...] = ()  # a built-in penalty's arguments
    _function: Any = None

    def __init__(self, expression: Callable[[Any], Any], weights: Any = None) -> None:
        self._adopt(Elementwise(expression), weights)

    @staticmethod
    def from_functions(
        value: Callable[[Array], Array], slope: Callable[[Array], Array], weights: Any = None
    ) -> Penalty:
        """From NumPy functions of t. Nothing shows it convex, so it is at best "stationary"."""
        return object.__new__(Penalty)._adopt(Functions(value, slope), weights)

    def _adopt(self, function: Elementwise | Functions, weights: Any) -> Self:
        self._set(_function=function, weights=weights, **function.curvature)
        if not np.isfinite(self.value_at_zero):
            raise ValueError("the penalty must be finite at t = 0")
        if not self.convex and self._falls():
            raise ValueError("a penalty that is not convex must not decrease as t grows")
        return self

    def _falls(self) -> bool:
        """A concave penalty falls to −∞ where its domain ends, though its value there reads +∞."""
        first = self.slope_at_zero if self.slope_at_zero < np.inf else self.slope(np.ones(1))[0]
        least = min(self.slope(PROBES).min(), self.final_slope)
        ends = self.concave and self.value(PROBES[-1:])[0] == np.inf
        return least < -1e-12 * abs(first) or ends

    def require_convex_in(self, structure: Structure) -> None:
        if self.slope_at_zero < 0 and not structure.attractive:
            raise ValueError(
                "the penalty falls from t = 0, so it is not convex in an entry that may have "
                "either sign: it must not decrease there. Use the 'm-matrix' or 'laplacian' "
                "structure, or state it on the signed entries with Problem(..., term=)"
            )

    def with_weights(self, weights: Any) -> Self:
        return copy.copy(self)._set(weights=weights)

    def expression(self, t: Any) -> Any:
        """The penalty of each entry of a CVXPY vector."""
        return self._function.expression(t)

    def value(self, t: Array) -> Array:
        """Infinite outside the penalty's domain, as the slope is."""
        return self._function.value(t)

    def slope(self, t: Array) -> Array:
        """The derivative from the right."""
        return self._function.slope(t)

    @cached_property
    def kinks(self) -> Array:
        """Where the slope jumps, apart from zero."""
        return self._function.kinks() if self._function else np.empty(0)

    @cached_property
    def value_at_zero(self) -> float:
        return float(self.value(np.zeros(1))[0])

    @cached_property
    def slope_at_zero(self) -> float:
        return float(self.slope(np.zeros(1))[0])

    @cached_property
    def final_slope(self) -> float:
        """The slope as t → ∞, which decides whether a solution exists."""
        return self.slope_at_zero if self.linear else self._function.final_slope

    def __repr__(self) -> str:
        arguments = [f"{name}={getattr(self, name):.6g}" for name in self.parameters] or ["…"]
        shown = ", ".join(arguments + ["weights=…"] * (self.weights is not None))
        return f"{type(self).__name__}({shown})"


class L1(Penalty):
    """λt."""

    convex = concave = linear = True
    parameters = ("lam",)
    lam: float

    def __init__(self, lam: float, weights: Any = None) -> None:
        self._set(lam=number(lam, "the penalty weight (lam or gamma)"), weights=weights)

    def value(self, t: Any) -> Any:
        return self.lam * t

    expression = value

    def slope(self, t: Array) -> Array:
        return np.full(t.shape, self.lam)
