"""``verify``: run a solver on the conformance suite."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import progress
from ..display import Tabular
from ..models.family import Family
from . import conclusions, probes
from .cases import SIZES, cases
from .outcomes import Case, Outcome, Solver


@dataclass(frozen=True, eq=False, repr=False)
class Report(Tabular):
    outcomes: list[Outcome]
    tol: float
    probes: Sequence[str] = ()  # what was learnt from simpler versions of a case that fails

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.passed]

    def plot(self, **options: Any) -> Any:
        from .. import plots

        return plots.report(self, **options)

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(
            {"case": o.case.name, "p": o.case.order, "verdict": o.verdict}
            | {"gap_per_variable": o.gap, "seconds": o.seconds}
            for o in self.outcomes
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "notes": self.notes(),
            "cases": [
                {"name": o.case.name, "passed": o.passed, "error": o.error, "seconds": o.seconds}
                | (o.certificate.to_dict() if o.certificate else {"verdict": o.verdict})
                for o in self.outcomes
            ],
        }

    def rows(self) -> list[list[str]]:
        rows = [["case", "p", "verdict", "gap / p", "repair", "seconds"]]
        for o in self.outcomes:
            p, shown = o.case.order, f"{o.gap:.1e}" if o.gap < np.inf else ""
            repair = f"{o.repair.violation:.0e}" if o.repair else ""
            rows.append([o.case.name, str(p), o.verdict, shown, repair, f"{o.seconds:.3f}"])
        return rows

    def notes(self) -> list[str]:
        notes = [
            *self.probes,
            *conclusions.across_cases(self.outcomes, self.tol),
            *conclusions.by_reason(self.failures),
        ]
        if repairs := [(o.repair, o.case.name) for o in self.outcomes if o.repair]:
            worst, name = max(repairs, key=lambda each: each[0].violation)
            notes.append(f"{len(repairs)} answers were repaired. The most, in {name}: {worst}.")
        total, first = len(self.outcomes), self.outcomes[0].case
        if "weights" in Family.record(first.model, {}).options and all(
            o.case.weights is None for o in self.outcomes
        ):
            notes.append("Per-pair weights were not tested.")
        if callable(first.model):
            sizes = ", ".join(map(str, sorted({outcome.case.order for outcome in self.outcomes})))
            notes.append(f"Your program was tested at p = {sizes}.")
        if any(outcome.verdict == "stationary" for outcome in self.outcomes):
            notes.append(
                "Stationarity is a weak test: a poor local minimum passes it too. Compare "
                "objectives as well."
            )
        return [
            *notes,
            f"{total - len(self.failures)} of {total} cases pass at tol = {self.tol:g}.",
        ]


def run(solver: Solver, suite: Sequence[Case], tol: float) -> Report:
    outcomes = []
    with progress.bar("verify", len(suite)) as advance:
        for case in suite:
            outcomes.append(case.run(solver, tol))
            advance(case.name)
    return Report(outcomes, tol, [*probes.findings(solver, outcomes, tol)])


def verify(
    solver: Solver,
    model: Any,
    tol: float = 1e-6,
    *,
    weights: bool | None = None,
    sizes: Sequence[int] = SIZES,
    seed: int = 0,
    **variant: Any,
) -> Report:
    """Certify a solver's answer to each case of the suite for a model.

    ``model`` is a name, or a function from S to your own ``Problem``.
    The solver gets S and the model's numbers, and returns anything that ``certify`` reads. Per-pair
    weights are tested if it has a parameter named ``weights``. ``penalise_diagonal``, ``residual``
    and ``penalty`` say which variant of the model it solves.
    """
    if not callable(solver):
        raise ValueError(f"the solver must be a function, not {type(solver).__name__}")
    if weights is None:
        with contextlib.suppress(ValueError):  # compiled functions may have no signature
            weights = "weights" in inspect.signature(solver).parameters
    return run(solver, cases(model, weights=bool(weights), sizes=sizes, seed=seed, **variant), tol)


def assert_conforms(solver: Solver, model: Any, tol: float = 1e-6, **options: Any) -> None:
    """Raise ``AssertionError``, with the report, unless ``verify`` passes."""
    __tracebackhide__ = True
    if not (report := verify(solver, model, tol, **options)).passed:
        raise AssertionError(f"\n{report}")
