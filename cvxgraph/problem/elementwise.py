"""A CVXPY expression of t, captured once as a tree that NumPy evaluates at any length.

Capturing freezes its constants and parameters. It also shows that the expression is elementwise,
because the tree admits no atom that mixes entries.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import expit

from ..numerics.bisection import bisect
from ..numerics.linalg import Array

_USE_A_TERM = "Pass anything else as Problem(..., term=)."
_FAR = 1e100  # where the slope counts as final
_PROBES = np.geomspace(1e-30, 1e30, 601)  # magnitudes in any units, ten to a decade


def _chain(outer: Any, inner: Any) -> Array:
    """A product in which zero beats infinity, as where sqrt meets a flat argument."""
    return np.where((inner == 0) | (outer == 0), 0.0, outer * inner)


def _active(y: Array, x: Any, dx: Any, pick: Any, rest: float) -> Array:
    """The right derivative of a maximum or minimum y: the extreme one among its ties."""
    return reduce(pick, (np.where(a == y, da, rest) for a, da in zip(x, dx, strict=True)))


def _abs(x: Array, dx: Array) -> Array:
    return np.where(x == 0, np.abs(dx), np.sign(x) * dx)


def _power(p: float, x: Array, dx: Array) -> Array:
    return _chain(p * x ** (p - 1), dx)


def _pnorm(p: float, y: Array, x: Array, dx: Array) -> Array:
    inside = _chain(np.sign(x) * (np.abs(x) / y) ** (p - 1), dx).sum(axis=0)
    return np.where(y > 0, inside, np.linalg.norm(dx, p, axis=0))


# Each atom's right derivative, from the atom, its value y, and its arguments x with theirs, dx.
# CVXPY's own gradients are missing at the edge of a domain, which is where zeros lie.
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "addexpression": lambda a, y, x, dx: sum(dx),
    "negexpression": lambda a, y, x, dx: -dx[0],
    "multiply": lambda a, y, x, dx: _chain(x[1], dx[0]) + _chain(x[0], dx[1]),
    "divexpression": lambda a, y, x, dx: dx[0] / x[1],
    "vstack": lambda a, y, x, dx: np.vstack(dx),
    "abs": lambda a, y, x, dx: _abs(x[0], dx[0]),
    "power": lambda a, y, x, dx: _power(float(getattr(a, "p_used", 0) or a.p.value), x[0], dx[0]),
    "huber": lambda a, y, x, dx: 2 * x[0].clip(-a.M.value, a.M.value) * dx[0],
    "exp": lambda a, y, x, dx: _chain(y, dx[0]),
    "xexp": lambda a, y, x, dx: _chain(np.exp(x[0]) + y, dx[0]),
    "log": lambda a, y, x, dx: _chain(1 / x[0], dx[0]),
    "log1p": lambda a, y, x, dx: _chain(1 / (1 + x[0]), dx[0]),
    "logistic": lambda a, y, x, dx: _chain(expit(x[0]), dx[0]),
    "entr": lambda a, y, x, dx: _chain(-np.log(x[0]) - 1, dx[0]),
    "kl_div": lambda a, y, x, dx: (
        _chain(np.log(x[0] / x[1]), dx[0]) + _chain(1 - x[0] / x[1], dx[1])
    ),
    "rel_entr": lambda a, y, x, dx: (
        _chain(np.log(x[0] / x[1]) + 1, dx[0]) - _chain(x[0] / x[1], dx[1])
    ),
    "maximum": lambda a, y, x, dx: _active(y, x, dx, np.maximum, -np.inf),
    "minimum": lambda a, y, x, dx: _active(y, x, dx, np.minimum, np.inf),
}
# These are elementwise in t when they run down the columns of a `vstack`.
_COLUMNWISE: dict[str, Callable[..., Any]] = {
    "sum": lambda a, y, x, dx: dx[0].sum(axis=0),
    "max": lambda a, y, x, dx: _active(y, x[0], dx[0], np.maximum, -np.inf),
    "min": lambda a, y, x, dx: _active(y, x[0], dx[0], np.minimum, np.inf),
    "norm1": lambda a, y, x, dx: _abs(x[0], dx[0]).sum(axis=0),
    "norm_inf": lambda a, y, x, dx: _active(
        y, np.abs(x[0]), _abs(x[0], dx[0]), np.maximum, -np.inf
    ),
    "pnorm": lambda a, y, x, dx: _pnorm(float(a.p), y, x[0], dx[0]),
    "log_sum_exp": lambda a, y, x, dx: _chain(np.exp(x[0] - y), dx[0]).sum(axis=0),
}
_RULES = _ELEMENTWISE | _COLUMNWISE
_KINKED = {"abs", "maximum", "minimum", "max", "min", "norm1", "norm_inf", "pnorm"}


@dataclass(frozen=True)
class _Node:
    kind: str  # "t", "constant", or a key of the rules
    content: Any = None  # the constant, or the atom
    children: tuple[_Node, ...] = ()

    def evaluate(self, t: Array, slopes: bool) -> tuple[Any, Any]:
        if self.kind == "t":
            return t, 1.0
        if self.kind == "constant":
            return self.content, 0.0
        found = [child.evaluate(t, slopes) for child in self.children]
        x, dx = [each[0] for each in found], [each[1] for each in found]
        if self.kind == "vstack":
            x, dx = ([a + np.zeros_like(t) for a in each] for each in (x, dx))
        y = self.content.numeric(x)
        return y, _RULES[self.kind](self.content, y, x, dx) if slopes else 0.0

    def has_kinked_atom(self) -> bool:
        return self.kind in _KINKED or any(child.has_kinked_atom() for child in self.children)

    def rebuild(self, t: Any) -> Any:
        import cvxpy as cp

        if self.kind in ("t", "constant"):
            return t if self.kind == "t" else cp.Constant(self.content + np.zeros(t.shape))
        return self.content.copy([child.rebuild(t) for child in self.children])


def _capture(expression: Any, t: Any) -> _Node:
    if not expression.variables():
        if expression.value is None:
            raise ValueError("the penalty holds a parameter that has no value")
        value = np.array(expression.value, float)
        if value.ndim and np.ptp(value, axis=-1).any():
            raise ValueError(
                "the penalty is not elementwise: its constants differ between entries. "
                f"Scale it pair by pair with weights=. {_USE_A_TERM}"
            )
        return _Node("constant", value[..., :1] if value.ndim > 1 else value.flat[0])
    if expression is t:
        return _Node("t")
    kind = type(expression).__name__.lower().removesuffix("approx").removesuffix("atom")
    by_column = kind in _COLUMNWISE and expression.axis == 0 and expression.args[0].ndim == 2
    if not (by_column or kind in _ELEMENTWISE) or expression.shape[-1:] != t.shape:
        raise ValueError(
            f"the penalty is not elementwise: {kind!r} is not known to act on each entry of t "
            f"alone. Return one value for each entry, and do not sum. {_USE_A_TERM}"
        )
    return _Node(kind, expression, tuple(_capture(each, t) for each in expression.args))


class Elementwise:
    """``function`` is called once. Outside its domain, values and slopes are infinite."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        import cvxpy as cp

        if not callable(function):
            raise ValueError("Penalty takes a function of t, such as lambda t: 0.1 * t")
        t = cp.Variable(7, nonneg=True)
        try:
            built = function(t)
        except Exception as error:
            raise ValueError(
                f"the penalty must be an elementwise CVXPY expression of t, but raised: {error}"
            ) from error
        if not isinstance(built, cp.Expression):
            raise ValueError(f"the penalty must return a CVXPY expression, not {type(built)}")
        t, built = copy.deepcopy((t, built))  # an atom may keep a parameter, as huber does
        self._root = _capture(built, t)
        if built.shape != t.shape:
            raise ValueError(f"the penalty is not elementwise: it has another shape. {_USE_A_TERM}")
        if not (built.is_convex() or built.is_concave()):
            raise ValueError(
                "the penalty has unknown curvature: CVXPY must see it as convex or as concave"
            )
        convex, concave = built.is_convex(), built.is_concave()
        self.curvature = {"convex": convex, "concave": concave, "linear": convex and concave}
        limits = (each.expr for each in built.domain)
        self._limits = [_capture(each, t) for each in limits if not each.is_nonpos()]
        self.final_slope = float(self.slope(np.array([_FAR]))[0])

    def _evaluate(self, t: Array, slopes: bool) -> Array:
        flat = t.ravel()
        with np.errstate(all="ignore"):
            found = self._root.evaluate(flat, slopes)[slopes] + np.zeros_like(flat)
            for limit in self._limits:
                found[np.atleast_2d(limit.evaluate(flat, False)[0] > 0).any(axis=0)] = np.inf
        found[np.isnan(found)] = np.inf
        return found.reshape(t.shape)

    def value(self, t: Array) -> Array:
        return self._evaluate(t, False) if t.size else t

    def slope(self, t: Array) -> Array:
        return self._evaluate(t, True) if t.size else t

    def expression(self, t: Any) -> Any:
        return self._root.rebuild(t)

    def kinks(self) -> Array:
        """Follow the larger rise in slope between each two probes, and keep what ends in a jump."""
        found = np.empty(0)
        while self._root.has_kinked_atom():
            known, edges = found.size, np.union1d(_PROBES, found)
            low, high = (
                edges[:-1],
                np.where(np.isin(edges, found), np.nextafter(edges, 0), edges)[1:],
            )
            with np.errstate(invalid="ignore"):
                rises = self.slope(high) > self.slope(low)
                found = np.union1d(found, self._jumps(low[rises], high[rises]))
            if found.size == known:
                break
        return found

    def _jumps(self, low: Array, high: Array) -> Array:
        below, above = self.slope(low), self.slope(high)

        def rises_later(t: Array) -> Array:
            nonlocal below, above
            later = above - (slope := self.slope(t)) >= slope - below
            below, above = np.where(later, slope, below), np.where(later, above, slope)
            return later

        points = bisect(rises_later, low, high)[1]
        smooth = self.slope(points * (1 + 1e-9)) - above  # the rise over a million times the step
        return points[(above - below > smooth + 1e-9 * np.abs(above)) & (above < np.inf)]


class Functions:
    """A value and a slope as NumPy functions, tried against each other before use."""

    def __init__(self, value: Callable[[Array], Array], slope: Callable[[Array], Array]) -> None:
        self._value, self._slope, t = value, slope, _PROBES
        try:
            self._first_slopes = _call(slope, _PROBES[::30])
            values, slopes = self.value(t), self.slope(t)
            alone = [self.value(t[k : k + 1])[0] for k in range(0, t.size, 20)]
        except Exception as error:
            raise ValueError(
                f"value and slope must be NumPy functions of an array t, but raised: {error}"
            ) from error
        if not np.allclose(values[::20], alone, rtol=1e-9, atol=0):
            raise ValueError(f"the penalty is not elementwise. {_USE_A_TERM}")
        with np.errstate(invalid="ignore"):
            # By the mean value theorem, each secant lies among the slopes around it.
            secants, ends = np.diff(values) / np.diff(t), np.array([slopes[:-1], slopes[1:]])
            noise = 1e-12 * np.abs(values[np.isfinite(values)][:401]).max(initial=0) / np.diff(t)
            margin = 0.02 * np.abs(ends).max(axis=0) + noise
            wrong = (secants < ends.min(axis=0) - margin) | (secants > ends.max(axis=0) + margin)
            concave = not (np.diff(slopes) > 1e-9 * np.abs(slopes[1:])).any()
        for k in np.flatnonzero(wrong)[:1]:
            raise ValueError(
                f"slope is not the derivative of value: near t = {t[k]:.3g} it gives "
                f"{slopes[k]:.6g}, but the values change at a rate of {secants[k]:.6g}"
            )
        self.curvature = {"concave": concave}
        self.final_slope = float(slopes[-1])

    def value(self, t: Array) -> Array:
        return _call(self._value, t)

    def slope(self, t: Array) -> Array:
        if not np.array_equal(_call(self._slope, _PROBES[::30]), self._first_slopes):
            raise ValueError("the penalty's functions have changed since it was built: rebuild it")
        return _call(self._slope, t)

    def kinks(self) -> Array:
        return np.empty(0)

    def expression(self, t: Any) -> Any:
        raise ValueError("CVXPY cannot state a penalty from NumPy functions: use method 'fast'")


def _call(function: Callable[[Array], Array], t: Array) -> Array:
    with np.errstate(all="ignore"):
        found = function(t.copy()) + np.zeros(t.shape)
    return np.where(np.isnan(found), np.inf, found)
