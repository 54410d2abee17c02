"""Scales for a cone program's rows. Each leaves every cone as it is.

First they bring the rows to a size of one, in any units. Then each cone is weighted by its own
curvature at the iterate, which acts as a diagonal Newton preconditioner.
"""

import numpy as np
import scipy.sparse as sp

from ...numerics.linalg import Array
from ...numerics.packing import packing
from ...problem.terms.cones import Cone, ConeProgram

_CURVED = "rotated", "power", "exponential"  # whose rows need not all have one scale
# These are logarithms. A polyhedral corner has no curvature to match, and larger weights there
# lock in a wrong guess of what is active. An entropy's curvature grows without limit near zero.
_MOST_WEIGHT, _MOST_CURVED_WEIGHT, _MOST_TILT, _EQUATION_WEIGHT = 2, 12, 40, 3
_PACE = np.array([[1], [3]])  # the most that a weight and a tilt move at one tuning


def magnitudes(program: ConeProgram, unit: Array, multiple: float) -> tuple[Array, Array]:
    """The likely size of each row and of each unknown, spreading outward from Θ's ``unit``."""
    A, n = program.A, program.c.size
    squares, pattern = A.power(2), (A != 0).astype(float)
    logs, columns = abs(A), np.zeros(n)
    logs.data = np.log(logs.data)
    columns[program.columns] = unit
    constant = np.abs(program.b) * (np.diff(A.indptr) == 0)
    guesses = [_like_the_rest, lambda *_: _by_cost(program, multiple), lambda *_: np.ones(n)]
    while True:
        rows = np.sqrt(squares @ columns**2)
        for cone in program.cones:
            rows[cone.rows] = _tied(
                cone, rows[cone.rows] + constant[cone.rows] * (cone.kind in _CURVED)
            )
        known, missing = rows > 0, columns == 0
        if not missing.any():
            return np.where(known, rows, 1.0), columns
        counts = pattern.T @ known
        total = pattern.T @ np.log(np.where(known, rows, 1)) - logs.T @ known
        found = np.exp(total / np.maximum(counts, 1)) * (counts > 0)
        for guess in guesses:
            found = found if found[missing].any() else guess(program, columns)
        columns[missing] = found[missing]


def _like_the_rest(program: ConeProgram, columns: Array) -> Array:
    """For each unknown, the least known size in its CVXPY variable."""
    least = np.minimum.reduceat(np.where(columns > 0, columns, np.inf), program.starts)
    return np.repeat(np.where(least < np.inf, least, 0), np.diff([*program.starts, columns.size]))


def _by_cost(program: ConeProgram, multiple: float) -> Array:
    cost = multiple * np.abs(program.c)
    return np.divide(1, cost, where=cost > 0, out=np.zeros_like(cost))


@np.errstate(all="ignore")
def _tied(cone: Cone, sizes: Array) -> Array:
    """Sizes that respect a cone's shape, from those that are known. Zero stands for unknown."""

    def common(some: Array) -> Array:
        return np.sqrt((some**2).sum(axis=0) / np.maximum((some > 0).sum(axis=0), 1))

    if cone.kind == "semidefinite":
        pack = packing(cone.order)
        root = np.sqrt(np.where(sizes[pack.diagonal] > 0, sizes[pack.diagonal], common(sizes)))
        return root[pack.rows] * root[pack.cols]
    if cone.kind == "exponential":
        first, last = np.where(sizes[1] > 0, sizes[1], sizes[0]), sizes[2]
        return np.array([first, first, np.where(last > 0, last, first)])
    if cone.kind in _CURVED:
        (u, v), w, a = sizes[:2], common(sizes[2:]), cone.alpha
        u, v = (
            np.where(u > 0, u, (w / v ** (1 - a)) ** (1 / a)),
            np.where(v > 0, v, (w / u**a) ** (1 / (1 - a))),
        )
        ends = np.array([u, v])
        ends = np.where(np.isfinite(ends).all(axis=0) & (ends > 0).all(axis=0), ends, w)
        return np.vstack(
            [ends, np.broadcast_to(ends[0] ** a * ends[1] ** (1 - a), sizes[2:].shape)]
        )
    return np.broadcast_to(common(sizes), sizes.shape)


def transform(program: ConeProgram, scales: Array, inverse: bool = False) -> sp.csr_array:
    """The map from rows to scaled rows. An exponential cone's x takes up the log of z's scale."""
    scales = 1 / scales if inverse else scales
    matrix = sp.diags_array(scales, format="csr")
    for x, y, z in (cone.rows for cone in program.cones if cone.kind == "exponential"):
        matrix += sp.csr_array((scales[x] * np.log(scales[z] / scales[y]), (x, y)), matrix.shape)
    return matrix


class Weights:
    """Each cone's weight, and the tilt between its rows where it allows one, as logarithms."""

    def __init__(self, program: ConeProgram) -> None:
        self._cones, self._size = program.cones, program.b.size
        self._logs = [np.zeros((2, cone.rows.shape[1])) for cone in self._cones]
        for cone, logs in zip(self._cones, self._logs, strict=True):
            logs[0] = _EQUATION_WEIGHT * (cone.kind == "zero")

    @np.errstate(all="ignore")
    def balance(self, slack: Array, multiplier: Array) -> None:
        """Move towards scaled slacks and multipliers of equal size. The latter are over ρ."""
        for cone, logs in zip(self._cones, self._logs, strict=True):
            s, z = slack[cone.rows], multiplier[cone.rows]
            if cone.kind == "zero":
                continue
            tilt = np.zeros(s.shape[1])
            if cone.kind == "exponential":
                tilt = np.log(np.abs(s[1]) + np.abs(z[2])) - np.log(np.abs(s[2]) + np.abs(z[0]))
            elif cone.kind in _CURVED:
                tilt = np.log(np.abs(s[1]) + np.abs(z[0])) - np.log(np.abs(s[0]) + np.abs(z[1]))
            weight = np.log(np.linalg.norm(z, axis=0) / np.linalg.norm(s, axis=0)) / 2
            most = _MOST_CURVED_WEIGHT if cone.kind in _CURVED else _MOST_WEIGHT
            logs += np.nan_to_num([weight, tilt]).clip(-_PACE, _PACE)
            logs[:] = logs[0].clip(-_MOST_WEIGHT, most), logs[1].clip(-_MOST_TILT, _MOST_TILT)

    def factors(self) -> Array:
        factors = np.empty(self._size)
        for cone, (weight, tilt) in zip(self._cones, self._logs, strict=True):
            logs = weight + np.zeros(cone.rows.shape)
            if cone.kind == "exponential":
                logs[2] += tilt
            elif cone.kind in _CURVED:
                logs[:2] += [(1 - cone.alpha) * tilt, -cone.alpha * tilt]
            factors[cone.rows] = np.exp(logs)
        return factors
