"""Positive definite matrices, with free or with non-positive off-diagonal entries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from ..errors import NoSolutionError
from ..numerics import linalg
from ..numerics.linalg import EPS, Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..solvers.newton.hessians import Aim, Hessian, PrecisionHessian
from ..solvers.programs import Program, precision_program
from ..solvers.scan import violators
from . import interior
from .base import Point, Structure

if TYPE_CHECKING:
    from ..problem.problem import Problem

_BATCH = 128  # below this order a solve costs mostly interpreter time, so blocks are pooled
_REMEDY = "Raise the penalty, set a finite bound, or drop one of them."


class PrecisionPoint(Point):
    @cached_property
    def _factor(self) -> Array | None:
        return linalg.cholesky(self.matrix.dense())

    @cached_property
    def logdet(self) -> float:
        return -np.inf if self._factor is None else linalg.log_determinant(self._factor)

    @cached_property
    def inverse(self) -> Array:
        assert self.logdet > -np.inf and self._factor is not None
        return linalg.invert(self._factor)

    @cached_property
    def deviations(self) -> Array:
        return np.sqrt(self.inverse.diagonal(), dtype=float)

    def draft(self) -> Point:
        diagonal = self.matrix.diagonal
        in_range = self.p > 200 and diagonal.min() > 1e-8 and diagonal.max() < 1e8
        return _DraftPoint(self.matrix) if in_range else self

    def covariance(self) -> Array:
        return self.inverse

    def fitted(self, rows: slice) -> Array:
        return self.inverse[rows]

    def fitted_at(self, pairs: Pairs) -> Array:
        return pairs.of(self.inverse)

    def scale(self, rows: slice) -> Array:
        return self.deviations[rows, None] * self.deviations

    def scale_at(self, pairs: Pairs) -> Array:
        return self.deviations[pairs.rows] * self.deviations[pairs.cols]

    def diagonal_slack(self, data: Array) -> Array:
        return self.inverse.diagonal() - data.diagonal()


class _DraftPoint(PrecisionPoint):
    """Factorised in single precision, at half the cost."""

    rough = True

    @cached_property
    def _factor(self) -> Array | None:
        # A faint background in place of zeros keeps clear of slow subnormal numbers.
        matrix, faint = self.matrix, 1e-5 * np.sqrt(self.matrix.diagonal, dtype=np.float32)
        background = np.outer(faint, faint)
        return linalg.cholesky(matrix.pairs.fill(background, matrix.values, matrix.diagonal))

    def exact(self) -> Point:
        point = PrecisionPoint(self.matrix)
        if point.logdet > -np.inf:
            return point
        # Only rounding made it look definite, so halfway to its diagonal it is.
        return PrecisionPoint(replace(self.matrix, values=self.matrix.values / 2))

    @property
    def inverse_rounding(self) -> float:
        return float(np.finfo(np.float32).eps) * self.conditioning


class Precision(Structure):
    """The data are S, and the fitted values Θ⁻¹."""

    name, multiplicity, positive, nullity = "precision", 2, True, 0

    def data(self, S: Array) -> Array:
        return S

    def covariance(self, data: Array) -> Array:
        return data

    def point(self, pairs: Pairs, values: Array, diagonal: Array) -> Point:
        kept = values != 0
        return PrecisionPoint(SparseSymmetric(pairs[kept], values[kept], diagonal))

    def spectrum(self, matrix: SparseSymmetric, data: Array) -> tuple[Array, float]:
        return linalg.product_spectrum(data, matrix.dense())

    def fallback_slacks(self, problem: Problem, point: Point) -> Iterator[Array]:
        # A blend of S with a definite matrix is definite when S is semidefinite.
        S, reach = problem.S, problem.threshold(slice(None))
        deviations = np.sqrt(S.diagonal())
        for other in linalg.correlation(point.inverse), np.eye(problem.p):
            towards = other * np.outer(deviations, deviations) - S
            np.fill_diagonal(towards, 0)
            need = np.abs(towards) if self.positive else -towards
            over = need > reach
            yield towards * (np.broadcast_to(reach, S.shape)[over] / need[over]).min(initial=1)
        yield np.diag(S.diagonal()) - S

    def check(self, problem: Problem) -> None:
        flat = np.flatnonzero(problem.S.diagonal() <= 0)
        if flat.size:
            raise NoSolutionError(
                f"no solution: the variance of variable {problem.name(flat)} is not positive "
                f"({problem.S[flat[0], flat[0]]:.3g}). Drop constant columns."
            )

    def may_be_unbounded(self, problem: Problem) -> bool:
        return problem.bound == np.inf and problem.penalty.final_slope < np.inf

    def check_bounded(self, problem: Problem, point: Point, margin: float) -> None:
        # Every dual point Z has ⟨Z, Θ⟩ ≤ cost, so a cost near zero leaves none that is definite.
        if not self.may_be_unbounded(problem):
            return
        final, matrix = problem.penalty.final_slope, point.matrix
        weighted = (problem.weights.at(matrix.pairs) * matrix.magnitudes).sum()
        cost = problem.fit(matrix) + 2 * final * weighted
        sizes = matrix.diagonal * problem.S.diagonal()
        if cost <= margin * sizes.sum():
            raise _singular(problem, sizes)

    def unit(self, problem: Problem) -> float:
        return 0.01 / float(np.median(problem.S.diagonal()))

    def has_closed_form(self, problem: Problem) -> bool:
        free = self.positive and problem.bound == np.inf and problem.mask is None
        return free and problem.penalty.final_slope == 0

    def start(self, problem: Problem) -> Point:
        """S⁻¹ if nothing restrains it, else the formula that is exact on a forest."""
        if self.has_closed_form(problem):
            return self.at(_inverse(problem))
        pairs, complete = _thresholded(problem, Pairs(problem.p))
        deviations = np.sqrt(problem.S.diagonal())
        scale, entries = deviations[pairs.rows] * deviations[pairs.cols], pairs.of(problem.S)
        weights = problem.weights.at(pairs)
        if self.may_be_unbounded(problem):
            tied = np.abs(entries) - problem.penalty.final_slope * weights >= scale * (1 - 4 * EPS)
            for i, j in zip(pairs.rows[tied], pairs.cols[tied], strict=True):
                raise NoSolutionError(
                    f"no solution: variables {problem.name([i, j])} have a correlation of "
                    f"magnitude 1 or more, even after the penalty. {_REMEDY}"
                )
        shrunk = (np.abs(entries) - problem.penalty.slope_at_zero * weights) / scale
        shrunk = shrunk.clip(max=1 - 4 * EPS if problem.penalty.linear else 0.9)
        values = problem.clip(-np.sign(entries) * shrunk / (1 - shrunk**2) / scale)

        def joined(kept: Any) -> Point:
            gain = (np.sqrt(1 + 4 * (values * scale * kept) ** 2) - 1) / 2
            return self.point(pairs, values * kept, (1 + pairs.node_sums(gain)) / deviations**2)

        to_beat = problem.objective(_DiagonalPoint(problem))
        if complete and problem.objective(point := joined(True).draft()) <= to_beat:
            return point
        point = joined(_heaviest_forest(pairs, shrunk)).draft()
        return point if problem.objective(point) <= to_beat else joined(False)

    def blocks(self, problem: Problem) -> list[Array]:
        """Connected components of the thresholded S, with the small ones pooled."""
        everything = super().blocks(problem)
        if problem.p <= _BATCH:
            return everything
        links, complete = Pairs(problem.p), False
        while not complete:
            found, complete = _thresholded(problem, links)
            links = links.merge(found)[0]
            component = connected_components(_graph(links, np.ones(len(links))), directed=False)[1]
            sizes = np.bincount(component)
            if sizes.max() > 0.95 * problem.p:
                return everything
            if not complete:
                complete = _isolated(problem, component)
        pooled = np.cumsum(sizes * (sizes < _BATCH)) // _BATCH
        group = np.where(sizes < _BATCH, pooled, -1 - np.arange(sizes.size))[component]
        return [np.flatnonzero(group == label) for label in np.unique(group)]

    def rebalanced(self, problem: Problem, point: Point) -> Iterator[Point]:
        """A Newton step on the diagonal alone, if the variances are off on average.

        That happens when a common factor is misfitted. It shifts the whole gradient, so the
        violators that it suggests are the wrong ones.
        """
        matrix, variances = point.matrix, problem.S.diagonal()
        if abs(np.mean(point.inverse.diagonal() / variances) - 1) > 0.02 and _has_factors(point):
            nothing = np.empty(0)
            hessian = self.hessian(point, Pairs(problem.p), Aim(nothing, variances), False)
            lift = hessian.diagonal_step(nothing)
            del hessian
            for length in 1, 0.5, 0.25, 0.125:
                trial = self.point(matrix.pairs, matrix.values, matrix.diagonal + length * lift)
                yield trial.draft() if point.rough else trial

    def hessian(self, point: Point, pairs: Pairs, aim: Aim, careful: bool) -> Hessian:
        return PrecisionHessian(point, pairs, aim, careful)

    def last_resort(self, problem: Problem) -> Iterator[tuple[float, SparseSymmetric, Array]]:
        if problem.penalty.linear and problem.p <= interior.LARGEST:
            for slack in self.fallback_slacks(problem, _DiagonalPoint(problem)):
                if linalg.cholesky(problem.S + slack / 2) is not None:
                    return interior.iterates(problem, slack / 2)
        return iter(())

    def program(self, problem: Problem, dual: bool = False) -> Program:
        return precision_program(problem, dual)


class MMatrix(Precision):
    """Precision matrices whose off-diagonal entries are at most zero."""

    name, positive = "m-matrix", False


class _DiagonalPoint(PrecisionPoint):
    """The best diagonal matrix, whose determinant needs no factorisation."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(SparseSymmetric(Pairs(problem.p), np.empty(0), 1 / problem.S.diagonal()))
        self.logdet = float(np.log(self.matrix.diagonal).sum())


def _has_factors(point: Point) -> bool:
    """Whether a sample of the variables is each well correlated with several others."""
    rows = slice(0, None, max(point.p // 16, 1))
    return bool(((point.fitted(rows) / point.scale(rows)) ** 2).sum(axis=1).mean() > 3)


def _thresholded(problem: Problem, skip: Pairs) -> tuple[Pairs, bool]:
    """The violators of the best diagonal matrix: the strongest ones, if they are many."""
    S, deviations = problem.S, np.sqrt(problem.S.diagonal())
    return violators(problem, lambda rows: -S[rows], skip, lambda _: deviations, most=16)


def _isolated(problem: Problem, component: Array) -> bool:
    """Whether the thresholded S has no entry between components."""

    def across(rows: slice) -> Array:
        return np.where(component[rows, None] == component, 0.0, -problem.S[rows])

    return not len(violators(problem, across, Pairs(problem.p), lambda _: 1.0, most=1)[0])


def _graph(pairs: Pairs, lengths: Array) -> sp.csr_array:
    starts = pairs.rows.searchsorted(np.arange(pairs.p + 1))
    indices = pairs.cols.astype(np.int32), starts.astype(np.int32)
    return sp.csr_array((lengths, *indices), (pairs.p, pairs.p))


def _heaviest_forest(pairs: Pairs, strengths: Array) -> Array:
    forest = minimum_spanning_tree(_graph(pairs, 2 - strengths)).tocoo()
    kept = np.zeros(len(pairs), bool)
    kept[pairs.keys.searchsorted(Pairs.between(pairs.p, forest.row, forest.col).keys)] = True
    return kept


def _inverse(problem: Problem) -> SparseSymmetric:
    scaled = linalg.correlation(problem.S)
    factor = linalg.cholesky(scaled.copy())
    inverse = None if factor is None else linalg.invert(factor)
    size = np.abs(scaled).sum(axis=1).max()
    if inverse is None or 4 * EPS * size * inverse.trace() > 1:
        values, vectors = scipy.linalg.eigh(scaled)
        noise = 4 * EPS * values[-1]
        if inverse is None or values[0] <= noise:
            raise _singular(problem, (vectors[:, values <= max(noise, values[0])] ** 2).sum(axis=1))
    # Entries that are zero but for the rounding of S would otherwise count as edges.
    root = np.sqrt(inverse.diagonal())
    noise = min(4 * EPS * inverse.trace(), 1e-6 / inverse.trace())
    inverse[np.abs(inverse) <= noise * np.outer(root, root)] = 0
    deviations = np.sqrt(problem.S.diagonal())
    return SparseSymmetric.from_dense(inverse / np.outer(deviations, deviations))


def _singular(problem: Problem, blame: Array) -> NoSolutionError:
    culprits = np.flatnonzero(blame >= 1e-2 * blame.max())
    return NoSolutionError(
        f"no solution: S is singular or indefinite on variables {problem.name(culprits)}, and to "
        "working precision no positive definite matrix with its diagonal lies within the penalty "
        f"of it. Fewer observations than variables have this effect. {_REMEDY}"
    )
