"""Which nearby program a wrong answer does solve. Each guess is kept only if it is certified."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from ...checker.certificate import Certificate
from ...errors import NoSolutionError
from ...numerics import linalg
from ...numerics.linalg import Array
from ...numerics.sparse import Pairs
from ...numerics.symmetric import centre, correlation
from ...problem import existence
from ...problem.penalties import L1
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ...solvers.optimality import Conditions
from ...solvers.snapping import snapped
from ..candidates import feasible
from ..polish import polished


class Guess(NamedTuple):
    how: str
    problem: Problem
    fitted: int = 0  # numbers in it that were taken from the candidate


Guesses = Iterator[Guess]

_RATIOS = {2: "twice", 0.5: "half", 4: "four times", 0.25: "a quarter of"}
# A fitted number explains some error by chance. So a guess must cut the gap this many times, in a
# matrix with this many distinct entries for each such number.
_FAR_BETTER, _EVIDENCE = 100, 5


def nearby_programs(matrix: Array, found: Certificate) -> list[str]:
    """Sentences about a finite candidate that failed. Single mistakes are tried before pairs."""
    problem = found.problem
    tol = min(found.tol, found.gap / problem.p / _FAR_BETTER)
    with np.errstate(all="ignore"):
        sizes = np.abs(np.triu(matrix, 1))
        free = np.unique(np.round(sizes / sizes.max(), 4)).size - 1
        readings = _other_readings(problem, matrix, found, free >= _EVIDENCE)
        hints = [text for text, other in readings if _solves(problem, other, tol)]
        singles = [*_other_constraints(problem, matrix), *_other_data(problem, matrix)]
        doubles = (
            Guess(f"{first.how}, and {second.how}", second.problem, first.fitted + second.fitted)
            for first in singles
            for second in _other_penalties(first.problem, matrix)
        )
        for guesses in [*_other_penalties(problem, matrix), *singles], doubles:
            if not hints or guesses is not doubles:
                hints += [
                    f"optimal {how}."
                    for how, other, fitted in guesses
                    if fitted * _EVIDENCE <= free and _solves(other, matrix, tol)
                ]
    return hints


def _solves(problem: Problem, matrix: Array, tol: float) -> bool:
    point, enough = feasible(problem, matrix, tol)[0], tol * problem.p
    if point is None:
        return False
    try:
        existence.require_data(problem)
        # Most guesses are far off, and show it without a solve.
        if all(Conditions(problem, near).guess > 300 * enough for near in snapped(problem, matrix)):
            return False
        return polished(problem, point, tol).passed
    except NoSolutionError:
        return False


def _other_readings(
    problem: Problem, matrix: Array, found: Certificate, may_fit: bool
) -> Iterator[tuple[str, Array]]:
    """The same program, with the matrix meant as something else."""
    symmetric = matrix / 2 + matrix.T / 2
    if problem.structure == LAPLACIAN:
        inverse = centre(scipy.linalg.pinvh(centre(symmetric), rtol=1e-13))
        weights = symmetric - np.diag(symmetric.diagonal())
        laplacian = np.diag(weights.sum(axis=1)) - weights
        yield "it is the adjacency matrix of the optimum: pass its Laplacian.", laplacian
        yield "it is the optimum plus J = 11ᵀ/p: subtract that.", matrix - 1 / problem.p
    else:
        inverse = scipy.linalg.pinvh(symmetric, rtol=0)
    yield "it is the covariance of the optimum: pass its inverse, the precision.", inverse
    if found.witness is not None and found.witness.matrix is not None:
        factor = np.median(matrix.diagonal() / found.witness.matrix.diagonal)
        if abs(factor - 1) > 1e-4 and (may_fit or round(factor, 3) in _RATIOS):
            yield f"it is {factor:.6g} times the optimum.", matrix / factor


def _other_constraints(problem: Problem, matrix: Array) -> Guesses:
    largest = np.abs(np.triu(matrix, 1)).max()
    if problem.bound < np.inf:
        yield Guess(f"if the bound {problem.bound:.6g} is ignored", problem.replace(bound=np.inf))
    if np.count_nonzero(np.abs(np.triu(matrix, 1)) > largest * (1 - 1e-6)) > 1:
        yield Guess(f"for the bound {largest:.6g}", problem.replace(bound=largest), 1)
    if problem.mask is not None:
        yield Guess("if the mask is ignored", problem.replace(mask=None))
    if problem.penalty.linear and problem.penalty.weights is not None:
        for how, weights in _other_weights(problem):
            yield Guess(how, problem.replace(penalty=L1(problem.penalty.slope_at_zero, weights)))


def _other_weights(problem: Problem) -> Iterator[tuple[str, Array | None]]:
    yield "if the per-pair weights are ignored", None
    every = Pairs.all(problem.p)
    weights = every.fill(np.zeros(problem.S.shape), problem.weights.at(every), 0)
    orders = np.triu_indices(problem.p, 1), np.tril_indices(problem.p, -1)
    for read, written in orders, orders[::-1]:
        moved = np.zeros_like(weights)
        moved[written] = weights[read]
        yield (
            "if the weights' order is mixed up between triu_indices and tril_indices",
            moved + moved.T,
        )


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
    symbol, relation = "λ" if problem.structure == LAPLACIAN else "γ", f"not the {given:.6g} given"
    fitted = 1
    for ratio, words in (_RATIOS | {0: ""}).items():
        if given and abs(weight / given - ratio) < 2e-3 * max(ratio, 0.5):
            weight, fitted = ratio * given, 0
            relation = f"{words} the {symbol} given" if ratio else "as if there were no penalty"
    if abs(weight - given) > 2e-3 * given:
        changed = problem.replace(penalty=L1(weight, problem.weights))
        yield Guess(f"for {symbol} = {weight:.6g}, {relation}", changed, fitted)


def _other_data(problem: Problem, matrix: Array) -> Guesses:
    S, point = problem.S, feasible(problem, matrix, 1.0)[0]

    if point is None:
        return
    variances = S.diagonal()
    if variances.min() > 0 and not np.allclose(variances, 1):
        yield Guess(
            "for the correlation matrix in place of the covariance", problem.on(correlation(S))
        )
    if problem.structure == LAPLACIAN:
        theta = point.matrix
        penalty = linalg.dot(problem.slopes(theta.pairs, theta.magnitudes), theta.magnitudes)
        factor = np.divide(problem.p - 1 - penalty, problem.fit(theta))
    else:
        factor = np.median(point.inverse.diagonal() / variances)
        added = float(np.median(point.inverse.diagonal() - variances))
        if 1e-4 * variances.min() < added < 1e30 * variances.max():
            given = problem.penalty.slope_at_zero
            added = given if abs(added - given) < 5e-3 * given else added
            words = f"with a penalised diagonal, which adds {added:.6g} to that of S"
            yield Guess(words, problem.on(S + added * np.eye(problem.p)), added != given)
    if 1e-30 < factor < 1e30 and abs(factor - 1) > 1e-4:
        n, words = round(max(factor, 1) / abs(factor - 1)), f"for S times {factor:.6g}"
        exact = n / (n - 1) if factor > 1 and n > 1 else (n - 1) / n
        if n > 2 and abs(factor - exact) < 0.02 * abs(exact - 1) / n**0.5:
            divisors = "n − 1 in place of n" if factor > 1 else "n in place of n − 1"
            factor, words = exact, f"{words}, as when dividing by {divisors} with n = {n}"
        yield Guess(words, problem.on(S * factor), 1)
