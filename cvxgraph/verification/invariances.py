"""How an answer must follow a change to S. That needs no optimum, and holds at any accuracy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..numerics.linalg import Array
from ..problem.structures import LAPLACIAN, PRECISION
from .outcomes import Case, Solver

_NUDGE = 1e-12  # of S: a change like rounding, to see how far the answer moves for no reason
_STEADY, _FAR = 1e-4, 0.02  # of the answer's size: the most that it may then move, and a real move
_SWAMPED = (
    1e4  # times the inverse of S's scale. A larger answer may lose the nudge in its rounding.
)


def steady_answer(solver: Solver, case: Case) -> Array | None:
    """None if the solver is random or unstable, or its program need not obey these rules."""
    if callable(case.model) or case.weights is not None or (answer := case.answer(solver)) is None:
        return None
    if np.abs(answer).max() > _SWAMPED / np.abs(case.S).max():
        return None
    return answer if _move(solver, case, case.S * (1 + _NUDGE), answer) < _STEADY else None


def broken(solver: Solver, case: Case, answer: Array | None) -> Iterator[str]:
    """The rules that the solver breaks, of those that any method obeys."""
    if answer is None:
        return
    S, structure, subject = case.S, case.problem.structure, f"The answer to {case.name}"
    if _move(solver, case, (S + np.diag(S.diagonal())) / 2, answer) < _NUDGE:
        yield (
            f"{subject} stays the same when S is halved off the diagonal, so the solver never "
            "leaves its start, or a step discards those entries."
        )
    if structure == LAPLACIAN and (size := _move(solver, case, S + S.max(), answer)) > _FAR:
        yield (
            f"{subject} moves by {size:.0%} when a constant is added to S, though no cost "
            "Sᵢᵢ + Sⱼⱼ − 2Sᵢⱼ does. Check the adjoint, unless S sets the start or the step."
        )
    signs = np.outer(*[(-1) ** np.arange(len(S))] * 2)
    if structure == PRECISION and (size := _move(solver, case, S * signs, answer * signs)) > _FAR:
        yield (
            f"{subject} moves by {size:.0%}, besides its signs, when some variables are negated, "
            "so a step or the start treats positive and negative entries differently."
        )


def order(solver: Solver, case: Case, answer: Array | None) -> Iterator[str]:
    """A rule that coordinate descent obeys only once it has converged."""
    moved = np.ix_(*[np.roll(np.arange(case.order), case.order // 2)] * 2)
    if answer is not None and (size := _move(solver, case, case.S[moved], answer[moved])) > _FAR:
        yield (
            f"The answer to {case.name} moves by {size:.0%} when the variables are renumbered. "
            "Unless the solver updates entries in turn, check its indices, transposes and start."
        )


@np.errstate(all="ignore")
def _move(solver: Solver, case: Case, S: Array, expected: Array) -> float:
    """How far the answer for another S is from this, in the size of the larger. NaN for none."""
    found = replace(case, S=S).answer(solver)
    return (
        np.nan if found is None else abs(found - expected).max() / np.abs([found, expected]).max()
    )
