"""The unpenalised problem on the edges that a penalty chose."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from ..problem.terms.named import Floor, Latent, LowRankResidual
from ..problem.terms.written import Written

# An edge is pruned below this share of the extended BIC's price. At the full price, weak true
# edges go too.
_PRUNING_SHARE = 0.7


def support(matrix: SparseSymmetric) -> Array:
    return matrix.pairs.fill(np.zeros((matrix.pairs.p,) * 2, bool), True, False)


def partial_correlations(theta: SparseSymmetric) -> Array:
    """On its pairs."""
    root = np.sqrt(theta.diagonal)
    return -theta.values / (root[theta.pairs.rows] * root[theta.pairs.cols])


def least_partial_correlation(n: float, p: int) -> float:
    """Below this an edge raises the likelihood, by about n·ρ², too little to be kept."""
    return float(np.sqrt(_PRUNING_SHARE * (np.log(n) + 2 * np.log(p)) / n))


def pruned(problem: Problem, theta: SparseSymmetric, least: float) -> Array:
    """The edges with a partial correlation of at least this size. A Laplacian stays connected."""
    strengths = np.abs(partial_correlations(theta))
    kept = theta.pairs.fill(np.zeros((problem.p,) * 2, bool), strengths >= least, False)
    if problem.structure == LAPLACIAN:
        lengths = theta.pairs.fill(np.zeros(kept.shape), 2 - strengths, 0)
        tree = minimum_spanning_tree(lengths).toarray() > 0
        kept |= tree | tree.T
    return kept


def on_edges(problem: Problem, mask: Array) -> Problem:
    """Constraints stay, and so does the price of a low-rank part, without which it is not low."""
    term, plain = problem.term, problem.replace(penalty=None, term=None, mask=mask)
    if isinstance(term, Latent):
        free = Latent(0.0, term.mu, np.where(mask, 0, np.inf), term.diagonal)
        return plain.replace(mask=None, term=free)
    if isinstance(term, Floor):
        raise ValueError("a fit with a floor has no sparse graph to refit: fit without the floor")
    if isinstance(term, LowRankResidual) or (
        isinstance(term, Written) and term.captured.constraints
    ):
        return plain.replace(term=term.times(0.0))
    return plain
