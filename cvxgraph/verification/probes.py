"""A case that fails, tried again with one thing changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ..models.family import Family
from ..numerics.linalg import Array
from ..numerics.symmetric import correlation
from ..problem.structures import LAPLACIAN
from . import invariances
from .diagnosis import VAGUE
from .diagnosis.failure import FAR_BETTER
from .diagnosis.violations import WORST
from .outcomes import Case, Outcome, Solver

_EASY = "planted", "weighted", "many-observations"  # a slow solver would fail the others first
_BY_HAND = "diagonal", "two-variables"  # simplest first
_WIDE = 1000  # times tol: the least gap that is worth probing
_OTHER_SETTINGS = {"q": (1,), "rounds": (1, 2, 3, 5)}  # of ALPE, which the suite does not pass


def findings(solver: Solver, outcomes: Sequence[Outcome], tol: float) -> Iterator[str]:
    """What the first easy case that fails widely, with no cause shown, needs in order to fail."""
    wide = [outcome for outcome in outcomes if outcome.gap > _WIDE * tol]
    first = next((each for each in wide if each.case.name.startswith(_EASY)), None)
    if first is None or not all(hint.endswith(VAGUE) or WORST in hint for hint in first.hints):
        return
    case, answer = first.case, invariances.steady_answer(solver, first.case)
    causes = chain(_other_settings(solver, case, tol), invariances.broken(solver, case, answer))
    if cause := next(causes, None):
        yield cause
    if cause or any(WORST in hint for hint in first.hints):
        return
    yield from [*_needs(solver, first, tol)] or invariances.order(solver, case, answer)
    small = (each.case for name in _BY_HAND for each in wide if each.case.name == name)
    yield from islice((text for each in small for text in _side_by_side(solver, each)), 1)


def _other_settings(solver: Solver, case: Case, tol: float) -> Iterator[str]:
    for name in Family.record(case.model, {}).options:
        for value in _OTHER_SETTINGS.get(name, ()):
            other = replace(case, options={**case.options, name: value})
            if other.run(solver, tol, hints=False).passed:
                yield f"{case.name} passes if it is judged with {name} = {value}."


def _needs(solver: Solver, failed: Outcome, tol: float) -> Iterator[str]:
    for change, part, simpler in _simplified(failed.case):
        probe = simpler.run(solver, tol, hints=False)
        if probe.passed or probe.gap < min(failed.gap / FAR_BETTER, _WIDE * tol):
            how = "passes" if probe.passed else f"reaches a gap per variable of {probe.gap:.0e}"
            yield f"{failed.case.name} {how} {change}, so {part} is handled wrongly, or slowly."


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


def _side_by_side(solver: Solver, case: Case) -> Iterator[str]:
    if case.optimum is None or (answer := case.answer(solver)) is None:
        return
    given = "".join(f", {name} = {value:g}" for name, value in case.parameters.items())
    yield (
        f"A case to follow by hand: for S = {_written(case.S)}{given}, it returns "
        f"{_written(answer)}, and the optimum is {_written(case.optimum)}."
    )


def _written(matrix: Array) -> str:
    diagonal, *rows = (", ".join(f"{x + 0:.4g}" for x in row) for row in (np.diag(matrix), *matrix))
    coupled = (matrix != np.diag(np.diag(matrix))).any()
    return f"[[{'], ['.join(rows)}]]" if coupled else f"diag({diagonal})"
