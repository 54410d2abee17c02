"""The duality gap of a plain convex problem at a feasible Θ, from a dual point in any form."""

from typing import Any, NamedTuple

import numpy as np

from ..numerics.linalg import row_blocks
from ..numerics.sparse import SparseSymmetric
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from . import curved
from .anchored import anchored_gap
from .divergence import Divergence, divergences
from .points import Anchored, Blocks
from .slackness import slackness

_TIGHT = 1.005  # a bound this close to the truth is not worth improving


class Gap(NamedTuple):
    logdet: float  # −∞ if Θ is not definite
    gap: float = np.inf
    logdet_error: float = np.inf


def duality_gap(problem: Problem, theta: SparseSymmetric, slack: Any, enough: float) -> Gap:
    """It stops tightening the bound at a gap of ``enough`` for each variable."""
    if isinstance(slack, Anchored) and problem.structure == LAPLACIAN:
        return Gap(*anchored_gap(problem, theta, slack))
    if isinstance(slack, Blocks) and problem.structure != LAPLACIAN:
        return _in_blocks(problem, theta, slack, enough)
    logdet = problem.structure.logdet(theta)
    if logdet == -np.inf or slack is None or isinstance(slack, Anchored | Blocks):
        return Gap(logdet)
    Z, share = slackness(problem, theta, slack)
    Z += problem.data
    reduced, Z = problem.structure.on_range(theta, Z)
    best = Divergence(np.inf, 0, np.inf)
    for found in divergences(reduced, Z):
        best = found if found.most < best.most else best
        if share + best.most <= max(enough * problem.p, _TIGHT * (share + found.least)) < np.inf:
            break
    return Gap(logdet, share + best.most, best.logdet_error)


def _in_blocks(problem: Problem, theta: SparseSymmetric, blocks: Blocks, enough: float) -> Gap:
    """The gaps add up if Θ is zero between the groups too, and Z = 0 is feasible there."""
    group = np.full(problem.p, -1)
    for k, members in enumerate(blocks.groups):
        group[members] = k
    valid = (group >= 0).all() and (group[theta.pairs.rows] == group[theta.pairs.cols]).all()
    for rows in row_blocks(problem.p):
        beyond = problem.outward(-problem.data[rows]) > problem.threshold(rows)
        valid = valid and not (beyond & (group[rows, None] != group)).any()
    if not valid or len(blocks.slacks) != len(blocks.groups):
        return duality_gap(problem, theta, None, enough)
    groups = [np.flatnonzero(group == k) for k in range(len(blocks.groups))]
    parts = [
        duality_gap(problem.restrict(block), theta.restrict(block), slack, enough)
        for block, slack in zip(groups, blocks.slacks, strict=True)
        if block.size
    ]
    between = Gap(0.0, problem.structure.multiplicity * curved.at_zero(problem, theta), 0.0)
    return Gap(*np.sum([*parts, between], axis=0))
