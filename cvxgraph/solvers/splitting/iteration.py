"""Douglas–Rachford steps, accelerated, with the frame and the step size tuned as they go."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...numerics.linalg import Array, dot
from .anderson import Anderson
from .splits import Iterate, Split

_TUNING = 10, 30  # iterations between tunings: at first, and once the scales have settled
# Single precision halves the cost of eigenvectors. It serves until the steps near its noise.
_SINGLE_ORDER, _SINGLE_LENGTH, _SINGLE_ITERATIONS = 64, 1e-4, 100


def _norm(vector: Array) -> float:
    return dot(vector, vector) ** 0.5


def douglas_rachford(split: Split, primal: Array, dual: Array) -> Iterator[tuple[Iterate, float]]:
    """Iterates, each with the length of its step for each variable."""
    rho, tune_at, single = 1.0, _TUNING[0], split.problem.p > _SINGLE_ORDER
    state, anderson = primal + dual / rho, Anderson(primal.size)
    for iteration in itertools.count():
        linked = split.linking(state, rho)
        spectral = split.spectral(2 * linked - state, rho, single)
        step = spectral - linked
        length = _norm(step)
        if (safe := anderson.harmed(length)) is not None:
            state = safe
            continue
        at, length = (
            Iterate(linked, rho * (state - linked), spectral),
            length / split.problem.order**0.5,
        )
        yield at, max(length, _SINGLE_LENGTH * single)
        single = single and length > _SINGLE_LENGTH and iteration < _SINGLE_ITERATIONS
        if iteration < tune_at:
            state = anderson.next(state, step)
            continue

        # ρ moves halfway to the ratio of the distances that the dual and the primal have gone.
        tune_at += int(np.clip(0.3 * tune_at, *_TUNING))
        factor = split.rescale(at)
        gone = _norm((at.dual - dual) / factor), _norm((at.linked - primal) * factor)
        rho = (rho * gone[0] / gone[1]) ** 0.5 if min(gone) > 0 else rho
        primal, dual = at.linked * factor, at.dual / factor
        state = primal + dual / rho
        anderson.reset()
