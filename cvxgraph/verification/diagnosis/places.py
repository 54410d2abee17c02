"""What some entries' positions have in common."""

from collections.abc import Iterator

import numpy as np

from ...numerics.linalg import Array
from ...problem.problem import Problem

SEVERAL = 3  # fewer could share a variable, a sign or a value by chance


def shared(problem: Problem, matrices: Array, rows: Array, cols: Array) -> Iterator[str]:
    """Entry k is at ``rows[k]``, ``cols[k]`` in matrix ``matrices[k]``."""
    if len(problem.sizes) > 1 and rows.size >= SEVERAL and not np.ptp(matrices):
        yield f"all in matrix {matrices[0]}"
    if place := _within_a_matrix(problem, *np.unique([rows, cols], axis=1)):
        yield place


def _within_a_matrix(problem: Problem, rows: Array, cols: Array) -> str:
    p, ends = problem.p, {*rows.tolist(), *cols.tolist()}
    if (rows == cols).all():
        return "on the diagonal"
    if p <= SEVERAL:
        return ""
    if rows.size == 1 and ends in ({0, 1}, {p - 2, p - 1}):
        return f"at the {'first' if 0 in ends else 'last'} pair"
    if rows.size < SEVERAL:
        return ""
    for node in int(rows[0]), int(cols[0]):
        if ((rows == node) | (cols == node)).all():
            return f"all at variable {problem.labels[node]!r}"
    if rows.size > SEVERAL and (np.abs(rows - cols) == 1).all():
        return "next to the diagonal"
    first, second = np.unique(rows), np.unique(cols)
    if problem.term and rows.size == first.size * second.size > SEVERAL:
        return f"the block that joins {problem.name(first)} to {problem.name(second)}"
    return "below the diagonal" * bool((rows > cols).all())
