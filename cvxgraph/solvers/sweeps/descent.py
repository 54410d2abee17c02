"""The dual point W, improved a band of rows at a time in single precision.

Row j of the best W, given the others, is βᵀW for variable j's lasso coefficients β. So a band
takes a stack of small solves and one sparse product, and the coefficients give Θ.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...numerics import scratch
from ...numerics.assembly import by_rows
from ...numerics.linalg import Array, dot, gemm, row_blocks
from ...numerics.sparse import Pairs, SparseSymmetric
from ...problem.problem import Problem
from .regressions import Neighbours, regress

_BAND = 128  # rows at a time, roughly: more would save interpreter time, but work from staler rows
_FAINT = 1e-20  # keeps correlations that decay with distance clear of slow subnormal numbers
_PROBES = 16  # random vectors, which estimate a norm to within a third even at rank one
_RELAXATION = 1.15  # overshoot that suits the usual rate of convergence, and saves a sweep in five


class Descent:
    """Starts from the soft-thresholded S, whose nonzeros are ``links``.

    The variables are shuffled, since neighbours in one band would work from each other's old rows.
    """

    def __init__(self, problem: Problem, links: Pairs) -> None:
        self.problem, self.sweeps, p = problem, 0, problem.p
        self.unit = 2.0 ** np.round(np.log2(problem.S.diagonal()).mean())
        rng = np.random.default_rng(0)
        self._order, self._probes = rng.permutation(p), rng.standard_normal((p, _PROBES))
        self._place = self._order.argsort()
        self.variances = problem.S.diagonal()[self._order] / self.unit
        height = -(-p // max(round(p / _BAND), 1))  # even, since a short band costs nearly as much
        self._bands = [slice(top, min(top + height, p)) for top in range(0, p, height)]
        self._S = self._shuffled(problem.S.__getitem__)
        self._levels = self._shuffled(problem.threshold)
        links = Pairs.between(p, self._place[links.rows], self._place[links.cols])
        signs = np.sign(entries := links.of(self._S))
        shrunk = entries - signs * self._levels[links.rows, links.cols]
        self.W = links.fill(scratch.zeros((p, p), np.float32), shrunk, self.variances)
        starts, cols, source = by_rows(links)
        rows, off = np.arange(p).repeat(np.diff(starts)), source < len(links)
        rows, cols, signs = rows[off], cols[off], signs[source[off]]
        cuts = [slice(*rows.searchsorted([band.start, band.stop])) for band in self._bands]
        self._near = [Neighbours(rows[k] % height, cols[k], signs[k]) for k in cuts]

    def _shuffled(self, rows_of: Callable[[slice], Any]) -> Array:
        """A matrix, or one number for all its cells, in this order, unit and precision."""
        p, first = self.problem.p, rows_of(slice(0, 1))
        if not np.ndim(first):
            return np.broadcast_to(np.float32(first / self.unit), (p, p))
        result = scratch.empty((p, p), np.float32)
        for rows in row_blocks(p):
            single = (rows_of(rows) * (1 / self.unit)).astype(np.float32)
            result[self._place[rows]] = single.take(self._order, axis=1, mode="clip")
        return result

    @property
    def degrees(self) -> Array:
        return np.concatenate([np.bincount(near.rows) for near in self._near])

    def sweep(self) -> SparseSymmetric:
        """Update every row, and return Θ on the pairs that both of their variables chose."""
        p, bound = self.problem.p, self.problem.bound
        keys, values, held, left = map(
            np.concatenate, zip(*map(self._update, range(len(self._bands))), strict=True)
        )
        self.sweeps += 1
        i, j = np.divmod(keys, p)
        mirror = keys.searchsorted(j * p + i) % max(len(keys), 1)
        both = (i < j) & (keys[mirror] == j * p + i) & (values * values[mirror] > 0)
        mean = ((values + values[mirror]) / 2 / self.unit).clip(-bound, bound)
        mean = np.where(held | held[mirror], np.copysign(bound, mean), mean)
        i, j = self._order[i[both]], self._order[j[both]]
        order = (keys := np.minimum(i, j) * p + np.maximum(i, j)).argsort()
        diagonal = 1 / left[self._place] / self.unit
        return SparseSymmetric(Pairs(p, keys[order]), mean[both][order], diagonal)

    def _update(self, k: int) -> tuple[Array, Array, Array, Array]:
        """One band's cells, Θ's values there, whether each is at the bound, and 1/Θⱼⱼ."""
        problem, W, band, near, p = self.problem, self.W, self._bands[k], self._near[k], len(self.W)
        S, variances = self._S[band], self.variances[band]
        levels = self._levels[band]
        slopes = levels[near.rows, near.cols].astype(float)
        targets = S[near.rows, near.cols] - near.signs * slopes
        signed = (slopes > 0) | problem.structure.attractive
        beta, held, left = regress(W, near, targets, signed, variances, problem.bound * self.unit)

        kept = np.flatnonzero(beta)
        rows, cols, beta, held = near.rows[kept], near.cols[kept], beta[kept], held[kept]
        cells, own = rows * p + cols, np.arange(len(S))
        B = self._mixture(band, rows, cols, beta)
        new = B @ W
        new += _FAINT
        square = new[:, band]
        square[own, own] = variances
        columns = np.ascontiguousarray(new.T)
        # Among themselves, the band's rows must see each other's new values.
        columns[band] = (square + square.T) / 2
        among = B @ columns
        square[:] = (among + among.T) / 2
        square[own, own] = variances

        # Whatever has left the box around S is put back, and joins the next regression.
        push = problem.outward(new - S)
        push.put(cells, 0)
        push[own, own + band.start] = 0
        added = np.flatnonzero(push > levels)
        signs = np.sign(S.take(added) - new.take(added))
        i, j = np.divmod(added, p)
        new[i, j] = columns[j, i] = S.take(added) - signs * levels[i, j]
        i, j = rows[~held], cols[~held]
        new[i, j] = columns[j, i] = targets[kept][~held]
        columns[band] = square[:] = (square + square.T) / 2
        W[band], W[:, band] = new, columns
        order = (keys := np.concatenate([cells, added])).argsort(kind="stable")
        signs = np.concatenate([np.sign(beta), signs])[order]
        self._near[k] = Neighbours(*np.divmod(keys[order], p), signs)
        return cells + band.start * p, -beta / left[rows], held, left

    def _mixture(self, band: slice, rows: Array, cols: Array, beta: Array) -> sp.csr_array:
        """The matrix that takes W to a band's new rows, and after the first sweep a bit beyond."""
        step, height = _RELAXATION if self.sweeps else 1.0, band.stop - band.start
        own, places = np.arange(height + 1), np.arange(len(rows)) + rows + 1
        starts = rows.searchsorted(own) + own
        values, columns = np.full(starts[-1], 1 - step, np.float32), np.empty(starts[-1], np.intp)
        values[places], columns[places] = step * beta, cols
        columns[starts[:-1]] = own[:-1] + band.start
        return sp.csr_array((values, columns, starts), (height, len(self.W)))

    def gap(self, theta: SparseSymmetric) -> float:
        """About ½‖ΘW − I‖², in the units of correlations."""
        deviations = np.sqrt(self.variances)[:, None]
        probes = (self._probes / deviations).astype(np.float32)
        back = self.unit * (theta.csr() @ gemm(self.W, probes)[self._place])
        error = (back[self._order] - probes) * deviations
        return dot(error, error) / _PROBES / 2

    def slack(self, theta: SparseSymmetric) -> Array:
        """W − S in double precision, and exactly a subgradient on Θ's support."""
        S, slack = self.problem.S, scratch.empty(self.W.shape)
        for rows in row_blocks(len(S)):
            own = self.W[self._place[rows]].take(self._place, axis=1, mode="clip")
            np.multiply(own, self.unit, out=slack[rows], dtype=float)
            slack[rows] -= S[rows]
        signs, held = np.sign(theta.values), theta.magnitudes >= self.problem.bound
        slopes = self.problem.slopes(theta.pairs, theta.magnitudes)
        sizes = np.maximum(slopes, held * signs * theta.pairs.of(slack))
        return theta.pairs.fill(slack, signs * sizes, 0)

    def finish(self) -> None:
        """Free all that ``slack`` does not need, before the checker makes its own arrays."""
        del self._S, self._levels
