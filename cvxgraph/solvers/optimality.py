"""First-order optimality at a point, pair by pair. Solvers step on it, and build dual points by it.

Θ is optimal when each pair's slack (fitted − data) is a subgradient of the penalty and the
constraints there, and the diagonal's slack is zero.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..checker import rounding
from ..numerics.assembly import merge
from ..numerics.linalg import Array, dot
from ..problem.points import Point
from ..problem.problem import Problem
from ..problem.weights import weighted
from .scan import violators_at


class Conditions:
    """The conditions on a point's support and on the zeros that violate theirs.

    ``most`` keeps only about that many violators for each variable.
    """

    def __init__(self, problem: Problem, point: Point, most: int = 0) -> None:
        self.problem, self.point = problem, point
        matrix, data = point.matrix, problem.data
        added, self.complete = violators_at(problem, point, most)
        self.pairs, order = merge(matrix.pairs, added)
        self.values = np.concatenate([matrix.values, np.zeros(len(added))])[order]
        self.data = self.pairs.of(data)
        self.slack = point.fitted_at(self.pairs) - self.data
        self.signs = np.sign(np.where(self.values == 0, self.slack, self.values))
        if problem.structure.attractive:
            self.signs.fill(-1)
        magnitudes, outward = np.abs(self.values), self.signs * self.slack

        # Each magnitude moves on one smooth piece of the penalty. `held` ones sit at its end.
        self.piece_at, held = magnitudes, magnitudes >= problem.bound
        if problem.penalty.kinks.size:
            on_kink, inside = (
                np.isin(magnitudes, problem.penalty.kinks),
                np.nextafter(magnitudes, 0),
            )
            stays = on_kink & (held | (outward <= problem.slopes(self.pairs, magnitudes)))
            self.piece_at, held = np.where(stays, inside, magnitudes), held | stays
        if problem.penalty.slope_at_zero == -np.inf:
            self.piece_at = np.maximum(self.piece_at, np.finfo(float).tiny)
        self.slopes = problem.slopes(self.pairs, self.piece_at)
        self.subgradient = self.signs * np.where(
            held, np.maximum(outward, self.slopes), self.slopes
        )
        self.gradient = self.subgradient - self.slack  # projected: zero where an end holds it
        self.diagonal_gradient = -point.diagonal_slack(data)

    @cached_property
    def scale(self) -> Array:
        return self.point.scale_at(self.pairs)

    @cached_property
    def guess(self) -> float:
        """The gap, were the Hessian diagonal. It says when to look more closely."""
        pairs = self.gradient / self.scale
        nodes = self.diagonal_gradient / self.problem.data.diagonal().clip(min=1e-300)
        return (self.problem.structure.multiplicity * dot(pairs, pairs) + dot(nodes, nodes)) / 2

    @property
    def likely_gap(self) -> float:
        """The nearest dual point's gap, ½tr(ΘGΘG) for the gradient G, with Θ cut to its diagonal.

        Unless Θ is ill conditioned this is within a small factor, and it needs no matrix product.
        """
        diagonal, share = self.point.matrix.diagonal, self.problem.structure.multiplicity / 2
        pairs = dot(
            self.gradient * diagonal[self.pairs.rows], self.gradient * diagonal[self.pairs.cols]
        )
        nodes = self.diagonal_gradient * diagonal
        return share**2 * pairs + dot(nodes, nodes) / 2

    def box(self) -> tuple[Array, Array]:
        """The interval around each value on which the penalty is smooth."""
        problem, kinks = self.problem, self.problem.penalty.kinks
        inner: Any = 0.0
        outer: Any = problem.bound
        if kinks.size:
            ends = np.concatenate([[0], kinks[kinks < problem.bound], [problem.bound]])
            piece = ends[1:-1].searchsorted(self.piece_at, "right")
            inner, outer = ends[piece], ends[piece + 1]
        if not problem.structure.attractive:
            smooth_at_zero = (
                weighted(problem.weights.at(self.pairs), problem.penalty.slope_at_zero) == 0
            )
            inner = np.where(smooth_at_zero & (inner == 0), -outer, inner)
        return np.where(self.signs < 0, -outer, inner), np.where(self.signs < 0, -inner, outer)


def objective_noise(problem: Problem, point: Point, objective: float) -> float:
    """The change in the objective that rounding alone could explain."""
    matrix = point.matrix
    terms = 2 * dot(np.abs(matrix.pairs.of(problem.data)), matrix.magnitudes)
    terms += np.abs(np.log(matrix.diagonal, where=matrix.diagonal > 0, out=np.ones(point.p))).sum()
    return point.noise + rounding.of_sum(problem.p, terms + abs(objective))
