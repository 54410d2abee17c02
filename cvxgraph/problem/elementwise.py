"""A CVXPY expression of t, captured once as a tree that NumPy evaluates at any length.

Capturing freezes its constants and parameters. It also shows that the expression is elementwise,
because the tree admits no atom that mixes entries.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from . import kinks
from .atoms import COLUMNWISE, ELEMENTWISE, KINKED, RULES

USE_A_TERM = "Pass anything else as Problem(..., term=)."
_FAR = 1e100  # where the slope counts as final
PROBES = np.geomspace(1e-30, 1e30, 601)  # magnitudes in any units, ten to a decade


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
        return y, RULES[self.kind](self.content, y, x, dx) if slopes else 0.0

    def has_kinked_atom(self) -> bool:
        return self.kind in KINKED or any(child.has_kinked_atom() for child in self.children)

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
                f"Scale it pair by pair with weights=. {USE_A_TERM}"
            )
        return _Node("constant", value[..., :1] if value.ndim > 1 else value.flat[0])
    if expression is t:
        return _Node("t")
    kind = type(expression).__name__.lower().removesuffix("approx").removesuffix("atom")
    by_column = kind in COLUMNWISE and expression.axis == 0 and expression.args[0].ndim == 2
    if not (by_column or kind in ELEMENTWISE) or expression.shape[-1:] != t.shape:
        raise ValueError(
            f"the penalty is not elementwise: {kind!r} is not known to act on each entry of t "
            f"alone. Return one value for each entry, and do not sum. {USE_A_TERM}"
        )
    if kind == "power" and expression.is_affine() and expression.p.value not in (0, 1):
        raise ValueError(
            f"CVXPY rounds the power {expression.p.value} to 0 or 1, and so misreads its curvature"
        )
    return _Node(kind, expression, tuple(_capture(each, t) for each in expression.args))


def _called(function: Callable[[Any], Any], t: Any) -> tuple[Any, Any]:
    import cvxpy as cp

    try:
        built = function(t)
    except Exception as error:
        raise ValueError(
            f"the penalty must be an elementwise CVXPY expression of t, but raised: {error}"
        ) from error
    if not isinstance(built, cp.Expression):
        raise ValueError(f"the penalty must return a CVXPY expression, not {type(built)}")
    return copy.deepcopy((t, built))  # an atom may keep a parameter, as huber does


class Elementwise:
    """``function`` is called only here. Outside its domain, values and slopes are infinite."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        import cvxpy as cp

        if not callable(function):
            raise ValueError("Penalty takes a function of t, such as lambda t: 0.1 * t")
        (t, built), (other, again) = (
            _called(function, cp.Variable(k, nonneg=True)) for k in (7, 3)
        )
        self._root = _capture(built, t)
        if built.shape != t.shape:
            raise ValueError(f"the penalty is not elementwise: it has another shape. {USE_A_TERM}")
        probe = np.array([0.0, 0.3, 2.0])
        with np.errstate(all="ignore"):
            values = [
                root.evaluate(probe, False)[0] for root in (self._root, _capture(again, other))
            ]
        if not np.array_equal(values[0], values[1], equal_nan=True):
            raise ValueError(f"the penalty is not elementwise: it reads t's length. {USE_A_TERM}")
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
        if slopes and (undefined := np.isnan(found) & (flat == 0)).any():
            found[undefined] = self.slope(np.array([1 / _FAR]))  # 0/0 stands for its limit
        found[np.isnan(found)] = np.inf
        return found.reshape(t.shape)

    def value(self, t: Array) -> Array:
        return self._evaluate(t, False) if t.size else t

    def slope(self, t: Array) -> Array:
        return self._evaluate(t, True) if t.size else t

    def expression(self, t: Any) -> Any:
        return self._root.rebuild(t)

    def kinks(self) -> Array:
        return kinks.find(self.slope, PROBES) if self._root.has_kinked_atom() else np.empty(0)
