"""How Newton's method adapts: how many violators to add, and how much care a step gets."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ...numerics.linalg import Array
from ..optimality import Conditions

_VIOLATORS = 2  # added for each variable at first: more would mostly be dropped again
_NEARLY_ALL = 0.8  # if this share of them stays, the answer is dense and they come too slowly
_LOOSEST = 0.5  # relative error of a step: any more, and the saved products cost extra steps
_MARGIN = 0.3  # the last step aims this far inside the error allowed, so that it is the last
_NEAR_GUESS = 10  # the factor by which a well-conditioned gap may exceed the guess
_SLOW = 20, 80  # steps after which to take more care: a well-conditioned problem needs about ten
QUICK_TO_FACTORISE = 500  # pairs whose Hessian costs less to factorise than a careful iteration
_WORTHWHILE = 1e-3  # of the aim: the least gain that counts as progress
_PATIENCE = 3  # idle steps: one at each effort
_ENDGAME = 1e-6  # with so little left to gain, Newton ends sooner than splitting could start
_HAND_OVER = 0.05  # pairs over p², summed over careful steps, that cost about as much as splitting


class Effort(IntEnum):
    CHEAP = 0  # single precision, and few conjugate gradients
    CAREFUL = 1  # double precision, and more of them
    EXACT = 2  # dense factorisations where they fit, or a barrier across weak cuts

    @property
    def products(self) -> int:
        """The most that a step may take. One that runs out raises the effort."""
        return (100, 300, 1000)[self]


@dataclass
class Policy:
    enough: float  # the gap at which the solve ends
    effort: Effort = Effort.CHEAP
    violators: int = _VIOLATORS
    _steps: int = 0
    _idle: int = 0  # steps in a row that gained nothing
    _least_guess: float = np.inf
    _careful_work: float = 0.0

    @property
    def careful(self) -> bool:
        return self.effort > Effort.CHEAP

    @property
    def stalled(self) -> bool:
        return self._idle > _PATIENCE

    @property
    def struggling(self) -> bool:
        return self.stalled or self._careful_work > _HAND_OVER

    def accuracy(self, here: Conditions, gap: float) -> float:
        """How well to solve a step: enough to converge superlinearly, but not beyond the aim."""
        p, gap = here.problem.p, max(gap, np.finfo(float).tiny)
        # With few pairs a product is cheap beside an inversion, and quadratic convergence pays.
        order = 0.5 if len(here.pairs) < 2 * p else 0.25
        # A gap far above the guess is the dual point's doing, and only accurate steps close it.
        error = min(gap, _NEAR_GUESS * here.guess) / p
        return min(max(error**order, _MARGIN * self.enough**0.5 / gap**0.5), _LOOSEST)

    def grow(self, here: Conditions, values: Array) -> None:
        """After a whole step to these values, add violators faster if nearly all have stayed.

        Exact steps are dear, and sort out many violators about as fast as a few.
        """
        added = values[here.values == 0]
        stayed = np.count_nonzero(added) > _NEARLY_ALL * added.size
        if not here.complete and (stayed or self.effort == Effort.EXACT):
            self.violators = min(2 * self.violators, here.problem.p)

    def review(self, here: Conditions, gain: float, noise: float, solved: bool) -> None:
        """Take more care after a step that failed, and when there have been many."""
        # The gradient still shows progress once the objective's rounding hides it.
        progress = (
            gain > max(noise, _WORTHWHILE * self.enough) or here.guess < self._least_guess / 2
        )
        self._idle = 0 if progress else self._idle + 1
        self._least_guess = min(self._least_guess, here.guess)
        self._steps += 1
        if not (solved and progress) or self._steps in _SLOW:
            exact = self.careful or len(here.pairs) < QUICK_TO_FACTORISE
            self.effort = Effort.EXACT if exact else Effort.CAREFUL
        if self.careful and max(gain, here.guess) > _ENDGAME:
            self._careful_work += len(here.pairs) / here.problem.p**2
