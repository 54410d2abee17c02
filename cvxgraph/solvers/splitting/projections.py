"""The nearest points of cones. Each column of an argument is one point."""

from collections.abc import Callable

import numpy as np

from ...numerics.linalg import Array
from ...numerics.packing import Semidefinite
from ...problem.terms.cones import Cone

_FARTHEST_RAY = 60.0  # beyond x/y of this size, the exponential cone is flat to working precision


class Projection:
    """Onto one kind of cone. It starts each search for a root from the last one."""

    def __init__(self, cone: Cone) -> None:
        self.cone, self._roots = cone, np.full(cone.rows.shape[1], 0.5)
        count = cone.rows.shape[1] * (cone.kind == "semidefinite")
        self._matrices = [Semidefinite(cone.order) for _ in range(count)]

    def __call__(self, points: Array, single: bool = False) -> Array:
        match self.cone.kind:
            case "zero":
                return np.zeros_like(points)
            case "linear":
                return np.maximum(points, 0)
            case "second-order":
                return _second_order(points)
            case "rotated":
                return _turn(_second_order(_turn(points)))
            case "semidefinite":
                pairs = zip(self._matrices, points.T, strict=True)
                return np.array([nearest(each, single) for nearest, each in pairs]).T
        with np.errstate(all="ignore"):
            return (
                self._exponential(points)
                if self.cone.kind == "exponential"
                else self._power(points)
            )

    def _exponential(self, points: Array) -> Array:
        """A point outside is a·(r, 1, eʳ) + b·(1, 1 − r, −e⁻ʳ): a ray, and its normal."""
        x, y, z = points
        inside = (y > 0) & (y * np.exp(x / y) <= z)
        polar = (x > 0) & (x * np.exp(y / x - 1) <= -z)
        result = np.array([np.minimum(x, 0), np.maximum(y, 0) * (x < 0), np.maximum(z, 0)])
        result = np.where(inside, points, result * ~polar)
        # Both a and b must be positive, which brackets r.
        low = np.maximum(np.where(x > 0, 1 - y / x, -np.inf), np.where(y < 0, x / y, -np.inf))
        high = np.minimum(np.where(x < 0, 1 - y / x, np.inf), np.where(y > 0, x / y, np.inf))
        low, high = np.maximum(low, -_FARTHEST_RAY), np.minimum(high, _FARTHEST_RAY)
        on = np.flatnonzero(~inside & ~polar & ((x > 0) | (y > 0)) & (low <= high))
        x, y, z = points[:, on]

        def mismatch(r: Array, k: Array) -> tuple[Array, Array]:
            a, b, grow = (r - 1) * x[k] + y[k], x[k] - r * y[k], np.exp(r)
            value = a * grow - b / grow - z[k] * (r * r - r + 1)
            slope = (a + x[k]) * grow + (b + y[k]) / grow - z[k] * (2 * r - 1)
            return value, slope - value * np.tanh(r)  # as if divided by cosh r, so nearly linear

        self._roots[on] = r = _root(mismatch, low[on], high[on], self._roots[on])
        a, b = np.array([(r - 1) * x + y, x - r * y]).clip(min=0) / (r * r - r + 1)
        # Each form is accurate where its exponential is small.
        result[:, on] = np.where(
            r < 0,
            a * np.array([r, 1 + 0 * r, np.exp(r)]),
            [x - b, y - b * (1 - r), z + b * np.exp(-r)],
        )
        return result

    def _power(self, points: Array) -> Array:
        """With the new |z| at a share s of the old, x and y each solve a quadratic."""
        (x, y, z), alpha = points, self.cone.alpha
        inside = (x >= 0) & (y >= 0) & (x**alpha * y ** (1 - alpha) >= np.abs(z))
        polar = (
            (x <= 0)
            & (y <= 0)
            & ((-x / alpha) ** alpha * (-y / (1 - alpha)) ** (1 - alpha) >= np.abs(z))
        )
        result = np.where(inside, points, [np.maximum(x, 0), np.maximum(y, 0), 0 * z])
        on = np.flatnonzero(~inside & ~polar & (z != 0))
        ends, z, powers = points[:2, on], z[on], np.array([alpha[on], 1 - alpha[on]])

        def moved(s: Array, k: Array | slice) -> tuple[Array, Array]:
            push, old = powers[:, k] * z[k] ** 2 * s * (1 - s), ends[:, k]
            radical = np.sqrt(old**2 + 4 * push)
            return np.where(old > 0, (old + radical) / 2, 2 * push / (radical - old)), radical

        def mismatch(s: Array, k: Array) -> tuple[Array, Array]:
            new, radical = moved(s, k)
            mean = (new ** powers[:, k]).prod(axis=0) / np.abs(z[k])
            rate = (powers[:, k] ** 2 * z[k] ** 2 * (1 - 2 * s) / radical / new).sum(axis=0)
            return s - mean, 1 - mean * rate

        self._roots[on] = s = _root(mismatch, np.zeros(on.size), np.ones(on.size), self._roots[on])
        result[:, on] = [*moved(s, slice(None))[0], s * z]
        return result


def _second_order(points: Array) -> Array:
    height, radius = points[0], np.sqrt(np.einsum("ij,ij->j", points[1:], points[1:]))
    mean = np.maximum(height + radius, 0) / 2
    result = points * np.divide(
        mean, radius, where=radius > np.maximum(height, 0), out=1.0 * (height > 0)
    )
    result[0] = np.maximum(height, mean)
    return result


def _turn(points: Array) -> Array:
    """Between the rotated cone and the second-order one, either way."""
    turned = points.copy()
    turned[:2] = np.array([points[0] + points[1], points[0] - points[1]]) / np.sqrt(2)
    return turned


def _root(
    function: Callable[[Array, Array], tuple[Array, Array]], low: Array, high: Array, start: Array
) -> Array:
    """Newton's method inside brackets, for functions that pass from negative to positive.

    ``function`` takes some points and their positions, and gives values and slopes.
    """
    roots = np.where((low < start) & (start < high), start, (low + high) / 2)
    k, r = np.arange(roots.size), roots.copy()
    for _ in range(100):
        value, slope = function(r, k)
        low, high = np.where(value < 0, r, low), np.where(value < 0, high, r)
        step = r - value / slope
        newton = (low - 1e-15 * np.abs(low) <= step) & (step <= high + 1e-15 * np.abs(high))
        roots[k] = new = np.where(newton, step.clip(low, high), (low + high) / 2)
        going = np.abs(new - r) > np.where(newton, 1e-10, 1e-16) * (np.abs(new) + 1e-3)
        if not going.any():
            break
        k, r, low, high = k[going], new[going], low[going], high[going]
    return roots
