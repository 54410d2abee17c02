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
_EQUATION_WEIGHT = 3
_WEIGHTS = {"linear": (-2, 2), "second-order": (-2, 2), "semidefinite": (0, 5)}
_CURVED_WEIGHTS = -6, 12
_MOST_TILT, _MOST_MATRIX_TILT = 40, 8
_TILT_PACE = 3  # the most that a tilt moves at one tuning. A weight moves by one.


def magnitudes(program: ConeProgram, unit: Array, multiple: float) -> tuple[Array, Array]:
    """The likely size of each row and of each unknown, spreading outward from Θ's ``unit``."""
    A, n = program.A, program.c.size
    squares, pattern = A.power(2), (A != 0).astype(float)
    logs, columns = abs(A), np.zeros(n)
    logs.data = np.log(logs.data)
    columns[program.columns] = unit
    constant = np.abs(program.b) * (np.diff(A.indptr) == 0)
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
        if not found[missing].any():  # no row leads any further
            found = _guessed(program, columns, multiple)
        columns[missing] = found[missing]


def _guessed(program: ConeProgram, columns: Array, multiple: float) -> Array:
    """The least known size in the same CVXPY variable, else the size that costs one, else one."""
    least = np.minimum.reduceat(np.where(columns > 0, columns, np.inf), program.starts)
    alike = np.repeat(np.where(least < np.inf, least, 0), np.diff([*program.starts, columns.size]))
    cost = multiple * np.abs(program.c)
    for guess in alike, np.divide(1, cost, where=cost > 0, out=np.zeros_like(cost)):
        if guess[columns == 0].any():
            return guess
    return np.ones(columns.size)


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
        implied = [(w / v ** (1 - a)) ** (1 / a), (w / u**a) ** (1 / (1 - a))]  # by u^a·v^(1−a) = w
        ends = np.where(sizes[:2] > 0, sizes[:2], implied)
        ends = np.where(np.isfinite(ends).all(axis=0) & (ends > 0).all(axis=0), ends, w)
        mean = ends[0] ** a * ends[1] ** (1 - a)
        return np.vstack([ends, np.broadcast_to(mean, sizes[2:].shape)])
    return np.broadcast_to(common(sizes), sizes.shape)


def transform(program: ConeProgram, scales: Array, inverse: bool = False) -> sp.csr_array:
    """The map from rows to scaled rows. An exponential cone's x takes up the log of z's scale."""
    scales = 1 / scales if inverse else scales
    matrix = sp.diags_array(scales, format="csr")
    for x, y, z in (cone.rows for cone in program.cones if cone.kind == "exponential"):
        matrix += sp.csr_array((scales[x] * np.log(scales[z] / scales[y]), (x, y)), matrix.shape)
    return matrix


class Weights:
    """Logarithms that scale the cones of one kind: a weight for each, and tilts between its rows.

    They move towards scaled slacks and multipliers of equal size.
    """

    def __init__(self, cone: Cone) -> None:
        self.cone, count = cone, cone.rows.shape[1]
        self._weight = np.full(count, _EQUATION_WEIGHT if cone.kind == "zero" else 0.0)
        self._tilt = np.zeros((cone.order, count) if cone.kind == "semidefinite" else count)

    @np.errstate(all="ignore")
    def balance(self, slack: Array, multiplier: Array) -> None:
        """The multipliers are over ρ."""
        kind, s, z = self.cone.kind, np.abs(slack), np.abs(multiplier)
        if kind == "zero":
            return
        s_size, z_size = np.linalg.norm(s, axis=0), np.linalg.norm(z, axis=0)
        self._weight += np.nan_to_num(np.log(z_size / s_size) / 2).clip(-1, 1)
        self._weight = self._weight.clip(*_WEIGHTS.get(kind, _CURVED_WEIGHTS))
        if kind == "semidefinite":
            # A row where the slack outweighs the multiplier shrinks, and its column with it.
            diagonal, even = packing(self.cone.order).diagonal, 1 / self.cone.order
            ratio = (z[diagonal] / z_size + even) / (s[diagonal] / s_size + even)
            move = np.nan_to_num(np.log(ratio) / 2)
            self._tilt += (move - move.mean(axis=0)).clip(-1, 1)
            self._tilt = self._tilt.clip(-_MOST_MATRIX_TILT, _MOST_MATRIX_TILT)
        elif kind in _CURVED:
            up, down = (
                (s[1] + z[2], s[2] + z[0]) if kind == "exponential" else (s[1] + z[0], s[0] + z[1])
            )
            self._tilt += np.nan_to_num(np.log(up / down)).clip(-_TILT_PACE, _TILT_PACE)
            self._tilt = self._tilt.clip(-_MOST_TILT, _MOST_TILT)

    def factors(self) -> Array:
        cone, tilt = self.cone, self._tilt
        logs = self._weight + np.zeros(cone.rows.shape)
        if cone.kind == "semidefinite":
            pack = packing(cone.order)
            logs += (tilt[pack.rows] + tilt[pack.cols]) / 2
        elif cone.kind == "exponential":
            logs[2] += tilt
        elif cone.kind in _CURVED:
            logs[:2] += [(1 - cone.alpha) * tilt, -cone.alpha * tilt]
        return np.exp(logs)
