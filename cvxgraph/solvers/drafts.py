"""Points that are factorised in single precision, at half the cost. They only steer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..numerics import scratch
from ..numerics.linalg import Array, cholesky, cholesky_solve, log_determinant
from ..numerics.sparse import SparseSymmetric
from ..problem.points import LaplacianPoint, Point
from ..problem.structures import LAPLACIAN

_SMALLEST = 200  # order up to which single precision saves less than converting to it costs
_RANGE = 1e8  # of the diagonal, so that products stay far inside float32's range
_HITTING = 1e5  # steps to the ground: a condition number that leaves two or three digits
_BIAS = 4  # on a large grid, a draft's objective was off by 2.4 times the usual noise


def drafted(point: Point) -> Point:
    """The same matrix in cheaper arithmetic, where that pays."""
    diagonal = point.matrix.diagonal
    if point.p <= _SMALLEST or not (diagonal.min() > 1 / _RANGE and diagonal.max() < _RANGE):
        return point
    if not isinstance(point, LaplacianPoint):
        return _Draft(point.matrix)
    draft = _LaplacianDraft(point.matrix)
    return draft if draft.logdet > -np.inf else point


def _single_cholesky(matrix: SparseSymmetric) -> Array | None:
    # A faint background in place of zeros keeps clear of slow subnormal numbers.
    faint = 1e-5 * np.sqrt(matrix.diagonal, dtype=np.float32)
    background = np.outer(faint, faint, scratch.empty((len(faint),) * 2, np.float32))
    return cholesky(matrix.pairs.fill(background, matrix.values, matrix.diagonal))


class _Draft(Point):
    is_draft = True

    def _factorise(self) -> tuple[float, Any]:
        factor = _single_cholesky(self.matrix)
        return log_determinant(factor), factor

    def exact(self) -> Point:
        point = Point(self.matrix)
        if point.logdet > -np.inf:
            return point
        # Only rounding made it look definite, so halfway to its diagonal it is.
        return Point(replace(self.matrix, values=self.matrix.values / 2))

    @property
    def noise(self) -> float:
        return float(np.finfo(np.float32).eps) * self.conditioning


class _LaplacianDraft(_Draft, LaplacianPoint):
    """It has no determinant unless single precision resolves its resistances."""

    def _factorise(self) -> tuple[float, Any]:
        grounded = LAPLACIAN.grounded(self.matrix)[1]
        factor, degrees = _single_cholesky(grounded), grounded.diagonal.astype(np.float32)
        if factor is None or not cholesky_solve(factor, degrees).max() < _HITTING:
            return -np.inf, None
        return float(np.log(self.p)) + log_determinant(factor), factor

    def _invert(self, factor: Any) -> Array:
        inverse = super()._invert(factor)
        inverse[self._ground] = inverse[:, self._ground] = 0  # what the background left there
        return inverse

    def exact(self) -> Point:
        return LaplacianPoint(self.matrix)

    @property
    def noise(self) -> float:
        return _BIAS * super().noise
