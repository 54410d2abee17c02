"""The CVXPY atoms that a penalty may use, each with its derivative from the right."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import expit

from ..numerics.linalg import Array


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
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "addexpression": lambda a, y, x, dx: sum(dx),
    "negexpression": lambda a, y, x, dx: -dx[0],
    "multiply": lambda a, y, x, dx: _chain(x[1], dx[0]) + _chain(x[0], dx[1]),
    "divexpression": lambda a, y, x, dx: dx[0] / x[1],
    "vstack": lambda a, y, x, dx: np.vstack(dx),
    "abs": lambda a, y, x, dx: _abs(x[0], dx[0]),
    "power": lambda a, y, x, dx: _power(float(a.p.value), x[0], dx[0]),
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
COLUMNWISE: dict[str, Callable[..., Any]] = {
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
RULES = ELEMENTWISE | COLUMNWISE
KINKED = {"abs", "maximum", "minimum", "max", "min", "norm1", "norm_inf", "pnorm"}
