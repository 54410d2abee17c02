"""The duality gap of a plain convex problem at a feasible Θ, from a dual point in any form."""

from typing import Any, NamedTuple

import numpy as np

from ..numerics.elimination import Elimination
from ..numerics.linalg import Array, dot, row_blocks
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from . import rounding
from .divergence import Divergence, divergences, whitened_norm, within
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
        return _anchored(problem, theta, slack)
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
    groups = (np.flatnonzero(group == k) for k in range(len(blocks.groups)))
    parts = [
        duality_gap(problem.restrict(block), theta.restrict(block), slack, enough)
        for block, slack in zip(groups, blocks.slacks, strict=True)
    ]
    return Gap(*np.sum(parts, axis=0))


def anchored_slack(problem: Problem, dual: Anchored) -> tuple[SparseSymmetric, float, Array]:
    """The anchor, its log det, and the slack with every resistance at the most it can be."""
    anchor = LAPLACIAN.matrix(dual.anchor.pairs, np.minimum(dual.anchor.values, 0))
    stars = Elimination(-anchor.dense())
    resistances = stars.resistances() * (1 + rounding.of_elimination(problem.p))
    return anchor, stars.logdet, -resistances - problem.data


def _anchored(problem: Problem, theta: SparseSymmetric, dual: Anchored) -> Gap:
    """With Y the anchor and G the correction, log det Z ≥ tr(YG) − log det Y − within(‖G‖)."""
    p, logdet = problem.p, Elimination(-theta.dense()).logdet
    if not dual.anchor.pairs.valid(p):
        return Gap(logdet)
    Y, anchor_logdet, plain = anchored_slack(problem, dual)
    slack, share = slackness(problem, theta, plain + 2 * dual.correction.dense())
    changed = Pairs.where(slack - plain)
    G = SparseSymmetric(changed, changed.of(slack - plain) / 2, np.zeros(p))
    terms = np.concatenate(
        [
            theta.pairs.of(problem.data + slack) * theta.values,
            -2 * G.values * Y.at(changed),
            [anchor_logdet - logdet, 1 - p, within(whitened_norm(Y, G))],
        ]
    )
    size = np.abs(terms).sum() + dot(np.abs(theta.pairs.of(problem.data)), theta.magnitudes)
    error = rounding.of_elimination(p) + rounding.of_sum(p, np.abs(np.log(Y.diagonal)).sum())
    return Gap(logdet, share + terms.sum() + rounding.of_sum(p, size) + 2 * error, error)
