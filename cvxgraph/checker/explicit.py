"""A dual point written out as matrices, and read back from them."""

from typing import Any

import numpy as np

from ..numerics.linalg import EPS, Array
from ..numerics.sparse import SparseSymmetric
from ..numerics.symmetric import centre
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from .anchored import anchored_slack
from .points import Anchored, Blocks, Dual, Primal
from .slackness import slackness


def dense_slack(problem: Problem, slack: Any) -> Array:
    if isinstance(slack, Anchored):
        return anchored_slack(problem, slack)[2] + 2 * slack.correction.dense()
    if not isinstance(slack, Blocks):
        return np.asarray(slack)
    dense = -problem.data
    for block, own in zip(*slack, strict=True):
        dense[np.ix_(block, block)] = own
    return dense


def _parts(problem: Problem, primal: Primal, multipliers: Any) -> list[Problem]:
    """The plain convex problems that the slacks belong to."""
    plane = problem.term.minorant(multipliers) if problem.term and multipliers is not None else None
    parts = [problem.part(k, plane and plane.gradient[k]) for k in range(len(problem.sizes))]
    if problem.penalty.convex:
        return parts
    return [part.tangent(theta) for part, theta in zip(parts, primal.matrices, strict=True)]


@np.errstate(all="ignore")
def dual_matrices(problem: Problem, primal: Primal, dual: Dual, centred: bool) -> Array:
    """Z, shaped as S is. A Laplacian's is −R/2, which keeps small resistances R, or ``centred``."""
    matrices = []
    parts = _parts(problem, primal, dual.multipliers)
    for part, theta, slack in zip(parts, primal.matrices, dual.slacks, strict=True):
        Z = part.data + slackness(part, theta, dense_slack(part, slack))[0]
        if problem.structure == LAPLACIAN:
            Z = centre(Z / 2) if centred else Z / 2
        matrices.append(Z)
    return np.reshape(matrices, problem.S.shape)


def from_matrices(problem: Problem, primal: Primal, Z: Array, multipliers: Any = None) -> Dual:
    stack, parts = Z.reshape(-1, problem.p, problem.p), _parts(problem, primal, multipliers)
    return Dual([*map(_slack_of, parts, primal.matrices, stack)], multipliers)


def _slack_of(problem: Problem, theta: SparseSymmetric, Z: Array) -> Array:
    """On an edge, a slack that differs from the slope only by Z's rounding is the slope."""
    fitted = problem.structure.adjoint(Z / 2 + Z.T / 2)
    slack, pairs = fitted - problem.data, theta.pairs
    exact = np.sign(theta.values) * problem.slopes(pairs, theta.magnitudes)
    rounding = 4 * EPS * (np.abs(pairs.of(fitted)) + np.abs(exact))
    close = np.abs(pairs.of(slack) - exact) <= rounding
    return pairs[close].fill(slack, exact[close], 0)
