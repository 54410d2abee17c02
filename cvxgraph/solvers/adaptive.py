"""ALPE: a fixed number of rounds, with weights 1/(|Θᵢⱼ| + ε)^q from the round before."""

from dataclasses import replace
from itertools import islice

from ..numerics.sparse import SparseSymmetric
from ..problem import inputs
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..problem.units import typical_entry
from . import reweighting
from .convex import Start
from .result import Result
from .run import Settings
from .solved import Solved


def solve(
    pilot: tuple[Result, Start],
    settings: Settings,
    lam: float,
    q: float = 2,
    eps: float | None = None,
    rounds: int = 4,
) -> tuple[Result, Start]:
    """``pilot`` is the MLE. The result's problem and certificate are the last round's."""
    (first, start), base = pilot, pilot[0].problem
    lam, q = inputs.number(lam, "lam"), inputs.number(q, "q", positive=True)
    epsilon = inputs.number(
        1e-4 * typical_entry(base) if eps is None else eps, "eps", positive=True
    )
    count, done = inputs.count(rounds, "rounds") * first.certificate.passed, list[Solved]([first])

    def reweigh(matrix: SparseSymmetric) -> Problem:
        factors = replace(matrix, values=(matrix.magnitudes + epsilon) ** -q)
        return base.replace(penalty=L1(lam, base.weights.times(epsilon**-q, factors)))

    for result, start in islice(reweighting.rounds(reweigh, settings, pilot[1]), count):  # noqa: B007
        done.append(result)
    return Result.of(replace(done[-1], rounds=tuple(done))), start
