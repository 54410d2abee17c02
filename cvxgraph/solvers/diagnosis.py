"""Why splitting does not converge on a problem with a term."""

import warnings

import numpy as np

from ..errors import NoSolutionError
from ..numerics.linalg import Array
from ..problem.problem import Problem
from . import coupled
from .run import Settings

_SINGULAR = 1e-7  # an eigenvalue, beside a diagonal of about one, that SCS cannot tell from zero
_MOST_ITERATIONS = 3000


def require_feasible(problem: Problem, root: Array, settings: Settings) -> None:
    """Raise if no definite matrix meets the constraints. SCS seeks the most definite that does."""
    import cvxpy as cp

    stated, least = coupled.state(problem, root), cp.Variable()
    definite = [X >> least * np.eye(problem.p) for X in stated.definite]
    search = cp.Problem(
        cp.Maximize(least), [least <= 1e-2, *definite, *stated.constraints, *stated.term.domain]
    )
    with warnings.catch_warnings(action="ignore"):  # about its status, which is read below
        try:
            seconds = float(np.clip(settings.seconds_left, 1e-3, 1e9))
            search.solve(
                "SCS", eps=_SINGULAR / 10, max_iters=_MOST_ITERATIONS, time_limit_secs=seconds
            )
        except cp.SolverError:
            return
    if search.status == cp.INFEASIBLE:
        raise NoSolutionError(
            "no solution: the program is infeasible. Its constraints contradict each other, the "
            f"term's domain, the bound, the mask, or the {problem.structure.name} structure."
        )
    if search.status == cp.OPTIMAL and least.value < _SINGULAR:
        blame = np.sum([each.dual_value.diagonal() for each in definite], axis=0)
        raise NoSolutionError(
            "no solution: the program is infeasible. To working precision, every matrix that meets "
            "its constraints is singular or indefinite on variables "
            f"{problem.name(np.flatnonzero(blame >= blame.max() / 10))}."
        )


def unbounded(growth: Array) -> NoSolutionError:
    """For iterates that diverged though no constraint was found at fault."""
    where = "Θ" if growth.max() > 1e3 else "its other unknowns"
    return NoSolutionError(
        f"no solution: the program is unbounded to working precision, with {where} growing without "
        "limit. A singular S with too weak a penalty has this effect, as has a term that keeps "
        "falling."
    )
