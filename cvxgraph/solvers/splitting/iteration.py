"""Douglas–Rachford steps, accelerated, with the frame and the step size tuned as they go."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...numerics.linalg import Array, dot
from .anderson import Anderson
from .splits import Iterate, Split

ROUNDING = 1e-13  # a step this short is noise
_TUNING = 10  # iterations between tunings, at least. Each empties Anderson's memory.
_DIVERGED = 1e22  # no solution lies this far from the start, in any scale
# Single precision halves the cost of eigenvectors. It serves until the steps near its noise.
_SINGLE_ORDER, _SINGLE_LENGTH, _SINGLE_ITERATIONS = 64, 1e-4, 100


def _norm(vector: Array) -> float:
    return dot(vector, vector) ** 0.5


def douglas_rachford(split: Split, primal: Array, dual: Array) -> Iterator[Iterate]:
    """It ends only if the iterates diverge."""
    rho, tune_at, single = split.first_rho(), _TUNING, split.problem.p > _SINGLE_ORDER
    state, anderson = primal + dual / rho, Anderson(primal.size)
    for iteration in itertools.count():
        linked = split.linking(state, rho)
        spectral = split.spectral(2 * linked - state, rho, single)
        step = spectral - linked
        length = _norm(step)
        if not np.isfinite(length):
            return
        if (safe := anderson.harmed(length)) is not None:
            state = safe
            continue
        length /= split.problem.order**0.5
        at = Iterate(
            linked, rho * (state - linked), spectral, rho, max(length, _SINGLE_LENGTH * single)
        )
        yield at
        single = single and length > _SINGLE_LENGTH and iteration < _SINGLE_ITERATIONS
        if iteration < tune_at or length < ROUNDING:
            state = anderson.next(state, step)
            continue

        if max(rho, 1 / rho, split.growth()) > _DIVERGED:
            return

        # ρ moves halfway to the ratio of the distances that the dual and the primal have gone.
        drift = np.abs(np.log(split.diagonal(at))).max()
        to_primal, to_dual = split.rescale(at)
        gone = _norm(to_dual(at.dual - dual)), _norm(to_primal(at.linked - primal))
        rho = (rho * gone[0] / gone[1]) ** 0.5 if 0 < min(gone) < np.inf else rho
        rho = split.restrained(rho, to_primal(at.linked), to_dual(at.dual))
        settled = max(drift, abs(np.log(rho / at.rho))) < 1
        tune_at = iteration + max(_TUNING, iteration // 4 * settled)
        primal, dual = to_primal(at.linked), to_dual(at.dual)
        state = primal + dual / rho
        anderson.reset()
