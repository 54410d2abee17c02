"""A decomposition's residual Σ_R, which is the multiplier of the constraint on Θ."""

import numpy as np
import scipy.linalg

from ..checker.certificate import Certificate
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..numerics.symmetric import is_definite
from ..problem.problem import Problem
from ..problem.terms.named import Floor, LowRankResidual


def has_residual(problem: Problem) -> bool:
    return problem.bound < np.inf or isinstance(problem.term, LowRankResidual)


def term_gradient(certificate: Certificate) -> Array | None:
    """The gradient of the term's plane, K × p × p, if there is one."""
    term, dual = certificate.problem.term, certificate.dual_point
    plane = term.minorant(dual.multipliers) if term and dual and certificate.gap < np.inf else None
    return plane.gradient if plane else None


def linearised(certificate: Certificate, group: int) -> Problem:
    gradient = term_gradient(certificate)
    return certificate.problem.part(group, None if gradient is None else gradient[group])


def multipliers(certificate: Certificate) -> list[Array]:
    term, dual = certificate.problem.term, certificate.dual_point
    return term.prices(dual.multipliers) if term and dual and dual.multipliers is not None else []


def rank(matrix: Array, theta: SparseSymmetric, power: int) -> int:
    """Of a semidefinite matrix in the units of Θ to a power, but for rounding."""
    root = theta.diagonal ** (-power / 2)
    return int((scipy.linalg.eigvalsh(matrix * np.outer(root, root)) > 1e-6).sum())


def residual(certificate: Certificate, group: int, covariance: Array) -> Array:
    assert certificate.primal is not None
    if isinstance(certificate.problem.term, LowRankResidual):
        return next(iter(multipliers(certificate)), np.full_like(covariance, np.nan))
    problem, matrix = linearised(certificate, group), certificate.primal.matrices[group]
    pairs = (
        matrix.pairs[matrix.magnitudes >= problem.bound] if problem.bound else Pairs.all(problem.p)
    )
    slack = pairs.of(problem.structure.adjoint(covariance)) - pairs.of(problem.data)
    signs = np.sign(matrix.at(pairs) if problem.bound else slack)
    slopes = problem.slopes(pairs, np.full(len(pairs), problem.bound))
    allowed = problem.allowed(pairs) & ((signs < 0) | (not problem.structure.attractive))
    values = 0.0 - signs * allowed * (signs * slack - slopes).clip(min=0)
    return pairs.fill(np.zeros_like(covariance), values, 0)


def overall(certificate: Certificate, covariance: Array, residual: Array) -> Array:
    gradient = term_gradient(certificate) if isinstance(certificate.problem.term, Floor) else None
    if gradient is not None:
        # The floor is proved for the dual's sum, which equals Θ⁻¹ + Σ_R only to within the gap.
        return certificate.problem.S + gradient[0]
    if residual.any() and not is_definite(covariance + residual):
        raise ValueError(
            "Σ_M + Σ_R is not positive definite, so it is no covariance. "
            "Pass floor= to decompose to require Σ_M + Σ_R ⪰ floor · I."
        )
    return covariance + residual
