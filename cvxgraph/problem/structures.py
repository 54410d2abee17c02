"""The sets of matrices that a problem ranges over: each is a map, its adjoint and a sign rule.

Each has one coordinate Θᵢⱼ for each pair. With A = adjoint(S),
⟨S, Θ⟩ = multiplicity · Σ Aᵢⱼ Θᵢⱼ over the pairs + Σ Aᵢᵢ Θᵢᵢ.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numerics.elimination import Elimination
from ..numerics.linalg import Array, cholesky, cholesky_solve, log_determinant, row_blocks
from ..numerics.sparse import Pairs, SparseSymmetric

_STIFF = 1e8  # the condition number beyond which Cholesky leaves a Laplacian too few digits


@dataclass(frozen=True)
class Structure:
    """Positive definite matrices. ``attractive`` ones have no positive off-diagonal entry."""

    name: str
    attractive: bool
    multiplicity: int = 2  # how often the objective counts each pair

    def rank(self, p: int) -> int:
        return p

    def matrix(self, pairs: Pairs, values: Array, diagonal: Array) -> SparseSymmetric:
        kept = values != 0
        return SparseSymmetric(pairs if kept.all() else pairs[kept], values[kept], diagonal)

    def adjoint(self, S: Array) -> Array:
        return S

    def logdet(self, matrix: SparseSymmetric) -> float:
        """On the matrix's range. −∞ if it is not positive definite there."""
        return log_determinant(cholesky(matrix.dense()))

    def on_range(self, matrix: SparseSymmetric, adjoint: Array) -> tuple[SparseSymmetric, Array]:
        """Θ, and Z in place of its adjoint, as definite matrices. ZΘ may gain an eigenvalue 1."""
        return matrix, adjoint


@dataclass(frozen=True)
class Laplacian(Structure):
    """Laplacians of connected graphs. Θᵢⱼ is minus a weight, and adjoint(S) minus the costs."""

    def rank(self, p: int) -> int:
        return p - 1

    def matrix(self, pairs: Pairs, values: Array, diagonal: Array | None = None) -> SparseSymmetric:
        return super().matrix(pairs, values, -pairs.node_sums(values))

    def adjoint(self, S: Array) -> Array:
        result, variances = np.empty_like(S), S.diagonal().copy()
        for rows in row_blocks(len(S)):
            # Each difference is exact when the two variables nearly coincide.
            np.add(S[rows] - variances[rows, None], S[rows] - variances, out=result[rows])
        return result

    def grounded(self, matrix: SparseSymmetric) -> tuple[int, SparseSymmetric]:
        """The node of largest degree, and the matrix with the identity's row and column there."""
        node, pairs = int(matrix.diagonal.argmax()), matrix.pairs
        values = matrix.values * ((pairs.rows != node) & (pairs.cols != node))
        diagonal = np.where(np.arange(pairs.p) == node, 1.0, matrix.diagonal)
        return node, SparseSymmetric(pairs, values, diagonal)

    def factorise(self, matrix: SparseSymmetric, zeros: Any = np.zeros) -> tuple[float, Any]:
        grounded = self.grounded(matrix)[1]
        factor, degrees = cholesky(grounded.dense(zeros)), grounded.diagonal
        # The longest hitting time of the ground is the scaled matrix's condition number.
        if factor is not None and cholesky_solve(factor, degrees).max() < _STIFF:
            return float(np.log(degrees.size)) + log_determinant(factor), factor
        return (stars := Elimination(-matrix.dense())).logdet, stars

    def logdet(self, matrix: SparseSymmetric) -> float:
        return self.factorise(matrix)[0]

    def on_range(self, matrix: SparseSymmetric, adjoint: Array) -> tuple[SparseSymmetric, Array]:
        node, grounded = self.grounded(matrix)
        row = adjoint[node].copy()
        for rows in row_blocks(len(row)):
            adjoint[rows] = (adjoint[rows] - (row[rows, None] + row)) / 2
        adjoint[node, node] = 1
        return grounded, adjoint


LAPLACIAN = Laplacian("laplacian", attractive=True, multiplicity=1)
PRECISION, M_MATRIX = Structure("precision", False), Structure("m-matrix", True)
STRUCTURES = {structure.name: structure for structure in (LAPLACIAN, PRECISION, M_MATRIX)}
