"""``crosscheck``: every method that fits, side by side."""

from __future__ import annotations

import time
from dataclasses import dataclass

import numpy as np

from ..checker import gap as duality
from ..checker.certificate import verdict_for
from ..display import Tabular
from ..errors import NoSolutionError
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from ..solvers import conic
from ..solvers.run import Settings
from ..solvers.solve import attempt, require_problem
from ..structures import Point

# The largest p at which each takes seconds.
_SIZES = {"fast": np.inf, "pgd": 500, "scs": 100, "clarabel": 40, "dual": 100}


@dataclass(frozen=True)
class Entry:
    """``distance`` is the relative Frobenius distance from the first method's answer."""

    method: str
    verdict: str
    objective: float
    gap: float
    distance: float
    seconds: float


@dataclass(frozen=True, repr=False)
class Crosscheck(Tabular):
    entries: list[Entry]
    skipped: dict[str, str]  # the reason for each method that was not run
    consistent: bool  # no objective lies below another method's lower bound

    @property
    def passed(self) -> bool:
        return self.consistent and all(e.verdict in ("optimal", "stationary") for e in self.entries)

    def rows(self) -> list[list[str]]:
        rows = [["method", "verdict", "objective", "gap", "distance", "seconds"]]
        for e in self.entries:
            numbers = f"{e.objective:.10f} {e.gap:.1e} {e.distance:.1e} {e.seconds:.3f}"
            rows.append([e.method, e.verdict, *numbers.split()])
        return rows

    def notes(self) -> list[str]:
        notes = [f"{method} was skipped: {reason}" for method, reason in self.skipped.items()]
        return [*notes, "passed" if self.passed else "FAILED: not every answer is certified"]


def crosscheck(
    problem: Problem, tol: float = 1e-6, *, time_limit: float = 60, show: bool = True
) -> Crosscheck:
    """Solve by every method that fits the size, and the dual program by SCS. Prints the table.

    ``time_limit`` is for each method. The dual's objective is its certified lower bound.
    """
    require_problem(problem)
    tol = inputs.number(tol, "tol", positive=True)
    entries, skipped, lower, first = [], {}, -np.inf, None
    for method, size in _SIZES.items():
        if problem.p > size:
            skipped[method] = f"too slow beyond p = {size}"
            continue
        checked = Settings.checked("scs" if method == "dual" else method, tol, None, time_limit)
        settings = Settings(checked.method, tol, tol / 100, None, checked.deadline)
        began = time.perf_counter()
        try:
            if method == "dual" and first is not None:
                verdict, value, gap, distance = _dual(problem, first, settings)
                lower = max(lower, value)
            else:
                result, point = attempt(problem, settings)
                first, proof = first or point, result.certificate
                verdict, value, gap = proof.verdict, proof.objective, proof.gap
                distance = _distance(result.precision, first.matrix.dense())
                lower = max(lower, proof.lower_bound)
        except NoSolutionError:
            raise
        except ValueError as refusal:
            skipped[method] = str(refusal)
            continue
        entries.append(Entry(method, verdict, value, gap, distance, time.perf_counter() - began))
    if not entries:
        raise ValueError(skipped["fast"])
    primal = min(entry.objective for entry in entries if entry.method != "dual")
    report = Crosscheck(entries, skipped, lower <= primal + 1e-3 * tol * problem.p)
    if show:
        print(report)
    return report


def _distance(a: Array, b: Array) -> float:
    return float(np.linalg.norm(a - b) / (np.linalg.norm(b) or 1))


def _dual(problem: Problem, best: Point, settings: Settings) -> tuple[str, float, float, float]:
    """Solve the dual program, and let the certifier value its answer against a primal one."""
    structure = problem.structure
    covered = structure.positive or (structure.nullity and problem.bound == np.inf)
    if not (covered and problem.penalty.linear and problem.p > 1):
        raise ValueError("there is no reference dual for this program")
    gap, distance = np.inf, np.inf
    for _, Z in conic.answers(structure.program(problem, dual=True), settings):
        bound = duality.bound_from(problem, best, structure.data(Z) - problem.data)
        if bound.gap < gap:
            gap, distance = bound.gap, _distance(Z, best.covariance())
        if gap <= settings.tol * problem.p:
            break
    verdict = verdict_for(problem, gap, settings.tol)
    return verdict, problem.objective(best) - gap, gap, distance
