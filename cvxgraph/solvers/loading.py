"""``load``: a proof file's result, judged afresh."""

import contextlib
import os
from typing import Any

import numpy as np

from ..checker import prooffile
from ..checker.check import check
from ..errors import NoSolutionError
from ..problem import inputs
from ..problem.penalties import Penalty
from ..problem.terms.written import Written
from .result import Result
from .run import Offer, Settings, Step
from .solve import attempt
from .solved import Solved


def load(
    path: str | os.PathLike[str],
    penalty: Penalty | None = None,
    *,
    term: Any = None,
    constraints: Any = None,
    tol: float | None = None,
) -> Result:
    """The result that a proof file holds. The file has no verdict: the checker gives it anew.

    Code is never stored, so a custom ``penalty``, ``term`` or ``constraints`` must be passed again.
    ``tol`` replaces the file's own, which its author chose.
    """
    problem, primal, dual, stated_tol, method = prooffile.read(
        path, penalty, term=term, constraints=constraints
    )
    assert dual is not None
    tol = stated_tol if tol is None else inputs.number(tol, "tol", positive=True)
    certificate = check(problem, primal, dual, tol, enough=0.0)
    if isinstance(problem.term, Written) and certificate.gap == np.inf and certificate.primal:
        # Its multipliers belong to one compilation, and another CVXPY may compile it otherwise.
        with contextlib.suppress(NoSolutionError):
            fresh = attempt(problem, Settings.checked(tol=tol / 10), Offer(primal))[0].offer
            certificate = check(problem, primal, fresh.dual or dual, tol, enough=0.0)
    if certificate.verdict == "infeasible":
        raise ValueError(f"the answer in {path} is infeasible for the problem that it states")
    known = certificate.gap, certificate.lower_bound
    step = Step(0, 0.0, certificate.objective, problem, None, known)
    return Result.of(Solved(certificate, method, (step,)))
