"""How well a result fits, and how many free parameters it spends."""

import numpy as np

from ..numerics.linalg import Array, cholesky, dot, log_determinant
from ..numerics.symmetric import invert
from ..problem import points
from ..problem.terms.named import Fused
from ..solvers.result import JointResult, Result


def groups(result: Result) -> list[Result]:
    return list(result) if isinstance(result, JointResult) else [result]


def deviance(result: Result, S: Array) -> float:
    """−log det Θ + ⟨S, Θ⟩ for the model's overall precision Θ. ∞ if it has none."""
    if result.has_residual:
        factor = cholesky(result.covariance + result.residual)
        return np.inf if factor is None else log_determinant(factor) + dot(invert(factor), S)
    matrix = result.matrix
    fit = 2 * dot(matrix.pairs.of(S), matrix.values) + dot(S.diagonal(), matrix.diagonal)
    return fit - points.at(result.problem, matrix).logdet


def total_deviance(result: Result, S: Array, sizes: Array) -> float:
    stack = S.reshape(-1, *S.shape[-2:])
    return sum(n * deviance(own, S) for n, own, S in zip(sizes, groups(result), stack, strict=True))


def parameter_count(result: Result) -> int:
    """Beyond the diagonal."""
    if isinstance(result.problem.term, Fused):  # a run of equal entries is one parameter
        entries = np.triu(result.precision, 1)
        return int(((np.diff(entries, axis=0, prepend=0) != 0) & (entries != 0)).sum())
    if result.problem.bound < np.inf and result.residual.any():
        # A residual frees an entry that the bound holds, and the bound is one parameter more.
        return 1 + int(np.triu((result.precision != 0) | (result.residual != 0), 1).sum())
    return result.edge_count
