"""``certify`` for a problem with a term, or with several matrices."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..checker.certificate import Certificate
from ..checker.check import check
from ..checker.points import Primal
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from ..problem.terms.named import Latent
from ..solvers import duals
from ..solvers.result import JointResult, Result
from ..solvers.run import Offer
from ..solvers.splitting.variables import best_variables
from . import candidates
from .polish import NEGLIGIBLE, TIGHT, dual_of, witness

_FIRST_TOL = 1e-8  # of the solve that judges a candidate. It goes further only for a good one.


def certify_coupled(
    problem: Problem, candidate: Any, tol: float, variables: Mapping[str, Any] | None, polish: bool
) -> tuple[Certificate, Array]:
    """The certificate, and the matrices as they were submitted."""
    if isinstance(problem.term, Latent) and inputs.is_stack(candidate) and len(candidate) == 2:
        sparse, low_rank = (candidates.as_matrix(problem, each) for each in candidate)
        candidate, variables = sparse - low_rank, {"L": low_rank}
    own = candidate.offer if isinstance(candidate, Result) else None
    listed = list(candidate) if isinstance(candidate, JointResult) else candidate
    each_one = inputs.one_for_each(listed, "the candidate", problem.S)
    arrays = [candidates.as_matrix(problem, each) for each in each_one]
    matrices, checks = [], []
    for k, array in enumerate(arrays):
        point, met = candidates.feasible(problem.part(k), array, tol)
        checks += [replace(c, name=f"matrix {k}, {c.name}") if len(arrays) > 1 else c for c in met]
        matrices += [point.matrix] if point else []
    if len(matrices) < len(arrays):
        return candidates.infeasible(problem, tol, checks), np.array(arrays)

    primal = Primal(matrices, _as_variables(problem, variables))
    found = _judge(problem, primal, tol, own, polish, search=variables is None)
    repair = max(
        candidates.repair_size(problem, *pair) for pair in zip(arrays, matrices, strict=True)
    )
    found = replace(found, constraints=(*checks, *found.constraints), repair=repair)
    return found, np.array(arrays)


def _as_variables(problem: Problem, given: Mapping[str, Any] | None) -> dict[str, Array]:
    shapes = problem.term.variables if problem.term else {}
    if given is None:
        return {}
    if set(given) != set(shapes):
        raise ValueError(f"the term's variables are {sorted(shapes)}, not {sorted(given)}")
    # CVXPY gives the value of a diagonal variable as a sparse matrix.
    given = {name: x.toarray() if sp.issparse(x) else x for name, x in given.items()}
    arrays = {name: inputs.real_array(value, name) for name, value in given.items()}
    for name, array in arrays.items():
        if array.shape != shapes[name] or not np.isfinite(array).all():
            raise ValueError(f"variable {name!r} must be finite, and of shape {shapes[name]}")
    return arrays


def _judge(
    problem: Problem, primal: Primal, tol: float, own: Offer | None, polish: bool, search: bool
) -> Certificate:
    enough = min(NEGLIGIBLE, tol)
    found = candidates.infeasible(problem, tol, [])
    if own and own.dual and len(own.dual.slacks) == len(primal.matrices):
        first = primal._replace(variables=own.primal.variables) if search else primal
        found = check(problem, first, own.dual, tol, enough)
        if found.gap <= enough * problem.order or (found.passed and not polish):
            return found
    convex = problem if problem.penalty.convex else problem.tangent(primal.matrices[0])
    warm = None
    for accuracy in min(_FIRST_TOL, tol / 10), enough / 2:
        best = witness(convex, accuracy, warm)
        assert best.primal is not None
        warm = Offer(best.primal, best.dual_point)
        if search and best.primal.variables:
            start = found.primal if found.primal and found.gap < np.inf else best.primal
            start = primal._replace(variables=start.variables)
            tried = best_variables(problem, start, dual_of(best), tol, TIGHT, enough)
        else:
            tried = check(problem, primal, dual_of(best), tol, enough)
        found = duals.tightest(tried, found)
        if best.gap < TIGHT * found.gap or not (polish and best.passed):
            break
    return replace(found, witness=best if problem.penalty.convex else None)
