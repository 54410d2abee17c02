"""Why splitting does not converge on a problem with a term.

Iterates also diverge on problems that are only hard, so each error needs evidence of its own.
"""

import warnings
from typing import Any

import numpy as np

from ..errors import NoSolutionError
from ..numerics.linalg import Array
from ..numerics.sparse import Pairs
from ..problem.problem import Problem
from . import coupled
from .programs import weights_and_mask
from .run import Settings

_SINGULAR = 1e-7  # an eigenvalue, beside a diagonal of about one, that SCS cannot tell from zero
_FLAT = 1e-7  # likewise a slope, beside a variance of about one
_MOST_ITERATIONS = 3000
_SCS_SOLVED, _SCS_UNBOUNDED = 1, -1


def _options(settings: Settings) -> dict[str, Any]:
    seconds = float(np.clip(settings.seconds_left, 1e-3, 1e9))
    return {"eps": _SINGULAR / 10, "max_iters": _MOST_ITERATIONS, "time_limit_secs": seconds}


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
            search.solve("SCS", **_options(settings))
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


def require_bounded(problem: Problem, root: Array, settings: Settings) -> None:
    """Raise if there is a ray along which the objective falls for ever.

    Without its constants, a cone program describes its own rays. If Θ grows along one, −log det
    falls, so it is enough that the rest does not rise.
    """
    import cvxpy as cp

    stated, size = coupled.state(problem, root), cp.Variable()
    slope, limits = _far_out(problem, stated.thetas)
    limits += [sum(map(cp.trace, stated.definite)) == size, *(X >> 0 for X in stated.definite)]
    whole = cp.Problem(cp.Minimize(slope + stated.term), stated.constraints + limits)
    data, chain, _ = whole.get_problem_data(
        "SCS", ignore_dpp=True, canon_backend="SCIPY", solver_opts={"use_quad_obj": False}
    )
    others = np.arange(data["c"].size) != data["param_prob"].var_id_to_col[size.id]
    A, c, growth = data["A"][:, others], data["c"][others], data["A"] @ ~others
    for where, trace in ("its other unknowns", 0), ("Θ", 1):
        rays = data | {"A": A, "c": c, "b": -trace * growth}
        found = chain.solver.solve_via_data(rays, False, False, _options(settings))["info"]
        flat = found["status_val"] == _SCS_SOLVED and found["pobj"] < _FLAT
        if found["status_val"] == _SCS_UNBOUNDED or (trace and flat):
            raise unbounded(where)


def unbounded(where: str = "its unknowns") -> NoSolutionError:
    return NoSolutionError(
        f"no solution: the program is unbounded to working precision, with {where} growing without "
        "limit. A singular S with too weak a penalty has this effect, as has a term that keeps "
        "falling."
    )


def _far_out(problem: Problem, thetas: list[Any]) -> tuple[Any, list[Any]]:
    """How ⟨S, Θ⟩ and the penalty grow along a ray, and the entries that the penalty holds still."""
    import cvxpy as cp

    pairs, final = Pairs.all(problem.p), problem.penalty.final_slope
    weights = problem.structure.multiplicity * pairs.of(weights_and_mask(problem)[0])
    slope, still, on = 0.0, [], weights > 0
    covariances = problem.S.reshape(-1, problem.p, problem.p)
    for size, S, theta in zip(problem.sizes, covariances, thetas, strict=True):
        slope += size * cp.sum(cp.multiply(S, theta))
        if final and on.any():
            entries = theta[pairs.rows[on], pairs.cols[on]]
            if final == np.inf:
                still.append(entries == 0)
            else:
                weighted = cp.multiply(abs(final) * weights[on], entries)
                slope += cp.norm1(weighted) if final > 0 else cp.sum(weighted)
    return slope, still
