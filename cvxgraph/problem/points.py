"""A matrix with its inverse, which solvers steer by. No verdict rests on these.

On a pair, the gradient of −log det Θ + ⟨S, Θ⟩ is −multiplicity × slack, where the slack is
fitted − data: the structure's adjoint of the inverse, less that of S.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..numerics import scratch, symmetric
from ..numerics.elimination import Elimination
from ..numerics.linalg import EPS, Array, cholesky, dot, log_determinant
from ..numerics.sparse import Pairs, SparseSymmetric
from .problem import Problem
from .structures import LAPLACIAN


class Point:
    """A positive definite Θ. It is factorised and inverted when first asked."""

    is_draft = False

    def __init__(self, matrix: SparseSymmetric) -> None:
        self.matrix, self.p = matrix, matrix.pairs.p
        self._logdet: float | None = None
        self._factor: Any = None
        self._inverse: Array | None = None

    def _factorise(self) -> tuple[float, Any]:
        factor = cholesky(self.matrix.dense(scratch.zeros))
        return log_determinant(factor), factor

    def _invert(self, factor: Any) -> Array:
        return symmetric.invert(factor)

    @property
    def logdet(self) -> float:
        """log det Θ on its range, or −∞ if Θ is not positive definite there."""
        if self._logdet is None:
            self._logdet, self._factor = self._factorise()
        return self._logdet

    @property
    def inverse(self) -> Array:
        """A generalised inverse of Θ. Not to be written to."""
        if self._inverse is None:
            assert self.logdet > -np.inf
            factor, self._factor = self._factor, None  # inverting uses the factor up
            self._inverse = self._invert(self._factorise()[1] if factor is None else factor)
        return self._inverse

    def release(self) -> None:
        """Free the dense matrices. They are formed again if needed."""
        self._factor = self._inverse = None

    def objective(self, problem: Problem) -> float:
        return problem.cost(self.matrix) - self.logdet

    def covariance(self) -> Array:
        """The inverse or pseudo-inverse."""
        return self.inverse

    @cached_property
    def variances(self) -> Array:
        return self.inverse.diagonal().astype(float)

    @cached_property
    def deviations(self) -> Array:
        return np.sqrt(self.variances)

    def fitted(self, rows: slice) -> Array:
        return self.inverse[rows]

    def fitted_at(self, pairs: Pairs) -> Array:
        return pairs.of(self.inverse)

    @property
    def largest_fitted(self) -> float:
        """No fitted value is larger in magnitude."""
        return float(self.variances.max())

    def scale(self, rows: slice) -> Array:
        """Rows of the natural unit of each fitted value."""
        return self.deviations[rows, None] * self.deviations

    def scale_at(self, pairs: Pairs) -> Array:
        return self.deviations[pairs.rows] * self.deviations[pairs.cols]

    def diagonal_slack(self, data: Array) -> Array:
        """Minus the gradient on the diagonal. Zero if the diagonal is not free."""
        return self.variances - data.diagonal()

    @cached_property
    def conditioning(self) -> float:
        """Σ Θᵢᵢ Wᵢᵢ with W the inverse: a condition number that ignores units."""
        return dot(self.matrix.diagonal, self.variances)

    @property
    def noise(self) -> float:
        """The likely error in ``logdet``, and in a fitted value over its scale."""
        return 4 * self.p**0.5 * EPS * self.conditioning

    def exact(self) -> Point:
        """The point of which this one is a draft."""
        return self


class LaplacianPoint(Point):
    """Its fitted values are minus the effective resistances.

    ``inverse`` is grounded or, for a stiff graph, −R/2, which keeps the small resistances R exact.
    """

    def __init__(self, matrix: SparseSymmetric, stiff: bool = False) -> None:
        super().__init__(matrix)
        self.stiff, self._ground = stiff, int(matrix.diagonal.argmax())

    def _factorise(self) -> tuple[float, Any]:
        if self.stiff:
            return (stars := Elimination(-self.matrix.dense())).logdet, stars
        logdet, factor = LAPLACIAN.factorise(self.matrix, scratch.zeros)
        self.stiff = isinstance(factor, Elimination)
        return logdet, factor

    def _invert(self, factor: Any) -> Array:
        if self.stiff:
            inverse = factor.resistances()
            inverse /= -2
        else:
            inverse = symmetric.invert(factor)
            inverse[self._ground, self._ground] = 0
        return inverse

    def covariance(self) -> Array:
        return symmetric.centre(self.inverse)

    def fitted(self, rows: slice) -> Array:
        block = self.inverse[rows] * 2
        variances = self.variances.astype(block.dtype, copy=False)
        block -= variances[rows, None] + variances
        return block

    def fitted_at(self, pairs: Pairs) -> Array:
        ends = self.variances[pairs.rows] + self.variances[pairs.cols]
        return 2 * pairs.of(self.inverse) - ends

    @property
    def largest_fitted(self) -> float:
        """Resistance is a metric, so none exceeds the way through the ground."""
        return 2 * float(self.to_ground.max())

    @property
    def to_ground(self) -> Array:
        """Each node's resistance to the one of largest degree."""
        return self.variances - 2 * self.inverse[self._ground]

    def scale(self, rows: slice) -> Array:
        resistances = -self.fitted(rows)
        resistances.reshape(-1)[rows.start or 0 :: self.p + 1] = 1
        return resistances

    def scale_at(self, pairs: Pairs) -> Array:
        return -self.fitted_at(pairs)

    def diagonal_slack(self, data: Array) -> Array:
        return np.zeros(self.p)

    @cached_property
    def conditioning(self) -> float:
        return dot(self.matrix.diagonal, self.to_ground)

    @property
    def noise(self) -> float:
        usual = super().noise
        return 16 * self.p * EPS if self.stiff else usual


def point(problem: Problem, pairs: Pairs, values: Array, diagonal: Array) -> Point:
    """The matrix of the problem's structure with these coordinates."""
    kind = LaplacianPoint if problem.structure == LAPLACIAN else Point
    return kind(problem.structure.matrix(pairs, values, diagonal))


def at(problem: Problem, matrix: SparseSymmetric) -> Point:
    return point(problem, matrix.pairs, matrix.values, matrix.diagonal)
