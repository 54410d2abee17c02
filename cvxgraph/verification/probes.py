"""A case that fails, tried again with one thing taken out of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..models.family import Family
from ..numerics.symmetric import correlation
from ..problem.structures import LAPLACIAN
from .outcomes import Case, Outcome, Solver

_EASY = "planted", "weighted", "many-observations"  # a slow solver would fail the others first
_WIDE = 1000  # times tol: the least gap that is worth probing


def findings(solver: Solver, outcomes: Sequence[Outcome], tol: float) -> Iterator[str]:
    """What the first easy case that fails widely, with no hint, needs in order to fail."""
    wide = (o for o in outcomes if o.case.name.startswith(_EASY) and o.gap > _WIDE * tol)
    if (first := next(wide, None)) is None or first.hints:
        return
    for change, part, simpler in _simplified(first.case):
        probe = simpler.run(solver, tol, hints=False)
        if probe.passed:
            yield f"{first.case.name} passes {change}, so {part} is handled wrongly, or slowly."
        elif probe.certificate and probe.gap > _WIDE * tol and simpler.S is first.case.S:
            yield f"{first.case.name} fails {change} too."


def _simplified(case: Case) -> Iterator[tuple[str, str, Case]]:
    """Each change, the part of the problem that it removes, and the simpler case."""
    if case.weights is not None:
        even = replace(case, weights=(case.weights > 0) * 1.0)
        yield "with every weight 1", "each pair's weight", even
        return
    record = Family.record(case.model, {})
    for name in record.parameters:
        if name in case.parameters and name not in record.limits:
            without = replace(case, parameters=case.parameters | {name: 0.0})
            yield f"with {name} = 0", f"the penalty that {name} multiplies", without
    if case.problem.structure != LAPLACIAN:
        S = np.reshape([*map(correlation, case.S.reshape(-1, *case.S.shape[-2:]))], case.S.shape)
        yield "with S scaled to unit variances", "the diagonal of S", replace(case, S=S)
