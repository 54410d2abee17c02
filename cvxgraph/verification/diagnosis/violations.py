"""Where a candidate breaks the first-order conditions, and what those places have in common."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...checker.certificate import Violation
from ...numerics.linalg import Array
from ...problem import scaling
from ...problem.points import Point
from ...problem.problem import Problem
from ...solvers.optimality import Conditions

_MOST = 1000  # violations that are listed
_CLEARLY = 20  # the worst stand apart if every other condition is met this many times more closely
_SEVERAL = 3  # fewer could share a variable, a sign or a value by chance


def find(problem: Problem, point: Point) -> tuple[list[Violation], list[str]]:
    """The violations, worst first, and a sentence if the worst share something.

    A size is how far that one entry would move if freed, in its own scale. So an entry of 1e-9 that
    should be zero counts for little, though its slope is far from the right one.
    """
    here, nodes = Conditions(problem, point), np.arange(problem.p)
    moved = np.clip(here.values - here.gradient / here.scale**2, *here.box()) - here.values
    relative = here.diagonal_gradient / problem.data.diagonal().clip(min=1e-300)
    moves = np.concatenate([moved * here.scale, -relative])
    order = np.argsort(-np.abs(moves), kind="stable")[: np.count_nonzero(moves)]
    rows, cols, values = (
        np.concatenate(parts)[order]
        for parts in (
            (here.pairs.rows, nodes),
            (here.pairs.cols, nodes),
            (here.values, point.matrix.diagonal),
        )
    )
    sizes, labels = np.abs(moves[order]), problem.labels
    units = np.broadcast_to(scaling.factor(problem), problem.S.shape)[rows, cols]
    listed = [
        Violation(
            (labels[min(i, j)], labels[max(i, j)]),
            float(size),
            f"is {value / unit:.4g}, {_demand(here, k, unit)}",
        )
        for k, i, j, size, value, unit in zip(
            order[:_MOST].tolist(), rows.tolist(), cols.tolist(), sizes, values, units, strict=False
        )
    ]
    count = np.count_nonzero(sizes > sizes[:1].sum() / _CLEARLY)
    # If most entries are at fault, what they share is just what the matrix is like.
    sound = np.count_nonzero(values[count:]) + moves.size - order.size
    shared = [*_shared(problem, rows[:count], cols[:count], values[:count])] * bool(count and sound)
    subject = "the worst violation is" if count == 1 else f"the {count} worst violations are"
    rest = f"Every other condition is met {_CLEARLY} times as closely."
    return listed, [f"{subject} {' and '.join(shared)}. {rest}"] if shared else []


def _demand(here: Conditions, k: int, unit: float) -> str:
    if k >= len(here.pairs):
        excess = -here.diagonal_gradient[k - len(here.pairs)] * unit
        return f"so its fitted variance must be that of S, but differs by {excess:.3g}"
    slack = f"but it is {here.slack[k] * unit:.4g}"
    if here.values[k]:
        return f"so its slack must be {here.subgradient[k] * unit + 0:.4g}, {slack}"
    return f"so its slack must not pass {here.subgradient[k] * unit + 0:.4g}, {slack}"


def _shared(problem: Problem, rows: Array, cols: Array, values: Array) -> Iterator[str]:
    p, magnitudes = problem.p, np.abs(values)
    if not rows.size:
        return
    signed = not problem.structure.attractive and (rows != cols).all()
    if (rows == cols).all():
        yield "on the diagonal"
    elif not magnitudes.any():
        yield "zero where an edge is called for"
    elif rows.size >= _SEVERAL and np.ptp(magnitudes) <= 1e-9 * magnitudes.max():
        yield f"all of one size, {magnitudes.max():.4g}"
    elif signed and rows.size >= 2 * _SEVERAL and values.min() * values.max() >= 0:
        yield f"all {'positive' if values.max() > 0 else 'negative'} or zero"
    ends = {*rows.tolist(), *cols.tolist()}
    if rows.size == 1 and p > _SEVERAL and ends in ({0, 1}, {p - 2, p - 1}):
        yield f"at the {'first' if 0 in ends else 'last'} pair"
    elif rows.size >= _SEVERAL and p > _SEVERAL:
        for node in int(rows[0]), int(cols[0]):
            if ((rows == node) | (cols == node)).all():
                yield f"all at variable {problem.labels[node]!r}"
                return
