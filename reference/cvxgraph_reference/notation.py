"""The operators that the equations are written in."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray


def square(S: ArrayLike) -> tuple[NDArray[np.float64], int]:
    """S as an array, and its order."""
    matrix = np.asarray(S, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"S must be a square covariance matrix, but has shape {matrix.shape}")
    return matrix, len(matrix)


def pairs(M: Any) -> Any:
    """The entries (2,1), (3,1), …, (p,1), (3,2), … of a matrix or an expression: order (7)."""
    j, i = np.triu_indices(M.shape[0], 1)
    return M[i, j]


def per_pair(values: ArrayLike, p: int) -> NDArray[Any]:
    """One value for each pair, from a number, a vector in order (7) or a p × p matrix."""
    array = np.asarray(values)
    return pairs(array) if array.ndim == 2 else np.broadcast_to(array, p * (p - 1) // 2)


def zero_outside(mask: ArrayLike | None, x: cp.Expression, p: int) -> list[cp.Constraint]:
    """The constraint that x vanishes on the pairs that the mask forbids, if there are any."""
    forbidden = np.flatnonzero(per_pair(True if mask is None else mask, p) == 0)
    return [x[forbidden] == 0] if forbidden.size else []


def laplacian(w: cp.Expression, p: int) -> cp.Expression:
    """𝓛w, the Laplacian with weights w."""
    i, j = np.triu_indices(p, 1)
    cells = np.concatenate([i * p + i, j * p + j, i * p + j, j * p + i])
    signs = np.repeat([1.0, 1.0, -1.0, -1.0], i.size)
    operator = sp.csr_array((signs, (cells, np.tile(np.arange(i.size), 4))), (p * p, i.size))
    return cp.reshape(operator @ w, (p, p), order="C")


def adjoint(Y: Any) -> Any:
    """𝓛*Y, equation (9)."""
    i, j = np.triu_indices(Y.shape[0], 1)
    return Y[i, i] - Y[i, j] - Y[j, i] + Y[j, j]


def inner(A: NDArray[np.float64], B: cp.Expression) -> cp.Expression:
    """⟨A, B⟩ = tr(AB) for symmetric A, without forming the product."""
    return cp.sum(cp.multiply(A, B))
