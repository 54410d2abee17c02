"""What a solve returns."""

from __future__ import annotations

import os
import warnings
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..checker.points import Primal
from ..display import Tabular
from ..errors import ConvergenceWarning
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem import inputs, points, scaling
from ..problem.inputs import Labels, labelled
from ..problem.problem import Problem
from ..problem.terms.named import Latent, LowRankResidual
from . import convex, refitting, residuals
from .run import Offer, Settings
from .solved import Solved


@dataclass(frozen=True, eq=False, repr=False)
class Result(Solved, Tabular):
    """An answer with its certificate. Each array that it hands out is a new copy."""

    n: float | None = None  # the number of observations, if the penalty was chosen from them

    @staticmethod
    def of(solved: Solved) -> Result:
        kind = Result if solved.problem.S.ndim == 2 else JointResult
        rounds = tuple(map(Result.of, solved.rounds))
        return kind(solved.certificate, solved.method, solved.history, rounds)

    @property
    def _latent_part(self) -> Array | None:
        return self.primal.variables["L"] if isinstance(self.problem.term, Latent) else None

    @property
    def graph_matrix(self) -> SparseSymmetric:
        """The matrix whose nonzeros are the edges."""
        matrix, L = self.matrix, self._latent_part
        return scaling.in_units(
            self.problem, matrix if L is None else SparseSymmetric.from_dense(matrix.dense() + L)
        )

    @property
    def variables(self) -> dict[str, Array]:
        """The term's extra variables, by name."""
        return {name: value.copy() for name, value in self.primal.variables.items()}

    @property
    def multipliers(self) -> list[Array]:
        """The multiplier of each of the problem's ``constraints``, as CVXPY's dual values are."""
        return residuals.multipliers(self.certificate)

    @property
    def low_rank(self) -> Array:
        """What latent variables take from the precision matrix. Zero in other models."""
        L = self._latent_part
        return np.zeros_like(self.precision) if L is None else L / scaling.factor(self.problem)

    @property
    def sparse(self) -> Array:
        """``precision`` + ``low_rank``: the graph given the latent variables."""
        return self.graph_matrix.dense()

    @property
    def rank(self) -> int:
        """Of ``low_rank``, or of a low-rank ``residual``."""
        if isinstance(self.problem.term, LowRankResidual):
            return residuals.rank(self._residual, self.matrix, -1)
        return 0 if (L := self._latent_part) is None else residuals.rank(L, self.matrix, 1)

    @property
    def partial_correlations(self) -> Array:
        """−Θᵢⱼ/√(ΘᵢᵢΘⱼⱼ): each pair's correlation given all other variables. The diagonal is 1."""
        matrix = self.graph_matrix
        return matrix.pairs.fill(
            np.zeros((self.problem.p,) * 2), refitting.partial_correlations(matrix), 1
        )

    @property
    def labels(self) -> Labels:
        return self.problem.labels

    @property
    def iterations(self) -> int:
        return self.history[-1].iteration

    @property
    def precision(self) -> Array:
        """Θ: the Laplacian, or J_M."""
        return scaling.in_units(self.problem, self.matrix).dense()

    @cached_property
    def _covariance(self) -> Array:
        return points.at(self.problem, self.matrix).covariance()

    @property
    def covariance(self) -> Array:
        """The inverse of ``precision`` (Σ_M), or its pseudo-inverse for a Laplacian."""
        return self._covariance * scaling.factor(self.problem)

    @property
    def linearised(self) -> Problem:
        """The plain problem that this matrix solves, with any term replaced by its plane."""
        return residuals.linearised(self.certificate, self.group)

    @property
    def has_residual(self) -> bool:
        return residuals.has_residual(self.problem)

    @property
    def _residual(self) -> Array:
        if not self.has_residual:
            return np.zeros((self.problem.p,) * 2)
        return residuals.residual(self.certificate, self.group, self._covariance)

    @property
    def residual(self) -> Array:
        """Σ_R: what the constraint on Θ leaves unexplained. Zero without one."""
        return self._residual * scaling.factor(self.problem)

    @property
    def overall_covariance(self) -> Array:
        """Σ_M + Σ_R. Raises ``ValueError`` if that sum is not positive definite."""
        total = residuals.overall(self.certificate, self._covariance, self._residual)
        return total * scaling.factor(self.problem)

    def refit(self, prune: bool | float = False, n: float | None = None) -> Result:
        """The certified fit on this result's edges with no penalty, and so with no shrinkage.

        ``prune`` then drops the edges whose partial correlation is below that size, and fits again.
        True sets the size from ``n``, the number of observations, which a selected result knows.
        """
        n, settings = n or self.n, Settings.checked()
        if prune is True and not n:
            raise ValueError("prune=True needs n=, the number of observations")
        problem = self.problem.part(self.group) if self.problem.S.ndim > 2 else self.problem
        start = Offer(Primal([self.matrix], self.primal.variables if problem.term else {}))

        def on(mask: Array) -> Result:
            found = convex.solve(refitting.on_edges(problem, mask), settings, start)[0]
            return replace(Result.of(found), n=n)

        result = on(refitting.support(self.graph_matrix))
        if prune is not False:
            least = (
                refitting.least_partial_correlation(n, problem.p)
                if prune is True and n
                else inputs.number(prune, "prune")
            )
            result = on(refitting.pruned(problem, result.graph_matrix, least))
        return announce(result)

    @property
    def edge_count(self) -> int:
        return len(self.graph_matrix.pairs)

    def edges(self, partial_correlations: bool = False) -> list[tuple[Hashable, Hashable, float]]:
        """(name, name, weight) for each edge. The weight is −Θᵢⱼ, or the partial correlation."""
        matrix, names = self.graph_matrix, self.labels
        weights = refitting.partial_correlations(matrix) if partial_correlations else -matrix.values
        triples = zip(matrix.pairs.rows, matrix.pairs.cols, weights.tolist(), strict=True)
        return [(names[i], names[j], weight) for i, j, weight in triples]

    def to_networkx(self, partial_correlations: bool = False) -> Any:
        """Nodes have ``diagonal``. Edges have ``weight``, ``residual`` if there is a bound, and
        ``partial_correlation`` if asked."""
        import networkx as nx

        graph, names, matrix = nx.Graph(), self.labels, self.graph_matrix
        for name, entry in zip(names, matrix.diagonal.tolist(), strict=True):
            graph.add_node(name, diagonal=entry)
        pairs, columns = matrix.pairs, {}
        if self.problem.bound < np.inf:
            pairs = Pairs.where(refitting.support(matrix) | ((residual := self.residual) != 0))
            columns["residual"] = pairs.of(residual)
        columns = {"weight": 0.0 - matrix.at(pairs)} | columns
        if partial_correlations:
            columns["partial_correlation"] = pairs.of(self.partial_correlations)
        for k, (i, j) in enumerate(zip(pairs.rows, pairs.cols, strict=True)):
            graph.add_edge(names[i], names[j], **{key: float(v[k]) for key, v in columns.items()})
        return graph

    def to_frame(self) -> Any:
        """``precision`` as a labelled DataFrame."""
        return labelled(self.precision, self.labels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the problem, the answer and the dual point as a proof file, for ``load``."""
        self.certificate.save(path, self.method)

    def plot(self, kind: str = "graph", **options: Any) -> Any:
        """Draw the "graph", the "matrix", the "convergence" or the "slackness": see ``plots``."""
        from .. import plots

        return plots.draw(self, kind, **options)

    def size(self) -> str:
        size = f"{self.problem.p} variables, {self.edge_count} edges"
        if self.problem.bound < np.inf:
            size += f", {np.count_nonzero(self.residual) // 2} residual edges"
        if isinstance(self.problem.term, Latent | LowRankResidual):
            size += f", and a part of rank {self.rank}"
        return size

    def rows(self) -> list[tuple[str, str]]:
        steps = f"{len(self.rounds)} convex solves" if self.rounds else f"{self.iterations} steps"
        return [
            (self.problem.structure.name, self.size()),
            ("method", f"{self.method}, {steps}"),
            *self.certificate.rows(),
        ]


class JointResult(Result):
    """Several matrices with one certificate. Iterate for each group's ``Result``."""

    def __len__(self) -> int:
        return len(self.problem.sizes)

    def __getitem__(self, k: int) -> Result:
        return Result(self.certificate, self.method, self.history, (), range(len(self))[k], self.n)

    def __iter__(self) -> Iterator[Result]:
        return (self[k] for k in range(len(self)))

    def _stack(self, name: str) -> Array:
        return np.array([getattr(group, name) for group in self])

    precision = property(lambda self: self._stack("precision"))
    covariance = property(lambda self: self._stack("covariance"))
    residual = property(lambda self: self._stack("residual"))
    overall_covariance = property(lambda self: self._stack("overall_covariance"))
    sparse = property(lambda self: self._stack("sparse"))
    partial_correlations = property(lambda self: self._stack("partial_correlations"))
    edge_count = property(lambda self: sum(group.edge_count for group in self))

    def plot(self, kind: str = "graph", **options: Any) -> Any:
        """A panel for each group. Returns their axes."""
        from .. import plots

        if kind == "convergence":
            return plots.draw(self, kind, **options)
        panels = {f"group {k}": group for k, group in enumerate(self)}
        return plots.side_by_side(panels, kind, pooled=True, **options)

    def _for_one_group(self, *_: Any, **__: Any) -> Any:
        raise ValueError("a joint result has a graph for each group: ask result[k], or iterate")

    edges = to_networkx = to_frame = refit = _for_one_group

    def size(self) -> str:
        counts = ", ".join(str(group.edge_count) for group in self)
        return f"{len(self)} groups of {self.problem.p} variables, with {counts} edges"


def announce(result: Result) -> Result:
    """Warn, from the caller's line, if a result is not certified."""
    certificate = result.certificate
    if not certificate.passed:
        message = (
            f"not certified: the gap per variable is {certificate.gap / result.problem.order:.2e}, "
            f"against tol = {certificate.tol:g}. {' '.join(certificate.hints)}"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return result
