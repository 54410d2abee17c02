"""A candidate in whatever form it came, checked constraint by constraint."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checker.certificate import Constraint
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs
from ..problem import inputs
from ..problem.problem import Problem
from ..solvers.result import Result
from ..structures import Point

# Violations up to this share of √(ΘᵢᵢΘⱼⱼ) are what conic solvers leave, and are repaired.
REPAIRABLE = 1e-4


def as_matrix(problem: Problem, candidate: Any, name: str = "the candidate") -> Array:
    """From an array, a sparse matrix, a DataFrame, a result, a weight vector or a graph."""
    p, names = problem.p, inputs.labels_of(candidate)
    if isinstance(candidate, Result):
        candidate, names = candidate.precision, candidate.labels
    elif hasattr(candidate, "is_multigraph"):
        candidate, names = _from_graph(problem, candidate)
    elif candidate is None:
        raise ValueError(f"{name} is None, not a matrix")
    shape = getattr(candidate, "shape", None) or inputs.real_array(candidate, name).shape
    is_vector = len(shape) == 1 or (len(shape) == 2 and min(shape) == 1 and p > 1)
    if problem.structure.nullity and is_vector:
        weights, pairs = inputs.real_array(candidate, name).ravel(), Pairs.all(p)
        if weights.size != len(pairs):
            raise ValueError(f"{p} variables have {len(pairs)} weights, not {weights.size}")
        return pairs.fill(np.zeros((p, p)), -weights, pairs.node_sums(weights))
    return inputs.aligned(inputs.square_array(candidate, name), names, name, problem.labels)


def _from_graph(problem: Problem, graph: Any) -> tuple[Array, inputs.Labels]:
    """The inverse of ``Result.to_networkx``."""
    import networkx as nx

    nodes = list(graph)
    matrix = -nx.to_numpy_array(graph, nodes)
    np.fill_diagonal(matrix, 0)
    if problem.structure.nullity:
        diagonal = -matrix.sum(axis=1)
    elif all("diagonal" in graph.nodes[node] for node in nodes):
        diagonal = np.array([graph.nodes[node]["diagonal"] for node in nodes])
    else:
        raise ValueError("a graph gives a precision matrix only if each node has a 'diagonal'")
    return matrix + np.diag(diagonal), nodes


def measure(problem: Problem, name: str, excess: Array, scale: Array, repair: str) -> Constraint:
    """Judge the amounts by which a matrix's entries, or its rows, break one constraint."""
    if not (excess > 0).any():
        return Constraint(name, "met")
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = np.where(excess > 0, excess / scale, 0)
    worst = np.unravel_index(relative.argmax(), relative.shape)
    names = ", ".join(repr(problem.labels[int(index)]) for index in worst)
    place = f"entry ({names})" if len(worst) == 2 else f"row {names}"
    detail, size = f"worst at {place}, off by {excess[worst]:.3g}", float(relative[worst])
    if size <= REPAIRABLE:
        return Constraint(name, "repaired", size, f"{detail}; {repair}")
    return Constraint(name, "violated", size, detail)


def finite(problem: Problem, matrix: Array) -> Constraint:
    broken = np.where(np.isfinite(matrix), 0, np.inf)
    return measure(problem, "finite entries", broken, np.ones(1), "")


def feasible(problem: Problem, matrix: Array) -> tuple[Point | None, list[Constraint]]:
    """The repaired candidate, or None if it is infeasible, and how it met each constraint."""
    if not np.isfinite(matrix).all():
        return None, [finite(problem, matrix)]
    structure, root = problem.structure, np.sqrt(np.abs(matrix.diagonal()))
    scale, off = np.outer(root, root), matrix / 2 + matrix.T / 2
    np.fill_diagonal(off, 0)
    checks = [measure(problem, "symmetric", np.abs(matrix - matrix.T), scale, "averaged")]
    if structure.nullity:
        sums = np.abs(matrix.sum(axis=1))
        sums[sums <= problem.p * 4e-16 * root**2] = 0  # the rounding of this very sum
        checks.append(measure(problem, "rows sum to zero", sums, root**2, "diagonal recomputed"))
    if not structure.positive:
        checks.append(measure(problem, "off-diagonals at most zero", off, scale, "set to zero"))
    if problem.bound < np.inf:
        name = f"off-diagonals within the bound {problem.bound:.6g}"
        checks.append(measure(problem, name, np.abs(off) - problem.bound, scale, "clipped"))
    if problem.mask is not None:
        outside = np.abs(off) * ~problem.mask
        checks.append(measure(problem, "zero outside the mask", outside, scale, "set to zero"))
    if any(check.status == "violated" for check in checks):
        return None, checks

    pairs = Pairs.where(off)
    values = problem.clip(pairs.of(off)) * problem.allowed(pairs)
    point = structure.point(pairs, values, matrix.diagonal().copy())
    name = "connected" if structure.nullity else "positive definite"
    if point.logdet == -np.inf:
        return None, [*checks, Constraint(name, "violated", np.inf, _why_singular(problem, point))]
    checks.append(Constraint(name, "met"))
    if problem.objective(point) == np.inf:
        return None, [*checks, Constraint("inside the penalty's domain", "violated", np.inf)]
    return point, checks


def _why_singular(problem: Problem, point: Point) -> str:
    if problem.structure.nullity:
        from scipy.sparse.csgraph import connected_components

        part = connected_components(point.matrix.csr(), directed=False)[1]
        smallest = np.flatnonzero(part == np.bincount(part).argmin())
        return f"no edge joins {problem.name(smallest)} to the rest"
    values, vectors = np.linalg.eigh(point.matrix.dense())
    return f"eigenvalue {values[0]:.3g}, mostly on {problem.name([np.abs(vectors[:, 0]).argmax()])}"
