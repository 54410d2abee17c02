"""Each structure's Hessian on a working set of pairs.

The variables are dimensionless: the change in Θᵢⱼ times the pair's scale. That keeps every
number near one in any units, so single precision serves while Θ is well conditioned.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ...numerics import linalg, scratch, symmetric
from ...numerics.linalg import Array, row_blocks
from ...numerics.sparse import Pairs
from ...problem.points import LaplacianPoint, Point
from . import cuts
from .parts import block_inverse, tight_parts
from .sandwich import Sandwich

Operator = Callable[[Array], Array]

STIFFEST = 1e12  # a dimensionless curvature that already pins a pair, and cannot overflow
_SOFTEST = 1e-2  # keeps the model convex where a cost is not positive
_SINGLE_LOSS = 300  # the cancellation that leaves single precision two of its seven digits
_DOUBLE_LOSS = 1e5  # and the one that leaves double precision six
_FAINT = 1e-8  # lost in single precision's rounding, but far above its slow subnormal numbers
_COUPLED = 4.5  # pairs for each node from which Woodbury saves more products than it costs
_SMALL = 200  # nodes, up to which the products that it saves cost less than setting it up
_BRANCHING = 3  # conditioning for each node from which cuts around single nodes miss too much
_WEAK = 100  # conditioning for each node that suggests weak cuts: hubs alone give under ten
_PARALLEL = 0.1  # nearly parallel pairs for each node from which blocks save more than they cost


class Target(NamedTuple):
    """What the fitted values should become, on the pairs and on the diagonal."""

    pairs: Array
    diagonal: Array


class Hessian(ABC):
    """``careful`` asks for double precision and for the strongest preconditioner."""

    diagonal: Array  # positive, and close to the true diagonal

    @abstractmethod
    def __call__(self, u: Array) -> Array: ...

    @abstractmethod
    def dense(self) -> Array: ...

    def preconditioner(self, free: Array, added: Array | float) -> Operator:
        """Nearly the inverse of H + diag(added) on the coordinates where ``free`` is one."""
        reciprocal = free / (self.diagonal + added)
        return lambda residual: residual * reciprocal

    def energy(self, u: Array) -> float:
        """About uᵀHu, without a product."""
        return linalg.dot(u, u * self.diagonal)

    @property
    def is_flat(self) -> bool:
        """Whether many directions have almost no curvature."""
        return False

    def gradient_shift(self) -> Array | float:
        """What the best move of Θ's diagonal alone would add to the gradient."""
        return 0.0

    def diagonal_step(self, u: Array) -> Array | float:
        """The best change in Θ's diagonal, given the pairs' step."""
        return 0.0


def _normalised(W: Array, dtype: type) -> tuple[Array, Array]:
    """W scaled to a unit diagonal, and the scales."""
    deviations = np.sqrt(W.diagonal(), dtype=float)
    reciprocal = (1 / np.where(deviations > 0, deviations, 1)).astype(W.dtype)
    result = scratch.empty(W.shape, dtype)
    for rows in row_blocks(len(W)):
        np.multiply(W[rows] * reciprocal, reciprocal[rows, None], out=result[rows])
    if dtype is np.float32:
        result += _FAINT
    return result, deviations


class PrecisionHessian(Hessian):
    """W ⊗ W with Θ's diagonal eliminated.

    A common factor in the data makes every row sum of a step a stiff direction, which clipping
    to a box would excite. The free diagonal absorbs those directions, so the Schur complement on
    the pairs is well conditioned and can be clipped.
    """

    def __init__(self, point: Point, pairs: Pairs, target: Target, careful: bool) -> None:
        self._pairs = pairs
        single = not careful and point.conditioning < _SINGLE_LOSS * point.p
        self._W, self._deviations = _normalised(point.inverse, np.float32 if single else float)
        self._sandwich = Sandwich(self._W, pairs)
        self._factor = symmetric.jittered_cholesky(
            lambda: np.square(self._W, scratch.empty(self._W.shape, self._W.dtype))
        )
        slack = 1 - target.diagonal / self._deviations**2
        self._own_step = linalg.cholesky_solve(self._factor, slack.astype(self._W.dtype))
        squared = pairs.of(self._W).astype(float) ** 2
        # Exact for two variables alone.
        self.diagonal = 2 * np.maximum(1 - squared, _FAINT) ** 2 / (1 + squared)

    def _response(self, left: Array) -> Array:
        return -linalg.cholesky_solve(self._factor, self._sandwich.diagonal(left))

    def __call__(self, u: Array) -> Array:
        left = self._sandwich.left(u)
        response = self._response(left)
        for rows in row_blocks(len(left)):
            left[rows] += self._W[rows] * response
        return 2 * self._sandwich.entries(left)

    def gradient_shift(self) -> Array:
        return 2 * self._sandwich.entries(self._sandwich.scaled(self._own_step))

    def diagonal_step(self, u: Array) -> Array:
        response = self._response(self._sandwich.left(u)) if u.size else 0.0
        return (self._own_step + response) / self._deviations**2

    def dense(self) -> Array:
        W, pairs = self._W, self._pairs
        coupling = symmetric.whiten(self._factor, 2 * W.take(pairs.rows, 0) * W.take(pairs.cols, 0))
        return 2 * kronecker(W, pairs) - linalg.gemm(coupling, coupling, transpose_b=True)


def kronecker(W: Array, pairs: Pairs) -> Array:
    """The matrix of V ↦ WVW on some pairs."""
    i, j = pairs.rows, pairs.cols
    result = np.empty((i.size, i.size))
    for rows in row_blocks(i.size):
        a, b = W.take(i[rows], 0), W.take(j[rows], 0)
        result[rows] = a.take(i, 1) * b.take(j, 1) + a.take(j, 1) * b.take(i, 1)
    return result


class LaplacianHessian(Hessian):
    """(bᵀWb')² for the pairs' incidence vectors b, with its diagonal R² changed to R·cost.

    That is Newton's method for 1/R = 1/cost in place of R = cost. The two agree at the optimum,
    but the first is linear in a weight, so it needs no run of doubling steps.
    """

    def __init__(self, point: Point, pairs: Pairs, target: Target, careful: bool) -> None:
        self._point, self._pairs, self._careful = point, pairs, careful
        self._resistance = point.scale_at(pairs)
        self.diagonal = (-target.pairs / self._resistance).clip(_SOFTEST, STIFFEST)
        self._stretch = np.sqrt(self.diagonal)

    @cached_property
    def _cancellation(self) -> Array:
        """A product takes second differences of WVW, and loses this ratio squared."""
        assert isinstance(self._point, LaplacianPoint)
        far = self._point.to_ground
        return (far[self._pairs.rows] + far[self._pairs.cols]) / self._resistance

    @cached_property
    def _factors(self) -> tuple[Sandwich, Array, Array, Array]:
        W, i, j = self._point.inverse, self._pairs.rows, self._pairs.cols
        if not W.diagonal().any():  # −R/2, to be grounded
            row = W[self._point.matrix.diagonal.argmax()]
            W = W - (row[:, None] + row)
        cancellation = self._cancellation.max(initial=0)
        single = not self._careful and cancellation < _SINGLE_LOSS and self._parts is None
        W, s = _normalised(W, np.float32 if single else float)
        unit = self._stretch / self._resistance
        return Sandwich(W, self._pairs), s[i] ** 2 * unit, s[j] ** 2 * unit, s[i] * s[j] * unit

    @cached_property
    def _potentials(self) -> tuple[Array, Array]:
        """The pairs that cancellation would ruin, and Wb for each."""
        W, tight = self._point.inverse, np.flatnonzero(self._cancellation > _DOUBLE_LOSS)
        return tight, W[self._pairs.rows[tight]] - W[self._pairs.cols[tight]]

    def __call__(self, u: Array) -> Array:
        (tight, P), pairs = self._potentials, self._pairs
        if not tight.size:
            return self._product(u)
        unit, loose = self._stretch / self._resistance, self._cancellation <= _DOUBLE_LOSS
        v = unit * u
        M = linalg.gemm(P.T, P * v[tight, None])
        ends = M.diagonal()[pairs.rows] + M.diagonal()[pairs.cols]
        result = self._product(u * loose) + unit * (ends - 2 * pairs.of(M))
        V = pairs.fill(np.zeros_like(M), -v, pairs.node_sums(v))
        result[tight] = unit[tight] * np.vecdot(linalg.gemm(P, V), P)
        return result

    def _product(self, u: Array) -> Array:
        sandwich, first, second, cross = self._factors
        pairs = self._pairs
        left = sandwich.left(cross * u, -pairs.node_sums(first * u, second * u))
        ends = sandwich.diagonal(left)
        result = 2 * cross * sandwich.entries(left)
        result -= first * ends[pairs.rows] + second * ends[pairs.cols]
        return result

    def preconditioner(self, free: Array, added: Array | float) -> Operator:
        pairs, dtype = self._pairs, float if self._careful else np.float32
        if self._parts is not None and free.any():
            U, own = self._coupling
            keys = self._ends[:, 0] * 2 * pairs.p + self._ends[:, 1]
            members, unit = np.flatnonzero(free), np.sqrt(own) / self._resistance
            inverse = block_inverse(
                self._point.inverse, pairs, members, keys, unit, added + 0 * own
            )
            return cuts.woodbury(inverse, U, float)
        if self._is_small(free.sum()) and not self._careful:
            return super().preconditioner(free, added)
        U, own = self._coupling
        cells = np.arange(len(own) + 1)
        return cuts.woodbury(sp.csr_array((free / (own + added), cells[:-1], cells)), U, dtype)

    def energy(self, u: Array) -> float:
        """Many small changes at one hub add up, which the diagonal alone would miss."""
        if self._is_small(len(self._pairs)) or self._parts is not None:
            return super().energy(u)
        U, own = self._coupling
        return linalg.dot(u, u * own) + linalg.dot(across := u @ U, across)

    def _is_small(self, count: float) -> bool:
        """Whether the diagonal serves so many pairs sooner than their coupling would."""
        return self._pairs.p <= _SMALL or count < _COUPLED * self._pairs.p

    @cached_property
    def _coupling(self) -> tuple[sp.csr_array, Array]:
        point, pairs, found = self._point, self._pairs, None
        weights = -point.matrix.at(pairs)
        if self._parts is None and point.conditioning > _BRANCHING * pairs.p:
            found = cuts.lightest(pairs, weights, self._resistance)
        found = cuts.around(self._ends) if found is None else found
        return cuts.coupling(found, weights, self._resistance, self._stretch)

    @cached_property
    def _ends(self) -> Array:
        """Each pair's two nodes or, across a weak cut, its two parts."""
        ends, part = np.column_stack([self._pairs.rows, self._pairs.cols]), self._parts
        if part is None:
            return ends
        across = part[ends[:, :1]] != part[ends[:, 1:]]
        ends = np.where(across, len(part) + np.sort(part[ends]), ends)
        return np.unique(ends, return_inverse=True)[1].reshape(-1, 2)

    @cached_property
    def _parts(self) -> Array | None:
        """Each node's part, if many pairs are nearly parallel to others."""
        pairs = self._pairs
        weak = self._point.conditioning > _WEAK * pairs.p and len(pairs) > _COUPLED * pairs.p
        if not (weak or self._careful):
            return None
        part = tight_parts(pairs, self._resistance)
        i, j = part[pairs.rows], part[pairs.cols]
        repeats = np.count_nonzero(i != j) - len(Pairs.between(pairs.p, i[i != j], j[i != j]))
        return part if repeats > _PARALLEL * pairs.p else None

    @property
    def is_flat(self) -> bool:
        return self._parts is not None

    def dense(self) -> Array:
        W, i, j = self._point.inverse, self._pairs.rows, self._pairs.cols
        root = np.sqrt(self._stretch / self._resistance)
        result = np.empty((i.size, i.size))
        for rows in row_blocks(i.size):
            potentials = (W.take(i[rows], 0) - W.take(j[rows], 0)) * root[rows, None]
            result[rows] = ((potentials.take(i, 1) - potentials.take(j, 1)) * root) ** 2
        return result
