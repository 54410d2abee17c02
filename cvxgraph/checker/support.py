"""What a small gap proves about the optimum itself: how near it is, and which pairs it has."""

from dataclasses import dataclass

import numpy as np

from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem import points
from ..problem.problem import Problem


def distance(gap: float) -> float:
    """The ρ with ρ − log(1 + ρ) = gap, rounded up. Then (1 − ρ)Θ* ⪯ Θ ⪯ (1 + ρ)Θ*."""
    if not 0 < gap < np.inf:
        return gap
    rho = gap + float(np.sqrt(gap) * np.sqrt(gap + 2))  # from ρ − log(1 + ρ) ≥ ρ²/(2 + 2ρ)
    for _ in range(6 if gap > 1e-12 else 0):  # Newton's method descends to it from above
        rho -= (rho - float(np.log1p(rho)) - gap) * (1 + rho) / rho
    return rho * (1 + 1e-9)


@dataclass(frozen=True, eq=False)
class Support:
    """Three boolean arrays, shaped as Θ is, that say what the optimum provably has on each pair."""

    present: Array
    absent: Array
    undecided: Array

    def counts(self) -> dict[str, int]:
        return {name: int(marks.sum()) // 2 for name, marks in vars(self).items()}


def decide(problem: Problem, theta: SparseSymmetric | None, rho: float) -> tuple[Array, ...]:
    """``Support``'s arrays for one matrix that is within ρ of the optimum."""
    everything, present = slice(None), np.zeros((problem.p,) * 2, bool)
    absent = present | (problem.threshold(everything, 0.0) == np.inf)
    if theta is not None and rho < 1:
        root, pairs = np.sqrt(theta.diagonal), theta.pairs
        margin = rho / (1 - rho) * root[pairs.rows] * root[pairs.cols]
        pairs.fill(present, theta.magnitudes > margin, False)
        if problem.plain:  # a term has a say in which entries are zero
            point = points.at(problem, theta)
            most = problem.outward(point.fitted(everything) - problem.data)
            most += (rho + 2 * point.noise) * point.scale(everything)
            absent |= most < problem.threshold(everything)
    undecided = ~(present | absent)
    for marks in absent, undecided:
        np.fill_diagonal(marks, False)
    return present, absent, undecided
