"""What a solve returns."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..checker.certificate import Certificate
from ..checker.points import Primal
from ..display import Tabular
from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem import points
from ..problem.inputs import Labels, labelled
from ..problem.problem import Problem
from ..problem.terms.named import Latent, LowRankResidual
from . import residuals
from .run import Offer, Step


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tabular):
    """An answer with its certificate. Each array that it hands out is a new copy."""

    certificate: Certificate
    method: str
    history: Sequence[Step]
    rounds: Sequence[Result] = ()  # of reweighting, each with its own problem and certificate
    group: int = 0  # which of the problem's matrices this is

    @staticmethod
    def of(certificate: Certificate, method: str, history: Sequence[Step]) -> Result:
        kind = Result if certificate.problem.S.ndim == 2 else JointResult
        return kind(certificate, method, history)

    @property
    def problem(self) -> Problem:
        return self.certificate.problem

    @property
    def _primal(self) -> Primal:
        assert self.certificate.primal is not None
        return self.certificate.primal

    @property
    def offer(self) -> Offer:
        """As a start for another solve."""
        return Offer(self._primal, self.certificate.dual_point)

    @property
    def matrix(self) -> SparseSymmetric:
        return self._primal.matrices[self.group]

    @property
    def graph_matrix(self) -> SparseSymmetric:
        """The matrix whose nonzeros are the edges."""
        latent = isinstance(self.problem.term, Latent)
        return SparseSymmetric.from_dense(self.sparse) if latent else self.matrix

    @property
    def variables(self) -> dict[str, Array]:
        """The term's extra variables, by name."""
        return {name: value.copy() for name, value in self._primal.variables.items()}

    @property
    def multipliers(self) -> list[Array]:
        """The multiplier of each of the problem's ``constraints``, as CVXPY's dual values are."""
        return residuals.multipliers(self.certificate)

    @property
    def low_rank(self) -> Array:
        """What latent variables take from the precision matrix. Zero in other models."""
        latent = isinstance(self.problem.term, Latent)
        return self.variables["L"] if latent else np.zeros_like(self.precision)

    @property
    def sparse(self) -> Array:
        """``precision`` + ``low_rank``: the graph given the latent variables."""
        return self.precision + self.low_rank

    @property
    def rank(self) -> int:
        """Of ``low_rank``, or of a low-rank ``residual``."""
        if isinstance(self.problem.term, LowRankResidual):
            return residuals.rank(self.residual, self.matrix, -1)
        latent = isinstance(self.problem.term, Latent)
        return residuals.rank(self.low_rank, self.matrix, 1) if latent else 0

    @property
    def objective(self) -> float:
        return self.certificate.objective

    @property
    def labels(self) -> Labels:
        return self.problem.labels

    @property
    def iterations(self) -> int:
        return self.history[-1].iteration

    @property
    def precision(self) -> Array:
        """Θ: the Laplacian, or J_M."""
        return self.matrix.dense()

    @cached_property
    def _covariance(self) -> Array:
        return points.at(self.problem, self.matrix).covariance()

    @property
    def covariance(self) -> Array:
        """The inverse of ``precision`` (Σ_M), or its pseudo-inverse for a Laplacian."""
        return self._covariance.copy()

    @property
    def linearised(self) -> Problem:
        """The plain problem that this matrix solves, with any term replaced by its plane."""
        return residuals.linearised(self.certificate, self.group)

    @property
    def has_residual(self) -> bool:
        return residuals.has_residual(self.problem)

    @property
    def residual(self) -> Array:
        """Σ_R: what the entries held at the bound leave unexplained. Zero without a bound."""
        if not self.has_residual:
            return np.zeros((self.problem.p,) * 2)
        return residuals.residual(self.certificate, self.group, self._covariance)

    @property
    def overall_covariance(self) -> Array:
        """Σ_M + Σ_R. Raises ``ValueError`` if that sum is not positive definite."""
        return residuals.overall(self.certificate, self._covariance, self.residual)

    @property
    def edge_count(self) -> int:
        return len(self.graph_matrix.pairs)

    def edges(self) -> list[tuple[Hashable, Hashable, float]]:
        """(name, name, weight) for each nonzero pair. The weight is −Θᵢⱼ."""
        matrix, names = self.graph_matrix, self.labels
        triples = zip(matrix.pairs.rows, matrix.pairs.cols, (-matrix.values).tolist(), strict=True)
        return [(names[i], names[j], weight) for i, j, weight in triples]

    def to_networkx(self) -> Any:
        """Edges have ``weight`` and, with a bound, ``residual``. Nodes have ``diagonal``."""
        import networkx as nx

        graph, names = nx.Graph(), self.labels
        for name, entry in zip(names, self.graph_matrix.diagonal.tolist(), strict=True):
            graph.add_node(name, diagonal=entry)
        graph.add_weighted_edges_from(self.edges())
        if self.problem.bound < np.inf:
            theta, residual = self.graph_matrix.dense(), self.residual
            for i, j in np.argwhere(np.triu((theta != 0) | (residual != 0), 1)):
                values = {"weight": 0.0 - float(theta[i, j]), "residual": float(residual[i, j])}
                graph.add_edge(names[i], names[j], **values)
        return graph

    def to_frame(self) -> Any:
        """``precision`` as a labelled DataFrame."""
        return labelled(self.precision, self.labels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the problem, the answer and the dual point as a proof file, for ``load``."""
        self.certificate.save(path, self.method)

    def plot(self, kind: str = "graph", **options: Any) -> Any:
        """Draw the "graph", the "matrix", the "convergence" or the "slackness"."""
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
        return Result(self.certificate, self.method, self.history, group=range(len(self))[k])

    def __iter__(self) -> Iterator[Result]:
        return (self[k] for k in range(len(self)))

    def _stack(self, name: str) -> Array:
        return np.array([getattr(group, name) for group in self])

    precision = property(lambda self: self._stack("precision"))
    covariance = property(lambda self: self._stack("covariance"))
    residual = property(lambda self: self._stack("residual"))
    overall_covariance = property(lambda self: self._stack("overall_covariance"))
    edge_count = property(lambda self: sum(group.edge_count for group in self))

    def plot(self, kind: str = "graph", **options: Any) -> Any:
        """A panel for each group. Returns their axes."""
        from .. import plots

        return (
            plots.draw(self, kind, **options)
            if kind == "convergence"
            else plots.side_by_side(list(self), kind, **options)
        )

    def _for_one_group(self) -> Any:
        raise ValueError("a joint result has a graph for each group: ask result[k], or iterate")

    edges = to_networkx = to_frame = _for_one_group

    def size(self) -> str:
        counts = ", ".join(str(group.edge_count) for group in self)
        return f"{len(self)} groups of {self.problem.p} variables, with {counts} edges"
