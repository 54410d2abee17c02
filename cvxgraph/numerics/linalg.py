"""The dense algebra that verdicts rest on, for symmetric C-ordered arrays.

NumPy and SciPy each bring a BLAS with its own threads, and alternating between them is slow.
Everything here uses SciPy's. The transpose of a C-ordered array is what LAPACK takes uncopied.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

Array = NDArray[Any]
EPS = float(np.finfo(float).eps)


def dot(a: Array, b: Array) -> float:
    return blas.ddot(a.ravel(), b.ravel()) if a.size else 0.0


def gemm(a: Array, b: Array, transpose_b: bool = False) -> Array:
    multiply = blas.sgemm if a.dtype == np.float32 else blas.dgemm
    return multiply(1.0, b.T, a.T, trans_a=transpose_b).T


def cholesky(matrix: Array) -> Array | None:
    """Overwrite the matrix with its upper factor. None if it is not positive definite."""
    factorise = lapack.spotrf if matrix.dtype == np.float32 else lapack.dpotrf
    factor, failed = factorise(matrix.T, overwrite_a=True)
    return None if failed or not np.isfinite(factor.diagonal().sum()) else factor


def log_determinant(factor: Array | None) -> float:
    return -np.inf if factor is None else 2 * float(np.log(factor.diagonal(), dtype=float).sum())


def cholesky_solve(factor: Array, b: Array) -> Array:
    solve = blas.strsv if factor.dtype == np.float32 else blas.dtrsv
    return solve(factor, solve(factor, b, trans=True))


def row_blocks(p: int) -> Iterator[slice]:
    """Rows of a p × p array, a few at a time, so that temporaries stay small and in cache."""
    height = max(8, 2**16 // max(p, 1))
    return (slice(start, min(start + height, p)) for start in range(0, p, height))


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
