"""Upper bounds on Σ(μ − 1 − log μ) over the eigenvalues μ of ZΘ, for a definite Θ."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from ..numerics.linalg import Array, cholesky, dot, gemm, log_determinant
from ..numerics.sparse import SparseSymmetric
from . import rounding


class Divergence(NamedTuple):
    most: float
    least: float  # only says whether a tighter bound is worth seeking
    logdet_error: float  # the allowance for a computed log det Θ


def within(delta: float) -> float:
    """The most that the sum can be when ‖μ − 1‖ ≤ δ."""
    if delta < 1e-3:  # the series, free of cancellation
        return delta**2 / 2 / (1 - delta)
    return float(-delta - np.log1p(-delta)) if delta < 1 else np.inf


def products(theta: SparseSymmetric, Z: Array, bands: list[slice]) -> Iterator[Array]:
    p = len(Z)  # BLAS does some twenty multiplications in the time that indexing does one
    left = theta.csr() if (sparse := p > 128 and 20 * len(theta.pairs) < p * p) else theta.dense()
    return (left[rows] @ Z if sparse else gemm(left[rows], Z) for rows in bands)


def divergences(theta: SparseSymmetric, Z: Array) -> Iterator[Divergence]:
    """Three bounds, cheapest first. Each is finite only if it shows that Z is definite."""
    p, size = len(Z), dot(theta.diagonal, np.abs(Z.diagonal()))
    noise = rounding.of_sum(p, size)

    # Near the optimum: ‖μ − 1‖² = tr(E²), with E = ΘZ − I. A tile is kept until its mirror comes.
    bands, tiles, trace, square = [slice(k, k + 256) for k in range(0, p, 256)], {}, 0.0, 0.0
    for i, (rows, E) in enumerate(zip(bands, products(theta, Z, bands), strict=True)):
        E.reshape(-1)[rows.start :: p + 1] -= 1
        tiles.update({(j, i): E[:, bands[j]].T.copy() for j in range(i, len(bands))})
        trace += sum((1 + (j < i)) * dot(E[:, bands[j]], tiles.pop((i, j))) for j in range(i + 1))
        square += dot(np.einsum("ij,ij,j->i", E, E, theta.diagonal), 1 / theta.diagonal[rows])
    delta = float(np.sqrt(abs(trace) + 2 * np.sqrt(square) * noise + np.square(noise)))
    yield Divergence(within(delta), trace / 2 / (1 + delta), noise / max(1 - delta, 1e-300))

    # Far from it: ⟨Z, Θ⟩ − p − log det Θ − log det Z. A lowered diagonal pays for rounding.
    terms = np.concatenate([2 * theta.pairs.of(Z) * theta.values, Z.diagonal() * theta.diagonal])
    lowered = [log_determinant(cholesky(_lowered(each))) for each in (theta.dense(), Z.copy())]
    error = rounding.of_sum(p, np.abs(terms).sum() + np.abs(lowered).sum())
    shift = log_determinant(cholesky(theta.dense())) - lowered[0]
    most = float(terms.sum() - p - sum(lowered) + error)
    yield Divergence(most, most - 2 * (error + abs(shift)), error + 2 * abs(shift))

    # Ill conditioned: the eigenvalues themselves, whose errors count only by their distance from 1.
    try:
        mu = scipy.linalg.eigh(Z, theta.dense(), type=2, eigvals_only=True, driver="gv")
    except ValueError:  # Θ is too close to singular for this factorisation
        return
    noise = 2 * rounding.of_sum(p, size + mu.max())
    if mu.min() > 2 * noise:
        steepness = np.maximum(np.abs(1 - 1 / (mu - noise)), np.abs(1 - 1 / (mu + noise)))
        most = float((mu - 1 - np.log(mu)).sum() + noise * np.linalg.norm(steepness))
        yield Divergence(most + rounding.of_terms(mu - 1).sum(), most, noise / mu.min())


def _lowered(matrix: Array) -> Array:
    matrix.reshape(-1)[:: len(matrix) + 1] *= 1 - rounding.of_sum(len(matrix), 1)
    return matrix
