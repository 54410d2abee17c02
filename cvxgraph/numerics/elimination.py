"""Effective resistances to full relative accuracy, however much the weights differ.

A Cholesky pivot is a degree minus what elimination took from it, which cancels when two nodes
are tied much more tightly to each other than to the rest. Summing the remaining weights gives the
same pivot without a subtraction.
"""

import numpy as np

from .linalg import Array


class Elimination:
    """A graph's nodes removed one by one, fewest neighbours first, by star–mesh transforms."""

    def __init__(self, adjacency: Array) -> None:
        self.p = len(adjacency)
        np.fill_diagonal(adjacency, 0)
        self.stars: list[tuple[int, Array, Array, float]] = []
        self.logdet = float(np.log(self.p))  # p times the total weight of the spanning trees
        neighbour_count = np.count_nonzero(adjacency, axis=1)
        for _ in range(self.p - 1):
            node = int(neighbour_count.argmin())
            near = np.flatnonzero(adjacency[node])
            if not near.size:
                self.logdet = -np.inf
                return
            weights = adjacency[node, near]
            degree = float(weights.sum())
            shares = weights / degree
            adjacency[near, node] = 0
            mesh = adjacency.take(cells := near[:, None] * self.p + near)
            neighbour_count[near] += (mesh == 0).sum(axis=1) - 2  # but for itself and this node
            adjacency.put(cells, mesh + weights[:, None] * shares)
            adjacency[near, near] = 0
            neighbour_count[node] = 2 * self.p
            self.stars.append((node, near, shares, degree))
            self.logdet += float(np.log(degree))

    def resistances(self) -> Array:
        """Put the nodes back in reverse. Each is its neighbours' mean plus independent noise."""
        R = np.zeros((self.p, self.p))
        for node, near, shares, degree in reversed(self.stars):
            mean = np.einsum("i,ij->j", shares, R[near])
            R[node] = R[:, node] = mean - (shares * mean[near]).sum() / 2 + 1 / degree
            R[node, node] = 0
        return R
