"""A term is replaced by a plane below it, and adds its height above that plane to the gap."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..numerics.linalg import dot, read_only
from ..numerics.sparse import SparseSymmetric
from ..problem.problem import Problem
from ..problem.terms.term import Minorant, Variables
from . import rounding
from .certificate import Constraint


class TermFinding(NamedTuple):
    shares: tuple[float, float, float]  # of the objective, the gap and the rounding allowance
    variables: Variables
    met: Sequence[Constraint] = ()
    plane: Minorant | None = None
    backward_error: float = 0.0


def plane_below(
    problem: Problem,
    thetas: Sequence[SparseSymmetric],
    given: Variables,
    multipliers: Any,
    tol: float,
) -> TermFinding:
    """The objective's share is infinite if a constraint is broken by more than may be charged."""
    if (term := problem.term) is None:
        return TermFinding((0.0, 0.0, 0.0), {})
    if {name: np.shape(value) for name, value in given.items()} != term.variables:
        return TermFinding((np.inf, np.inf, 0.0), term.zero_variables())
    variables = {name: read_only(np.array(value, float)) for name, value in given.items()}
    stack = np.array([theta.dense() for theta in thetas])
    value, violations, charge = term.evaluate(stack, variables, multipliers)
    met = tuple(Constraint.judged(*each, rounding.repairable(tol)) for each in violations.items())
    if any(each.status == "violated" for each in met):
        return TermFinding((np.inf, np.inf, 0.0), variables, met)
    if multipliers is None or (plane := term.minorant(multipliers)) is None:
        return TermFinding((value, np.inf, 0.0), variables, met)
    height = value + charge - plane.constant - dot(plane.gradient, stack)
    size = abs(value) + plane.size + dot(np.abs(plane.gradient), np.abs(stack))
    error = rounding.of_sum(problem.p, size) + plane.backward_error * size
    gap = max(height, 0) + error if height >= -error else np.inf
    return TermFinding((value + charge, gap, error), variables, met, plane, plane.backward_error)
