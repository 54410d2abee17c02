"""The verdict on a matrix, and what else its duality gap proves."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..display import Tabular
from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem.problem import Problem
from ..solvers.optimality import Conditions
from ..solvers.scan import excess
from ..structures import Point
from . import gap as duality

Verdict = Literal["optimal", "suboptimal", "infeasible", "stationary"]


@dataclass(frozen=True)
class Constraint:
    """How a candidate meets one constraint. ``violation`` is relative to the entry's scale."""

    name: str
    status: Literal["met", "repaired", "violated"]
    violation: float = 0.0
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.status}" + (f" ({self.detail})" if self.detail else "")


@dataclass(frozen=True, eq=False)
class Support:
    """Three p × p boolean matrices that say, of each pair, what the optimum provably has."""

    present: Array
    absent: Array
    undecided: Array

    def counts(self) -> dict[str, int]:
        return {name: int(marks.sum()) // 2 for name, marks in vars(self).items()}


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Tabular):
    """``objective`` − optimum ≤ ``gap``, and the verdict is "optimal" if gap ≤ ``tol`` × p.

    A concave penalty has no global bound. There the gap is that of the weighted ℓ1 problem
    tangent at the matrix, and a small one gives the verdict "stationary".
    """

    verdict: Verdict
    gap: float
    objective: float
    lower_bound: float
    tol: float
    problem: Problem  # the convex problem that the gap belongs to
    matrix: SparseSymmetric | None = None  # what was judged, after any repair
    slack: Array | None = None  # the dual point, unless it follows from the matrix
    witness: Certificate | None = None  # of a better matrix, which decides more pairs
    constraints: Sequence[Constraint] = ()
    hints: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.verdict in ("optimal", "stationary")

    @property
    def distance(self) -> float:
        """ρ, with (1 − ρ)Θ* ⪯ Θ ⪯ (1 + ρ)Θ*. It bounds the relative Frobenius error."""
        return duality.distance(self.gap)

    @cached_property
    def dual(self) -> Array | None:
        """The feasible dual point Z behind the gap, or None if none was found."""
        problem, slack = self.problem, self.slack
        if slack is None and self.matrix is not None and self.gap < np.inf:
            slack = Conditions(problem, problem.structure.at(self.matrix)).slack()
        return None if slack is None else problem.structure.covariance(problem.data + slack)

    @cached_property
    def support(self) -> Support:
        """Which pairs are provably present in the optimum, provably absent, or undecided."""
        if self.witness is not None and self.witness.gap < self.gap:
            return self.witness.support
        problem, rho, everything = self.problem, self.distance, slice(None)
        present = np.zeros(problem.S.shape, bool)
        absent = present | (problem.threshold(everything) == np.inf)
        if self.matrix is not None and rho < 1:
            point = problem.structure.at(self.matrix)
            root, pairs = np.sqrt(self.matrix.diagonal), self.matrix.pairs
            margin = rho / (1 - rho) * root[pairs.rows] * root[pairs.cols]
            pairs.fill(present, self.matrix.magnitudes > margin, False)
            outside = excess(problem, point.fitted(everything) - problem.data, everything)
            absent |= outside + (rho + 2 * point.rounding) * point.scale(everything) < 0
        undecided = ~(present | absent)
        for marks in absent, undecided:
            np.fill_diagonal(marks, False)
        return Support(present, absent, undecided)

    def to_dict(self) -> dict[str, Any]:
        """Plain values. Infinite numbers become None, which JSON can hold."""
        names = "gap", "objective", "lower_bound", "distance", "tol"
        return {
            "verdict": self.verdict,
            **{name: _finite(getattr(self, name)) for name in names},
            "p": self.problem.p,
            "constraints": [
                asdict(check) | {"violation": _finite(check.violation)}
                for check in self.constraints
            ],
            "pairs": self.support.counts(),
            "hints": list(self.hints),
        }

    def to_json(self, indent: int | None = 2) -> str:
        return json.dumps(self.to_dict(), indent=indent)

    def rows(self) -> list[tuple[str, str]]:
        rows = [("verdict", str(self.verdict))]
        if self.verdict != "infeasible":
            per_variable = f"{self.gap / self.problem.p:.1e} per variable, tol {self.tol:g}"
            rows += [
                ("objective", f"{self.objective:.12g}"),
                ("lower bound", f"{self.lower_bound:.12g}"),
                ("gap", f"{self.gap:.6g} ({per_variable})"),
                ("distance", f"relative error at most {self.distance:.2g}"),
            ]
            if self.constraints:
                counts = self.support.counts().items()
                rows.append(("pairs", ", ".join(f"{count} {name}" for name, count in counts)))
        rows += [("constraint", str(check)) for check in self.constraints]
        return rows + [("hint", hint) for hint in self.hints]


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def verdict_for(problem: Problem, gap: float, tol: float) -> Verdict:
    return "optimal" if gap <= tol * problem.p else "suboptimal"


def judge(problem: Problem, point: Point, bound: duality.Bound, tol: float) -> Certificate:
    """The certificate that a bound gives to a feasible point of a convex problem."""
    objective = problem.objective(point)
    lower = objective - bound.gap - duality.objective_rounding(problem, point, objective)
    verdict = verdict_for(problem, bound.gap, tol)
    return Certificate(
        verdict, bound.gap, objective, float(lower), tol, problem, point.matrix, bound.slack
    )


def join(problem: Problem, blocks: Sequence[Array], parts: Sequence[Certificate]) -> Certificate:
    """The certificate of a problem from those of its independent blocks."""
    matrices = [part.matrix for part in parts if part.matrix is not None]
    gap, tol = sum(part.gap for part in parts), parts[0].tol
    # A penalty that is not zero at zero also charges the pairs between blocks.
    between = problem.constant() - sum(part.problem.constant() for part in parts)
    objective = between + sum(part.objective for part in parts)
    lower = between + sum(part.lower_bound for part in parts)
    slack = None
    if gap < np.inf and any(part.slack is not None for part in parts):
        slack = -problem.data
        for block, part in zip(blocks, parts, strict=True):
            slack[np.ix_(block, block)] += part.dual
    matrix = SparseSymmetric.join(blocks, matrices)
    verdict = verdict_for(problem, gap, tol)
    return Certificate(verdict, gap, objective, lower, tol, problem, matrix, slack)


def stationarity(problem: Problem, point: Point, tangent: Certificate) -> Certificate:
    """The certificate of a concave problem from that of its tangent problem at the point."""
    return replace(
        tangent,
        verdict="stationary" if tangent.passed else "suboptimal",
        objective=problem.objective(point),
        lower_bound=-np.inf,
    )
