"""Dense linear algebra on symmetric, C-ordered arrays.

NumPy and SciPy each bring a BLAS with its own threads, and alternating between them is slow.
Everything here uses SciPy's. The transpose of a C-ordered array is what LAPACK takes uncopied.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, eigh, lapack

Array = NDArray[Any]
EPS = float(np.finfo(float).eps)

# glibc keeps freed blocks up to the size of the largest that it has seen freed, and returns others
# to the system. Mapping them again for every iterate took a fifth of a solve at p = 1,000.
np.empty(31 * 2**20, np.uint8)


def dot(a: Array, b: Array) -> float:
    """The inner product of two vectors."""
    return blas.ddot(a, b) if a.size else 0.0


def gemm(a: Array, b: Array, transpose_b: bool = False) -> Array:
    """ab or abᵀ."""
    multiply = blas.sgemm if a.dtype == np.float32 else blas.dgemm
    return multiply(1.0, b.T, a.T, trans_a=transpose_b).T


def cholesky(matrix: Array) -> Array | None:
    """Overwrite the matrix with its upper factor. None if it is not positive definite."""
    factorise = lapack.spotrf if matrix.dtype == np.float32 else lapack.dpotrf
    factor, failed = factorise(matrix.T, overwrite_a=True)
    return None if failed or not np.isfinite(factor.diagonal().sum()) else factor


def log_determinant(factor: Array) -> float:
    return 2.0 * float(np.log(factor.diagonal(), dtype=float).sum())


def cholesky_solve(factor: Array, b: Array) -> Array:
    solve = blas.strsv if factor.dtype == np.float32 else blas.dtrsv
    return solve(factor, solve(factor, b, trans=True))


def invert(factor: Array) -> Array:
    """Overwrite a Cholesky factor with the exactly symmetric inverse of its matrix."""
    potri = lapack.spotri if factor.dtype == np.float32 else lapack.dpotri
    inverse = potri(factor, overwrite_c=True)[0].T
    diagonal = inverse.diagonal().copy()
    for start in range(0, len(inverse), 128):
        rows, rest = slice(start, start + 128), slice(start + 128, None)
        inverse[rows, rows] += inverse[rows, rows].T.copy()
        inverse[rows, rest] = inverse[rest, rows].T
    np.fill_diagonal(inverse, diagonal)
    return inverse


def row_blocks(p: int) -> Iterator[slice]:
    """Rows of a p × p array, a few at a time, so that temporaries stay small and in cache."""
    height = max(8, 2**16 // max(p, 1))
    return (slice(start, min(start + height, p)) for start in range(0, p, height))


def centre(matrix: Array) -> Array:
    """Project a symmetric matrix onto those whose rows sum to zero."""
    means = matrix.mean(axis=1)
    means -= means.mean() / 2
    return matrix - (means[:, None] + means)


def correlation(S: Array) -> Array:
    scale = np.sqrt(S.diagonal())
    return S / np.outer(scale, scale)


def product_spectrum(Z: Array, theta: Array) -> tuple[Array, float]:
    """The eigenvalues of ZΘ for a positive definite Θ, and Σ|ΘᵢᵢZᵢᵢ|, which scales their error."""
    size = dot(np.abs(Z.diagonal()), theta.diagonal())
    try:
        return eigh(Z, theta, type=2, eigvals_only=True, driver="gv"), size
    except ValueError:  # Θ is too close to singular for this factorisation
        return np.zeros(len(Z)), size


def jittered_cholesky(build: Callable[[], Array]) -> Array:
    """The factor of a semidefinite matrix, its diagonal raised as far as rounding requires."""
    for jitter in 0.0, *np.logspace(-15, 3, 10):
        matrix = build()
        diagonal = np.abs(matrix.diagonal())
        np.fill_diagonal(matrix, diagonal + jitter * (diagonal + 1e-3 * diagonal.max(initial=0)))
        if (factor := cholesky(matrix)) is not None:
            return factor
    return np.eye(len(matrix), dtype=matrix.dtype)


def whiten(factor: Array, rows: Array) -> Array:
    """Each row times the inverse of a float64 Cholesky factor."""
    return blas.dtrsm(1.0, factor, rows.T, trans_a=True).T


def symmetric_product(matrix: Array, vector: Array) -> Array:
    return blas.dsymv(1.0, matrix.T, vector)
