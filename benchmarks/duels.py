"""Our solver against one peer on a problem with a term, at the same certified gap."""

import contextlib
import io
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

import cvxgraph as cg
from cvxgraph.checker.check import check
from cvxgraph.checker.points import Primal
from cvxgraph.numerics.linalg import Array
from cvxgraph.verification import candidates

from .timing import TOL, best

Answer = tuple[Iterable[Array], Mapping[str, Array]]  # the matrices, and the extra variables
_LEAST_LIMIT = 0.5  # seconds, so that a hiccup does not stop a peer on a tiny problem


class Ratio(NamedTuple):
    """A peer's time over ours. If it did not reach the gap, that is a lower bound."""

    value: float
    failure: str = ""

    def __str__(self) -> str:
        return f"> {self.value:.1f}× ({self.failure})" if self.failure else f"{self.value:.1f}×"


def mean(ratios: list[Ratio]) -> str:
    if not ratios:
        return ""
    bound = "> " * any(each.failure for each in ratios)
    return f"{bound}{geometric_mean(each.value for each in ratios):.1f}×"


@contextlib.contextmanager
def _quietly_within(seconds: float) -> Iterator[None]:
    """A process of its own would have to import and compile the peer again after each stop."""

    def stop(*_: object) -> None:
        raise TimeoutError

    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


class Duel:
    """``certify`` would solve the problem again for each answer, so one dual point judges all."""

    def __init__(self, seconds: float, result: cg.Result, patience: float) -> None:
        self.seconds, self.problem = seconds, result.problem
        self.limit = max(patience * seconds, _LEAST_LIMIT)
        # A tenth of the gap, at most, is then this point's doing.
        self._dual = cg.solve(self.problem, tol=TOL / 10, warm_start=result).offer.dual

    def _passes(self, answer: Answer) -> bool:
        thetas, variables = answer
        parts = map(self.problem.part, range(len(self.problem.sizes)))
        pairs = zip(parts, thetas, strict=True)
        points = [candidates.feasible(part, np.array(theta), TOL)[0] for part, theta in pairs]
        primal = Primal([point.matrix for point in points if point], variables)
        return check(self.problem, primal, self._dual, TOL).passed

    def against(self, peer: Callable[[float], Answer], tolerances: Iterable[float]) -> Ratio:
        """At the loosest of the peer's tolerances that is enough."""
        for tol in tolerances:
            try:
                with _quietly_within(self.limit):
                    seconds, answer = best(lambda tol=tol: peer(tol), budget=self.limit / 10)
            except TimeoutError:
                return Ratio(self.limit / self.seconds, f"over {self.limit:.1f} s")
            if self._passes(answer):
                return Ratio(seconds / self.seconds)
        return Ratio(seconds / self.seconds, "gap not reached")
