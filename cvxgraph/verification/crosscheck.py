"""``crosscheck``: every method that fits, side by side."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..checker.check import check
from ..checker.explicit import from_matrices
from ..display import Tabular
from ..errors import NoFeasiblePointError, NoSolutionError
from ..numerics.linalg import Array
from ..problem import inputs, scaling
from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN, PRECISION
from ..solvers import conic, programs
from ..solvers.result import Result
from ..solvers.run import Settings
from ..solvers.solve import attempt, require_problem
from .certify import certify

# The largest p at which each takes seconds.
_SIZES = {"fast": np.inf, "pgd": 500, "scs": 100, "clarabel": 40, "dual": 100}
_PASSES = "optimal", "stationary", "agrees"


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
    errors: dict[str, str] = field(default_factory=dict)  # what each failed solver raised

    @property
    def failure(self) -> str:
        """Why it did not pass, or nothing if it did."""
        if any(entry.verdict not in _PASSES for entry in self.entries):
            return "not every answer is certified"
        if len(self.entries) < 2:
            return "only one method ran, so there is no second opinion"
        return "" if self.consistent else "an objective lies below another method's lower bound"

    @property
    def passed(self) -> bool:
        return not self.failure

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.entries)

    def rows(self) -> list[list[str]]:
        rows = [["method", "verdict", "objective", "gap", "distance", "seconds"]]
        for e in self.entries:
            numbers = f"{e.objective:.10f} {e.gap:.1e} {e.distance:.1e} {e.seconds:.3f}"
            rows.append([e.method, e.verdict, *numbers.split()])
        return rows

    def notes(self) -> list[str]:
        notes = [f"{method} was skipped: {reason}" for method, reason in self.skipped.items()]
        notes += [f"{method} failed: {error}" for method, error in self.errors.items()]
        return [*notes, "passed" if self.passed else f"FAILED: {self.failure}"]


def crosscheck(
    problem: Problem,
    tol: float = 1e-6,
    *,
    solvers: Mapping[str, Callable[[Problem], Any]] | None = None,
    time_limit: float = 60,
    show: bool = True,
) -> Crosscheck:
    """Solve by every method that fits the size, and the dual program by SCS. Prints the table.

    ``time_limit`` is for each method. The dual's objective is its certified lower bound. Where no
    reference program fits, the stand-alone checker gives the second opinion, as "referee".
    Each of your own ``solvers`` is called on the problem, with no time limit, and its answer is
    certified. One that raises an exception fails its own row.
    """
    require_problem(problem)
    tol = inputs.number(tol, "tol", positive=True)
    solvers = {} if solvers is None else solvers
    if not (isinstance(solvers, Mapping) and all(map(callable, solvers.values()))):
        raise ValueError("solvers must be a dictionary from names to functions of the problem")
    if taken := sorted(set(solvers) & {*_SIZES, "referee"}):
        raise ValueError(f"{taken[0]!r} names a built-in method: give your solver another name")
    entries, skipped, lower, first = [], {}, -np.inf, None
    for method, size in (_SIZES | {"referee": np.inf}).items():
        if method == "referee" and "scs" not in skipped:
            continue
        if problem.p > size:
            skipped[method] = f"too slow beyond p = {size}"
            continue
        solver = {"dual": "scs", "referee": "fast"}.get(method, method)
        settings = replace(Settings.checked(solver, tol, None, time_limit), aim=tol / 100)
        began = time.perf_counter()
        try:
            if method in ("dual", "referee") and first is not None:
                entry = (_dual if method == "dual" else _referee)(first, settings)
                lower = max(lower, entry.objective)
            else:
                result = attempt(problem, settings)[0]
                first, found = first or result, result.certificate
                distance = _distance(result.precision, first.precision)
                entry = Entry(method, found.verdict, found.objective, found.gap, distance, 0)
                lower = max(lower, found.lower_bound)
        except NoSolutionError:
            raise
        except NoFeasiblePointError:
            entry = Entry(method, "infeasible", np.inf, np.inf, np.inf, 0)
        except ValueError as refusal:
            skipped[method] = str(refusal)
            continue
        entries.append(replace(entry, seconds=time.perf_counter() - began))
    if not entries:
        raise ValueError(skipped["fast"])
    errors = {}
    for name, function in solvers.items():
        try:
            entries.append(_theirs(str(name), function, problem, tol, first))
        except Exception as error:
            errors[name] = f"{type(error).__name__}: {error}"
            entries.append(Entry(str(name), "error", np.inf, np.inf, np.inf, np.nan))
    primal = min(e.objective for e in entries if e.method not in ("dual", "referee"))
    report = Crosscheck(entries, skipped, lower <= primal + 1e-3 * tol * problem.order, errors)
    if show:
        print(report)
    return report


def _theirs(
    name: str, solver: Callable[[Problem], Any], problem: Problem, tol: float, first: Result | None
) -> Entry:
    began = time.perf_counter()
    answer = solver(problem)
    seconds = time.perf_counter() - began
    found, distance = certify(problem, answer, tol, hints=False), np.inf
    if found.primal and first and (ours := first.certificate.primal):
        a, b = (np.array([matrix.dense() for matrix in x.matrices]) for x in (found.primal, ours))
        factor = scaling.factor(problem)
        distance = _distance(a / factor, b / factor)
    return Entry(name, found.verdict, found.objective, found.gap, distance, seconds)


def _distance(a: Array, b: Array) -> float:
    return float(np.linalg.norm(a - b) / (np.linalg.norm(b) or 1))


def _dual(best: Result, settings: Settings) -> Entry:
    """Solve the dual program, and let the checker value its answer against a primal one."""
    problem, primal = best.problem, best.certificate.primal
    entry = Entry("dual", "suboptimal", -np.inf, np.inf, np.inf, 0)
    assert primal is not None
    for _, Z in conic.answers(programs.dual(problem), settings):
        found = check(problem, primal, from_matrices(problem, primal, Z), settings.tol, 0.0)
        if found.gap < entry.gap:
            distance = _distance(Z, best.covariance)
            entry = Entry("dual", found.verdict, found.lower_bound, found.gap, distance, 0)
        if found.passed:
            break
    return entry


def _referee(best: Result, settings: Settings) -> Entry:
    """The rigorous interval of check_proof.py, which reads S itself and shares no code with us."""
    import check_proof

    problem, theta, Z = best.problem, best.precision, best.certificate.dual
    stated = problem if problem.penalty.convex else problem.tangent(best.matrix)
    if not (stated.plain and stated.penalty.linear and stated.penalty.slope_at_zero >= 0):
        raise ValueError("the stand-alone checker covers only weighted ℓ1")
    t = stated.threshold(slice(None)) * np.ones_like(theta)
    np.fill_diagonal(t, 0)
    limit = np.where(t < np.inf, problem.bound, 0.0)
    arguments = problem.S, theta, 0 * theta if Z is None else Z, np.where(t < np.inf, t, 0), limit
    with np.errstate(all="ignore"):
        if problem.structure == LAPLACIAN:
            lower, upper = check_proof.laplacian_interval(*arguments)
        else:
            lower, upper = check_proof.precision_interval(
                *arguments, problem.structure == PRECISION
            )
    verdict = "agrees" if upper - lower <= settings.tol * problem.p else "not proved"
    return Entry("referee", verdict, best.objective - (upper - lower), upper - lower, 0.0, 0)
