"""Graphs and models with a known truth, and samples from them. ``seed`` is as NumPy takes it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from .numerics import linalg
from .numerics.linalg import Array
from .problem import inputs

FAMILIES = ("tree", "ba2", "chain", "grid", "random")


def graph(family: str, p: int, seed: Any = None, weights: tuple[float, float] = (2, 5)) -> Array:
    """The adjacency matrix of a connected graph, with weights uniform on an interval.

    "tree" and "ba2" are Barabási–Albert graphs of degree one and two. "grid" fills rows of ⌈√p⌉
    nodes. "random" is a uniform spanning tree plus 2p uniformly drawn pairs.
    """
    import networkx as nx

    inputs.choice(family, "graph family", FAMILIES)
    rng, p = np.random.default_rng(seed), inputs.count(p, "p", 3)
    if family == "grid":
        width = int(np.ceil(np.sqrt(p)))
        edges = [(k, k + 1) for k in range(p - 1) if (k + 1) % width]
        edges += [(k, k + width) for k in range(p - width)]
    elif family == "chain":
        edges = [(k, k + 1) for k in range(p - 1)]
    elif family == "random":
        edges = [*nx.random_labeled_tree(p, seed=rng).edges, *rng.integers(p, size=(2 * p, 2))]
    else:
        edges = list(nx.barabasi_albert_graph(p, 1 if family == "tree" else 2, seed=rng).edges)
    upper = np.zeros((p, p))
    upper[tuple(np.sort(edges, axis=1).T)] = rng.uniform(*weights, len(edges))
    np.fill_diagonal(upper, 0)
    return upper + upper.T


def laplacian(adjacency: Array) -> Array:
    return np.diag(adjacency.sum(axis=1)) - adjacency


def sample_lgmrf(L: Array, n: int, seed: Any = None) -> Array:
    """n rows from the Gaussian on {x : 1ᵀx = 0} with covariance L⁺."""
    noise = np.random.default_rng(seed).standard_normal((len(L) - 1, inputs.count(n, "n", 1)))
    grounded = scipy.linalg.solve_triangular(_root(L[1:, 1:]), noise, lower=True, trans="T")
    X = np.vstack([np.zeros(n), grounded]).T
    return X - X.mean(axis=1, keepdims=True)


def sample_gaussian(covariance: Array, n: int, seed: Any = None) -> Array:
    """n rows from the zero-mean Gaussian with this covariance."""
    shape = inputs.count(n, "n", 1), len(covariance)
    noise = np.random.default_rng(seed).standard_normal(shape)
    return linalg.gemm(noise, _root(covariance), transpose_b=True)


def _root(matrix: Array) -> Array:
    factor = linalg.cholesky(np.array(matrix, float))
    if factor is None:
        raise ValueError("sampling needs a positive definite covariance, or a connected graph")
    return factor.T


class DecompositionModel(NamedTuple):
    markov: Array  # J_M
    residual: Array  # Σ_R
    covariance: Array  # J_M⁻¹ + Σ_R


def decomposition_model(side: int = 8, share: float = 0.2, seed: Any = None) -> DecompositionModel:
    """A covariance J_M⁻¹ + Σ_R on a side × side grid with mixed signs, to be split at λ = 0.2.

    J_M has a unit diagonal. A ``share`` of its edges are ±0.2 and carry a residual of the opposite
    sign; the other edges, and the residuals, have sizes uniform on (0.15, 0.2).
    """
    rng = np.random.default_rng(seed)
    i, j = np.nonzero(np.triu(graph("grid", side * side, rng)))
    held = rng.permutation(i.size) < round(share * i.size)
    signs, (sizes, residuals) = rng.choice([-1, 1], i.size), rng.uniform(0.15, 0.2, (2, i.size))
    markov, residual = np.eye(side * side), np.zeros((side * side,) * 2)
    markov[i, j] = markov[j, i] = signs * np.where(held, 0.2, sizes)
    residual[i, j] = residual[j, i] = -signs * residuals * held
    total = np.linalg.inv(markov) + residual
    return DecompositionModel(markov, residual, (total + total.T) / 2)
