"""A weight that the candidate calls for, found by solving: for programs that give no formula."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...models.catalogue import scaled
from ...numerics.linalg import Array
from ...problem.problem import Problem
from ...problem.terms.named import Latent
from ...problem.terms.term import Term
from ...problem.terms.written import Written
from .failure import Failure, stacked

Dial = Callable[[float], Problem]  # a program for each multiple of something. At 1 it is as given.

_SYMBOLS = {"gamma": "γ", "lam": "λ", "mu": "μ"}
_FIRST_TRIES = 0.5, 2.0, 0.02  # the last is for a weight so large that half of it changes nothing
_SHARE = 0.3  # of the squared error, which a dial's direction must account for to be followed
_STEPS, _REACH = 8, 10  # of the secant method, and the most by which one step multiplies


def weights(problem: Problem) -> Iterator[tuple[str, Dial]]:
    """Each weight of a program that has one, by name."""
    term, penalised = problem.term, not problem.penalty.linear or problem.penalty.slope_at_zero
    if penalised:
        name = "γ" if problem.penalty.linear and problem.structure.multiplicity > 1 else "penalty"
        yield name, lambda m: scaled(problem, m).replace(term=term)
    if isinstance(term, Written):
        yield "term", lambda m: problem.replace(term=term.times(m))
    elif term is not None:
        for name in filter(_SYMBOLS.__contains__, term.parameters):
            yield _SYMBOLS[name], partial(_with_parameter, problem, term, name)
    if term is not None and (penalised or isinstance(term, Latent)):
        yield "weights", partial(scaled, problem)


def _with_parameter(problem: Problem, term: Term, name: str, multiple: float) -> Problem:
    given = {each: getattr(term, each) for each in term.parameters}
    return problem.replace(term=type(term)(**given | {name: multiple * given[name]}))


def fitted(failure: Failure, dial: Dial) -> float | None:
    """The multiple whose optimum is nearest the candidate, unless its error lies another way."""
    if failure.optimum is None or failure.found.primal is None:  # no weight makes it feasible
        return None
    last, before = 1.0, stacked(failure.optimum)
    enough = failure.goal * failure.problem.order / 100
    if (first := _first_try(failure, dial, before, enough)) is None:
        return None
    multiple, matrices = first
    for _ in range(_STEPS):
        change, error = matrices - before, failure.matrices - matrices
        length, along = failure.inner(change, change), failure.inner(change, error)
        if (left := failure.inner(error, error)) <= enough or along**2 <= _SHARE * length * left:
            break
        reached = multiple + along / length * (multiple - last)
        last, before = multiple, matrices
        multiple = float(np.clip(reached, multiple / _REACH, multiple * _REACH))
        if (solution := failure.solution(dial(multiple))) is None:
            return None
        matrices = stacked(solution)
    return multiple


def _first_try(
    failure: Failure, dial: Dial, best: Array, enough: float
) -> tuple[float, Array] | None:
    """A multiple that moves the optimum towards the candidate, and where it moves it to."""
    error, moved = failure.matrices - best, False
    for multiple in _FIRST_TRIES:
        if (multiple == _FIRST_TRIES[-1] and moved) or not (
            found := failure.solution(dial(multiple))
        ):
            return None
        change = stacked(found) - best
        length, along = failure.inner(change, change), failure.inner(change, error)
        if length > enough:
            moved = True
            if along > 0:
                aligned = along**2 > _SHARE * length * failure.inner(error, error)
                return (multiple, stacked(found)) if aligned else None
    return None
