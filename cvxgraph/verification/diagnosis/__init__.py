"""Why and where a candidate fails. No verdict rests on this."""

from dataclasses import replace

import numpy as np

from ...checker.certificate import Certificate
from ...numerics.linalg import Array
from . import programs, readings, slacks, violations
from .failure import Failure

NO_CAUSE = "no cause was found."
_DIVERGENCE = "as in a divergence."
VAGUE = _DIVERGENCE, slacks.OFF_DIAGONAL  # how the hints end that leave much open
_NEAR = 0.05  # a gap per variable beyond this is no kind of accuracy
_ASTRAY = 1e20  # times the inverse of S's scale. No optimum in float64 comes near it.


@np.errstate(all="ignore")  # a wrong answer may overflow, and then shows nothing
def diagnosed(found: Certificate, matrices: Array) -> Certificate:
    """A failed certificate with its violations, and the most telling hints that were shown."""
    if not np.isfinite(matrices).all():
        return found
    if (largest := np.abs(matrices).max()) * np.abs(found.problem.S).max() > _ASTRAY:
        return replace(found, hints=[f"its entries reach {largest:.0e}, {_DIVERGENCE}"])
    failure = Failure(found, matrices)
    listed, places = violations.find(failure)
    hints = (
        [*readings.whole(failure), *programs.with_one_change(failure)]
        or [*programs.with_two_changes(failure)]
        or [*readings.in_part(failure)]
        or [*slacks.law(failure), *places]
        or [*slacks.sound_diagonal(failure, listed), *_accuracy(found)]
    )
    return replace(found, violations=tuple(listed), hints=hints)


def _accuracy(found: Certificate) -> list[str]:
    reached = 1.05 * found.gap / found.problem.order
    return [f"{NO_CAUSE} It passes at tol = {reached:.2g}."] if reached < _NEAR else []
