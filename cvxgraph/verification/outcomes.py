"""One call of a solver, and what came of it."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..checker.certificate import Certificate, Constraint
from ..models.family import Family
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from .certify import certify

Solver = Callable[..., Any]


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """One call of a solver. ``optimum`` is the exact answer, where a formula gives it."""

    name: str
    model: Any  # a name, or a function from S to a Problem
    S: Array
    parameters: dict[str, float]
    optimum: Array | None = None
    weights: Array | None = None
    recipe: str = ""  # how to run this case alone
    options: Mapping[str, Any] = field(default_factory=dict)  # which variant of the model

    @property
    def problem(self) -> Problem:
        if callable(self.model):
            return Family.checked(self.S, self.model).base
        weighted = {} if self.weights is None else {"weights": self.weights}
        return Family.checked(self.S, self.model, **weighted, **self.options).problem(
            self.parameters
        )

    @property
    def order(self) -> int:
        """The number of variables, over all matrices."""
        return self.S.size // self.S.shape[-1]

    def call(self, solver: Solver) -> Any:
        """The solver's answer. It gets copies, so it may overwrite them."""
        extra = {} if self.weights is None else {"weights": self.weights.copy()}
        return solver(self.S.copy(), *self.parameters.values(), **extra)

    def run(self, solver: Solver, tol: float = 1e-6) -> Outcome:
        inputs.number(tol, "tol", positive=True)
        began, seconds = time.perf_counter(), None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # only the answer counts
                answer = self.call(solver)
            seconds = time.perf_counter() - began
            return Outcome(self, certify(self.problem, answer, tol), None, seconds)
        except (Exception, SystemExit) as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            return Outcome(self, None, reason, seconds or time.perf_counter() - began)

    def check(self, solver: Solver, tol: float = 1e-6) -> None:
        """Raise ``AssertionError`` unless the solver passes. For ``pytest.mark.parametrize``."""
        __tracebackhide__ = True
        if not (outcome := self.run(solver, tol)).passed:
            raise AssertionError(f"{self.name}: {outcome.reason} Reproduce: {outcome.reproduce}")

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Outcome:
    case: Case
    certificate: Certificate | None
    error: str | None  # what the solver raised, or why its answer could not be read
    seconds: float

    @property
    def passed(self) -> bool:
        return self.certificate is not None and self.certificate.passed

    @property
    def verdict(self) -> str:
        return "error" if self.certificate is None else self.certificate.verdict

    @property
    def reason(self) -> str:
        if self.certificate is None:
            return f"{self.error}."
        found = self.certificate
        broken = [f"{check}." for check in found.constraints if check.status == "violated"]
        worst = [f"The worst: {each}." for each in found.violations[:1]]
        return " ".join([*(broken or [f"gap {found.gap:.3g}."]), *found.hints, *worst])

    @property
    def repair(self) -> Constraint | None:
        """The largest repair that the answer needed before it was judged."""
        checks = self.certificate.constraints if self.certificate else ()
        repaired = (check for check in checks if check.status == "repaired")
        return max(repaired, key=lambda check: check.violation, default=None)

    @property
    def reproduce(self) -> str:
        return self.case.recipe
