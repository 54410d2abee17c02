"""Sizes taken from the data, so that defaults follow its units."""

import numpy as np

from ..numerics.linalg import Array, row_blocks
from .problem import Problem
from .structures import LAPLACIAN

_WEAK_PARTIAL_CORRELATION = 0.01


def nearest_costs(problem: Problem) -> Array:
    """Each node's least positive cost, for those that have one. [1] if none has."""
    blocks = (-problem.data[rows] for rows in row_blocks(problem.p))
    nearest = np.concatenate(
        [block.min(axis=1, where=block > 0, initial=np.inf) for block in blocks]
    )
    return nearest[nearest < np.inf] if nearest.min() < np.inf else np.ones(1)


def typical_entry(problem: Problem) -> float:
    """The size of a typical nonzero off-diagonal entry of the answer."""
    part = problem.part(0)
    if problem.structure == LAPLACIAN:
        return 1 / float(np.median(nearest_costs(part)))
    return _WEAK_PARTIAL_CORRELATION / float(np.median(part.S.diagonal()))
