"""How far the values now in a constraint's variables are from meeting it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ...numerics.linalg import Array


def dense(value: Any) -> Array:
    return np.asarray(value.toarray() if sp.issparse(value) else value, float)


def sides(constraint: Any) -> list[Array]:
    return [dense(side.value) for side in constraint.args]


def breaches(constraint: Any) -> list[Array]:
    """For each of a constraint's multipliers, how far what it prices must move.

    An explicit cone has one for each argument. CVXPY would find its violation with a solver.
    """
    given = sides(constraint)
    if not all(side.size for side in given):
        return [np.zeros(0)] * len(constraint.dual_variables)
    match type(constraint).__name__:
        case "SOC":
            t, X = given
            length = np.linalg.norm(X, axis=constraint.axis) if X.ndim > 1 else np.linalg.norm(X)
            return [np.maximum(length - t, 0), 0 * X]
        case "ExpCone":
            return _exponential(*given)
        case "PowCone3D" | "PowCone3DApprox":
            (x, y, z), alpha = given, dense(constraint.alpha.value)
            mean = np.maximum(x, 0) ** alpha * np.maximum(y, 0) ** (1 - alpha)
            return [np.maximum(each, 0) for each in (-x, -y, np.abs(z) - mean)]
        case "PowConeND":
            (W, z), alpha = given, dense(constraint.alpha.value)
            mean = (np.maximum(W, 0) ** alpha).prod(axis=constraint.axis if W.ndim > 1 else 0)
            return [np.maximum(-W, 0), np.maximum(np.abs(z) - mean, 0)]
    return [dense(constraint.violation())]


@np.errstate(all="ignore")
def _exponential(x: Array, y: Array, z: Array) -> list[Array]:
    """The least of three ways to y·exp(x/y) ≤ z: raise z, lower x, or go to the face y = 0."""
    ways = np.array(
        [
            [0 * x, 0 * y, np.where(y > 0, y * np.exp(x / y) - z, np.inf)],
            [np.where((y > 0) & (z > 0), x - y * np.log(z / y), np.inf), 0 * y, 0 * z],
            [x, np.abs(y), -z],
        ]
    ).clip(min=0)
    return list(np.choose(ways.sum(axis=1).argmin(axis=0), ways))


def relative(breach: list[Array], scales: list[Array]) -> float:
    """The largest breach, as a share of the scale of the sides that it lies between."""
    shares = [0.0]
    for part in (part for part in breach if part.size):
        scale = sum(each if each.shape == part.shape else each.max(initial=0) for each in scales)
        shares.append(np.max(np.where(part <= 0, 0, part / scale)))
    return float(np.max(shares))


def charge(breach: list[Array], price: Any) -> float:
    """Breach times multiplier. A matrix inequality has one breach for its whole multiplier."""
    total = 0.0
    for part, each in zip(breach, price if isinstance(price, list) else [price], strict=True):
        each = np.abs(each)
        total += np.sum(part * (each.reshape(part.shape) if each.size == part.size else each.sum()))
    return float(total)


def outside(domain: Any, rounding: float) -> bool:
    size = max(np.abs(side).max(initial=0) for side in sides(domain))
    return not all((part <= rounding * size).all() for part in breaches(domain))
