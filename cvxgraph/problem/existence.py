"""Whether a problem has a solution. Each function raises ``NoSolutionError`` with the cause."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..errors import NoSolutionError
from ..numerics.linalg import EPS, Array, row_blocks
from ..numerics.sparse import SparseSymmetric
from .problem import Problem
from .structures import LAPLACIAN

REMEDY = "Raise the penalty, set a finite bound, or drop one of them."


def require_data(problem: Problem) -> None:
    """Raise if the data alone rule out a solution."""
    if problem.structure == LAPLACIAN:
        _require_connected(problem)
        if problem.bound == np.inf and problem.term is None:
            for k in range(len(problem.sizes)):
                _require_positive_costs(problem.part(k))
    elif problem.term is None or problem.term.spares_diagonal:
        for variances in problem.S.reshape(-1, problem.p, problem.p).diagonal(0, 1, 2):
            if (flat := np.flatnonzero(variances <= 0)).size:
                raise NoSolutionError(
                    f"no solution: the variance of variable {problem.name(flat)} is not positive "
                    f"({variances[flat[0]]:.3g}). Drop constant columns."
                )


def _require_connected(problem: Problem) -> None:
    if problem.bound == 0 and problem.p > 1:
        raise NoSolutionError("no solution: a bound of 0 leaves the graph disconnected")
    allowed, cause, weights = problem.mask, "the mask leaves", problem.weights
    if weights.matrix is not None or weights.elsewhere == np.inf:
        finite = np.broadcast_to(weights.rows(slice(None)) < np.inf, (problem.p,) * 2)
        if not finite.all():
            allowed = finite if allowed is None else finite & allowed
            cause = "the pairs that are allowed and of finite weight leave"
    if allowed is not None:
        count, part = connected_components(allowed, directed=False)
        if count > 1:
            parts = [f"{{{problem.name(np.flatnonzero(part == k))}}}" for k in range(count)[:6]]
            raise NoSolutionError(
                f"no solution: {cause} the graph disconnected, in {count} parts: "
                f"{', '.join(parts)}. Allow a pair between them, or solve each part alone."
            )


def _require_positive_costs(problem: Problem) -> None:
    noise = 8 * EPS * np.abs(problem.S.diagonal())
    for rows in row_blocks(problem.p):
        cost = problem.threshold(rows, problem.penalty.final_slope) - problem.data[rows]
        cost.reshape(-1)[rows.start :: problem.p + 1] = np.inf
        if cost.min() <= 2 * noise.max():
            for i, j in np.argwhere(cost <= noise[rows, None] + noise):
                raise _free_pair(problem, rows.start + i, j, noise)


def _free_pair(problem: Problem, i: int, j: int, noise: Array) -> NoSolutionError:
    if problem.data[i, j] > 1e9 * (noise[i] + noise[j]):
        return NoSolutionError(
            f"no solution: S gives the difference of variables {problem.name([i, j])} a negative "
            "variance, so it is not a covariance. For squared distances, use from_distances."
        )
    return NoSolutionError(
        f"no solution: variables {problem.name([i, j])} differ only by a constant, so their "
        "weight grows without limit. Drop one of them, or use gle with a positive lam."
    )


def may_be_unbounded(problem: Problem) -> bool:
    """Whether only solving can tell if a plain problem that passes ``require_data`` has one."""
    unrestrained = problem.bound == np.inf and problem.penalty.final_slope < np.inf
    return problem.structure != LAPLACIAN and unrestrained


def require_bounded(problem: Problem, matrix: SparseSymmetric, margin: float) -> None:
    """Raise if the objective falls for ever along a definite matrix's ray."""
    # Every dual point Z has ⟨Z, Θ⟩ ≤ cost, so a cost near zero leaves none that is definite.
    if may_be_unbounded(problem):
        weighted = (problem.weights.at(matrix.pairs) * matrix.magnitudes).sum()
        cost = problem.fit(matrix) + 2 * problem.penalty.final_slope * weighted
        sizes = matrix.diagonal * problem.S.diagonal()
        if cost <= margin * sizes.sum():
            raise singular(problem, sizes)


def singular(problem: Problem, blame: Array) -> NoSolutionError:
    culprits = np.flatnonzero(blame >= 1e-2 * blame.max())
    return NoSolutionError(
        f"no solution: S is singular or indefinite on variables {problem.name(culprits)}, and to "
        "working precision no positive definite matrix with its diagonal lies within the penalty "
        f"of it. Fewer observations than variables have this effect. {REMEDY}"
    )
