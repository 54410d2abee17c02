"""The range of each model's penalty, in units taken from the data."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from ..problem.problem import Problem
from ..problem.structures import LAPLACIAN
from ..problem.units import nearest_costs, typical_entry

Parameters = dict[str, Any]
Grid = list[Parameters]
Curve = Callable[[float], Parameters]  # from a strength of the penalty to the model's parameters

_STRAY = 100  # a variable this much farther from the rest than is usual does not set the range


class Range(NamedTuple):
    """A model with two parameters has a curve for each of a few settings of the second."""

    top: float
    bottom: float
    curves: Sequence[Curve]

    def grid(self, points: int) -> Grid:
        count = points if len(self.curves) == 1 else (points + 1) // 2
        strengths = (self.top * np.geomspace(1, self.bottom / self.top, count)).tolist()
        return [curve(strength) for strength in strengths for curve in self.curves]


def _curve(strength: float, scaled: dict[str, float], **fixed: float) -> Parameters:
    return {name: float(factor * strength) for name, factor in scaled.items()} | fixed


def _along(name: str, **fixed: float) -> Curve:
    return partial(_curve, scaled={name: 1}, **fixed)


def emptying(base: Problem) -> float:
    """The least ℓ1 weight that leaves no edge. No weight does that to a Laplacian."""
    if base.structure == LAPLACIAN:
        return np.inf
    weighted = np.abs(np.triu(base.S, 1)).reshape(len(base.sizes), -1).max(axis=1) * base.sizes
    return float(weighted.max() or base.S.max())


def multiples(base: Problem, **_: Any) -> Range:
    return Range(10, 0.1, [_along("multiple")])


def gle(base: Problem, **_: Any) -> Range:
    cost = 1 / typical_entry(base)
    return Range(cost, cost / 1000, [_along("lam")])


def alpe(base: Problem, q: float = 2, **_: Any) -> Range:
    # A leaf of cost c keeps its edge only while λ < 1/4c, for q = 2.
    costs = nearest_costs(base)
    dearest = costs[costs <= _STRAY * np.median(costs)].max()
    typical, weakest = (w ** (q - 1) for w in (typical_entry(base), 1 / dearest))
    top = 0.25 * min(typical, weakest)
    return Range(top, min(2e-4 * typical, top / 100), [_along("lam")])


def ngl(base: Problem, unit: float | None = None, **_: Any) -> Range:
    typical = typical_entry(base)
    unit = typical if unit is None else unit
    top = 0.5 * typical / unit**2  # where the penalty flattens at half a typical weight
    return Range(top, top / 100, [_along("lam", unit=unit)])


def lasso(base: Problem, curves: Sequence[Curve] = (), **_: Any) -> Range:
    top = emptying(base)
    return Range(top, 0.03 * top, curves or [_along("gamma")])


def decomposition(base: Problem, **_: Any) -> Range:
    bounds = [np.inf, *np.geomspace(0.5, 0.05, 5) / np.median(base.S.diagonal())]
    return lasso(base, [_along("gamma", lam=float(lam)) for lam in bounds])


def low_rank(base: Problem, **_: Any) -> Range:
    """1/λ caps the Markov covariance's eigenvalues, so it runs from above S's largest downward."""
    largest, typical = scipy.linalg.eigvalsh(base.S)[-1], np.median(base.S.diagonal())
    floors = [0.0, *np.geomspace(1.5 / largest, 0.5 / min(typical, largest / 3), 3)]
    return lasso(base, [_along("gamma", lam=float(lam)) for lam in floors])


def latent(base: Problem, **_: Any) -> Range:
    """A factor pays once the slack has an eigenvalue below −μ. Noise alone gives about γ√p."""
    ratios = base.p**0.5 * np.array([2, 1, 0.5])
    return lasso(base, [partial(_curve, scaled={"gamma": 1, "mu": ratio}) for ratio in ratios])


def joint(base: Problem, penalty: str = "group", **_: Any) -> Range:
    """Each strength is shared out between sparsity and coupling in three ways."""
    scale, shares = (
        (len(base.sizes) ** 0.5, (0.1, 0.5, 0.9)) if penalty == "group" else (1, (0.1, 0.35, 0.6))
    )
    found = lasso(
        base, [partial(_curve, scaled={"gamma": 1 - s, "lam": s * scale}) for s in shares]
    )
    return found if penalty == "group" else found._replace(top=found.top / (1 - shares[-1]))
