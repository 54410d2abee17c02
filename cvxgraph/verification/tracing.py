"""``trace``: how far each of anybody's iterates is from the optimum."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checker.certificate import Certificate
from ..checker.check import check
from ..checker.points import Dual, Primal
from ..display import Tabular
from ..numerics.linalg import Array
from ..problem import existence, inputs
from ..problem.problem import Problem
from ..solvers.solve import require_problem
from ..solvers.splitting.variables import best_variables
from . import candidates
from .polish import NEGLIGIBLE, TIGHT, dual_of, witness


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Tabular):
    """Each gap exceeds its iterate's true suboptimality by about ``resolution`` at most."""

    runs: dict[str, Array]  # each solver's gaps. An infeasible iterate's is infinite.
    seconds: dict[str, Array]  # empty if no times were given
    resolution: float

    @property
    def gaps(self) -> Array:
        if len(self.runs) > 1:
            raise ValueError(
                f"this trace has several solvers: use .runs[{next(iter(self.runs))!r}]"
            )
        return next(iter(self.runs.values()))

    def plot(self, against: str = "iteration", ax: Any = None) -> Any:
        from .. import plots

        timed = inputs.choice(against, "axis", ["iteration", "seconds"]) == "seconds"
        if timed and not self.seconds:
            raise ValueError("this trace has no times: pass seconds= to trace")
        return plots.trace(self, timed, ax)

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(
            {"solver": name, "iteration": k, "gap": gap, "feasible": gap < np.inf}
            | ({"seconds": self.seconds[name][k]} if self.seconds else {})
            for name, gaps in self.runs.items()
            for k, gap in enumerate(gaps)
        )

    def rows(self) -> list[list[str]]:
        return [["solver", "iterates", "infeasible", "last gap"]] + [
            [name, str(gaps.size), str(np.isinf(gaps).sum()), f"{gaps[-1]:.1e}"]
            for name, gaps in self.runs.items()
        ]

    def notes(self) -> list[str]:
        return [f"the optimum is known to within {self.resolution:.1e}"]


def trace(
    problem: Problem,
    iterates: Iterable[Any] | Mapping[str, Iterable[Any]],
    seconds: Any = None,
    tol: float = 1e-6,
) -> Trace:
    """Each iterate's objective, less the certified lower bound from one accurate solve.

    ``seconds`` holds the time at which each iterate was reached. For several solvers, give both
    as dictionaries by name. Slight breaches of a constraint are repaired as ``certify`` does at
    this ``tol``, and any other gives an infinite gap.
    """
    require_problem(problem)
    tol = inputs.number(tol, "tol", positive=True)
    if not problem.penalty.convex:
        raise ValueError("the penalty is not convex, so there is no known optimum to measure from")
    if not isinstance(iterates, Mapping):
        iterates, seconds = {"solver": iterates}, None if seconds is None else {"solver": seconds}
    if seconds is not None and not (isinstance(seconds, Mapping) and set(seconds) == set(iterates)):
        raise ValueError(f"seconds must be a dictionary with the keys {list(iterates)}")
    existence.require_data(problem)
    best = witness(problem, NEGLIGIBLE)
    if best.lower_bound == -np.inf:
        raise ValueError("no lower bound on the optimum was found to measure from")
    dual = None if problem.plain else dual_of(best)
    runs = {
        name: np.array([_gap(best, dual, iterate, tol) for iterate in run])
        for name, run in iterates.items()
    }
    if not runs or not all(gaps.size for gaps in runs.values()):
        raise ValueError("there are no iterates to trace")
    times = {name: inputs.real_array(each, "seconds") for name, each in (seconds or {}).items()}
    for name, each in times.items():
        if each.shape != runs[name].shape:
            raise ValueError(f"{name!r} has {runs[name].size} iterates, but {each.size} times")
    return Trace(runs, times, best.objective - best.lower_bound)


def _gap(best: Certificate, dual: Dual | None, iterate: Any, tol: float) -> float:
    problem, matrices = best.problem, []
    several = len(problem.sizes) > 1
    parts = inputs.one_for_each(list(iterate), "an iterate", problem.S) if several else [iterate]
    for k, part in enumerate(parts):
        array = candidates.as_matrix(problem, part, "an iterate")
        point = candidates.feasible(problem.part(k), array, tol)[0]
        if point is None:
            return np.inf
        if dual is None:  # the test of feasibility has already paid for the factorisation
            return max(point.objective(problem) - best.lower_bound, 0.0)
        matrices.append(point.matrix)
    assert best.primal is not None and dual is not None
    primal = Primal(matrices, best.primal.variables)
    if primal.variables:
        return best_variables(problem, primal, dual, tol, TIGHT, NEGLIGIBLE).gap
    return check(problem, primal, dual, tol, NEGLIGIBLE).gap
