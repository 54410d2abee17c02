"""Search all p² pairs for those at which zero is not optimal."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..numerics.linalg import Array, row_blocks
from ..numerics.sparse import Pairs

if TYPE_CHECKING:
    from ..problem.problem import Problem


def excess(problem: Problem, slack: Array, rows: slice) -> Array:
    """Overwrite rows of the slack with how far each lies outside the subdifferential at zero."""
    (np.abs if problem.structure.positive else np.negative)(slack, out=slack)
    slack -= problem.threshold(rows)
    return slack


def violators(
    problem: Problem,
    slack: Callable[[slice], Array],
    skip: Pairs,
    scale: Callable[[slice], Any] | None = None,
    most: int = 0,
) -> tuple[Pairs, bool]:
    """The pairs outside ``skip`` with a positive excess, and whether that is all of them.

    With a ``scale``, crowded rows keep only their ``most`` largest in that scale.
    """
    p, complete, found = problem.p, True, []
    mirrored = np.sort(np.concatenate([skip.keys, skip.cols * p + skip.rows]))
    for rows in row_blocks(p):
        block, first = excess(problem, slack(rows), rows), rows.start * p
        cells = block.reshape(-1)
        start, stop = mirrored.searchsorted([first, rows.stop * p])
        cells[mirrored[start:stop] - first] = 0
        cells[rows.start :: p + 1] = 0
        chosen = block > 0
        if scale is not None and np.count_nonzero(chosen) > 2 * most * len(block):
            complete = False
            block /= scale(rows)
            chosen &= block >= np.partition(block, -most, axis=1)[:, -most, None]
        found.append(np.flatnonzero(chosen) + first)
    keys = np.concatenate(found)
    i, j = np.divmod(keys, p)
    return (Pairs(p, keys[i < j]) if complete else Pairs.between(p, i, j)), complete
