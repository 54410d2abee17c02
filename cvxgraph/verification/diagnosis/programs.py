"""Which nearby program a wrong answer does solve. Each guess is kept only if it is certified."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...numerics import linalg
from ...numerics.linalg import Array
from ...numerics.sparse import Pairs
from ...numerics.symmetric import correlation, scales
from ...problem.penalties import L1
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN, M_MATRIX, PRECISION, Structure
from ..candidates import feasible
from . import multiples
from .failure import Failure
from .readings import MIXED_ORDER, RATIOS, reordered

_ROUGHLY = 2e-3  # a fitted ratio this near a round one is taken to be that one


class Guess(NamedTuple):
    how: str
    problem: Problem
    fitted: int = 0  # numbers in it that were taken from the candidate


Guesses = Iterator[Guess]


def with_one_change(failure: Failure) -> Iterator[str]:
    problem, matrices = failure.problem, failure.matrices
    if not problem.penalty.convex:
        return
    if problem.plain and problem.penalty.linear:
        found = [*_certified(failure, _other_penalties(problem, matrices[0]))]
    else:
        found = [*islice(_certified(failure, _other_multiples(failure)), 1)]
    found += _certified(failure, _other_settings(failure))
    if exact := [each for each in found if each.startswith("optimal")]:
        yield from exact
    elif found:  # programs that fit only nearly cannot be told apart
        yield ", or ".join(each.removesuffix(".") for each in found) + "."


def with_two_changes(failure: Failure) -> Iterator[str]:
    """Another weight, together with other data or constraints."""
    if failure.problem.plain and failure.problem.penalty.linear:
        both = (
            Guess(f"{first.how}, and {second.how}", second.problem, first.fitted + second.fitted)
            for first in _other_settings(failure)
            for second in _other_penalties(first.problem, failure.matrices[0])
        )
        # Two changes can mimic much, so "nearly" is no evidence here.
        yield from (each for each in _certified(failure, both) if each.startswith("optimal"))


def _certified(failure: Failure, guesses: Iterable[Guess]) -> Iterator[str]:
    for how, other, fitted in guesses:
        if fitted <= failure.may_fit and (verdict := failure.solves(other)):
            yield f"{verdict} {how}."


def _other_settings(failure: Failure) -> Guesses:
    problem = failure.problem
    yield from _other_constraints(problem, failure.matrices)
    for how, weights in _other_weights(problem):
        yield Guess(how, problem.replace(penalty=problem.penalty.with_weights(weights)))
    covariances = problem.S.reshape(failure.matrices.shape)
    variances = covariances.diagonal(0, 1, 2)
    if variances.min() > 0 and not np.allclose(variances, 1):
        other = problem.on(np.reshape([*map(correlation, covariances)], problem.S.shape))
        yield Guess("for the correlation matrix in place of the covariance", other)
    if problem.plain:
        yield from _other_data(problem, failure.matrices[0])
    elif failure.may_fit:
        yield from _other_data_by_solving(failure)


def _other_constraints(problem: Problem, matrices: Array) -> Guesses:
    upper = np.triu(matrices, 1)
    largest = np.abs(upper).max()
    if problem.bound < np.inf:
        yield Guess(f"if the bound {problem.bound:.6g} is ignored", problem.replace(bound=np.inf))
    if np.count_nonzero(np.abs(upper) > largest * (1 - 1e-6)) > 1:
        # This fits a number, and also excuses the entries that have it.
        yield Guess(f"for the bound {largest:.6g}", problem.replace(bound=largest), 2)
    if problem.mask is not None:
        yield Guess("if the mask is ignored", problem.replace(mask=None))
    if problem.term is not None:
        yield Guess("if the term and its constraints are ignored", problem.replace(term=None))
    if np.ptp(problem.sizes):
        yield Guess("if the groups' sizes are ignored", _rebuilt(problem, problem.structure, None))
    if problem.structure == M_MATRIX and problem.penalty.slope_at_zero >= 0:
        sizes = problem.sizes if problem.S.ndim > 2 else None
        yield Guess("if the rule on signs is ignored", _rebuilt(problem, PRECISION, sizes))


def _other_weights(problem: Problem) -> Iterator[tuple[str, Array | None]]:
    every = Pairs.all(problem.p)
    weights = every.fill(np.zeros((problem.p,) * 2), problem.weights.at(every), 0)
    if problem.penalty.weights is not None:
        yield "if the per-pair weights are ignored", None
        yield "if the per-pair weights are squared", weights**2
        yield "if it divides by the per-pair weights", np.where(weights > 0, 1 / weights, 0)
        for other in reordered(weights):
            yield f"if the weights' {MIXED_ORDER}", other
    if problem.plain and problem.penalty.linear and problem.structure != LAPLACIAN:
        how = "if S is standardised and the answer scaled back, as scaled=True does"
        yield how, weights * scales(problem.S)


def _rebuilt(problem: Problem, structure: Structure, sizes: Any) -> Problem:
    parts = {name: getattr(problem, name) for name in ("bound", "mask", "term")}
    return Problem(problem.S, structure, problem.penalty, sizes=sizes, **parts)


def _round_ratio(ratio: float) -> float | None:
    near = (each for each in (*RATIOS, 0, 1) if abs(ratio - each) < _ROUGHLY * max(each, 0.5))
    return next(near, None)


def _other_multiples(failure: Failure) -> Guesses:
    for name, dial in multiples.weights(failure.problem):
        if (multiple := multiples.fitted(failure, dial)) is None:
            continue
        ratio = _round_ratio(multiple)
        if ratio == 0 and name not in ("term", "μ", "weights"):
            yield Guess(f"if the {name} given is ignored", dial(0))
        elif ratio not in (0, 1):
            words = RATIOS[ratio] if ratio else f"{multiple:.4g} times"
            # Once a weight has emptied all that it acts on, any larger one does the same.
            vague = multiple > 1 and bool(failure.solves(dial(2 * multiple)))
            how = f"for {words} the {name} given{', and for more' * vague}"
            yield Guess(how, dial(ratio or multiple), vague or not ratio)


def _other_data_by_solving(failure: Failure) -> Guesses:
    problem = failure.problem
    if factor := multiples.fitted(failure, lambda m: problem.on(m * problem.S)):
        yield from _scaled_data(problem, factor)
    unit = problem.S.diagonal(0, -2, -1).min()
    if problem.structure != LAPLACIAN and unit > 0:
        # Multiples below one add to the diagonal. Taking from it could leave S indefinite.
        def dial(m: float) -> Problem:
            return problem.on(problem.S + max(1 / m - 1, 0) * unit * np.eye(problem.p))

        if multiple := multiples.fitted(failure, dial):
            yield from _raised_diagonal(problem, (1 / multiple - 1) * unit)


def _other_penalties(problem: Problem, matrix: Array) -> Guesses:
    """The weight that the entries inside the bound call for, on average."""
    point = feasible(problem, matrix, 1.0)[0]
    if point is None or not problem.penalty.linear:
        return
    theta, given = point.matrix, problem.penalty.slope_at_zero
    values = theta.values * (theta.magnitudes < problem.bound * (1 - 1e-4))
    slack = point.fitted_at(theta.pairs) - theta.pairs.of(problem.data)
    total = (problem.weights.at(theta.pairs) * np.abs(values)).sum()
    # Without such entries, the least weight that leaves a precision matrix diagonal.
    weight = linalg.dot(slack, values) / total if total else np.abs(np.triu(problem.S, 1)).max()
    weight = float(f"{max(weight, 0):.4g}")
    if not np.isfinite(weight):
        return
    symbol = "λ" if problem.structure == LAPLACIAN else "γ"
    ratio = _round_ratio(weight / given) if given else None if weight else 1
    if ratio == 1:
        return
    if ratio is None:
        relation = f"{weight / given:.4g} times the {symbol} given" if given else "not the 0 given"
    elif ratio:
        weight, relation = ratio * given, f"{RATIOS[ratio]} the {symbol} given"
    else:
        weight, relation = 0.0, "as if there were no penalty"
    changed = problem.replace(penalty=L1(weight, problem.weights))
    yield Guess(f"for {symbol} = {weight:.6g}, {relation}", changed, ratio is None)


def _other_data(problem: Problem, matrix: Array) -> Guesses:
    if (point := feasible(problem, matrix, 1.0)[0]) is None:
        return
    if problem.structure == LAPLACIAN:
        theta = point.matrix
        penalty = linalg.dot(problem.slopes(theta.pairs, theta.magnitudes), theta.magnitudes)
        factor = np.divide(problem.p - 1 - penalty, problem.fit(theta))
    else:
        variances = problem.S.diagonal()
        factor = np.median(point.variances / variances)
        yield from _raised_diagonal(problem, float(np.median(point.variances - variances)))
    yield from _scaled_data(problem, factor)


def _raised_diagonal(problem: Problem, added: float) -> Guesses:
    variances, given = problem.S.diagonal(0, -2, -1), problem.penalty.slope_at_zero
    if 1e-4 * variances.min() < added < 1e30 * variances.max():
        added = given if abs(added - given) < 5e-3 * given else added
        words = f"with a penalised diagonal, which adds {added:.4g} to that of S"
        yield Guess(words, problem.on(problem.S + added * np.eye(problem.p)), added != given)


def _scaled_data(problem: Problem, factor: float) -> Guesses:
    if 1e-30 < factor < 1e30 and abs(factor - 1) > 1e-4:
        n, words = round(max(factor, 1) / abs(factor - 1)), f"for S times {factor:.4g}"
        exact = n / (n - 1) if factor > 1 and n > 1 else (n - 1) / n
        if n > 2 and abs(factor - exact) < 0.02 * abs(exact - 1) / n**0.5:
            divisors = "n − 1 in place of n" if factor > 1 else "n in place of n − 1"
            factor, words = exact, f"{words}, as when dividing by {divisors} with n = {n}"
        yield Guess(words, problem.on(problem.S * factor), 1)
