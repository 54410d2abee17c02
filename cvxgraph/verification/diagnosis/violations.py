"""Where a candidate breaks the first-order conditions, and what those places have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...checker.certificate import Violation
from ...numerics.linalg import Array
from ...numerics.symmetric import scales
from ...problem import points, scaling
from ...problem.points import Point
from ...problem.problem import Problem
from ...problem.structures import LAPLACIAN
from ...solvers.optimality import Conditions
from . import places, proximal
from .failure import Failure, stacked
from .places import SEVERAL

WORST = "worst violation"
_MOST = 1000  # violations that are listed
_CLEARLY = 20  # the worst stand apart if every other condition is met this many times more closely
_FAR = 1.0  # with a larger gap for each variable, what is worst says little of what is wrong
_CONIC_ORDER = 100  # the most variables, over all matrices, at which SCS takes a step in a second
_CONIC_NOISE = 1e-6  # a smaller move may be SCS's own error


class Entries(NamedTuple):
    """A size is how far an entry would move if freed, in its own scale.

    So an entry of 1e-9 that should be zero counts for little, though its slope is far from right.
    """

    matrices: Array
    rows: Array
    cols: Array
    values: Array
    sizes: Array
    fault: Callable[[int, float], str]  # the words for one entry, given its unit
    of_conditions: bool = True  # if not, the sizes are departures from the optimum


def find(failure: Failure) -> tuple[list[Violation], list[str]]:
    """The violations, worst first, and a sentence if the worst share something."""
    problem, primal = failure.problem, failure.found.primal
    if primal is None:
        return [], []
    at = [points.at(problem, matrix) for matrix in primal.matrices]
    entries = _of_a_plain_problem(problem, at[0]) if problem.plain else _of_any(failure, at)
    if entries is None or not entries.sizes.any():
        return [], []
    order = np.argsort(-entries.sizes, kind="stable")[: np.count_nonzero(entries.sizes)]
    worst = order[entries.sizes[order] > entries.sizes.max() / _CLEARLY]
    near = entries.of_conditions and failure.found.gap < _FAR * problem.order
    shared = [*_shared(failure, entries, worst)] if near and _stand_out(entries, worst) else []
    subject = f"{WORST} is" if worst.size == 1 else f"{worst.size} {WORST}s are"
    others = f"Every other condition is met {_CLEARLY} times as closely."
    hints = [f"the {subject} {' and '.join(shared)}. {others}"] if shared else []
    return _listed(problem, entries, order), hints


def _stand_out(entries: Entries, worst: Array) -> bool:
    """If every edge is at fault, what the worst share is just what the matrix is like."""
    sound = np.setdiff1d(np.flatnonzero(entries.values), worst)
    edges = sound[entries.rows[sound] != entries.cols[sound]]
    return bool(edges.size if entries.values[worst].any() else sound.size)


def _listed(problem: Problem, entries: Entries, order: Array) -> list[Violation]:
    """Each pair once, in the matrix where it is worst."""
    listed: dict[tuple[int, int], Violation] = {}
    labels, units = problem.labels, np.broadcast_to(scaling.factor(problem), (problem.p,) * 2)
    for k in order[:_MOST].tolist():
        i, j = int(entries.rows[k]), int(entries.cols[k])
        where = f" in matrix {entries.matrices[k]}" * (len(problem.sizes) > 1)
        words = f"is {entries.values[k] / units[i, j]:.4g}{where}, {entries.fault(k, units[i, j])}"
        listed.setdefault((i, j), Violation((labels[i], labels[j]), float(entries.sizes[k]), words))
    return [*listed.values()]


def _of_a_plain_problem(problem: Problem, point: Point) -> Entries:
    here = Conditions(problem, point)
    nodes = np.arange(0 if problem.structure == LAPLACIAN else problem.p)
    moved = np.clip(here.values - here.gradient / here.scale**2, *here.box()) - here.values
    relative = here.diagonal_gradient / problem.data.diagonal().clip(min=1e-300)

    def fault(k: int, unit: float) -> str:
        if k >= len(here.pairs):
            excess = -here.diagonal_gradient[k - len(here.pairs)] * unit
            return f"so its fitted variance must be that of S, but differs by {excess:.3g}"
        demand = f"{'be' if here.values[k] else 'not pass'} {here.subgradient[k] * unit + 0:.4g}"
        return f"so its slack must {demand}, but it is {here.slack[k] * unit:.4g}"

    ends = np.sort([here.pairs.rows, here.pairs.cols], axis=0)
    rows, cols = (np.concatenate([each, nodes]) for each in ends)
    values = np.concatenate([here.values, point.matrix.diagonal[nodes]])
    sizes = np.abs(np.concatenate([moved * here.scale, relative[nodes]]))
    return Entries(0 * rows, rows, cols, values, sizes, fault)


def _of_any(failure: Failure, at: list[Point]) -> Entries | None:
    """A term ties entries together, so they are freed together. Failing that, they are compared."""
    problem, own = failure.problem, np.array([point.matrix.dense() for point in at])
    convex = problem if problem.penalty.convex else problem.tangent(at[0].matrix)
    best = stacked(failure.optimum) if failure.optimum else None
    stepped = proximal.step(convex, at) if problem.order <= _CONIC_ORDER else None
    if (target := best if stepped is None else stepped) is None:
        return None
    scale = np.array([point.scale(slice(0, problem.p)) for point in at])
    sizes = np.triu(np.abs(target - own) * scale, int(problem.structure == LAPLACIAN))
    sizes[sizes < _CONIC_NOISE] = 0
    where = np.nonzero(sizes + np.triu(np.abs(own), int(problem.structure == LAPLACIAN)))
    noise = _CONIC_NOISE * np.array([*map(scales, own)])[where]

    def fault(k: int, unit: float) -> str:
        def shown(matrices: Array) -> str:
            value = matrices[tuple(axis[k] for axis in where)]
            return f"{value / unit * (abs(value) > noise[k]) + 0:.4g}"

        moves = [] if stepped is None else [f"a proximal step moves it to {shown(stepped)}"]
        optimal = [] if best is None else [f"the optimum has {shown(best)}"]
        return f"but {', and '.join(moves + optimal)}"

    return Entries(
        where[0], where[1], where[2], own[where], sizes[where], fault, stepped is not None
    )


def _shared(failure: Failure, entries: Entries, worst: Array) -> Iterator[str]:
    problem = failure.problem
    rows, cols, values = entries.rows[worst], entries.cols[worst], entries.values[worst]
    magnitudes = np.abs(values)
    signed = not problem.structure.attractive and (rows != cols).all()
    if not magnitudes.any():
        yield "zero where an edge is called for"
    elif failure.may_fit and rows.size >= SEVERAL and np.ptp(magnitudes) <= 1e-9 * magnitudes.max():
        yield f"all of one size, {magnitudes.max():.4g}"
    elif signed and rows.size >= 2 * SEVERAL and values.min() * values.max() >= 0:
        yield f"all {'positive' if values.max() > 0 else 'negative'} or zero"
    yield from places.shared(problem, entries.matrices[worst], rows, cols)
