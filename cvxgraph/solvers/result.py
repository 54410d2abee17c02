"""What a solve returns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checker import gap as duality
from ..checker.certificate import Certificate, judge, stationarity
from ..display import Tabular
from ..numerics import linalg
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem.inputs import Labels, labelled
from ..problem.problem import Problem

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One iterate. It is certified when first asked, so a history costs the solve nothing."""

    iteration: int
    seconds: float
    objective: float
    problem: Problem
    matrix: SparseSymmetric

    @cached_property
    def certificate(self) -> Certificate:
        problem, point = self.problem, self.problem.structure.at(self.matrix)
        convex = problem if problem.penalty.convex else problem.tangent(self.matrix)
        proof = judge(convex, point, duality.best_bound(convex, point, 0.0), 1e-8)
        return proof if problem.penalty.convex else stationarity(problem, point, proof)

    @property
    def gap(self) -> float:
        return self.certificate.gap

    @property
    def lower_bound(self) -> float:
        return self.certificate.lower_bound

    def __repr__(self) -> str:
        return f"Step({self.iteration}, seconds={self.seconds:.3g}, objective={self.objective})"


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tabular):
    """An answer with its certificate. Dense matrices are formed when first read."""

    problem: Problem
    matrix: SparseSymmetric
    certificate: Certificate
    method: str
    history: Sequence[Step]
    rounds: Sequence[Result] = ()  # of reweighting, each with its own problem and certificate
    known_residual: Array | None = None  # with a floor, Σ_R does not follow from Θ

    @property
    def objective(self) -> float:
        return self.certificate.objective

    @property
    def labels(self) -> Labels:
        return self.problem.labels

    @property
    def iterations(self) -> int:
        return self.history[-1].iteration

    @cached_property
    def precision(self) -> Array:
        """Θ: the Laplacian, or J_M."""
        return self.matrix.dense()

    @cached_property
    def covariance(self) -> Array:
        """The inverse of ``precision`` (Σ_M), or its pseudo-inverse for a Laplacian."""
        return self.problem.structure.at(self.matrix).covariance()

    @cached_property
    def residual(self) -> Array:
        """Σ_R: what the entries held at the bound leave unexplained. Zero without a bound."""
        if self.known_residual is not None:
            return self.known_residual
        problem = self.problem
        residual = np.zeros_like(problem.S)
        if problem.bound < np.inf:
            held = self.matrix.pairs[self.matrix.magnitudes >= problem.bound]
            pairs = held if problem.bound else Pairs.all(problem.p)
            slack = pairs.of(problem.structure.data(self.covariance)) - pairs.of(problem.data)
            signs = np.sign(self.matrix.at(pairs) if problem.bound else slack)
            slopes = problem.slopes(pairs, np.full(len(pairs), problem.bound))
            allowed = problem.allowed(pairs) & (problem.structure.positive | (signs < 0))
            pairs.fill(residual, 0.0 - signs * allowed * (signs * slack - slopes).clip(min=0), 0)
        return residual

    @cached_property
    def overall_covariance(self) -> Array:
        """Σ_M + Σ_R. Raises ``ValueError`` if that sum is not positive definite."""
        if self.known_residual is not None and self.certificate.dual is not None:
            # The floor is proved for the dual's Σ_M, which is Θ⁻¹ only to within the gap.
            return self.certificate.dual + self.known_residual
        if not self.residual.any():
            return self.covariance
        total = self.covariance + self.residual
        if linalg.cholesky(total.copy()) is None:
            raise ValueError(
                "Σ_M + Σ_R is not positive definite, so it is no covariance. "
                "Pass floor= to decompose to require Σ_M + Σ_R ⪰ floor · I."
            )
        return total

    def edges(self) -> list[tuple[Hashable, Hashable, float]]:
        """(name, name, weight) for each nonzero pair. The weight is −Θᵢⱼ."""
        pairs, names = self.matrix.pairs, self.labels
        triples = zip(pairs.rows, pairs.cols, (-self.matrix.values).tolist(), strict=True)
        return [(names[i], names[j], weight) for i, j, weight in triples]

    def to_networkx(self) -> nx.Graph:
        """Edges have ``weight`` and, with a bound, ``residual``. Nodes have ``diagonal``."""
        import networkx as nx

        graph, names = nx.Graph(), self.labels
        for name, entry in zip(names, self.matrix.diagonal.tolist(), strict=True):
            graph.add_node(name, diagonal=entry)
        graph.add_weighted_edges_from(self.edges())
        if self.problem.bound < np.inf:
            for i, j in np.argwhere(np.triu((self.precision != 0) | (self.residual != 0), 1)):
                weight, residual = 0.0 - float(self.precision[i, j]), float(self.residual[i, j])
                graph.add_edge(names[i], names[j], weight=weight, residual=residual)
        return graph

    def to_frame(self) -> Any:
        """``precision`` as a labelled DataFrame."""
        return labelled(self.precision, self.labels)

    def plot(self, kind: str = "graph", **options: Any) -> Any:
        """Draw the "graph", the "matrix", the "convergence" or the "slackness"."""
        from .. import plots

        return plots.draw(self, kind, **options)

    def rows(self) -> list[tuple[str, str]]:
        size = f"{self.problem.p} variables, {len(self.matrix.pairs)} edges"
        if self.problem.bound < np.inf:
            size += f", {np.count_nonzero(self.residual) // 2} residual edges"
        steps = f"{len(self.rounds)} convex solves" if self.rounds else f"{self.iterations} steps"
        return [
            (self.problem.structure.name, size),
            ("method", f"{self.method}, {steps}"),
            *self.certificate.rows(),
        ]
