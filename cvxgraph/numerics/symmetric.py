"""Further algebra on dense symmetric matrices: inverses, scalings and safe factorisations."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from .linalg import Array, cholesky

_TILE = 128  # rows mirrored at a time, so that the transposed tile stays in cache
_JITTERS = 0.0, *np.logspace(-15, 3, 10)


def invert(factor: Array) -> Array:
    """Overwrite a Cholesky factor with the exactly symmetric inverse of its matrix."""
    potri = lapack.spotri if factor.dtype == np.float32 else lapack.dpotri
    inverse = potri(factor, overwrite_c=True)[0].T
    diagonal = inverse.diagonal().copy()
    for start in range(0, len(inverse), _TILE):
        rows, rest = slice(start, start + _TILE), slice(start + _TILE, None)
        inverse[rows, rows] += inverse[rows, rows].T.copy()
        inverse[rows, rest] = inverse[rest, rows].T
    np.fill_diagonal(inverse, diagonal)
    return inverse


def centre(matrix: Array) -> Array:
    """Project onto the matrices whose rows sum to zero."""
    means = matrix.mean(axis=1)
    means -= means.mean() / 2
    return matrix - (means[:, None] + means)


def scales(S: Array) -> Array:
    """√(SᵢᵢSⱼⱼ), the natural unit of each entry."""
    root = np.sqrt(np.abs(S.diagonal()))
    return np.outer(root, root)


def correlation(S: Array) -> Array:
    return S / scales(S)


def is_definite(matrix: Array) -> bool:
    return cholesky(matrix.copy()) is not None


def jittered_cholesky(build: Callable[[], Array]) -> Array:
    """The factor of a semidefinite matrix, its diagonal raised as far as rounding requires."""
    for jitter in _JITTERS:
        matrix = build()
        if jitter:
            diagonal = np.abs(matrix.diagonal())
            np.fill_diagonal(matrix, diagonal + jitter * (diagonal + 1e-3 * diagonal.max()))
        if (factor := cholesky(matrix)) is not None:
            return factor
    return np.eye(len(matrix), dtype=matrix.dtype)


def whiten(factor: Array, rows: Array) -> Array:
    """Each row times the inverse of a float64 Cholesky factor."""
    return blas.dtrsm(1.0, factor, rows.T, trans_a=True).T


def symmetric_product(matrix: Array, vector: Array) -> Array:
    return blas.dsymv(1.0, matrix.T, vector)
