"""One call of a solver, and what came of it."""

from __future__ import annotations

import contextlib
import sysconfig
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..checker.certificate import Certificate, Constraint
from ..models.family import Family
from ..numerics.linalg import Array
from ..problem import inputs
from ..problem.problem import Problem
from .candidates import as_matrix
from .certify import certify
from .diagnosis import NO_CAUSE

Solver = Callable[..., Any]
_ROUNDING = 1e-12  # a repair this slight is not worth a reader's attention


def _line_of(error: BaseException) -> str:
    """The last line that it passed through in the user's own code, if any."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    libraries.append(str(Path(__file__).parents[1]))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not any(map(Path(frame.filename).is_relative_to, libraries)):
            return f", at line {frame.lineno} of {Path(frame.filename).name}"
    return ""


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
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # only the answer counts
            return solver(self.S.copy(), *self.parameters.values(), **extra)

    def answer(self, solver: Solver) -> Array | None:
        """The solver's answer, right or wrong, if it is one finite matrix."""
        with contextlib.suppress(Exception, SystemExit):
            matrix = as_matrix(self.problem, self.call(solver))
            return matrix if self.S.ndim == 2 and np.isfinite(matrix).all() else None
        return None

    def run(self, solver: Solver, tol: float = 1e-6, hints: bool = True) -> Outcome:
        inputs.number(tol, "tol", positive=True)
        began, seconds = time.perf_counter(), None
        try:
            answer = self.call(solver)
            seconds = time.perf_counter() - began
            return Outcome(self, certify(self.problem, answer, tol, hints=hints), None, seconds)
        except (Exception, SystemExit) as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            reason += _line_of(error) * (seconds is None)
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
    def gap(self) -> float:
        """For each variable. Infinite if there is no feasible answer."""
        return self.certificate.gap / self.case.order if self.certificate else float("inf")

    @property
    def hints(self) -> list[str]:
        """Those that tell a cause or a place."""
        hints = self.certificate.hints if self.certificate else []
        return [hint for hint in hints if not hint.startswith(NO_CAUSE)]

    @property
    def reason(self) -> str:
        if self.certificate is None:
            return f"{self.error}."
        found = self.certificate
        broken = [f"{check}." for check in found.constraints if check.status == "violated"]
        gap = f"gap {found.gap:.3g}{':' if found.hints else '.'}"
        worst = [f"The worst: {each}." for each in found.violations[:1]]
        return " ".join([*(broken or [gap]), *found.hints, *worst])

    @property
    def repair(self) -> Constraint | None:
        """The largest repair that the answer needed before it was judged."""
        checks = self.certificate.constraints if self.certificate else ()
        repaired = (c for c in checks if c.status == "repaired" and c.violation > _ROUNDING)
        return max(repaired, key=lambda check: check.violation, default=None)

    @property
    def reproduce(self) -> str:
        return self.case.recipe
