"""What a picture shows of a result, a matrix or a networkx graph: weighted edges between names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from ..numerics.assembly import graph
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..problem import inputs
from ..problem.structures import LAPLACIAN
from .canvas import Result

_ROUNDING = 1e-12  # of its diagonal entries, below which an array's entry is no edge
_BALANCED = 1e-5  # a Laplacian's row sums, relative to its diagonal, after a trip through a file
_MOST_TIES = 15  # for each variable: weaker edges only slow the layout and the communities
_HEADROOM = 2  # the widest line, in typical edges
_ROUND = 1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10


@dataclass(frozen=True, eq=False)
class Network:
    labels: inputs.Labels
    theta: SparseSymmetric
    unitless: bool  # weights are partial correlations, since the variables' units may differ
    adjacency: bool = False  # it was given as weights, and Θ is their Laplacian
    residual: Pairs | None = None
    note: str = ""  # what the edges leave out

    @classmethod
    def of(cls, subject: Any) -> Network:
        if isinstance(subject, nx.Graph):
            return cls._of_graph(subject)
        if hasattr(subject, "selection_"):
            subject = subject.result_
        subject = getattr(subject, "result", subject)
        if not hasattr(subject, "graph_matrix"):
            return cls._of_matrix(subject)
        if hasattr(subject, "__len__"):
            raise ValueError(
                "a joint result has a graph for each group: use its plot, or result[k]"
            )
        network = cls.of_edges(subject)
        if subject.problem.bound < np.inf:
            return replace(network, residual=Pairs.where(subject.residual))
        if rank := subject.rank:
            part = "residual" if subject.has_residual else "latent part"
            return replace(network, note=f"not drawn: a {part} of rank {rank}")
        return network

    @classmethod
    def of_edges(cls, result: Result) -> Network:
        return cls(result.labels, result.graph_matrix, result.problem.structure != LAPLACIAN)

    @classmethod
    def _of_matrix(cls, matrix: Any) -> Network:
        """Θ or, if the diagonal is zero, the weights."""
        array = inputs.square_array(matrix, "the matrix")
        labels = inputs.labels_of(matrix) or list(range(len(array)))
        inputs.require_finite(array, "the matrix", labels)
        array = inputs.symmetrised(array, "the matrix", labels)
        diagonal, root = array.diagonal(), np.sqrt(np.abs(array.diagonal()))
        theta = SparseSymmetric.from_dense(
            array * (np.abs(array) > _ROUNDING * np.outer(root, root))
        )
        if not diagonal.any():
            return cls._of_weights(labels, theta.pairs, theta.values)
        balanced = (np.abs(array.sum(axis=1)) <= _BALANCED * diagonal).all()
        return cls(labels, theta, bool((diagonal > 0).all() and not balanced))

    @classmethod
    def _of_weights(cls, labels: inputs.Labels, pairs: Pairs, weights: Array) -> Network:
        theta = SparseSymmetric(pairs, -weights, pairs.node_sums(np.abs(weights)))
        return cls(labels, theta, unitless=False, adjacency=True)

    @classmethod
    def _of_graph(cls, graph: nx.Graph) -> Network:
        if not len(graph):
            raise ValueError("the graph has no nodes")
        graph = nx.convert_node_labels_to_integers(nx.Graph(labelled := graph))

        def nonzero(name: str, default: float) -> tuple[Pairs, Array]:
            edges = graph.edges(data=name, default=default)
            found = sorted((min(i, j), max(i, j), w) for i, j, w in edges if w and i != j)
            i, j, values = np.array(found, float).reshape(-1, 3).T
            return Pairs(len(graph), (i * len(graph) + j).astype(np.intp)), values

        network = cls._of_weights(list(labelled), *nonzero("weight", 1))
        return replace(network, residual=nonzero("residual", 0)[0])

    @property
    def p(self) -> int:
        return len(self.labels)

    @property
    def pairs(self) -> Pairs:
        return self.theta.pairs

    @property
    def numbered(self) -> bool:
        """Whether the variables have only their places for names."""
        return list(self.labels) == list(range(self.p))

    @property
    def measure(self) -> str:
        return "partial correlation" if self.unitless else "weight"

    @property
    def weights(self) -> Array:
        if not self.unitless:
            return -self.theta.values
        root = np.sqrt(self.theta.diagonal)
        return -self.theta.values / (root[self.pairs.rows] * root[self.pairs.cols])

    @property
    def degrees(self) -> Array:
        return self.pairs.node_sums(np.ones(len(self.pairs)))

    @property
    def strongest(self) -> Array:
        """The size of each variable's strongest edge."""
        strongest, sizes = np.zeros(self.p), np.abs(self.weights)
        for ends in self.pairs.rows, self.pairs.cols:
            np.maximum.at(strongest, ends, sizes)
        return strongest

    @property
    def scale(self) -> float:
        """The weight that gets the widest line or the deepest colour, rounded up for a legend."""
        if not len(self.pairs):
            return 0.0
        # Neither a few huge edges nor many tiny ones move the median variable's strongest.
        strongest = self.strongest[self.degrees > 0]
        top = min(strongest.max(), _HEADROOM * np.quantile(strongest, 0.5, method="lower"))
        unit = 10 ** np.floor(np.log10(top))
        return float(unit * next(step for step in _ROUND if step >= top / unit - 1e-9))

    def reordered(self, places: Array, labels: inputs.Labels) -> Network:
        """With each variable moved to its place among these labels."""

        def moved(pairs: Pairs) -> Array:
            i, j = np.sort([places[pairs.rows], places[pairs.cols]], axis=0)
            return i * self.p + j

        order = (keys := moved(self.pairs)).argsort()
        diagonal = self.theta.diagonal[places.argsort()]
        theta = SparseSymmetric(Pairs(self.p, keys[order]), self.theta.values[order], diagonal)
        residual = self.residual and Pairs(self.p, np.sort(moved(self.residual)))
        return replace(self, labels=labels, theta=theta, residual=residual)


def ties(networks: Sequence[Network]) -> sp.csr_array:
    """How strongly each pair is joined, from 0 to 1: its edge against the strongest at its ends."""
    total = sp.csr_array((networks[0].p,) * 2)
    for each in networks:
        root, i, j = np.sqrt(each.strongest), each.pairs.rows, each.pairs.cols
        total += graph(each.pairs, np.abs(each.weights) / (root[i] * root[j]))
    if total.nnz > (most := _MOST_TIES * networks[0].p):
        forest = -minimum_spanning_tree(-total)  # so that what is connected stays so
        weak = np.argsort(-total.data, kind="stable")[most:]
        total.data[weak] = 0
        total = total.maximum(forest)
    return (total + total.T) / len(networks)
