"""A term's extra variables for a candidate that came without them."""

from typing import NamedTuple

import numpy as np

from ...checker.certificate import Certificate
from ...checker.check import check
from ...checker.points import Dual, Primal
from ...numerics.linalg import dot
from ...problem.problem import Problem
from ...problem.terms.term import Variables
from .iteration import ROUNDING, douglas_rachford
from .loop import begin

_MOST_ITERATIONS = 3000
# Where a candidate has noise for a zero, a variable that bounds it must be just above zero.
# Splitting creeps there, so a search that is not over soon tries these shares of its size.
_SOON, _LIFTS = 100, (1e-9, 1e-8, 1e-7, 1e-6)
# The optimum's multipliers can charge less for a broken constraint than mending it would cost.
# So the search counts a charge this many times more, and prefers variables that need none.
_SURCHARGE = 100


class _Try(NamedTuple):
    gap: float  # with the surcharge, as is the term's value
    value: float
    certificate: Certificate


def _rank(each: _Try) -> tuple[float, float]:
    return each.gap, each.certificate.objective


def _lifted(variables: Variables, lift: float) -> Variables:
    return {
        name: x + lift * (x == 0) * (np.abs(x).max(initial=0) or 1) for name, x in variables.items()
    }


def best_variables(
    problem: Problem, primal: Primal, dual: Dual, tol: float, share: float, enough: float
) -> Certificate:
    """Minimise the term with Θ held, from the optimum's variables and multipliers.

    It ends once the variables account for at most a ``share`` of the gap, or ``enough`` of it.
    """
    term, thetas = problem.term, np.array([theta.dense() for theta in primal.matrices])
    assert term is not None

    def judged(variables: Variables) -> _Try:
        found = check(problem, primal._replace(variables=variables), dual, tol, enough)
        if found.gap == np.inf:
            return _Try(np.inf, np.inf, found)
        value, _, charge = term.evaluate(thetas, variables, dual.multipliers)
        return _Try(found.gap + _SURCHARGE * charge, value + _SURCHARGE * charge, found)

    best = judged(primal.variables)
    alone = problem.replace(penalty=None, bound=np.inf, mask=None)
    split, *start = begin(alone, primal, Dual([], dual.multipliers), enough, held=thetas)
    check_at, lower = 20, -np.inf
    for iteration, at in enumerate(douglas_rachford(split, *start)):
        if best.gap <= enough * problem.order:
            break
        if iteration < check_at and at.length > ROUNDING:
            continue
        check_at = iteration + max(20, iteration // 4)
        pairs = list(split.offers(at, stalled=True))
        tries = [own.variables for own, _ in pairs]
        lifted = [term.admitted(_lifted(tries[0], lift)) for lift in _LIFTS if iteration > _SOON]
        best = min(best, *map(judged, tries + lifted), key=_rank)
        multipliers = pairs[0][1].multipliers
        if multipliers is not None and (plane := term.minorant(multipliers)):
            lower = max(lower, dot(plane.gradient, thetas) + plane.constant)
        if best.value - lower <= max(share * best.certificate.gap, enough * problem.order) < np.inf:
            break
        if iteration >= _MOST_ITERATIONS or at.length <= ROUNDING:
            break
    return best.certificate
