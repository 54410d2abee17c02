"""First-order optimality at a point, pair by pair. Solvers step on it; the certifier bounds by it.

Θ is optimal when each pair's slack (fitted − data) is a subgradient of the penalty and the
constraints there, and the diagonal's slack is zero.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..numerics.linalg import Array, dot
from ..problem.problem import Problem
from ..structures import Point
from .scan import violators


class Conditions:
    """The conditions on a point's support and on the zeros that violate theirs.

    ``most`` keeps only about that many violators for each variable.
    """

    def __init__(self, problem: Problem, point: Point, most: int = 0) -> None:
        self.problem, self.point = problem, point
        matrix, data = point.matrix, problem.data
        added, self.complete = violators(
            problem,
            lambda rows: point.fitted(rows) - data[rows],
            matrix.pairs,
            point.scale if most else None,
            most,
        )
        self.pairs, order = matrix.pairs.merge(added)
        self.values = np.concatenate([matrix.values, np.zeros(len(added))])[order]
        self.data = self.pairs.of(data)
        slack = point.fitted_at(self.pairs) - self.data
        self.signs = np.sign(np.where(self.values == 0, slack, self.values))
        if not problem.structure.positive:
            self.signs.fill(-1)
        magnitudes = np.abs(self.values)
        self.slopes = problem.slopes(self.pairs, magnitudes)
        pushed = np.where(magnitudes < problem.bound, 0, self.signs * slack - self.slopes)
        self.subgradient = self.signs * (self.slopes + np.maximum(pushed, 0))
        self.residual = self.subgradient - slack
        self.diagonal_residual = -point.diagonal_slack(data)

    @cached_property
    def scale(self) -> Array:
        return self.point.scale_at(self.pairs)

    @cached_property
    def guess(self) -> float:
        """The gap, were the Hessian diagonal. It says when to ask for the real one."""
        pairs = self.residual / self.scale
        nodes = self.diagonal_residual / self.problem.data.diagonal().clip(min=1e-300)
        return (self.problem.structure.multiplicity * dot(pairs, pairs) + dot(nodes, nodes)) / 2

    def box(self) -> tuple[Array, Array]:
        """The interval around each value on which the penalty is smooth."""
        problem = self.problem
        lower, upper = problem.clip(np.array([-np.inf, np.inf]))
        kinked = problem.weights.at(self.pairs) * problem.penalty.slope_at_zero > 0
        return (
            np.where(kinked & (self.signs > 0), 0.0, lower),
            np.where(kinked & (self.signs < 0), 0.0, upper),
        )

    def slack(self) -> Array:
        """The subgradient nearest to the slack, on all pairs."""
        slack = self.point.fitted(slice(None)) - self.problem.data
        return self.pairs.fill(slack, self.subgradient, 0)
