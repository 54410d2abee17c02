"""How Newton's method adapts: how many violators to add, and how much care a step gets."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ...numerics.linalg import Array
from ..optimality import Conditions

_VIOLATORS = 6  # added for each variable in a step, at least


class Effort(IntEnum):
    CHEAP = 0  # single precision, a cheap preconditioner
    CAREFUL = 1  # double precision, the structure's best preconditioner
    EXACT = 2  # dense factorisations


@dataclass
class Policy:
    enough: float  # the gap at which the solve ends
    effort: Effort = Effort.CHEAP
    violators: int = _VIOLATORS
    _steps: int = 0
    _idle: int = 0  # steps in a row that gained nothing
    _gain: float = 0.0
    _least_guess: float = np.inf
    _exact_cost: float = 0.0  # what the exact steps have cost, in units of a solve by splitting

    @property
    def stalled(self) -> bool:
        return self._idle > 3

    @property
    def struggling(self) -> bool:
        return self.stalled or self._exact_cost > 1

    def accuracy(self, here: Conditions, gap: float) -> float:
        """How well to solve a step: enough to converge superlinearly, but not beyond the aim."""
        p = here.problem.p
        # An ill-conditioned problem is further away than its gradient says, as the last step shows.
        gap = max(gap, self._gain * (self.effort > Effort.CHEAP), 1e-300)
        # With few pairs a product is cheap beside an inversion, and quadratic convergence pays.
        order = 0.5 if len(here.pairs) < 2 * p else 0.25
        return min(max((gap / p) ** order, 0.3 * (self.enough / gap) ** 0.5), 0.3)

    def grow(self, here: Conditions, values: Array, whole_step: bool) -> None:
        """Add violators faster while nearly all that are added stay."""
        added = values[here.values == 0]
        stayed = whole_step and np.count_nonzero(added) > 0.8 * added.size
        if not here.complete and (stayed or self.effort > Effort.CHEAP):
            self.violators = min(2 * self.violators, here.problem.p)
        else:
            self.violators = max(self.violators * 3 // 4, _VIOLATORS)

    def review(self, here: Conditions, gain: float, rounding: float, solved: bool) -> None:
        """Take more care after a step that failed, and when there have been many."""
        progress = gain > max(rounding, 1e-3 * self.enough) or here.guess < self._least_guess / 2
        self._idle = 0 if progress else self._idle + 1
        self._least_guess, self._gain = min(self._least_guess, here.guess), gain
        self._steps += 1
        if not (solved and progress) or self._steps in (40, 80):
            self.effort = Effort(min(self.effort + 1 + (len(here.pairs) < 500), Effort.EXACT))
        if self.effort == Effort.EXACT and max(gain, here.guess) > 1e-6:
            self._exact_cost += 10 * (len(here.pairs) / here.problem.p**2) ** 2
