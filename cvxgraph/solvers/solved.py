"""What one solve ends with."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..checker.certificate import Certificate
from ..checker.points import Primal
from ..numerics.sparse import SparseSymmetric
from ..problem.problem import Problem
from .run import Offer, Step


@dataclass(frozen=True, eq=False, repr=False)
class Solved:
    certificate: Certificate
    method: str
    history: Sequence[Step]
    rounds: Sequence["Solved"] = ()  # of reweighting, each with its own problem and certificate
    group: int = 0  # which of the problem's matrices this is

    @property
    def problem(self) -> Problem:
        return self.certificate.problem

    @property
    def objective(self) -> float:
        return self.certificate.objective

    @property
    def primal(self) -> Primal:
        assert self.certificate.primal is not None
        return self.certificate.primal

    @property
    def matrix(self) -> SparseSymmetric:
        """Θ as the checker saw it."""
        return self.primal.matrices[self.group]

    @property
    def offer(self) -> Offer:
        """As a start for another solve."""
        return Offer(self.primal, self.certificate.dual_point)
