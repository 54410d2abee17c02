"""A problem with a term or several matrices, as one CVXPY program."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..checker.points import Primal
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs
from ..numerics.symmetric import scales
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from ..problem.terms.breaches import dense
from ..problem.terms.named import Latent
from ..problem.terms.term import Variables
from ..problem.terms.written import Written
from .programs import Program, weights_and_mask, with_penalty


class Stated(NamedTuple):
    thetas: list[Any]
    definite: list[Any]  # each Θ, scaled, and with a Laplacian's null space filled in
    term: Any
    constraints: list[Any]
    variables: dict[str, Any]


def state(problem: Problem, root: Array) -> Stated:
    """With Θᵢⱼ = rootᵢ·rootⱼ·Xᵢⱼ, so that the unknowns X are near one."""
    import cvxpy as cp

    p, pairs, scale = problem.p, Pairs.all(problem.p), np.outer(root, root)
    allowed, null = pairs.of(weights_and_mask(problem)[1]), root / np.linalg.norm(root)
    unknowns, constraints = [cp.Variable((p, p), symmetric=True) for _ in problem.sizes], []
    laplacian = problem.structure == LAPLACIAN
    for X in unknowns:
        entries = X[pairs.rows, pairs.cols]
        constraints += [X @ null == 0] * laplacian + [entries <= 0] * problem.structure.attractive
        constraints += (
            [cp.abs(entries) <= problem.bound / pairs.of(scale)] if problem.bound < np.inf else []
        )
        constraints += [] if allowed.all() else [entries[~allowed] == 0]
    thetas = [cp.symmetric_wrap(cp.multiply(scale, X)) for X in unknowns]
    definite = [X + laplacian * np.outer(null, null) for X in unknowns]
    if problem.term is None:
        return Stated(thetas, definite, cp.Constant(0), constraints, {})
    # A fresh copy, since solving writes into the term's variables.
    term = problem.term if isinstance(problem.term, Written) else Written(problem.term, None)
    own = term.on(problem.S.reshape(-1, p, p), problem.labels).detached()
    expression, further = own.statement(*thetas)
    return Stated(thetas, definite, expression, constraints + further, own.captured.variables)


def program(problem: Problem, root: Array) -> Program:
    """Its answer is the matrices and the term's variables."""
    import cvxpy as cp

    stated, pairs, scale = state(problem, root), Pairs.all(problem.p), np.outer(root, root)
    weights = problem.structure.multiplicity * pairs.of(weights_and_mask(problem)[0])
    conic = cp.Problem(cp.Minimize(stated.term), stated.constraints)
    covariances = problem.S.reshape(-1, problem.p, problem.p)
    for size, S, theta, X in zip(
        problem.sizes, covariances, stated.thetas, stated.definite, strict=True
    ):
        entries = theta[pairs.rows, pairs.cols]
        value = size * (cp.sum(cp.multiply(S, theta)) - cp.log_det(X))
        if problem.penalty.linear and (slope := problem.penalty.slope_at_zero):
            scaled = entries / pairs.of(scale)
            value += (
                slope
                * weights
                * pairs.of(scale)
                @ (-scaled if problem.structure.attractive else cp.abs(scaled))
            )
        conic = with_penalty(
            problem,
            conic + cp.Problem(cp.Minimize(value)),
            entries / pairs.of(scale),
            pairs.of(scale),
        )

    def answer() -> Any:
        variables = {
            name: dense(each.value).reshape(each.shape) for name, each in stated.variables.items()
        }
        return [theta.value for theta in stated.thetas], variables

    return Program(conic, answer)


def cleaned(problem: Problem, thetas: Any, variables: Variables, least: float) -> Primal:
    """A conic answer within the sign rule, bound and mask, with entries below ``least`` zero."""
    matrices, hidden = [], variables["L"] if isinstance(problem.term, Latent) else 0
    for theta in thetas:
        theta = np.where(np.abs(theta + hidden) > least * scales(theta), theta, 0 - hidden)
        pairs = Pairs.where(theta)
        values = problem.clip(pairs.of(theta)) * problem.allowed(pairs)
        matrices.append(problem.structure.matrix(pairs, values, theta.diagonal().copy()))
    return Primal(matrices, variables)
