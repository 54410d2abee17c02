"""A candidate in whatever form it came, checked constraint by constraint."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from ..checker.certificate import Certificate, Constraint
from ..checker.check import check
from ..checker.points import Dual, Primal
from ..checker.rounding import repairable
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs, SparseSymmetric
from ..numerics.symmetric import centre, scales
from ..problem import inputs, points, scaling
from ..problem.points import Point
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from ..solvers.result import Result


def as_matrix(
    problem: Problem, candidate: Any, name: str = "the candidate", power: int = 1
) -> Array:
    """From an array, a sparse matrix, a DataFrame, a result, a weight vector or a graph.

    ``power`` is −1 for a matrix in the units of a covariance.
    """
    p, names = problem.p, inputs.labels_of(candidate)
    if isinstance(candidate, Result):
        candidate, names = candidate.precision, candidate.labels
    elif hasattr(candidate, "is_multigraph"):
        candidate, names = _from_graph(problem, candidate)
    elif candidate is None:
        raise ValueError(f"{name} is None, not a matrix")
    shape = getattr(candidate, "shape", None) or inputs.real_array(candidate, name).shape
    is_vector = len(shape) == 1 or (len(shape) == 2 and min(shape) == 1 and p > 1)
    if problem.structure == LAPLACIAN and is_vector:
        weights, pairs = inputs.real_array(candidate, name).ravel(), Pairs.all(p)
        if weights.size != len(pairs):
            raise ValueError(f"{p} variables have {len(pairs)} weights, not {weights.size}")
        return pairs.fill(np.zeros((p, p)), -weights, pairs.node_sums(weights))
    array = inputs.aligned(inputs.square_array(candidate, name), names, name, problem.labels)
    return array * scaling.factor(problem) ** power


def _from_graph(problem: Problem, graph: Any) -> tuple[Array, inputs.Labels]:
    """The inverse of ``Result.to_networkx``."""
    import networkx as nx

    nodes = list(graph)
    matrix = -nx.to_numpy_array(graph, nodes)
    np.fill_diagonal(matrix, 0)
    if problem.structure == LAPLACIAN:
        diagonal = -matrix.sum(axis=1)
    elif all("diagonal" in graph.nodes[node] for node in nodes):
        diagonal = np.array([graph.nodes[node]["diagonal"] for node in nodes])
    else:
        raise ValueError("a graph gives a precision matrix only if each node has a 'diagonal'")
    return matrix + np.diag(diagonal), nodes


def measure(
    problem: Problem, name: str, excess: Array, scale: Array, repair: str, tol: float
) -> Constraint:
    """Judge the amounts by which a matrix's entries, or its rows, break one constraint."""
    if not (excess > 0).any():
        return Constraint(name, "met")
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = np.where(excess > 0, excess / scale, 0)
    worst = np.unravel_index(relative.argmax(), relative.shape)
    names = ", ".join(repr(problem.labels[int(index)]) for index in worst)
    place = f"entry ({names})" if len(worst) == 2 else f"row {names}"
    detail, size = f"worst at {place}, off by {excess[worst]:.3g}", float(relative[worst])
    if size <= repairable(tol):
        return Constraint(name, "repaired", size, f"{detail}; {repair}")
    return Constraint(name, "violated", size, detail)


def finite(problem: Problem, matrix: Array) -> Constraint:
    broken = np.where(np.isfinite(matrix), 0, np.inf)
    return measure(problem, "finite entries", broken, np.ones(1), "", 0)


def feasible(problem: Problem, matrix: Array, tol: float) -> tuple[Point | None, list[Constraint]]:
    """The repaired candidate, or None if it is beyond repair, and how it met each constraint."""
    if not np.isfinite(matrix).all():
        return None, [finite(problem, matrix)]
    scale = scales(matrix)
    off = matrix / 2 + matrix.T / 2
    laplacian = problem.structure == LAPLACIAN
    np.fill_diagonal(off, 0)
    breaches = [("symmetric", np.abs(matrix - matrix.T), scale, "averaged")]
    if laplacian:
        sums = np.abs(matrix.sum(axis=1))
        sums[sums <= problem.p * 4e-16 * scale.diagonal()] = 0  # the rounding of this very sum
        breaches.append(("rows sum to zero", sums, scale.diagonal(), "diagonal recomputed"))
    if problem.structure.attractive:
        breaches.append(("off-diagonals at most zero", off, scale, "set to zero"))
    if problem.bound < np.inf:
        name = f"off-diagonals within the bound {problem.bound:.6g}"
        breaches.append((name, np.abs(off) - problem.bound, scale, "clipped"))
    pairs = Pairs.where(off)
    if (barred := ~problem.allowed(pairs)).any() or problem.mask is not None:
        outside = pairs.fill(np.zeros_like(off), np.abs(pairs.of(off)) * barred, 0)
        breaches.append(("zero outside the mask", outside, scale, "set to zero"))
    checks = [measure(problem, *breach, tol) for breach in breaches]
    if any(each.status == "violated" for each in checks):
        return None, checks

    values = problem.clip(pairs.of(off)) * ~barred
    point = points.point(problem, pairs, values, matrix.diagonal().copy())
    name = "connected" if laplacian else "positive definite"
    if point.logdet == -np.inf:
        return None, [*checks, Constraint(name, "violated", np.inf, _why_singular(problem, point))]
    checks.append(Constraint(name, "met"))
    if point.objective(problem) == np.inf:
        return None, [*checks, Constraint("inside the penalty's domain", "violated", np.inf)]
    return point, checks


def repair_size(problem: Problem, submitted: Array, repaired: SparseSymmetric) -> float:
    """How far a repair moved the matrix: relative to it in norm, and in every direction."""
    theta = repaired.dense()
    change = submitted - theta
    if not (np.abs(change) > problem.p * 4e-16 * scales(theta)).any():
        return 0.0
    in_norm, change = np.linalg.norm(change) / np.linalg.norm(theta), change / 2 + change.T / 2
    if problem.structure == LAPLACIAN:  # on its range
        rest = np.ix_(*[np.arange(problem.p) != theta.diagonal().argmax()] * 2)
        change, theta = centre(change)[rest], theta[rest]
    try:
        return float(max(in_norm, np.abs(scipy.linalg.eigvalsh(change, theta)).max(initial=0)))
    except np.linalg.LinAlgError:
        return np.inf


def _why_singular(problem: Problem, point: Point) -> str:
    if problem.structure == LAPLACIAN:
        from scipy.sparse.csgraph import connected_components

        part = connected_components(point.matrix.csr(), directed=False)[1]
        smallest = np.flatnonzero(part == np.bincount(part).argmin())
        return f"no edge joins {problem.name(smallest)} to the rest"
    values, vectors = np.linalg.eigh(point.matrix.dense())
    return f"eigenvalue {values[0]:.3g}, mostly on {problem.name([np.abs(vectors[:, 0]).argmax()])}"


def infeasible(problem: Problem, tol: float, checks: list[Constraint]) -> Certificate:
    """The checker's finding on a candidate that is beyond repair, with the reasons."""
    return replace(check(problem, Primal([]), Dual([]), tol), constraints=tuple(checks))
