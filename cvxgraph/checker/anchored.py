"""The gap of a stiff Laplacian, whose dual point is given by resistances and not by entries."""

from typing import Any

import numpy as np

from ..numerics.elimination import Elimination
from ..numerics.linalg import Array, dot
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from . import rounding
from .divergence import products, within
from .points import Anchored
from .slackness import slackness


def anchored_slack(problem: Problem, dual: Anchored) -> tuple[SparseSymmetric, float, Array]:
    """The anchor, its log det, and the slack with every resistance at the most it can be."""
    anchor = LAPLACIAN.matrix(dual.anchor.pairs, np.minimum(dual.anchor.values, 0))
    stars = Elimination(-anchor.dense())
    resistances = stars.resistances() * (1 + rounding.of_elimination(problem.p))
    return anchor, stars.logdet, -resistances - problem.data


def anchored_gap(problem: Problem, theta: SparseSymmetric, dual: Anchored) -> tuple[float, ...]:
    """With Y the anchor and G the correction, log det Z ≥ tr(YG) − log det Y − within(‖G‖)."""
    p, logdet = problem.p, Elimination(-theta.dense()).logdet
    if not dual.anchor.pairs.valid(p):
        return logdet, np.inf, np.inf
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
    return logdet, share + terms.sum() + rounding.of_sum(p, size) + 2 * error, error


def _row_counts(matrix: SparseSymmetric) -> Array:
    return 1 + matrix.pairs.node_sums(np.ones(len(matrix.pairs)))


def whitened_norm(theta: SparseSymmetric, G: SparseSymmetric, zeros: Any = np.zeros) -> float:
    """√tr(ΘGΘG) for a sparse G, rounded up."""
    p, root = theta.pairs.p, np.sqrt(theta.diagonal)
    if p > 128 and 5 * dot(_row_counts(theta), _row_counts(G)) < p * p:  # ΘG is sparse too
        square = (sparse := theta.csr() @ G.csr()).multiply(sparse.T).sum()
    else:
        square = np.einsum("ij,ji->", M := next(products(theta, G.dense(zeros), [np.s_[:]])), M)
    entries, ends = G.values * root[G.pairs.rows] * root[G.pairs.cols], G.diagonal * theta.diagonal
    size = 2 * dot(entries, entries) + dot(ends, ends)
    return float(np.sqrt(max(square, 0) + rounding.of_trace(p, size)))
