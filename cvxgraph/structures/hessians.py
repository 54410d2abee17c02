"""Each structure's Hessian on a working set of pairs.

The variables are dimensionless: the change in Θᵢⱼ times the pair's scale. That keeps every
number near one in any units, so single precision serves while Θ is well conditioned.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .. import linalg
from ..linalg import Array, row_blocks
from ..sparse import Pairs
from .sandwich import Sandwich

if TYPE_CHECKING:
    from ..problem import Problem
    from .base import Point


class Hessian(ABC):
    diagonal: Array  # positive, and close to the true diagonal

    @abstractmethod
    def __call__(self, u: Array) -> Array: ...

    @abstractmethod
    def dense(self) -> Array: ...

    def approximate_solve(self, residual: Array) -> Array:
        """A preconditioner that may cost as much as a product."""
        return residual / self.diagonal

    def gradient_shift(self) -> Array | float:
        """What the best move of Θ's diagonal alone would add to the gradient."""
        return 0.0

    def diagonal_step(self, u: Array) -> Array | float:
        """The best change in Θ's diagonal, given the pairs' step."""
        return 0.0


def _normalised(W: Array, dtype: type) -> tuple[Array, Array]:
    """W scaled to a unit diagonal, and the scales."""
    deviations = np.sqrt(W.diagonal())
    reciprocal = 1 / np.where(deviations > 0, deviations, 1)
    result: Array = np.empty(W.shape, dtype)
    for rows in row_blocks(len(W)):
        np.multiply(W[rows] * reciprocal, reciprocal[rows, None], out=result[rows])
    if dtype is np.float32:
        result += 1e-8  # lost in rounding, but keeps products clear of slow subnormal numbers
    return result, deviations


class PrecisionHessian(Hessian):
    """W ⊗ W with Θ's diagonal eliminated.

    A common factor in the data makes every row sum of a step a stiff direction, which clipping
    to a box would excite. The free diagonal absorbs those directions, so the Schur complement on
    the pairs is well conditioned and can be clipped.
    """

    def __init__(
        self, problem: Problem, point: Point, pairs: Pairs, target: Array, single: bool
    ) -> None:
        self._point, self._pairs = point, pairs
        single = single and point.conditioning < 300 * point.p
        self._W, self._deviations = _normalised(point.inverse, np.float32 if single else float)
        self._sandwich = Sandwich(self._W, pairs)
        self._factor = linalg.jittered_cholesky(lambda: self._W * self._W)
        slack = point.diagonal_slack(problem.data) / self._deviations**2
        self._own_step = linalg.cholesky_solve(self._factor, slack.astype(self._W.dtype))
        squared = pairs.of(self._W).astype(float) ** 2
        self.diagonal = 2 * np.maximum(1 - squared, 1e-8) ** 2 / (1 + squared)

    def _response(self, left: Array) -> Array:
        return -linalg.cholesky_solve(self._factor, self._sandwich.diagonal(left))

    def __call__(self, u: Array) -> Array:
        left = self._sandwich.left(u)
        response = self._response(left)
        for rows in row_blocks(len(left)):
            left[rows] += self._W[rows] * response
        return 2 * self._sandwich.entries(left)

    def gradient_shift(self) -> Array:
        return 2 * self._sandwich.entries(self._W * self._own_step)

    def diagonal_step(self, u: Array) -> Array:
        response = self._response(self._sandwich.left(u)) if u.size else 0.0
        return (self._own_step + response) / self._deviations**2

    @cached_property
    def _inverse(self) -> Sandwich:
        theta = self._point.matrix.dense() * self._deviations * self._deviations[:, None]
        return Sandwich(theta, self._pairs)

    def approximate_solve(self, residual: Array) -> Array:
        """V ↦ ΘVΘ, which is exact when every pair is free."""
        return self._inverse.entries(self._inverse.left(residual / 2))

    def dense(self) -> Array:
        i, j = self._pairs.rows, self._pairs.cols
        first, second = self._W[i], self._W[j]
        coupling = linalg.whiten(self._factor, 2 * first * second)
        result = linalg.gemm(-coupling, coupling, transpose_b=True)
        for rows in row_blocks(max(i.size, 1)):
            a, b = first[rows], second[rows]
            result[rows] += 2 * (a[:, i] * b[:, j] + a[:, j] * b[:, i])
        return result


class LaplacianHessian(Hessian):
    """(bᵀWb')² for the pairs' incidence vectors b, with its diagonal R² changed to R·cost.

    That is Newton's method for 1/R = 1/cost in place of R = cost. The two agree at the optimum,
    but the first is linear in a weight, so it needs no run of doubling steps.
    """

    def __init__(
        self, problem: Problem, point: Point, pairs: Pairs, target: Array, single: bool
    ) -> None:
        self._point, self._pairs, self._single = point, pairs, single
        self._resistance = point.scale_at(pairs)
        self.diagonal = (-target / self._resistance).clip(1e-2, 1e12)
        self._stretch = np.sqrt(self.diagonal)

    @cached_property
    def _factors(self) -> tuple[Sandwich, Array, Array, Array]:
        W, i, j = self._point.inverse, self._pairs.rows, self._pairs.cols
        if not W.diagonal().any():  # −R/2, to be grounded
            row = W[self._point.matrix.diagonal.argmax()]
            W = W - (row[:, None] + row)
        # A product takes second differences of WVW, and loses this ratio squared.
        cancellation = ((W.diagonal()[i] + W.diagonal()[j]) / self._resistance).max(initial=0)
        W, s = _normalised(W, np.float32 if self._single and cancellation < 100 else float)
        unit = self._stretch / self._resistance
        return Sandwich(W, self._pairs), s[i] ** 2 * unit, s[j] ** 2 * unit, s[i] * s[j] * unit

    def __call__(self, u: Array) -> Array:
        sandwich, first, second, cross = self._factors
        pairs = self._pairs
        left = sandwich.left(cross * u, -pairs.node_sums(first * u, second * u))
        ends = sandwich.diagonal(left)
        result = 2 * cross * sandwich.entries(left)
        result -= first * ends[pairs.rows] + second * ends[pairs.cols]
        return result

    def dense(self) -> Array:
        W, i, j = self._point.inverse, self._pairs.rows, self._pairs.cols
        root = np.sqrt(self._stretch / self._resistance)
        result = np.empty((i.size, i.size))
        for rows in row_blocks(max(i.size, 1)):
            potentials = (W[i[rows]] - W[j[rows]]) * root[rows, None]
            result[rows] = ((potentials[:, i] - potentials[:, j]) * root) ** 2
        return result
