"""ALPE: a fixed number of ℓ1 rounds, each weighted by a decreasing function of the last |Θᵢⱼ|."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ..numerics.linalg import Array
from ..numerics.sparse import SparseSymmetric
from ..problem import inputs
from ..problem.penalties import L1
from ..problem.problem import Problem
from ..problem.units import typical_entry
from . import convex, reweighting
from .convex import Start
from .result import Result
from .run import Settings
from .solved import Solved

WeightFunction = Callable[[Array], Any]
Reweigh = Callable[[SparseSymmetric], Problem]
_ROUNDING = 1e-9  # of a weight: a rise this small is the function's own rounding


def solve(
    pilot: tuple[Result, Start], settings: Settings, rounds: int = 4, **weighting: Any
) -> tuple[Result, Start]:
    """``pilot`` is the MLE. The result's problem and certificate are the last round's."""
    reweigh = _reweigher(pilot[0].problem, **weighting)
    return _carry_on(pilot, reweigh, settings, inputs.count(rounds, "rounds"))


def solve_from(
    initial: Any,
    base: Problem,
    settings: Settings,
    warm: Start | None,
    rounds: int,
    **weighting: Any,
) -> Result:
    """With another first estimate. The MLE is not solved, and need not exist."""
    reweigh, count = _reweigher(base, **weighting), inputs.count(rounds, "rounds, with initial,", 1)
    first = convex.solve(reweigh(_estimate(initial, base.labels)), settings, warm)
    return _carry_on(first, reweigh, settings, count - 1)[0]


def _carry_on(
    first: tuple[Solved, Start], reweigh: Reweigh, settings: Settings, count: int
) -> tuple[Result, Start]:
    done, start = [first[0]], first[1]
    later = reweighting.rounds(reweigh, settings, start)
    for result, start in islice(later, count * first[0].certificate.passed):  # noqa: B007
        done.append(result)
    return Result.of(replace(done[-1], rounds=tuple(done))), start


def _estimate(initial: Any, labels: inputs.Labels) -> SparseSymmetric:
    given = initial.to_frame() if isinstance(initial, Result) else initial
    array = inputs.square_array(given, "initial", " Pass a matrix, or a result.")
    array = inputs.aligned(array, inputs.labels_of(given), "initial", labels)
    inputs.require_finite(array, "initial", labels)
    return SparseSymmetric.from_dense(inputs.symmetrised(array, "initial", labels))


def _reweigher(
    base: Problem,
    lam: float,
    q: float = 2,
    eps: float | None = None,
    weight_function: WeightFunction | None = None,
) -> Reweigh:
    """From an estimate to the next round's problem."""
    lam, q = inputs.number(lam, "lam"), inputs.number(q, "q", positive=True)
    if weight_function is None:
        eps = 1e-4 * typical_entry(base) if eps is None else eps
        epsilon = inputs.number(eps, "eps", positive=True)
    elif not callable(weight_function):
        raise ValueError(
            "weight_function must be a function, such as lambda t: 1 / (t + 0.01), "
            f"not {type(weight_function).__name__}"
        )
    elif q != 2 or eps is not None:
        raise ValueError("q and eps shape the default weights: leave them out with weight_function")

    def reweigh(matrix: SparseSymmetric) -> Problem:
        sizes = np.append(matrix.magnitudes, 0)  # the last stands for every pair with no edge
        if weight_function is None:
            weights = (sizes + epsilon) ** -q
        else:
            weights = _at(weight_function, sizes)
        factors = replace(matrix, values=weights[:-1])
        return base.replace(penalty=L1(lam, base.weights.times(float(weights[-1]), factors)))

    return reweigh


def _at(weight_function: WeightFunction, sizes: Array) -> Array:
    """A user's weights, checked at the sizes that they are used for."""
    try:
        with np.errstate(all="ignore"):  # 1/0 is a weight, and NaN is reported below
            returned = weight_function(sizes.copy())
    except (TypeError, ValueError) as error:
        raise ValueError(f"weight_function must take one NumPy array of sizes: {error}") from error
    weights = inputs.real_array(returned, "what weight_function returns")
    if weights.shape != sizes.shape:
        raise ValueError(
            f"weight_function must return a weight for each of its {sizes.size} sizes, "
            f"but returned shape {weights.shape}"
        )
    order = sizes.argsort()
    t, a = sizes[order], weights[order]
    for k in np.flatnonzero(~(a >= 0)):
        raise ValueError(f"weight_function must be non-negative, but is {a[k]:g} at {t[k]:g}")
    for k in np.flatnonzero(a[1:] > a[:-1] * (1 + _ROUNDING)):
        raise ValueError(
            f"weight_function must not increase, but is {a[k]:g} at {t[k]:g} and {a[k + 1]:g} at "
            f"{t[k + 1]:g}. For a concave penalty, pass its slope."
        )
    return weights
