"""Laplacians of connected graphs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..errors import NoSolutionError
from ..numerics import linalg
from ..numerics.elimination import Elimination
from ..numerics.linalg import EPS, Array, row_blocks
from ..numerics.sparse import Pairs, SparseSymmetric
from ..solvers.newton.hessians import Aim, Hessian, LaplacianHessian
from ..solvers.programs import Program, laplacian_program
from .base import Point, Structure

if TYPE_CHECKING:
    from ..problem.problem import Problem

_STIFF = 1e8  # the condition number beyond which Cholesky leaves too few digits to certify


class LaplacianPoint(Point):
    """Factorised with the node of largest degree grounded, since adding 11ᵀ/p loses digits."""

    @cached_property
    def _ground(self) -> int:
        return int(self.matrix.diagonal.argmax())

    @cached_property
    def _factor(self) -> Array | Elimination:
        grounded, degrees = self.matrix.dense(), self.matrix.diagonal.copy()
        grounded[self._ground] = grounded[:, self._ground] = degrees[self._ground] = 0
        grounded[self._ground, self._ground] = 1
        factor = linalg.cholesky(grounded)
        # The longest hitting time of the ground is the scaled matrix's condition number.
        if factor is not None and linalg.cholesky_solve(factor, degrees).max() < _STIFF:
            return factor
        return Elimination(-self.matrix.dense())

    def refined(self) -> Point | None:
        if self.stiff:
            return self
        if self.conditioning < 1e4 * self.p and np.ptp(np.log10(self.matrix.diagonal + 1e-300)) < 4:
            return None
        point = LaplacianPoint(self.matrix)
        point._factor = Elimination(-self.matrix.dense())
        return point

    @cached_property
    def logdet(self) -> float:
        if isinstance(self._factor, Elimination):
            return float(np.log(self.p) + self._factor.log_tree_weight)
        return float(np.log(self.p) + linalg.log_determinant(self._factor))

    @cached_property
    def inverse(self) -> Array:
        """Grounded, or −R/2 for a stiff graph, which keeps the small resistances R exact."""
        assert self.logdet > -np.inf
        if isinstance(self._factor, Elimination):
            inverse = self._factor.resistances()
            inverse /= -2
        else:
            inverse = linalg.invert(self._factor)
            inverse[self._ground, self._ground] = 0
        return inverse

    @cached_property
    def _variances(self) -> Array:
        return self.inverse.diagonal().copy()

    @cached_property
    def conditioning(self) -> float:
        to_ground = self._variances - 2 * self.inverse[self._ground]
        return linalg.dot(self.matrix.diagonal, to_ground)

    @property
    def stiff(self) -> bool:
        return isinstance(self._factor, Elimination)

    @property
    def rounding(self) -> float:
        return 16 * self.p * EPS if self.stiff else self.inverse_rounding

    def covariance(self) -> Array:
        return linalg.centre(self.inverse)

    def fitted(self, rows: slice) -> Array:
        block = self.inverse[rows] * 2
        block -= self._variances[rows, None] + self._variances
        return block

    def fitted_at(self, pairs: Pairs) -> Array:
        ends = self._variances[pairs.rows] + self._variances[pairs.cols]
        return 2 * pairs.of(self.inverse) - ends

    def scale(self, rows: slice) -> Array:
        resistances = -self.fitted(rows)
        resistances.reshape(-1)[rows.start or 0 :: self.p + 1] = 1
        return resistances

    def scale_at(self, pairs: Pairs) -> Array:
        return -self.fitted_at(pairs)

    def diagonal_slack(self, data: Array) -> Array:
        return np.zeros(self.p)


class Laplacian(Structure):
    """Θᵢⱼ is minus a weight, so the data are minus the costs 𝓛*S and the fit minus resistances."""

    name, multiplicity, positive, nullity = "laplacian", 1, False, 1

    def data(self, S: Array) -> Array:
        data, variances = np.empty_like(S), S.diagonal().copy()
        for rows in row_blocks(len(S)):
            # Each difference is exact when the two variables nearly coincide.
            np.add(S[rows] - variances[rows, None], S[rows] - variances, out=data[rows])
        return data

    def covariance(self, data: Array) -> Array:
        return linalg.centre(data / 2)

    def point(self, pairs: Pairs, values: Array, diagonal: Array | None = None) -> Point:
        kept = values != 0
        return LaplacianPoint(SparseSymmetric(pairs[kept], values[kept], -pairs.node_sums(values)))

    def spectrum(self, matrix: SparseSymmetric, data: Array) -> tuple[Array, float]:
        ground = matrix.diagonal.argmax()
        rest = np.ix_(*[np.arange(len(data)) != ground] * 2)
        grounded = (data - (data[ground, :, None] + data[ground])) / 2
        return linalg.product_spectrum(grounded[rest], matrix.dense()[rest])

    def shrinkage(self, fitted: Array, target: Array) -> float:
        return float((fitted / target).max(initial=1)) if (target < 0).all() else np.inf

    def check(self, problem: Problem) -> None:
        if problem.bound == 0 and problem.p > 1:
            raise NoSolutionError("no solution: a bound of 0 leaves the graph disconnected")
        if problem.mask is not None:
            count, part = connected_components(problem.mask, directed=False)
            if count > 1:
                parts = [f"{{{problem.name(np.flatnonzero(part == k))}}}" for k in range(count)[:6]]
                raise NoSolutionError(
                    f"no solution: the mask leaves the graph disconnected, in {count} parts: "
                    f"{', '.join(parts)}. Allow a pair between them, or solve each part alone."
                )
        if problem.bound < np.inf:
            return
        noise = 8 * EPS * np.abs(problem.S.diagonal())
        for rows in row_blocks(problem.p):
            cost = problem.threshold(rows, problem.penalty.final_slope) - problem.data[rows]
            cost.reshape(-1)[rows.start :: problem.p + 1] = np.inf
            if cost.min() <= 2 * noise.max():
                for i, j in np.argwhere(cost <= noise[rows, None] + noise):
                    raise _free_pair(problem, rows.start + i, j, noise)

    def unit(self, problem: Problem) -> float:
        """One over the median cost of reaching the nearest neighbour."""
        return 1 / float(np.median(nearest_costs(problem)))

    def start(self, problem: Problem) -> Point:
        """The minimum spanning tree of the costs, and the near neighbours that would improve it."""
        costs = problem.threshold(slice(None)) - problem.data
        tree = _spanning_tree(costs)
        weights = _bridge_weights(problem, tree, tree.of(costs))
        point, near = self.point(tree, -weights), _nearest(costs)
        near = near[point.scale_at(near) > near.of(costs) * (1 + 1e-6)]
        near = near[point.matrix.at(near) == 0]
        if not len(near):
            return point
        pairs, order = tree.merge(near)
        shares = np.concatenate([np.ones(len(tree)), np.full(len(near), 0.3)])[order]
        shares *= len(tree) / shares.sum()
        return self.point(pairs, -shares * _bridge_weights(problem, pairs, pairs.of(costs)))

    def rebalanced(self, problem: Problem, point: Point) -> Iterator[Point]:
        """Multiply each weight by its resistance over its cost, which is exact on a bridge."""
        pairs, values = point.matrix.pairs, point.matrix.values
        cost = problem.slopes(pairs, -values) - pairs.of(problem.data)
        if not (cost > 0).all():
            return
        scaled = problem.clip(values * (point.scale_at(pairs) / cost))
        ratio = scaled / values
        if ratio.max(initial=1) > 1.5 or ratio.min(initial=1) < 0.1:
            if ratio.min() < 0.1:
                yield self.point(pairs, scaled * (ratio > 0.1))
            yield self.point(pairs, scaled)

    def hessian(self, point: Point, pairs: Pairs, aim: Aim, careful: bool) -> Hessian:
        return LaplacianHessian(point, pairs, aim, careful)

    def program(self, problem: Problem, dual: bool = False) -> Program:
        return laplacian_program(problem, dual)


def nearest_costs(problem: Problem) -> Array:
    """Each variable's least positive cost, for those that have one. [1] if none has."""
    blocks = (-problem.data[rows] for rows in row_blocks(problem.p))
    nearest = np.concatenate(
        [block.min(axis=1, where=block > 0, initial=np.inf) for block in blocks]
    )
    return nearest[nearest < np.inf] if nearest.min() < np.inf else np.ones(1)


def _bridge_weights(problem: Problem, pairs: Pairs, costs: Array) -> Array:
    """The weight that each pair would have as a bridge, roughly if the penalty is not linear."""
    if not (costs > 0).all():
        costs = np.where(costs > 0, costs, 1 / problem.structure.unit(problem))
    weights = -problem.clip(-1 / costs)
    for _ in range(0 if problem.penalty.linear else 200):
        steep = weights * (problem.slopes(pairs, weights) - pairs.of(problem.data)) > 4
        if not steep.any():
            break
        weights[steep] /= 2
    return weights


def _nearest(costs: Array, k: int = 6) -> Pairs:
    """Each node paired with its k cheapest neighbours."""
    p, found = len(costs), []
    for rows in row_blocks(p):
        block = costs[rows].copy()
        own = np.arange(len(block))
        block[own, own + rows.start] = np.inf
        for _ in range(k):
            found.append((own + rows.start, block.argmin(axis=1)))
            block[own, found[-1][1]] = np.inf
    i, j = np.concatenate(found, axis=1)
    return Pairs.between(p, i[i != j], j[i != j])


def _spanning_tree(costs: Array) -> Pairs:
    """Prim's algorithm. SciPy's would sort all p²/2 pairs, and reads a zero cost as no edge."""
    p = len(costs)
    distance, joined = np.full(p, np.inf), np.zeros(p)
    order, parents, node = np.zeros(p, np.intp), np.zeros(p, np.intp), 0
    for step in range(1, p):
        joined[node] = distance[node] = np.inf
        np.minimum(distance, costs[node] + joined, out=distance)
        order[step] = node = int(distance.argmin())
    rank = order.argsort()
    for rows in row_blocks(p):
        parents[rows] = np.where(rank < rank[rows, None], costs[rows], np.inf).argmin(axis=1)
    return Pairs.between(p, order[1:], parents[order[1:]])


def _free_pair(problem: Problem, i: int, j: int, noise: Array) -> NoSolutionError:
    if problem.data[i, j] > 1e9 * (noise[i] + noise[j]):
        return NoSolutionError(
            f"no solution: S gives the difference of variables {problem.name([i, j])} a negative "
            "variance, so it is not a covariance. For squared distances, use from_distances."
        )
    return NoSolutionError(
        f"no solution: variables {problem.name([i, j])} differ only by a constant, so their "
        "weight grows without limit. Drop one of them, or use gle with a positive lam."
    )
