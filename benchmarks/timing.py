"""The clock, and the yardstick."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy.linalg import lapack

import cvxgraph as cg

T = TypeVar("T")
TOL = 1e-8


def best(run: Callable[[], T], budget: float = 0.6) -> tuple[float, T]:
    """The shortest of up to seven runs, stopping once the budget of seconds is spent."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < budget:
        began = time.perf_counter()
        outcome = run()
        times.append(time.perf_counter() - began)
    return min(times), outcome


def certified(solve: Callable[..., cg.Result], *arguments: Any) -> tuple[float, cg.Result]:
    """The time to a dense answer with its certificate, validation included."""

    def run() -> cg.Result:
        result = solve(*arguments, tol=TOL)
        assert result.certificate.passed and result.precision.size
        return result

    return best(run)


def inversion(p: int) -> float:
    """One dpotrf and dpotri."""
    matrix = np.asfortranarray(p * np.eye(p) + 1)
    return best(lambda: lapack.dpotri(lapack.dpotrf(matrix)[0], overwrite_c=True))[0]
