"""``load``: a proof file's result, judged afresh."""

import os
from typing import Any

from ..checker import prooffile
from ..checker.check import check
from ..problem.penalties import Penalty
from .result import Result
from .run import Step


def load(
    path: str | os.PathLike[str],
    penalty: Penalty | None = None,
    *,
    term: Any = None,
    constraints: Any = None,
) -> Result:
    """The result that a proof file holds. The file has no verdict: the checker gives it anew.

    Code is never stored, so a custom ``penalty``, ``term`` or ``constraints`` must be passed again.
    """
    problem, primal, dual, tol, method = prooffile.read(
        path, penalty, term=term, constraints=constraints
    )
    assert dual is not None
    certificate = check(problem, primal, dual, tol, enough=0.0)
    if certificate.verdict == "infeasible":
        raise ValueError(f"the answer in {path} is infeasible for the problem that it states")
    known = certificate.gap, certificate.lower_bound
    return Result.of(
        certificate, method, (Step(0, 0.0, certificate.objective, problem, None, known),)
    )
