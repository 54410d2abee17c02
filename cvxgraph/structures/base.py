"""What solvers and the certifier may ask of a structure.

Every structure has one coordinate Θᵢⱼ for each pair. On it, the gradient of
−log det Θ + ⟨S, Θ⟩ is −multiplicity × slack, where slack = fitted − data.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..numerics.linalg import EPS, Array, dot
from ..numerics.sparse import Pairs, SparseSymmetric

if TYPE_CHECKING:
    from ..problem.problem import Problem
    from ..solvers.newton.hessians import Aim, Hessian
    from ..solvers.programs import Program


class Point(ABC):
    """A matrix Θ of some structure. It is factorised and inverted when first asked."""

    rough = False  # whether it is a draft

    def __init__(self, matrix: SparseSymmetric) -> None:
        self.matrix, self.p = matrix, matrix.pairs.p

    @property
    @abstractmethod
    def logdet(self) -> float:
        """log det Θ on its range, or −∞ if Θ is not positive definite there."""

    @property
    @abstractmethod
    def inverse(self) -> Array:
        """A generalised inverse of Θ."""

    @abstractmethod
    def covariance(self) -> Array:
        """The inverse or pseudo-inverse."""

    @abstractmethod
    def fitted(self, rows: slice) -> Array:
        """Rows of what the inverse gives in place of the data. Not to be written to."""

    @abstractmethod
    def fitted_at(self, pairs: Pairs) -> Array: ...

    @abstractmethod
    def scale(self, rows: slice) -> Array:
        """Rows of the natural unit of each fitted value."""

    @abstractmethod
    def scale_at(self, pairs: Pairs) -> Array: ...

    @abstractmethod
    def diagonal_slack(self, data: Array) -> Array:
        """Minus the gradient on the diagonal. Zero if the diagonal is not free."""

    def draft(self) -> Point:
        """The same matrix in cheaper arithmetic: good enough to steer by, but never to certify."""
        return self

    def exact(self) -> Point:
        """The point of which this one is a draft."""
        return self

    def refined(self) -> Point | None:
        """An ill-conditioned point with fitted values to full relative accuracy, if possible."""
        return None

    def release(self) -> None:
        """Free the dense matrices of a point that others may still refer to."""
        for name in "_factor", "inverse":
            vars(self).pop(name, None)

    @cached_property
    def conditioning(self) -> float:
        """Σ Θᵢᵢ Wᵢᵢ with W the inverse: a condition number that ignores units."""
        return dot(self.matrix.diagonal, self.inverse.diagonal())

    @property
    def inverse_rounding(self) -> float:
        """The allowance for ‖Θ^½ (computed − exact inverse) Θ^½‖_F."""
        return 4 * self.p**0.5 * EPS * self.conditioning

    @property
    def rounding(self) -> float:
        """The allowance for the error in ``logdet``, and in a fitted value over its scale."""
        return self.inverse_rounding


class Structure(ABC):
    name: str
    multiplicity: int  # how often the objective counts each pair
    positive: bool  # whether off-diagonal entries may be positive
    nullity: int  # 1 if rows sum to zero, so that the pairs determine the diagonal

    @abstractmethod
    def data(self, S: Array) -> Array:
        """S as the coordinates see it."""

    @abstractmethod
    def covariance(self, data: Array) -> Array:
        """A matrix on Θ's range that the coordinates see as ``data``."""

    @abstractmethod
    def point(self, pairs: Pairs, values: Array, diagonal: Array) -> Point:
        """The matrix with these coordinates."""

    def at(self, matrix: SparseSymmetric) -> Point:
        return self.point(matrix.pairs, matrix.values, matrix.diagonal)

    @abstractmethod
    def spectrum(self, matrix: SparseSymmetric, data: Array) -> tuple[Array, float]:
        """The eigenvalues of ZΘ on Θ's range, for the Z seen as ``data``, and Σ|ΘᵢᵢZᵢᵢ|."""

    def fallback_slacks(self, problem: Problem, point: Point) -> Iterator[Array]:
        """Dual points that stay definite far from the optimum."""
        return iter(())

    def shrinkage(self, fitted: Array, target: Array) -> float:
        """A t ≥ 1 for which the inverse over t is as feasible as the target, or ∞."""
        return np.inf

    @abstractmethod
    def check(self, problem: Problem) -> None:
        """Raise ``NoSolutionError`` if the data alone rule out a solution."""

    def may_be_unbounded(self, problem: Problem) -> bool:
        """Whether only solving can tell if a problem that passes ``check`` has a solution."""
        return False

    def check_bounded(self, problem: Problem, point: Point, margin: float) -> None:  # noqa: B027
        """Raise ``NoSolutionError`` if the objective falls for ever along a point's ray."""

    @abstractmethod
    def unit(self, problem: Problem) -> float:
        """The size of a typical nonzero off-diagonal entry."""

    @abstractmethod
    def start(self, problem: Problem) -> Point:
        """A cheap feasible point, perhaps a draft."""

    def has_closed_form(self, problem: Problem) -> bool:
        """Whether ``start`` is known to be the answer."""
        return False

    def adapt(self, problem: Problem, point: Point) -> Point:
        """A cheap improvement on another problem's solution: here, its best multiple."""
        matrix = point.matrix
        slopes = problem.slopes(matrix.pairs, matrix.magnitudes)
        linear = problem.fit(matrix) + self.multiplicity * dot(slopes, matrix.magnitudes)
        if linear <= 0 or 0.7 < (t := (problem.p - self.nullity) / linear) < 1.4:
            return point
        scaled = self.point(matrix.pairs, problem.clip(t * matrix.values), t * matrix.diagonal)
        return min(point, scaled, key=problem.objective)

    @abstractmethod
    def rebalanced(self, problem: Problem, point: Point) -> Iterator[Point]:
        """Cheap corrections of gross errors of scale, most promising first. None if it has none."""

    def blocks(self, problem: Problem) -> list[Array]:
        """Groups of variables between which the solution is provably zero."""
        return [np.arange(problem.p)]

    @abstractmethod
    def hessian(self, point: Point, pairs: Pairs, aim: Aim, careful: bool) -> Hessian: ...

    def last_resort(self, problem: Problem) -> Iterator[tuple[float, SparseSymmetric, Array]]:
        """A slow, sure method's estimates of the gap, of Θ and of the dual slack, if it has one."""
        return iter(())

    @abstractmethod
    def program(self, problem: Problem, dual: bool = False) -> Program:
        """The problem as a reference program, in units that suit a conic solver."""

    def __repr__(self) -> str:
        return repr(self.name)
