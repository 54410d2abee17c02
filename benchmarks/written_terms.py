"""Terms that a user writes, against the same program in CVXPY with SCS."""

from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

import cvxgraph as cg
from cvxgraph.numerics.linalg import Array

from . import duels, instances
from .bench import Bench, Rows
from .timing import certified

PATIENCE = 10  # twice the target, so that a lower bound can show that it is met
_TOLERANCES = 10.0 ** -np.arange(5, 12)


def _l1(T: Any) -> Any:
    return cp.sum(cp.abs(cg.offdiagonal(T)))


def _rows(T: Any) -> Any:
    return 0.05 * _l1(T) + 0.3 * cp.sum(cp.norm(cg.offdiagonal(T), axis=1))


def _latent(T: Any) -> Any:
    L = cp.Variable(T.shape, PSD=True, name="L")
    return 0.05 * _l1(T + L) + cp.trace(L)


def _hubs(T: Any) -> Any:
    V = cg.offdiagonal(cp.Variable(T.shape, name="V"))
    return 0.2 * _l1(T - V - V.T) + 0.1 * _l1(V) + 0.7 * cp.sum(cp.norm(V, axis=0))


def _largest(T: Any) -> Any:
    pairs = cp.abs(T[np.triu_indices(T.shape[0], 1)])
    return 0.1 * cp.sum(pairs) + 0.1 * cp.sum_largest(pairs, T.shape[0])


def _log_degrees(T: Any) -> Any:
    return 0.5 * cp.sum_squares(cg.offdiagonal(T)) - cp.sum(cp.log(cp.diag(T)))


class Program(NamedTuple):
    structure: str
    term: Any = None
    constraints: Any = None
    count: int = 1  # of matrices


PROGRAMS = {
    "row groups": Program("precision", _rows),
    "latent variables": Program("precision", _latent),
    "hubs": Program("precision", _hubs),
    "largest entries": Program("precision", _largest),
    "largest eigenvalue": Program("precision", lambda T: 0.1 * _l1(T) + cp.lambda_max(T)),
    "fixed degrees": Program("laplacian", None, lambda T: [cp.diag(T) == 1]),
    "log degrees": Program("laplacian", _log_degrees),
    "two fused graphs": Program(
        "precision", lambda A, B: 0.1 * (_l1(A) + _l1(B)) + 0.05 * _l1(A - B), count=2
    ),
}
CASES = [
    *((name, "stocks", 80) for name in PROGRAMS),
    *((name, "factors", 150) for name in ("row groups", "latent variables", "log degrees")),
    *((name, "stocks", 300) for name in ("row groups", "fixed degrees")),
]


def _ours(program: Program, stack: Array, tol: float) -> cg.Result:
    S = list(stack) if program.count > 1 else stack[0]
    problem = cg.Problem(S, program.structure, term=program.term, constraints=program.constraints)
    return cg.solve(problem, tol=tol)


def _scs(program: Program, stack: Array, limit: float, tol: float) -> duels.Answer:
    p, laplacian = stack.shape[1], program.structure == "laplacian"
    thetas = [cp.Variable((p, p), symmetric=True) for _ in stack]
    value = program.term(*thetas) if program.term else 0
    constraints = program.constraints(*thetas) if program.constraints else []
    for S, T in zip(stack, thetas, strict=True):
        value += cp.sum(cp.multiply(S, T)) - cp.log_det(T + 1 / p if laplacian else T)
        constraints += [T @ np.ones(p) == 0, T[np.triu_indices(p, 1)] <= 0] if laplacian else []
    whole = cp.Problem(cp.Minimize(value), constraints)
    whole.solve("SCS", eps=tol, time_limit_secs=limit)  # no signal can stop it
    extra = {x.name(): x.value for x in whole.variables() if all(x is not T for T in thetas)}
    return [T.value for T in thetas], extra


def written_terms(bench: Bench) -> Rows:
    yield ["term", "data", "p", "iterations", "ours, seconds", "CVXPY + SCS"]
    ratios = []
    for name, source, p in bench.pick(CASES, [(name, "factors", 8) for name in PROGRAMS]):
        program = PROGRAMS[name]
        if (stack := instances.groups(source, p, program.count, bench.data)) is None:
            continue
        seconds, result = certified(_ours, program, stack)
        duel = duels.Duel(seconds, result, PATIENCE)
        ratios.append(duel.against(partial(_scs, program, stack, duel.limit), _TOLERANCES))
        yield [name, source, p, result.iterations, f"{seconds:.2f}", ratios[-1]]
    yield ["geometric mean", "", "", "", "", duels.mean(ratios)]
