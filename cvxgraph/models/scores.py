"""How well a result fits data, as it is or after refitting its edges."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from ..errors import NoSolutionError
from ..numerics.linalg import Array, cholesky, dot, gemm, log_determinant
from ..numerics.sparse import SparseSymmetric
from ..numerics.symmetric import correlation, invert, is_definite, scales
from ..problem import points, scaling
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from ..problem.terms.written import Written
from ..solvers import convex, refitting
from ..solvers.result import JointResult, Result
from ..solvers.run import Settings

_REFIT_ERROR = 0.1  # in units of n × deviance, where an edge costs several


def groups(result: Result) -> list[Result]:
    return list(result) if isinstance(result, JointResult) else [result]


def deviance(result: Result, S: Array) -> float:
    """−log det Θ + ⟨S, Θ⟩ for the model's overall precision Θ. ∞ if it has none."""
    if result.has_residual:
        factor = cholesky(result.covariance + result.residual)
        return np.inf if factor is None else log_determinant(factor) + dot(invert(factor), S)
    matrix = scaling.in_units(result.problem, result.matrix)
    fit = 2 * dot(matrix.pairs.of(S), matrix.values) + dot(S.diagonal(), matrix.diagonal)
    return fit - points.at(result.problem, matrix).logdet


def total_deviance(result: Result, S: Array, sizes: Any) -> float:
    stack = S.reshape(-1, *S.shape[-2:])
    return sum(n * deviance(own, S) for n, own, S in zip(sizes, groups(result), stack, strict=True))


class Refit(NamedTuple):
    deviance: float  # times n
    thetas: list[SparseSymmetric]
    edges: int  # pairs that are an edge in some group
    parameters: float  # beyond the diagonal


class Refitter:
    """Scores supports by their unpenalised fits, which do not reward a penalty for being weak."""

    def __init__(self, base: Problem, sizes: tuple[float, ...]) -> None:
        self._sizes, self._known = sizes, dict[Any, Refit]()
        self._starts: list[Any] = [None] * len(sizes)
        self._parts = []
        constrained = (
            isinstance(base.term, Written) and base.term.captured.constraints and base.S.ndim == 2
        )
        for k, n in enumerate(sizes):
            part = scaling.with_units(base if constrained else base.part(k), None)
            self._parts.append(
                part if base.structure == LAPLACIAN else part.on(_definite(part.S, n))
            )

    def __call__(self, result: Result) -> Refit:
        matrices = [own.graph_matrix for own in groups(result)]
        rank = result.rank
        bound = result.problem.bound
        key = (*(matrix.pairs.keys.tobytes() for matrix in matrices), rank, bound)
        if key not in self._known:
            fits = [self._fit(k, own, matrices[k], rank) for k, own in enumerate(groups(result))]
            union = np.unique(np.concatenate([matrix.pairs.keys for matrix in matrices])).size
            # A bound that holds some entry is one parameter more.
            count = sum(len(m.pairs) for m in matrices) + rank * (result.problem.p - (rank - 1) / 2)
            count += any((theta.magnitudes >= bound).any() for _, theta in fits)
            total = sum(n * fit for n, (fit, _) in zip(self._sizes, fits, strict=True))
            self._known[key] = Refit(total, [theta for _, theta in fits], union, count)
        return self._known[key]

    def _fit(
        self, k: int, result: Result, graph: SparseSymmetric, rank: int
    ) -> tuple[float, SparseSymmetric]:
        part = self._parts[k].replace(bound=result.problem.bound)
        S, tol = part.S, _REFIT_ERROR / self._sizes[k] / part.p
        if rank:  # refit the graph on what the factors leave
            sparse = graph.dense() * scaling.factor(result.problem)
            part = part.on(S - _factors(S, sparse, rank)[1])
        try:
            problem = refitting.on_edges(part, refitting.support(graph))
            settings = Settings.checked(tol=tol)
            found, self._starts[k] = convex.solve(
                problem, settings, self._starts[k] if problem.plain else None
            )
        except NoSolutionError:  # such as a Laplacian with a column twice
            return deviance(result, S * scaling.factor(result.problem)), result.matrix
        gain = _factors(S, found.matrix.dense(), rank)[0] if rank else 0
        return deviance(Result.of(found), S) - gain, found.matrix


def _definite(S: Array, n: float) -> Array:
    """S with no correlation eigenvalue below 1/n, which n observations cannot tell from zero.

    Every refit then exists, even with n < p or an indefinite S, and none gains without limit.
    """
    R = correlation(S)
    if is_definite(R - np.eye(len(R)) / n):
        return S
    values, vectors = scipy.linalg.eigh(R, driver="evd")
    root = np.ascontiguousarray(vectors * np.sqrt(values.clip(min=1 / n)))
    return correlation(gemm(root, root, transpose_b=True)) * scales(S)


def _factors(S: Array, sparse: Array, rank: int) -> tuple[float, Array]:
    """The best covariance of this rank to add to the sparse part's inverse, and what it gains."""
    root = scipy.linalg.cholesky(sparse)
    top = [len(S) - rank, len(S) - 1]
    values, vectors = scipy.linalg.eigh(root @ S @ root.T, subset_by_index=top)
    excess = (values - 1).clip(min=0)
    loadings = scipy.linalg.solve_triangular(root, vectors) * np.sqrt(excess)
    return float((excess - np.log1p(excess)).sum()), loadings @ loadings.T


def usable(result: Result | None) -> Result | None:
    """A certified result, as a copy, so that the dense matrices that scoring forms are not kept."""
    return replace(result) if result is not None and result.certificate.passed else None
